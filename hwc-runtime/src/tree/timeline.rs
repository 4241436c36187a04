//! From the buffer of finished calls to the timeline.

use super::arena::Arena;
use super::buffer::Buffer;
use super::catalog;
use super::descriptor::CategoryId;
use super::flags::*;
use super::nodes::Node;
use super::overhead::Class;
use crate::heap::{self, Boxed, List, Text};
use crate::output::timeline::{self, Label, Writer};
use crate::profile::{DECLARED_BYTES, DECLARED_FLOPS};
use crate::source::CounterSet;

pub struct Timeline {
    writer: Writer,
    /// By node.
    formats: List<Option<Boxed<Format>>>,
    values: List<u64>,
}

/// How a node's calls are written.
struct Format {
    label: Label,
    /// The counters that make up each event of the label. Declared work follows the events.
    events: List<CounterSet>,
    declares: [bool; 2],
}

impl Format {
    #[cold]
    fn new(node: &Node, class: &Class) -> Boxed<Self> {
        let counted = node.options.events.iter().filter_map(|&event| {
            let counters = node.options.resolve(event).ok()?;
            class.granted.covers(counters).then_some((event.name(), counters))
        });
        let counted = heap::collect(counted);
        let declares =
            [node.options.declares[0] || has(node.flags, BY_HAND), node.options.declares[1]];
        let declared = [DECLARED_FLOPS, DECLARED_BYTES].into_iter().zip(declares);
        let declared = declared.filter_map(|(name, is_declared)| is_declared.then_some(name));
        let name = Text::from(catalog::lock().name(node.descriptor.category()));
        let label = Label::new(name.as_str(), counted.iter().map(|event| event.0).chain(declared));
        let events = heap::collect(counted.iter().map(|event| event.1));
        heap::boxed(Self { label, events, declares })
    }
}

impl Timeline {
    /// `None` if no timeline is being written.
    pub fn new(thread: u64, name: &str) -> Option<Self> {
        let writer = Writer::new(thread, name)?;
        Some(Self { writer, formats: heap::list(), values: heap::list() })
    }

    pub fn write(&mut self, buffer: &Buffer, nodes: &Arena<Node>, classes: &Arena<Class>) {
        if !timeline::is_on() {
            return;
        }
        let mut all_counts = buffer.counts.items();
        let calls = buffer.calls().filter(|(call, _)| !has(call.flags, SKIPPED));
        for (call, details) in calls {
            let (flags, node) = (call.flags, &nodes[call.node]);
            let class = &classes[node.class];
            let len =
                if flags & (COUNTED | UNCOUNTED) == COUNTED { class.counters.len() } else { 0 };
            let counts = all_counts.split_off(..len).unwrap_or_default();
            if node.descriptor.category() == CategoryId::NONE {
                continue;
            }
            while self.formats.len() <= nodes.number(call.node) {
                self.formats.push(None);
            }
            let Format { label, events, declares } = &**self.formats[nodes.number(call.node)]
                .get_or_insert_with(|| Format::new(node, class));
            if has(flags, OPEN) {
                if timeline::is_ending() {
                    self.writer.open_call(label, call.start, call.end);
                }
                continue;
            }

            self.values.clear();
            // A count with a gap is no number to show, and the keys allow only all or none.
            if has(flags, COUNTED | DECLARES) && !has(flags, GAPS | UNCOUNTED) {
                for event in events {
                    let parts = event.iter().map(|counter| &counts[class.granted.rank(counter)]);
                    self.values
                        .push(parts.map(|count| count.used.total).sum::<i64>().max(0) as u64);
                }
                let work = if has(flags, DECLARES) { details.work } else { [0.0; 2] };
                for kind in (0..2).filter(|&kind| declares[kind]) {
                    self.values.push(work[kind] as u64);
                }
            }
            if !has(flags, ASYNC) {
                self.writer.call(label, call.start, call.end, &self.values);
                continue;
            }
            // Nested futures can begin in one tick. The id must also fit a JSON number.
            let id = (details.first_start << 8 | u64::from(node.descriptor.category().0 as u8))
                & ((1 << 53) - 1);
            if !has(flags, EMPTY) {
                self.writer.poll(label, id, call.start, call.end, &self.values);
            }
            if !has(flags, SUSPENDED) {
                self.writer.async_call(
                    label,
                    id,
                    details.first_start,
                    call.end,
                    has(flags, CANCELLED),
                );
            }
        }
    }

    pub fn flush(&mut self) {
        self.writer.flush();
    }

    /// Call it when the nodes are numbered anew.
    pub fn forget_nodes(&mut self) {
        self.formats.clear();
    }
}
