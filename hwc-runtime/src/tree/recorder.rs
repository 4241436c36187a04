//! All that one thread records.

use super::arena::{Arena, Id};
use super::buffer::Buffer;
use super::catalog::AncestorKey;
use super::descriptor::{Ancestor, CategoryId, Descriptor, Options, RowKey};
use super::event_sets::EventSets;
use super::flags::Flags;
use super::nodes::{Node, Nodes, Outermost};
use super::open::{Frame, OpenScopes, RunningCount, Token};
use super::overhead::{Class, Cost};
use super::parallel::{ParallelCall, Shares, Slot};
use super::stack::Stack;
use super::sums::Sums;
use super::timeline::Timeline;
use super::{catalog, names};
use crate::heap::{self, Boxed, List, Map};
use crate::process::clock;
use crate::source::{self, CounterSet, EventSetId};

/// The period that sums are kept for: from hwc's first use, a reset or a fork.
#[derive(Clone, Copy, Default)]
pub struct Epoch {
    pub number: u32,
    /// The tick at which it began.
    pub origin: u64,
}

#[repr(C)]
pub struct Recorder {
    // What every scope touches comes first, within reach of the shortest instructions.
    pub(super) open: OpenScopes,
    pub(super) last_token: u64,
    pub(super) nodes: Nodes,
    pub classes: Arena<Class>,
    pub(super) buffer: Buffer,

    pub event_sets: EventSets,
    /// Those of the nodes that have been called since the last snapshot.
    pub(super) sums: List<Boxed<Sums>>,
    pub(super) epoch: Epoch,
    /// Tells this recorder from the thread's earlier ones, before a fork or a destructor.
    pub(super) first_token: u64,
    /// When the present pause began.
    pub(super) paused_at: Option<u64>,
    /// What a pause costs beyond what it measures itself.
    pub pause_cost: Cost,
    /// The time's `excluded` at the last snapshot.
    pub(super) reported_overhead: i64,
    /// How often the buffer has been drained because it was full.
    pub(super) drains: u64,
    pub(super) has_too_many_open: bool,
    pub(super) detached: Map<Token, Lifted>,
    pub(super) observations: List<Observation>,
    pub(super) has_ended_observation: bool,
    /// The ticks that reading CPU clocks for observations has taken.
    pub(super) observing_ticks: u64,
    pub(super) workers: Workers,
    pub(super) intervals: List<Option<IntervalState>>,
    /// The thread's copies of parts of the catalog, so that its tree grows with no shared lock.
    pub(super) options: Map<u32, &'static Options>,
    pub names: names::Names,
    pub(super) timeline: Option<Timeline>,
    /// Whether the counter source wants to know which category is innermost.
    pub(super) attributes_code: bool,
    /// For a recorder that only calibrates: the flags that its nodes get.
    pub probe_flags: Option<Flags>,
}

/// An open scope that is off the stack, with all that it takes to put it back. A reset may have
/// freed its frame's node, so it goes by `row`.
#[derive(Clone)]
pub(super) struct Lifted {
    pub frame: Frame,
    pub row: RowKey,
    pub event_set: EventSetId,
    pub reading: List<u64>,
    pub marks: List<RunningCount>,
    pub region: Option<Region>,
}

/// What is found out about one call besides its time and counts. That takes system calls or
/// allocation, so it is completed in a pause just after the call.
#[derive(Clone, Copy, Default)]
pub(super) struct Observation {
    pub token: Token,
    /// When it began: the CPU time of the process and of this thread, in nanoseconds, and how often
    /// this thread had blocked.
    pub cpu: Option<[u64; 3]>,
    pub parallel: Option<ParallelCall>,
    /// Its node and its ticks, once it has ended.
    pub ended: Option<(Id<Node>, i64)>,
}

/// One open `Parent::enter`.
#[derive(Clone, Copy, Default)]
pub(super) struct Region {
    pub call: Option<ParallelCall>,
    /// [`Workers::ticks`] when it began.
    pub ticks: i64,
    /// How many of [`Workers::hidden`] are its own.
    pub hidden: usize,
}

/// What `current()` found for one frame and those around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    pub token: Token,
    pub ancestors: Option<&'static Ancestor>,
    /// The frame of the innermost of them, unless that is on another thread.
    pub frame: Option<usize>,
    /// The innermost call of another thread that they work for.
    pub call: Option<ParallelCall>,
}

/// The state of a thread that has workers, or is one.
#[derive(Default)]
pub(super) struct Workers {
    pub regions: Stack<Region>,
    /// The entries of [`Nodes::outermost`] that the regions' ancestors have replaced.
    pub hidden: Stack<(Id<Outermost>, Outermost)>,
    /// The time of all finished regions, each without those within it.
    pub ticks: i64,
    /// The call that the next region works for.
    pub next_call: Option<ParallelCall>,
    pub shares: Shares,
    pub spare_slots: List<&'static Slot>,
    /// By frame. An entry holds while the frame has its token.
    pub contexts: List<Context>,
    pub ancestors: Map<AncestorKey, &'static Ancestor>,
    pub descriptors: Map<Options, Descriptor>,
    /// A worker's descriptor with further counters.
    pub widened: Map<(Descriptor, CounterSet), Descriptor>,
}

/// See [`interval`](super::interval).
pub(super) struct IntervalState {
    pub class: Id<Class>,
    pub is_running: bool,
    pub start: u64,
    pub excluded_ticks: i64,
    pub reading: List<u64>,
    pub marks: List<RunningCount>,
    /// The results.
    pub ticks: i64,
    pub counts: List<Option<i64>>,
}

impl Recorder {
    /// `first_token` must be a multiple of [`Token::STEP`], and above every token that this thread has had.
    pub fn new(epoch: Epoch, first_token: u64, timeline: Option<Timeline>) -> Self {
        Self {
            open: OpenScopes::default(),
            last_token: first_token,
            nodes: Nodes::default(),
            classes: Arena::default(),
            buffer: Buffer::default(),
            event_sets: EventSets::new(clock::is_cpu_counter()),
            sums: heap::list(),
            epoch,
            first_token,
            paused_at: None,
            pause_cost: Cost::default(),
            reported_overhead: 0,
            drains: 0,
            has_too_many_open: false,
            detached: heap::map(),
            observations: heap::list(),
            has_ended_observation: false,
            observing_ticks: 0,
            workers: Workers::default(),
            intervals: heap::list(),
            options: heap::map(),
            names: names::Names::default(),
            timeline,
            attributes_code: source::attributes_code(),
            probe_flags: None,
        }
    }

    pub fn next_token(&self) -> u64 {
        self.last_token + Token::STEP
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    pub(super) fn row(&self, node: Id<Node>) -> RowKey {
        self.nodes.list[node].row(&self.classes)
    }

    /// The category that gets the self values from now on, and whether it counts all threads.
    pub(super) fn innermost(&mut self) -> Option<(CategoryId, bool)> {
        let node = &self.nodes.list[self.open.frames.top()?.node];
        let (descriptor, options) = match node.options.role {
            super::descriptor::Role::Worker(scope, _) => (scope?.row.descriptor, scope?.options),
            _ => (node.descriptor, node.options),
        };
        Some((descriptor.category(), options.all_threads))
    }

    /// Tells the counter source which category is innermost, if it asks to know.
    pub(super) fn attribute_code(&mut self) {
        if self.attributes_code {
            let innermost = self.innermost();
            let all_threads = innermost.is_some_and(|(_, all_threads)| all_threads);
            source::attribute_to(innermost.map(|(category, _)| category.0), all_threads);
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if !self.workers.spare_slots.is_empty() {
            catalog::lock().spare_slots.extend(self.workers.spare_slots.iter().copied());
        }
    }
}
