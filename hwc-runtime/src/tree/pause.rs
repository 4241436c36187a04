//! Pauses: spells of hwc's own work, which are measured and taken out of every open scope.

use super::arena::Id;
use super::drain::LONG_CALL_NS;
use super::event_sets::{EventSet, missed};
use super::flags::*;
use super::nodes::Node;
use super::open::RunningSums;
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
        self.read_at_pause();
        if self.observations.iter().rev().take(2).any(|observation| observation.ended.is_some()) {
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

    /// The CPU time of the process and of this thread, unless reading it has become too dear.
    fn cpu_times(&mut self, may_refuse: bool) -> Option<[u64; 2]> {
        if self.probe_flags.is_some() {
            return Some([0; 2]);
        }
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
        if cpu.is_some() {
            self.open.running.exclude(&self.classes[self.nodes.list[node].class].observing);
        }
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
            // Every probe of an observed call must be observed.
            self.nodes.list[node].flags |= self.probe_flags.unwrap_or(0) & OBSERVE_NEXT;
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
