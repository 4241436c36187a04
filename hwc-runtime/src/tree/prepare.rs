//! Making all that a scope needs, so that entering and leaving it allocate nothing.

use super::catalog;
use super::descriptor::{Ancestor, CategoryId, Descriptor, Options, Path, Place, Role};
use super::flags::*;
use super::nodes::{Edge, MAX_NODES, Node, Sampler};
use super::open::MAX_OPEN;
use super::overhead::Class;
use super::recorder::Recorder;
use crate::process::{clock, settings};
use crate::profile::MAX_DEPTH;
use crate::source::{EventSetId, layout};

impl Recorder {
    /// Makes the next [`enter`](Self::enter) of this scope succeed, and gives its node.
    pub fn prepare(&mut self, descriptor: Descriptor) -> Option<u32> {
        let (edge, index) = self.find_or_add(descriptor)?;
        let node = &self.nodes.list[index as usize];
        let (flags, class) = (node.flags, node.class);
        if self.open.frames.len() >= MAX_OPEN {
            let is_recursive =
                self.nodes.outermost[edge.category as usize].at(self.level).is_some();
            let sums = self.sums_of(index);
            *(if is_recursive { &mut sums.recursive[1] } else { &mut sums.skipped }) += 1;
            self.has_too_many_open = true;
            return None;
        }
        self.reserve(index);
        if has(flags, COUNTED) {
            self.event_sets.activate(self.classes[class as usize].event_set);
        }
        Some(index)
    }

    /// The last step before a scope is entered, if it is to be observed.
    pub fn observe_if_due(&mut self, node: u32) {
        if has(self.nodes.list[node as usize].flags, OBSERVE_NEXT) {
            self.observe(node);
        }
    }

    pub fn class_of(&self, node: u32) -> u32 {
        self.nodes.list[node as usize].class
    }

    /// Makes room for one more frame of `node`.
    pub(super) fn reserve(&mut self, node: u32) {
        let counters = self.classes[self.class_of(node) as usize].counters.len();
        self.open.frames.reserve(1);
        self.open.readings.reserve(layout::words(counters));
        self.open.marks.reserve(counters);
        if let Some(ancestors) = self.nodes.ancestors.get(&node) {
            self.workers.regions.reserve(1);
            self.workers.hidden.reserve(ancestors.len());
            self.workers.shares.allocate();
        }
    }

    /// The edge from the innermost scope, and the node that a call would join.
    pub(super) fn find_or_add(&mut self, descriptor: Descriptor) -> Option<(Edge, u32)> {
        let top = self.open.frames.top().map(|frame| frame.node as usize);
        let parent = top.map_or(Place::ROOT, |node| self.nodes.list[node].place);
        self.nodes.is_full |= self.nodes.list.len() >= MAX_NODES;
        let edge = match self.nodes.child(parent.path, descriptor) {
            Some(edge) => edge,
            None => {
                let parent = if self.nodes.is_full { Place::OVERFLOW } else { parent };
                self.nodes.is_too_deep |= parent.depth as usize >= MAX_DEPTH;
                self.add_node(parent.path, descriptor, parent.child(descriptor.category()))?
            }
        };
        let outermost = self.nodes.outermost[edge.category as usize];
        let joined = outermost.at(self.level).unwrap_or(edge.node);
        let Node { descriptor: theirs, place, .. } = self.nodes.list[joined as usize];
        Some((edge, if theirs == descriptor { joined } else { self.node_at(place, descriptor)? }))
    }

    /// The node of a scope at a place that is known.
    pub(super) fn node_at(&mut self, place: Place, descriptor: Descriptor) -> Option<u32> {
        let known = self.nodes.edges.find(place.parent, descriptor);
        Some(known.or_else(|| self.add_node(place.parent, descriptor, place))?.node)
    }

    fn add_node(&mut self, parent: Path, descriptor: Descriptor, place: Place) -> Option<Edge> {
        // A scope in a signal handler must not be recorded among the probes, and then lost.
        if self.probe_flags.is_some() && descriptor.category() != CategoryId::NONE {
            return None;
        }
        let options = self.options(descriptor)?;
        let class = self.class(descriptor)?;
        let flag = |flag, is_set| if is_set { flag } else { 0 };
        let has_time = settings::loaded().is_some_and(|settings| settings.has_time);
        let flags = flag(COUNTED, !self.classes[class as usize].counters.is_empty())
            | flag(DECLARES_FLOPS, options.declares[0])
            | flag(DECLARES_BYTES, options.declares[1])
            | flag(SLOW_CLOCK, !clock::is_cpu_counter() || self.attributes_code)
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
        let node = Node { descriptor, place, flags, class, sums: u32::MAX, sampler, options };
        let edge = self.nodes.add(parent, node);
        if let Role::Worker(innermost, _) = options.role {
            let rows = Ancestor::chain(innermost).map(|scope| scope.row);
            self.nodes
                .add_ancestors(edge.node, rows.map(|row| (row.descriptor.category(), row.place)));
        }
        Some(edge)
    }

    pub fn options(&mut self, descriptor: Descriptor) -> Option<&'static Options> {
        let known = self.options.get(&descriptor.options()).copied();
        let options = known.or_else(|| catalog::lock().options(descriptor))?;
        self.options.insert(descriptor.options(), options);
        Some(options)
    }

    /// The index of a scope's class. A new one opens its counters, which only the owner may do.
    pub fn class(&mut self, descriptor: Descriptor) -> Option<u32> {
        let options = self.options(descriptor)?;
        if let Some(known) = self.classes.iter().position(|class| class.has(options)) {
            return Some(known as u32);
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
        Some(self.classes.len() as u32 - 1)
    }
}
