//! Pauses: spells of hwc's own work, which are measured and taken out of every open scope.

use super::arena::Id;
use super::drain::LONG_CALL_NS;
use super::event_sets::missed;
use super::flags::*;
use super::nodes::Node;
use super::recorder::{Observation, Recorder};
use crate::process::clock;
use crate::source::{self, CounterSet, layout};

/// Observations may take this long, and a hundredth of the run besides. Reading the CPU time of the
/// process visits every thread, so with thousands of threads it is slow.
const OBSERVING_NS: f64 = 500e3;

impl Recorder {
    /// Reads the clock and the counters that are in use. Scopes that end during the pause end at
    /// these readings.
    pub fn pause(&mut self) {
        self.paused_at = Some(clock::now());
        let (counters, mut read) = (&mut self.event_sets.counters, CounterSet::EMPTY);
        for set in self.event_sets.sets.iter_mut().filter(|set| counters.is_acquired(set.id)) {
            set.is_paused = true;
        }
        for set in self.event_sets.sets.iter_mut().filter(|set| set.is_paused) {
            counters.read(set.id, &mut set.at_pause);
            set.first_read = set.granted - read;
            read |= set.granted;
        }
        if self.observations.iter().rev().take(2).any(|observation| observation.ended.is_some()) {
            self.complete_observations();
        }
    }

    pub fn resume(&mut self) {
        let Some(paused_at) = self.paused_at.take() else { return };
        let sets = &mut self.event_sets;
        for set in sets.sets.iter_mut().rev().filter(|set| set.is_paused) {
            sets.counters.read(set.id, &mut sets.reading);
            let growths = layout::counts(&sets.reading).zip(layout::counts(&set.at_pause));
            for (index, (counter, (end, start))) in set.granted.iter().zip(growths).enumerate() {
                let is_known = missed(&set.at_pause, &sets.reading, index).is_some();
                if is_known && set.first_read.contains(counter) {
                    let sums = &mut self.open.running.counts[counter.index()].sums;
                    sums.excluded = sums.excluded.wrapping_add_unsigned(end.wrapping_sub(start));
                }
            }
            (0..std::mem::take(&mut set.releases)).for_each(|_| sets.counters.release(set.id));
            set.is_paused = false;
        }
        self.open.running.exclude(&self.pause_cost);
        let ticks = clock::now().wrapping_sub(paused_at);
        let time = &mut self.open.running.time;
        time.excluded = time.excluded.wrapping_add_unsigned(ticks);
    }

    /// The CPU time of the process and of this thread, unless reading it has become too dear.
    fn cpu_times(&mut self, may_refuse: bool) -> Option<[u64; 2]> {
        let start = clock::now();
        let allowed = OBSERVING_NS / clock::nanoseconds_per_tick()
            + start.saturating_sub(self.epoch.origin) as f64 / 100.0;
        if may_refuse && self.observing_ticks as f64 > allowed {
            return None;
        }
        let times = [source::process_cpu_time()?, source::thread_cpu_time()?];
        self.observing_ticks += clock::now().saturating_sub(start);
        Some(times.map(|time| time.as_nanos() as u64))
    }

    /// Has the next call of `node` find out how busy the other threads are meanwhile.
    pub(super) fn observe(&mut self, node: Id<Node>) {
        self.observations.retain(|observation| observation.token.0 != 0);
        let cpu = self.cpu_times(true);
        let flags = &mut self.nodes.list[node].flags;
        *flags = *flags & !(OBSERVE_NEXT | OBSERVED) | if cpu.is_some() { OBSERVED } else { 0 };
        self.observations.extend(cpu.map(|_| Observation { cpu, ..Observation::default() }));
    }

    /// Adds the observations of calls that have just ended to their sums.
    pub(super) fn complete_observations(&mut self) {
        let tick = clock::nanoseconds_per_tick();
        while let Some(at) = self.observations.iter().rposition(|known| known.ended.is_some()) {
            let Observation { cpu, parallel, ended, .. } = self.observations.remove(at);
            let Some((node, ticks)) = ended else { return };
            if let Some(call) = parallel {
                if let Some(balance) = call.so_far(ticks) {
                    self.sums_of(node).more().balance.merge(balance);
                }
                call.finish();
                self.workers.spare_slots.push(call.slot);
            }
            let wall = ticks as f64 * tick;
            let Some(start) = cpu.filter(|_| wall >= LONG_CALL_NS) else { continue };
            let Some(end) = self.cpu_times(false) else { continue };
            self.nodes.list[node].flags |= OBSERVE_NEXT;
            let [all, own] = [0, 1].map(|clock| end[clock].saturating_sub(start[clock]));
            let others = all.saturating_sub(own);
            if others > all / 5 {
                let concurrent = &mut self.sums_of(node).more().concurrent;
                concurrent.others += others;
                // A thread that only lacked a CPU has had about as much time as each other one.
                let is_waiting = (own as f64) < wall / 4.0 && own * 8 < others;
                concurrent.while_waiting += if is_waiting { others } else { 0 };
            }
        }
    }
}
