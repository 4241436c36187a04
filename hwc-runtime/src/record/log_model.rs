//! loom's stand-ins for what the log is made of, and the check of its hand-off.

use std::ops::Range;

use loom::cell::UnsafeCell;
pub use loom::sync::MutexGuard as Guard;
pub use loom::sync::atomic::{AtomicU64, AtomicUsize};

pub struct Lock<T>(loom::sync::Mutex<T>);

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> Guard<'_, T> {
        self.0.lock().unwrap()
    }

    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        self.0.try_lock().ok()
    }
}

/// One cell per word, through which loom sees every access to the words.
pub struct Shadow(Vec<UnsafeCell<()>>);

impl Shadow {
    pub fn new(words: usize) -> Self {
        Self((0..words).map(|_| UnsafeCell::new(())).collect())
    }

    pub fn read(&self, words: Range<usize>) {
        self.0[words].iter().for_each(|word| word.with(|_| ()));
    }

    pub fn write(&self, words: Range<usize>) {
        self.0[words].iter().for_each(|word| word.with_mut(|_| ()));
    }
}

#[cfg(test)]
mod tests {
    use loom::sync::Arc;

    use super::super::{Consumer, Log};

    /// Checks that every word arrives once, in order, at its position.
    struct Sequence(u64);

    impl Consumer for Sequence {
        fn consume(&mut self, records: &[u64], position: u64) {
            assert_eq!(position, self.0);
            assert_eq!(records.len() % 2, 0, "half a record was published");
            for &word in records {
                assert_eq!(word, self.0);
                self.0 += 1;
            }
        }
    }

    #[test]
    fn reports_see_each_record_once_while_the_thread_appends_and_drains() {
        loom::model(|| {
            let log = Arc::new(Log::new(crate::heap::boxed(Sequence(0)), 0, 4, 0));
            let (waiting, trying) = (log.clone(), log.clone());
            let reports = [
                loom::thread::spawn(move || drop(waiting.catch_up())),
                loom::thread::spawn(move || drop(trying.try_catch_up())),
            ];
            for first in [0, 2, 4] {
                // SAFETY: only this thread writes.
                let mut writer = unsafe { log.writer() };
                if first == 0 {
                    writer.append_unless_full([first, first + 1]).unwrap();
                    writer.allow_filling();
                } else {
                    let fill = |record: &mut [u64]| {
                        record.copy_from_slice(&[first, first + 1]);
                        Some(())
                    };
                    writer.append_with(2, fill).unwrap();
                }
                if writer.is_full() {
                    drop(writer.drain());
                }
            }
            reports.into_iter().for_each(|report| report.join().unwrap());
            assert_eq!(log.catch_up().consumer.0, 6);
        });
    }
}
