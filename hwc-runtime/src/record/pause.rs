//! hwc's own work, measured and taken out of the scopes around it.

use super::catalog::{PointId, SetId};
use super::recorder::Local;
use super::tag::{COUNTED, Key, Serial, Tag};
use super::thread;
use crate::source::way::INDIRECT;

/// The most readers that a pause takes readings from.
const MOST_READERS: usize = 16;

/// Runs `work` as hwc's own, with the thread's log emptied first.
pub fn own_work<R>(work: impl FnOnce() -> R) -> R {
    let pause = Pause::begin();
    let result = work();
    drop(pause);
    result
}

/// A scope of hwc's own for the clock, and one for each reader that an open scope is using.
struct Pause {
    sets: [SetId; MOST_READERS],
    /// How many of `sets` were entered, or `None` if the thread could record nothing or need not.
    entered: Option<usize>,
}

impl Pause {
    #[inline(never)]
    fn begin() -> Self {
        let mut sets = [SetId::NONE; MOST_READERS];
        // A new thread has no scope to take it out of.
        let entered =
            thread::with(|local| local.has_recorded().then(|| Self::enter(local, &mut sets)))
                .flatten();
        if entered.is_some() {
            thread::with_locks(|local| drop(local.log.drain()));
        }
        Self { sets, entered }
    }

    #[inline(always)]
    fn enter(local: &mut Local<'_>, sets: &mut [SetId]) -> usize {
        let tag = |set| Tag::enter(Key::new(PointId::OWN_WORK, set));
        local.append_timed(tag(SetId::NONE), [0; 2]);
        let (mut entered, mut front) = (0, 0);
        for index in 0..local.own.readers.sets.len() {
            let set = local.own.readers.sets[index];
            let Some(reader) = local.own.readers.get(set) else { continue };
            let is_wanted = entered < sets.len() && local.own.counters.is_acquired(set.reader());
            if is_wanted && local.join(tag(set)).is_some() {
                sets[entered] = set;
                entered += 1;
                // What comes before a repeatable lane's reading is calibrated, so it must not vary.
                if !(reader.lanes & local.own.readers.repeatable).is_empty() {
                    local.own.readers.sets[front..=index].rotate_right(1);
                    front += 1;
                }
            }
        }
        entered
    }
}

impl Drop for Pause {
    #[inline(never)]
    fn drop(&mut self) {
        let Some(entered) = self.entered else { return };
        let leave = Tag::leave(Serial::INNERMOST);
        thread::with(|local| {
            for &set in self.sets[..entered].iter().rev() {
                let words =
                    local.own.counters.handle::<INDIRECT>(set.reader()).map_or(0, |it| it.words());
                local.leave_counted::<INDIRECT>(leave.with(COUNTED).longer(words), set, [0; 2]);
            }
            local.append_timed(leave, [0; 2]);
        });
    }
}
