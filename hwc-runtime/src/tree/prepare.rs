//! Making all that a scope needs, so that entering and leaving it allocate nothing.

use super::arena::Id;
use super::catalog;
use super::descriptor::{Ancestor, CategoryId, Descriptor, Options, Path, Place, Role};
use super::flags::*;
use super::nodes::{MAX_NODES, Node, Sampler};
use super::open::MAX_OPEN;
use super::overhead::Class;
use super::recorder::Recorder;
use crate::process::{clock, settings};
use crate::profile::MAX_DEPTH;
use crate::source::EventSetId;

impl Recorder {
    /// Makes the next [`enter`](Self::enter) of this scope succeed, and gives the number of its
    /// class. `is_last` says that the scope is entered next, with no more of hwc's work before.
    pub fn prepare(&mut self, descriptor: Descriptor, is_last: bool) -> Option<usize> {
        let id = self.find_or_add(descriptor)?;
        let Node { flags, class, category, .. } = self.nodes.list[id];
        if self.open.frames.len() >= MAX_OPEN {
            self.count_skipped(id, self.nodes.outermost[category].is_some());
            self.has_too_many_open = true;
            return None;
        }
        self.reserve(id);
        if has(flags, COUNTED) {
            self.event_sets.activate(self.classes[class].event_set);
        }
        if is_last && has(flags, OBSERVE_NEXT) {
            self.observe(id);
        }
        Some(self.classes.number(class))
    }

    pub(super) fn count_skipped(&mut self, node: Id<Node>, is_recursive: bool) {
        let sums = self.sums_of(node);
        *(if is_recursive { &mut sums.recursive[1] } else { &mut sums.skipped }) += 1;
    }

    /// Makes room for one more frame of `node`.
    pub(super) fn reserve(&mut self, node: Id<Node>) {
        let Node { flags, class, .. } = self.nodes.list[node];
        self.open.frames.reserve(1);
        self.open.running.reserve(self.classes[class].counters.len());
        if has(flags, WORKER) {
            self.workers.regions.reserve(1);
            self.workers.hidden.reserve(self.most_hidden());
            self.workers.shares.allocate();
        }
    }

    /// The place of the innermost scope.
    pub(super) fn place(&mut self) -> Place {
        self.open.frames.top().map_or(Place::ROOT, |frame| self.nodes.list[frame.node].place)
    }

    /// The node that a call from the innermost scope would join.
    pub(super) fn find_or_add(&mut self, descriptor: Descriptor) -> Option<Id<Node>> {
        let parent = self.place();
        self.nodes.is_full |= self.nodes.list.len() >= MAX_NODES;
        let child = self.nodes.child(parent.path, descriptor).or_else(|| {
            let parent = if self.nodes.is_full { Place::OVERFLOW } else { parent };
            self.nodes.is_too_deep |= parent.depth as usize >= MAX_DEPTH;
            self.add_node(parent.path, descriptor, parent.child(descriptor.category()))
        })?;
        let joined = self.nodes.outermost[self.nodes.list[child].category].unwrap_or(child);
        let Node { descriptor: theirs, place, .. } = self.nodes.list[joined];
        if theirs == descriptor { Some(joined) } else { self.node_at(place, descriptor) }
    }

    /// The node of a scope at a place that is known.
    pub(super) fn node_at(&mut self, place: Place, descriptor: Descriptor) -> Option<Id<Node>> {
        let known = self.nodes.edges.find(place.parent, descriptor);
        known.or_else(|| self.add_node(place.parent, descriptor, place))
    }

    fn add_node(&mut self, parent: Path, descriptor: Descriptor, place: Place) -> Option<Id<Node>> {
        // A scope in a signal handler must not be recorded among the probes, and then lost.
        if self.probe_flags.is_some() && descriptor.category() != CategoryId::NONE {
            return None;
        }
        let options = self.options(descriptor)?;
        let class = self.class(descriptor).map(|number| self.classes.id(number))?;
        let flag = |flag, is_set| if is_set { flag } else { 0 };
        let has_time = settings::loaded().is_some_and(|settings| settings.has_time);
        let flags = flag(COUNTED, !self.classes[class].counters.is_empty())
            | flag(DECLARES_FLOPS, options.declares[0])
            | flag(DECLARES_BYTES, options.declares[1])
            | flag(SLOW_CLOCK, !clock::is_cpu_counter())
            | flag(ATTRIBUTED, self.attributes_code)
            | self.probe_flags.unwrap_or(flag(SAMPLED, options.period > 1));
        let observed = flag(OBSERVE_NEXT, has_time && self.probe_flags.is_none());
        let (flags, place) = match options.role {
            Role::Scope | Role::Interval => (flags | observed, place),
            Role::ByHand => (flags | observed | BY_HAND, place),
            Role::Async => (flags | ASYNC, place),
            Role::Worker(_, place) => (flags | WORKER, place),
        };
        let mut sampler = Sampler::default();
        if self.probe_flags == Some(SAMPLED) {
            sampler.mute();
        }
        let category = self.nodes.category(descriptor.category());
        let node =
            Node { descriptor, place, flags, category, class, sums: u32::MAX, sampler, options };
        let id = self.nodes.add(parent, node);
        if let Role::Worker(innermost, _) = options.role {
            self.nodes.add_ancestors(id, Ancestor::chain(innermost).map(|scope| scope.row));
        }
        Some(id)
    }

    pub fn options(&mut self, descriptor: Descriptor) -> Option<&'static Options> {
        let known = self.options.get(&descriptor.options()).copied();
        let options = known.or_else(|| catalog::lock().options(descriptor))?;
        self.options.insert(descriptor.options(), options);
        Some(options)
    }

    /// The number of a scope's class. A new one opens its counters, which only the owner may do.
    pub fn class(&mut self, descriptor: Descriptor) -> Option<usize> {
        let options = self.options(descriptor)?;
        if let Some(known) =
            self.classes.iter().position(|it| Class::key(it.options) == Class::key(options))
        {
            return Some(known);
        }
        let mut event_set = (EventSetId(u32::MAX), options.counters);
        if !options.counters.is_empty() {
            event_set = self.event_sets.add(options.counters);
            self.event_sets.activate(event_set.0);
            self.buffer.allow(event_set.1.len());
        }
        self.classes.push(Class::new(
            descriptor.with_category(CategoryId::NONE),
            options,
            event_set,
        ));
        Some(self.classes.len() - 1)
    }
}
