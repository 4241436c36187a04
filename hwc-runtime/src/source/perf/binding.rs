//! Turning the live groups' counters into one reader's words.

use super::direct::{Direct, DirectLane, DirectTerm};
use super::kernel::{Fd, Kernel, Reading};
use super::page::{Edge, Page, Timebase};
use super::registers;
use crate::heap::{self, List};
use crate::source::layout::{ENABLED, count_word, not_counted_word};

/// How one reader gets its perf lanes from one lineup.
pub struct Binding {
    kernel: &'static dyn Kernel,
    /// How long earlier lineups were switched on.
    enabled: u64,
    taps: List<Tap>,
    lanes: List<Bound>,
}

/// What a reader takes from one group.
pub struct Tap {
    pub leader: Fd,
    /// Set if the terms have pages.
    pub timebase: Option<Timebase>,
    /// The group counts on one kind of core, while the thread roams over all.
    pub roams: bool,
    /// Its enabled and running times when it was switched on.
    pub rest: (u64, u64),
    pub terms: List<TapTerm>,
    /// The lanes that it counts, by their place in a reading, as in the terms.
    pub places: List<usize>,
}

#[derive(Clone, Copy)]
pub struct TapTerm {
    pub member: usize,
    pub page: Option<Page>,
    pub weight: u64,
    pub place: usize,
}

/// One lane of a reader.
pub struct Bound {
    place: usize,
    /// What to add to the groups' counts and lost time, to carry on from earlier lineups.
    pub count: u64,
    pub lost: u64,
    /// Set for a lane with a group on each kind of core.
    roaming: Option<Roaming>,
}

impl Bound {
    pub fn new(place: usize, roams: bool) -> Bound {
        Bound { place, count: 0, lost: 0, roaming: roams.then_some(Roaming::default()) }
    }
}

/// The lost time of a lane that has a group on each kind of core.
///
/// That is the enabled time less the sum of the running times. The groups are neither started nor
/// read at the same instant, so it jitters, which must not pass for multiplexing.
#[derive(Clone, Copy, Default)]
struct Roaming {
    enabled: u64,
    jittery: u64,
    lost: u64,
}

impl Roaming {
    /// In nanoseconds: well over a few system calls, and well under a turn on the PMU.
    const JITTER: i64 = 50_000;

    fn steady(&mut self, enabled: u64, jittery: u64) -> u64 {
        let step = jittery.wrapping_sub(self.jittery).cast_signed();
        let elapsed = enabled.wrapping_sub(self.enabled).cast_signed();
        if step > Self::JITTER || step > 0 && step >= elapsed {
            self.lost = self.lost.wrapping_add_signed(step);
        }
        (self.enabled, self.jittery) = (enabled, jittery);
        self.lost
    }
}

/// A group's times since it was switched on. A resting group's page has no current enabled time.
type TapTimes = (Option<u64>, u64);

impl Tap {
    /// Fills in the terms' counts from their pages.
    #[inline(always)]
    fn read_pages(&self, reading: &mut Reading) -> Option<TapTimes> {
        let (first, others) = self.terms.split_first()?;
        let (page, timebase) = (first.page?, self.timebase?);
        let timed = || page.timed(timebase, Edge::End, |count, _| Some(count));
        let Some((count, times)) = page.patiently(timed) else {
            return if self.roams { self.read_resting(reading) } else { None };
        };
        *reading.counts.get_mut(first.member)? = count;
        for term in others {
            *reading.counts.get_mut(term.member)? = term.page?.count()?;
        }
        Some((Some(times.enabled), times.enabled.wrapping_sub(times.lost)))
    }

    fn read_resting(&self, reading: &mut Reading) -> Option<TapTimes> {
        let mut running = 0;
        for term in &self.terms {
            (*reading.counts.get_mut(term.member)?, running) = term.page?.resting()?;
        }
        Some((None, running))
    }
}

impl Binding {
    pub(super) fn new(
        kernel: &'static dyn Kernel,
        enabled: u64,
        taps: List<Tap>,
        lanes: List<Bound>,
    ) -> Binding {
        Binding { kernel, enabled, taps, lanes }
    }

    /// Takes over what the reader's previous binding knew of its lanes' lost times.
    pub fn succeed(&mut self, previous: &Binding) {
        self.lanes.iter_mut().zip(&previous.lanes).for_each(|(new, old)| new.roaming = old.roaming);
    }

    /// Sets the lanes' words and the enabled time in `out`, or fails.
    pub fn read(&mut self, scratch: &mut Reading, out: &mut [u64]) -> Option<()> {
        registers::fence();
        let enabled = match self.gather(true, scratch, out)? {
            Some(enabled) => enabled,
            None => self.gather(false, scratch, out)??,
        };
        let all_enabled = enabled.wrapping_add(self.enabled);
        *out.get_mut(ENABLED)? = all_enabled;
        for lane in &mut self.lanes {
            if let Some(roaming) = &mut lane.roaming {
                let lost = out.get_mut(not_counted_word(lane.place))?;
                *lost = roaming.steady(all_enabled, lost.wrapping_add(enabled));
            }
        }
        Some(())
    }

    /// Adds up the groups, and gives this lineup's enabled time if one of them knew it.
    #[inline(always)]
    fn gather(
        &self,
        try_pages: bool,
        reading: &mut Reading,
        out: &mut [u64],
    ) -> Option<Option<u64>> {
        for lane in &self.lanes {
            *out.get_mut(count_word(lane.place))? = lane.count;
            *out.get_mut(not_counted_word(lane.place))? = lane.lost;
        }
        let mut known_enabled = None;
        for tap in &self.taps {
            let from_pages = if try_pages { tap.read_pages(reading) } else { None };
            let (enabled, running) = from_pages.or_else(|| {
                let read = self.kernel.read(tap.leader, reading);
                read.then_some((Some(reading.enabled), reading.running))
            })?;
            for term in &tap.terms {
                let count = reading.counts.get(term.member)?.wrapping_mul(term.weight);
                let sum = out.get_mut(count_word(term.place))?;
                *sum = sum.wrapping_add(count);
            }
            let enabled = enabled.map(|enabled| enabled.wrapping_sub(tap.rest.0));
            known_enabled = known_enabled.or(enabled);
            // A roaming lane's enabled time is added once, after all its groups.
            let own_enabled = enabled.filter(|_| !tap.roams).unwrap_or(0);
            let lost = own_enabled.wrapping_sub(running.wrapping_sub(tap.rest.1));
            for &place in &tap.places {
                let sum = out.get_mut(not_counted_word(place))?;
                *sum = sum.wrapping_add(lost);
            }
        }
        Some(known_enabled)
    }

    /// The flat form of this binding, if its lanes are all in one mapped group.
    pub fn direct(&self) -> Option<Direct> {
        let [tap @ Tap { roams: false, .. }] = &self.taps[..] else { return None };
        let lost_at_rest = tap.rest.0.wrapping_sub(tap.rest.1);
        let (mut lanes, mut more) = (heap::list(), heap::list());
        for lane in &self.lanes {
            for term in tap.terms.iter().filter(|term| term.place == lane.place) {
                more.push((lane.place, DirectTerm { page: term.page?, weight: term.weight }));
            }
            let (_, first) = more.pop().filter(|&(place, _)| place == lane.place)?;
            let lost = lane.lost.wrapping_sub(lost_at_rest);
            lanes.push(DirectLane { first, count: lane.count, lost });
        }
        Direct::new(tap.timebase?, self.enabled.wrapping_sub(tap.rest.0), lanes, more)
    }
}
