//! Measurements that have no row and are no parent, and so need no frame: an `EventSet`, `ipc()`.

use super::descriptor::Descriptor;
use super::event_sets::missed;
use super::recorder::{IntervalState, Recorder};
use crate::heap::{self, List};
use crate::process::clock;
use crate::source::{CounterSet, Unavailable, layout};

/// One interval of one recorder.
#[derive(Clone, Copy, Debug)]
pub struct IntervalId {
    recorder: u64,
    index: usize,
    /// The number of its class.
    pub class: usize,
}

/// What was measured by hand.
pub struct Measurement<'a> {
    pub ticks: i64,
    pub counters: CounterSet,
    /// In the order of `counters`. `None` for one that did not count all the time.
    pub counts: &'a [Option<i64>],
}

fn filled<T: Clone + Default>(len: usize) -> List<T> {
    heap::collect(std::iter::repeat_n(T::default(), len))
}

fn state(
    all: &mut [Option<IntervalState>],
    id: IntervalId,
    recorder: u64,
) -> Option<&mut IntervalState> {
    all.get_mut(id.index)?.as_mut().filter(|_| id.recorder == recorder)
}

impl Recorder {
    pub fn add_interval(&mut self, descriptor: Descriptor) -> Option<IntervalId> {
        let class = self.class(descriptor)?;
        let len = self.classes.at(class).counters.len();
        let index = self.intervals.iter().position(Option::is_none).unwrap_or_else(|| {
            self.intervals.push(None);
            self.intervals.len() - 1
        });
        self.intervals[index] = Some(IntervalState {
            class: self.classes.id(class),
            is_running: false,
            start: 0,
            excluded_ticks: 0,
            reading: filled(layout::words(len)),
            marks: filled(len),
            ticks: 0,
            counts: filled(len),
        });
        Some(IntervalId { recorder: self.first_token, index, class })
    }

    /// The interval that was added last, if none has been removed.
    pub fn newest_interval(&self) -> Option<IntervalId> {
        let index = self.intervals.len().checked_sub(1)?;
        let class = self.classes.number(self.intervals[index].as_ref()?.class);
        Some(IntervalId { recorder: self.first_token, index, class })
    }

    /// The interval must not be running.
    pub fn remove_interval(&mut self, id: IntervalId) {
        if self.has_interval(id) {
            self.intervals[id.index] = None;
        }
    }

    /// False for one from before a fork.
    pub fn has_interval(&self, id: IntervalId) -> bool {
        id.recorder == self.first_token
    }

    /// Switches the counters of a class on, and says whether they fit beside those in use.
    pub fn activate(&mut self, class: usize) -> Result<(), Unavailable> {
        let class = self.classes.at(class);
        if class.options.counters.is_empty() {
            return Ok(());
        }
        let fits = self.event_sets.counters.fits(class.event_set);
        self.event_sets.activate(class.event_set);
        fits
    }

    /// `None` if the interval's counters must be [activated](Self::activate) first.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn start_interval(&mut self, id: IntervalId) -> Option<()> {
        let state = state(&mut self.intervals, id, self.first_token)?;
        let class = &self.classes[state.class];
        for (mark, counter) in state.marks.iter_mut().zip(&class.counters) {
            *mark = self.open.running.counts[counter.id.index()];
        }
        state.excluded_ticks = self.open.running.time.excluded;
        state.start = match class.counters.is_empty() {
            true => clock::now(),
            false => {
                self.event_sets.counters.begin(class.event_set, &mut state.reading, clock::now)?
            }
        };
        state.is_running = true;
        Some(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn stop_interval(&mut self, id: IntervalId) -> Option<()> {
        let state = state(&mut self.intervals, id, self.first_token).filter(|it| it.is_running)?;
        let (class, sets) = (&self.classes[state.class], &mut self.event_sets);
        let end = match class.counters.is_empty() {
            true => clock::now(),
            false => sets.counters.end(class.event_set, &mut sets.reading, clock::now),
        };
        state.is_running = false;
        self.measure_interval(id, end);
        self.open.running.exclude(&self.classes.at(id.class).costs[0]);
        Some(())
    }

    /// Works out the interval's values from its last reading, which is in `event_sets.reading`.
    fn measure_interval(&mut self, id: IntervalId, end: u64) -> Option<()> {
        let state = state(&mut self.intervals, id, self.first_token)?;
        let (class, reading) = (&self.classes[state.class], &self.event_sets.reading);
        let excluded = self.open.running.time.excluded - state.excluded_ticks;
        state.ticks = end.wrapping_sub(state.start).cast_signed() - excluded - class.inner_ticks;
        let growths = layout::counts(reading).zip(layout::counts(&state.reading));
        for (index, (counter, (end, start))) in class.counters.iter().zip(growths).enumerate() {
            let (now, mark) = (self.open.running.counts[counter.id.index()], state.marks[index]);
            let raw = end.wrapping_sub(start).cast_signed().wrapping_sub(counter.inner);
            // It has all that its thread did, for whichever scope.
            let for_others = now.for_others.wrapping_sub(mark.for_others);
            let count = now.sums.used(mark.sums, raw).total.wrapping_add(for_others);
            state.counts[index] =
                (missed(&state.reading, reading, index) == Some(0)).then_some(count);
        }
        Some(())
    }

    /// The values of the last interval. For one that is running the recorder must have paused.
    pub fn interval(&mut self, id: IntervalId) -> Option<Measurement<'_>> {
        let is_running = state(&mut self.intervals, id, self.first_token)?.is_running;
        if is_running {
            self.event_sets.recall(self.classes.at(id.class).event_set);
            self.measure_interval(id, self.paused_at?);
        }
        let state = state(&mut self.intervals, id, self.first_token)?;
        let counters = self.classes.at(id.class).granted;
        Some(Measurement { ticks: state.ticks, counters, counts: &state.counts })
    }
}
