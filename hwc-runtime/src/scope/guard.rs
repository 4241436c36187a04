//! Beginning and ending a scope on the current thread.
//!
//! Each end first tries the recorder's code as a leaf function, which is all that a scope of time
//! alone needs. The same code is compiled a second time for scopes that call other functions.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;

use crate::process::clock;
use crate::session;
use crate::source::own_code;
use crate::threads::calibrate::calibrate;
use crate::threads::current::{self, own_work};
use crate::threads::registry::INTERRUPTIONS;
use crate::tree::descriptor::Descriptor;
use crate::tree::exit::Exit;
use crate::tree::flags::Flags;
use crate::tree::open::Token;
use crate::tree::partial::{Ending, PartialSums};

/// A signal handler's scopes can undo a preparation, but hardly three times over.
const MOST_TRIES: usize = 4;
/// Scopes are calibrated again after so many drains, which is about a million calls.
const DRAINS_TO_CALIBRATE: u64 = 4096;

/// Ends its scope when it is dropped. Counters belong to a thread, so it is not `Send`.
#[derive(Debug)]
#[must_use = "the scope ends when this is dropped"]
pub struct Guard {
    token: Token,
    thread: PhantomData<*const ()>,
}

impl Guard {
    /// A guard of no scope.
    pub(crate) const IDLE: Self = Self::new(Token(0));

    #[inline(always)]
    const fn new(token: Token) -> Self {
        Self { token, thread: PhantomData }
    }

    /// The guard of a scope that cannot be measured safely.
    #[cold]
    pub(crate) fn interrupted() -> Self {
        INTERRUPTIONS.fetch_add(1, Relaxed);
        Self::IDLE
    }

    /// Which entry it would end, if any.
    #[inline(always)]
    pub(crate) fn token(&self) -> Option<Token> {
        Some(self.token).filter(|token| token.0 != 0)
    }

    /// Ends the scope now, as one part of a longer measurement.
    #[inline(always)]
    pub(crate) fn end_part(&mut self, flags: Flags, flops: f64, sums: &mut PartialSums) {
        if let Some(token) = self.token() {
            self.token = Token(0);
            match token.kind() {
                Token::GENERAL => end_general_part(token, flags, flops, sums),
                _ => end_timed_part(token, flags, flops, sums),
            }
        }
    }
}

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(token) = self.token() {
            end(token);
        }
    }
}

/// Begins a scope, as a leaf function if it can.
#[cfg_attr(not(debug_assertions), inline(always))]
fn begin_light(descriptor: Descriptor, flags: Flags, flops: f64, bytes: f64) -> Guard {
    let token = current::try_with(
        #[cfg_attr(not(debug_assertions), inline(always))]
        |recorder| recorder.enter::<true>(descriptor, flags, [flops, bytes]),
    );
    token.flatten().map_or_else(|| begin_any(descriptor, flags, flops, bytes), Guard::new)
}

/// Begins a scope. Its declared work comes as two numbers, which are passed in registers.
#[inline(always)]
pub fn begin(descriptor: Descriptor, flags: Flags, flops: f64, bytes: f64) -> Guard {
    match descriptor.is_light() {
        true => begin_with(descriptor, flags, flops, bytes),
        false => begin_any(descriptor, flags, flops, bytes),
    }
}

own_code! {
    /// Begins a light scope that is no poll and declares nothing.
    pub fn begin_plain(descriptor: Descriptor) -> Guard {
        begin_light(descriptor, 0, 0.0, 0.0)
    }

    fn begin_with(descriptor: Descriptor, flags: Flags, flops: f64, bytes: f64) -> Guard {
        begin_light(descriptor, flags, flops, bytes)
    }

    /// A scope that had to be prepared runs the same code after its reading as any other, and so
    /// has the calibrated cost too.
    pub fn begin_any(descriptor: Descriptor, flags: Flags, flops: f64, bytes: f64) -> Guard {
        for _ in 0..MOST_TRIES {
            let token = current::with(
                #[cfg_attr(not(debug_assertions), inline(always))]
                |recorder| recorder.enter::<false>(descriptor, flags, [flops, bytes]),
            );
            if let Some(Some(token)) = token {
                return Guard::new(token);
            }
            match prepare(descriptor) {
                Some(true) => {}
                Some(false) => return Guard::IDLE,
                None => break,
            }
        }
        Guard::interrupted()
    }

    fn end(token: Token) {
        match token.kind() {
            Token::TIMED => end_timed(token),
            Token::SKIPPED => end_skipped(token),
            _ => end_general(token),
        }
    }

    fn end_skipped(token: Token) {
        if current::try_with(|recorder| recorder.exit_skipped(token)).flatten().is_none() {
            end_timed(token);
        }
    }

    fn end_timed(token: Token) {
        end_as_leaf(token, None, |_| end_general(token));
    }

    fn end_general(token: Token) {
        end_in_general(token, None);
    }

    fn end_timed_part(token: Token, flags: Flags, flops: f64, sums: &mut PartialSums) {
        end_as_leaf(token, Some(Ending { flags, flops, sums }), |ending| {
            ending.into_iter().for_each(|it| end_general_part(token, flags, flops, it.sums));
        });
    }

    fn end_general_part(token: Token, flags: Flags, flops: f64, sums: &mut PartialSums) {
        end_in_general(token, Some(Ending { flags, flops, sums }));
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn end_as_leaf<'a>(
    token: Token,
    mut ending: Option<Ending<'a>>,
    otherwise: impl FnOnce(Option<Ending<'a>>),
) {
    let exit = current::try_with(
        #[cfg_attr(not(debug_assertions), inline(always))]
        |recorder| recorder.exit::<true>(token, ending.as_mut().map(Ending::reborrow)),
    );
    match exit {
        Some(Exit::Done) => {}
        Some(Exit::PauseDue) => drain(),
        Some(Exit::Refused) | None => otherwise(ending),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn end_in_general(token: Token, mut ending: Option<Ending<'_>>) {
    let exit = current::with(
        #[cfg_attr(not(debug_assertions), inline(always))]
        |recorder| recorder.exit::<false>(token, ending.as_mut().map(Ending::reborrow)),
    );
    match exit {
        Some(Exit::Done) | None => {}
        Some(Exit::PauseDue) => drain(),
        Some(Exit::Refused) => end_out_of_order(token, ending),
    }
}

/// Does what keeps a scope from beginning. `Some(false)` if the call has been counted but is not to
/// be measured, and `None` if the caller has interrupted hwc.
#[cold]
#[inline(never)]
fn prepare(descriptor: Descriptor) -> Option<bool> {
    session::thread_work(|own| {
        let mut recorder = own.recorder()?;
        let Some(class) = recorder.prepare(descriptor, false) else {
            return recorder.probe_flags.is_none().then_some(false);
        };
        drop(recorder);
        calibrate(own, Some(class));
        // Calibration may have switched other counters on, and a reset may have come meanwhile.
        own.recorder()?.prepare(descriptor, true).map(|_| true)
    })
}

#[cold]
#[inline(never)]
fn end_out_of_order(token: Token, ending: Option<Ending<'_>>) {
    own_work(|own| own.recorder()?.exit_paused(token, ending));
}

#[cold]
#[inline(never)]
fn drain() {
    own_work(|own| {
        let drains = own.recorder()?.drain_if_full()?;
        if drains % DRAINS_TO_CALIBRATE == 0 || drains >= 64 && drains.is_power_of_two() {
            clock::settle();
            calibrate(own, None);
        }
        Some(())
    });
}
