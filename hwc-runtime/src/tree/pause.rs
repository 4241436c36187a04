//! Pauses: spells of hwc's own work, which are measured and taken out of every open scope.

use super::event_sets::{EventSet, missed};
use super::open::RunningSums;
use super::recorder::Recorder;
use crate::process::clock;
use crate::source::{CounterSet, layout};

impl Recorder {
    /// Reads the clock and the counters that are in use. Scopes that end during the pause end at
    /// these readings.
    pub fn pause(&mut self) {
        self.paused_at = Some(clock::now());
        self.read_at_pause();
        if self.has_ended_observation {
            self.complete_observations();
        }
    }

    pub fn resume(&mut self) {
        let Some(paused_at) = self.paused_at.take() else { return };
        let resumed = self.exclude_since_pause();
        if !(resumed & self.event_sets.calibrated).is_empty() {
            // What those two steps run outside their readings depends on the sets in use. A second,
            // empty pause shows how much that is: once between the pauses, and once around them.
            self.read_at_pause();
            for set in self.event_sets.sets.iter().filter(|set| set.is_paused && set.has_resumed) {
                exclude(&mut self.open.running, set, [&set.at_resume, &set.at_pause], 2);
            }
            self.exclude_since_pause();
        }
        self.open.running.exclude(&self.pause_cost);
        let ticks = clock::now().wrapping_sub(paused_at);
        let time = &mut self.open.running.time;
        time.excluded = time.excluded.wrapping_add_unsigned(ticks);
    }

    #[inline(never)]
    fn read_at_pause(&mut self) {
        let (counters, mut read) = (&mut self.event_sets.counters, CounterSet::EMPTY);
        for set in self.event_sets.sets.iter_mut() {
            set.is_paused |= counters.is_acquired(set.id);
            if set.is_paused {
                counters.read(set.id, &mut set.at_pause);
                set.first_read = set.granted - read;
                read |= set.granted;
            }
        }
    }

    /// Takes what was counted since `read_at_pause` out of the open scopes, and gives the counters.
    #[inline(never)]
    fn exclude_since_pause(&mut self) -> CounterSet {
        let (sets, mut resumed) = (&mut self.event_sets, CounterSet::EMPTY);
        for set in sets.sets.iter_mut().rev() {
            set.has_resumed = set.is_paused;
            if !set.is_paused {
                continue;
            }
            sets.counters.read(set.id, &mut set.at_resume);
            exclude(&mut self.open.running, set, [&set.at_pause, &set.at_resume], 1);
            (0..std::mem::take(&mut set.releases)).for_each(|_| sets.counters.release(set.id));
            set.is_paused = false;
            resumed |= set.granted;
        }
        resumed
    }
}

/// Takes the growth between two readings out of the open scopes, so many times over. A counter
/// that several sets have is left to the one that is read outermost.
fn exclude(running: &mut RunningSums, set: &EventSet, [start, end]: [&[u64]; 2], times: u64) {
    let growths = layout::counts(end).zip(layout::counts(start));
    for (index, (counter, (after, before))) in set.granted.iter().zip(growths).enumerate() {
        if missed(start, end, index).is_some() && set.first_read.contains(counter) {
            let sums = &mut running.counts[counter.index()].sums;
            let growth = after.wrapping_sub(before).wrapping_mul(times);
            sums.excluded = sums.excluded.wrapping_add_unsigned(growth);
        }
    }
}
