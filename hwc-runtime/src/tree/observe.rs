//! Observations: how busy the other threads were during a long call, and how its workers shared it.

use super::arena::Id;
use super::flags::*;
use super::nodes::Node;
use super::recorder::{Observation, Recorder};
use crate::process::{clock, hooks};
use crate::source;

/// From this length on, a call is worth the system calls that observe the other threads.
pub const LONG_CALL_NS: f64 = 1e6;
/// Observations may take this long, and a hundredth of the run besides. Reading the CPU time of the
/// process visits every thread, so with thousands of threads it is slow.
const OBSERVING_NS: f64 = 500e3;

impl Recorder {
    /// See [`Observation::cpu`]. `None` if reading it has become too dear.
    fn cpu_times(&mut self, may_refuse: bool) -> Option<[u64; 3]> {
        if self.probe_flags.is_some() {
            return Some([0; 3]);
        }
        let start = clock::now();
        let allowed = OBSERVING_NS / clock::nanoseconds_per_tick()
            + start.saturating_sub(self.epoch.origin) as f64 / 100.0;
        if may_refuse && self.observing_ticks as f64 > allowed {
            return None;
        }
        let times = [source::process_cpu_time()?, source::thread_cpu_time()?];
        let [all, own] = times.map(|time| time.as_nanos() as u64);
        // Where the system does not say, the thread is taken to have blocked.
        let blocks = hooks::voluntary_switches().unwrap_or(start);
        self.observing_ticks += clock::now().saturating_sub(start);
        Some([all, own, blocks])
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
        self.has_ended_observation = false;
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
            let [all, own, blocks] = [0, 1, 2].map(|at| end[at].saturating_sub(start[at]));
            let others = all.saturating_sub(own);
            let is_waiting = (own as f64) < wall / 4.0 && own * 8 < others;
            // A thread that hardly ran, and never blocked, only lacked a CPU.
            if others > all / 5 && (blocks > 0 || !is_waiting) {
                let concurrent = &mut self.sums_of(node).more().concurrent;
                concurrent.others += others;
                concurrent.while_waiting += if is_waiting { others } else { 0 };
            }
        }
    }
}
