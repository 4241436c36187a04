//! What a thread hands to its workers: the scopes that it has open.

use super::catalog;
use super::descriptor::{Ancestor, CategoryId, Descriptor, Options, Probe, Role};
use super::flags::*;
use super::open::Frame;
use super::parallel::{self, ParallelCall};
use super::recorder::{Context, Observation, Recorder};
use crate::source::CounterSet;

impl Recorder {
    /// The descriptor that workers of the open scopes enter, and the call that they work for.
    pub fn current(&mut self, probe: Probe) -> (Descriptor, Option<ParallelCall>) {
        let context = self.context();
        let place = self.place();
        // A scope that counts all threads has its workers' counts already.
        let own_threads = Ancestor::chain(context.ancestors).filter(|it| !it.options.all_threads);
        let counters = own_threads.map(|scope| scope.row.counters).collect();
        let role = Role::Worker(context.ancestors, place);
        let descriptor = self.worker_descriptor(Options { counters, ..Options::new(role, probe) });
        (
            descriptor,
            context.frame.map_or(context.call, |frame| self.parallel_call(frame, context.call)),
        )
    }

    fn worker_descriptor(&mut self, options: Options) -> Descriptor {
        let new = || catalog::lock().descriptor(CategoryId::NONE, &options);
        *self.workers.descriptors.entry(options).or_insert_with(new)
    }

    /// Works out the ancestors for each frame that has begun since the last time.
    fn context(&mut self) -> Context {
        let contexts = &mut self.workers.contexts;
        contexts.truncate(self.open.frames.len());
        let frames = self.open.frames.items();
        while contexts.last().is_some_and(|last| last.token != frames[contexts.len() - 1].token) {
            contexts.pop();
        }
        let mut context = contexts.last().copied().unwrap_or_default();
        let known = contexts.len();
        let mut regions = self.workers.regions.len()
            - frames[known..].iter().filter(|it| has(it.flags, WORKER)).count();
        for index in known..self.open.frames.len() {
            let frame = self.open.frames.items()[index];
            context.token = frame.token;
            if let Role::Worker(ancestors, _) = self.nodes.list[frame.node].options.role {
                (context.ancestors, context.frame) = (ancestors, None);
                context.call = self.workers.regions.items()[regions].call;
                regions += 1;
            } else {
                context.ancestors =
                    self.with_ancestor(context.ancestors, &frame).or(context.ancestors);
                context.frame =
                    if has(frame.flags, RECURSIVE) { context.frame } else { Some(index) };
            }
            self.workers.contexts.push(context);
        }
        context
    }

    /// The ancestors once `frame` is open within `outer`.
    fn with_ancestor(
        &mut self,
        outer: Option<&'static Ancestor>,
        frame: &Frame,
    ) -> Option<&'static Ancestor> {
        let options = self.nodes.list[frame.node].options;
        let (key, options) = match outer.filter(|_| has(frame.flags, RECURSIVE)) {
            Some(scope) => {
                let covers = [0, 1].map(|kind| scope.covers[kind] || options.declares[kind]);
                ((scope.outer, scope.row, covers), scope.options)
            }
            None => ((outer, self.row(frame.node), options.declares), options),
        };
        let known = self.workers.ancestors.get(&key).copied();
        let ancestor = known.or_else(|| catalog::lock().ancestor(key, options))?;
        self.workers.ancestors.insert(key, ancestor);
        Some(ancestor)
    }

    /// The call of the frame at `index`, which is made if this is its first `current()`.
    fn parallel_call(&mut self, index: usize, outer: Option<ParallelCall>) -> Option<ParallelCall> {
        let frame = &mut self.open.frames.items_mut()[index];
        let token = frame.token;
        frame.flags |= OBSERVED;
        let at =
            self.observations.iter().rposition(|known| known.token == token).unwrap_or_else(|| {
                self.observations.push(Observation { token, ..Observation::default() });
                self.observations.len() - 1
            });
        if self.observations[at].parallel.is_none() {
            // This thread's own calls come before those that it works for, unless they are set aside.
            let frames = self.open.frames.items()[..index].iter().rev();
            let around = frames.take_while(|frame| !has(frame.flags, WORKER));
            let own = around.filter(|frame| has(frame.flags, OBSERVED)).find_map(|frame| {
                self.observations.iter().rfind(|known| known.token == frame.token)?.parallel
            });
            let spare =
                self.workers.spare_slots.pop().or_else(|| catalog::lock().spare_slots.pop());
            let slot = spare.unwrap_or_else(parallel::new_slot);
            self.observations[at].parallel = Some(ParallelCall::begin(slot, own.or(outer)));
        }
        self.observations[at].parallel
    }

    /// The descriptor with which this thread works for a parent, which is then to be entered. The
    /// scopes that it sets aside lose what is counted meanwhile, so their counters are read too.
    /// `None` if the descriptor must be made by [`widen`](Self::widen).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn work_for(
        &mut self,
        parent: Descriptor,
        call: Option<ParallelCall>,
    ) -> Option<Descriptor> {
        self.workers.next_call = call;
        match self.own_counters_in_use() {
            CounterSet::EMPTY => Some(parent),
            in_use => self.workers.widened.get(&(parent, in_use)).copied(),
        }
    }

    pub fn widen(&mut self, parent: Descriptor) -> Option<Descriptor> {
        let (options, in_use) = (self.options(parent)?, self.own_counters_in_use());
        let widened =
            self.worker_descriptor(Options { counters: options.counters | in_use, ..*options });
        self.workers.widened.insert((parent, in_use), widened);
        Some(widened)
    }

    fn own_counters_in_use(&self) -> CounterSet {
        let own =
            self.classes.iter().filter(|it| !it.counters.is_empty() && !it.options.all_threads);
        let acquired = own.filter(|class| self.event_sets.counters.is_acquired(class.event_set));
        acquired.map(|class| class.granted).collect()
    }
}
