//! Counts through libpapi.
//!
//! libpapi lets a thread run one event set per component, and change it only while it is stopped.
//! So all of a thread's scopes share those sets, and a scope that needs another event has its
//! component's set made anew, with the counts carried on. Unlike hwc's other sources, it allocates.

mod library;

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_int};

use library::{Error, EventSet};

use crate::event::Event;
use crate::lock::{Guard, Lock};
use crate::source::meter::{Counts, Slots};
use crate::source::{Unavailable, allocator};

/// Also held around every call but a read, since libpapi's tables of names are not thread-safe.
static SHARED: Lock<Shared> = Lock::new(Shared { events: Vec::new(), messages: BTreeSet::new() });

pub struct Shared {
    /// Each slot's event and component. Names outlast a fork, which codes do not.
    events: Vec<(CString, c_int)>,
    messages: BTreeSet<&'static str>,
}

impl Shared {
    fn cause(&mut self, message: String) -> Unavailable {
        let message = self.messages.get(&*message).copied().unwrap_or_else(|| message.leak());
        self.messages.insert(message);
        Unavailable::Papi(message)
    }

    fn look_up(&mut self, event: Event) -> Result<usize, Unavailable> {
        let unknown = Unavailable::UnknownName(event.name());
        let name = CString::new(event.name()).map_err(|_| unknown)?;
        library::init().map_err(|error| self.cause(error.text()))?;
        let info = library::event_info(&name);
        // The error for a misspelt name depends on which components are switched off.
        if info.is_err() && matches!(event, Event::Named(name) if !name.contains("::")) {
            return Err(unknown);
        }
        let info = info.and_then(|info| trial(&name).map(|()| info)).map_err(|error| {
            let reason = library::why_no_presets().filter(|_| matches!(event, Event::Preset(_)));
            self.cause(reason.map_or(error.text(), |reason| format!("{}: {reason}", error.text())))
        })?;
        if !info.is_integer {
            return Err(self.cause("the event is a floating-point reading, not a count".into()));
        }
        let entry = (name, info.component);
        let slot = self.events.iter().position(|known| *known == entry);
        if slot.is_none() && self.events.len() == Slots::BITS as usize {
            return Err(Unavailable::TooManyEvents);
        }
        Ok(slot.unwrap_or_else(|| {
            self.events.push(entry);
            self.events.len() - 1
        }))
    }
}

fn each_slot(slots: Slots) -> impl Iterator<Item = usize> {
    super::counter_id::ones(slots.into())
}

fn trial(name: &CStr) -> Result<(), Error> {
    let mut set = EventSet::new()?;
    set.add(name)?;
    set.start().or_else(|error| if error.is_already_running() { Ok(()) } else { Err(error) })
}

/// The place of `event` in [`Counts`].
pub fn slot(event: Event) -> Result<usize, Unavailable> {
    allocator::paused(|| SHARED.lock().look_up(event))
}

pub type Frozen = Guard<'static, Shared>;

pub fn freeze() -> Frozen {
    SHARED.lock()
}

/// One thread's running sets.
#[derive(Default)]
pub struct Session {
    running: Vec<Running>,
    /// What to add to each slot's value, to carry on from earlier sets.
    bases: Vec<u64>,
    /// How often a count has had to start again from an unknown value.
    gaps: u64,
    /// The thread, once it has used the library.
    thread: Option<libc::pthread_t>,
}

struct Running {
    component: c_int,
    set: EventSet,
    /// In the order of the set's values.
    order: Vec<usize>,
    slots: Slots,
}

#[allow(unsafe_code)]
fn this_thread() -> libc::pthread_t {
    // SAFETY: the call has no requirements.
    unsafe { libc::pthread_self() }
}

impl Session {
    pub fn counting(&self) -> Slots {
        self.running.iter().fold(0, |all, running| all | running.slots)
    }

    /// Counts `first` and `then`, and of what it counted before, as much as still fits. The error
    /// says why some of the former are left out; `first` has the first claim.
    pub fn count(&mut self, first: Slots, then: Slots) -> Result<(), Unavailable> {
        let missing = (first | then) & !self.counting();
        if missing == 0 {
            return Ok(());
        }
        allocator::paused(|| {
            let mut shared = SHARED.lock();
            self.thread = Some(this_thread());
            self.bases.resize(shared.events.len(), 0);
            let components: BTreeSet<_> = each_slot(missing).map(|s| shared.events[s].1).collect();
            let mut outcome = library::init();
            for component in components {
                outcome = outcome.and(self.restart(&shared, component, first, then));
            }
            outcome.map_err(|error| shared.cause(error.text()))
        })
    }

    fn restart(
        &mut self,
        shared: &Shared,
        component: c_int,
        first: Slots,
        then: Slots,
    ) -> Result<(), Error> {
        let (needed, before) = (first | then, self.counting());
        if let Some(index) = self.running.iter().position(|set| set.component == component) {
            let mut old = self.running.remove(index);
            self.rebase(&mut old, u64::wrapping_add);
        }

        let mut new = Running { component, set: EventSet::new()?, order: Vec::new(), slots: 0 };
        let mut outcome = Ok(());
        let by_claim = [first, then & !first, before & !needed].into_iter().flat_map(each_slot);
        for slot in by_claim.filter(|&slot| shared.events[slot].1 == component) {
            match new.set.add(&shared.events[slot].0) {
                Ok(()) => {
                    new.order.push(slot);
                    new.slots |= 1 << slot;
                }
                Err(error) if needed >> slot & 1 == 1 => outcome = outcome.and(Err(error)),
                Err(_) => {}
            }
        }
        if new.slots != 0 {
            new.set.start().inspect_err(|_| self.gaps += 1)?;
            // Not every component starts its counts at 0.
            self.rebase(&mut new, u64::wrapping_sub);
            self.running.push(new);
        }
        outcome
    }

    fn rebase(&mut self, running: &mut Running, apply: fn(u64, u64) -> u64) {
        let Ok(values) = running.set.read() else { return self.gaps += 1 };
        for (&slot, value) in running.order.iter().zip(values) {
            self.bases[slot] = apply(self.bases[slot], value.cast_unsigned());
        }
    }

    /// Fills in these slots, with one read for each of their components. Returns how many gaps the
    /// counts have had so far, or `None` if it failed.
    pub fn fetch(&mut self, slots: Slots, counts: &mut Counts) -> Option<u64> {
        let errno = errno::errno();
        let mut unread = slots;
        for running in self.running.iter_mut().filter(|running| running.slots & slots != 0) {
            let Ok(values) = running.set.read() else { continue };
            for (&slot, value) in running.order.iter().zip(values) {
                counts[slot] = self.bases[slot].wrapping_add_signed(*value);
            }
            unread &= !running.slots;
        }
        errno::set_errno(errno);
        (unread == 0).then_some(self.gaps)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.thread == Some(this_thread()) {
            let _shared = SHARED.lock();
            self.running.clear();
            library::unregister_thread();
        } else {
            // Only a set's own thread may stop it.
            std::mem::forget(std::mem::take(&mut self.running));
        }
    }
}
