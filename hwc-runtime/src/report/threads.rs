//! A category's threads, as rows beneath it.

use crate::profile::{Profile, Row, Spread, ThreadRow};

/// Each category, with a child for each thread that ran it. See [`super::Table::by_thread`].
#[inline] // so that only the command compiles it
pub fn thread_rows(profile: &Profile) -> Vec<Row> {
    let child = |thread: &ThreadRow| Row {
        name: thread.name.clone(),
        calls: thread.calls,
        metrics: thread.metrics.clone(),
        threads: Some(Spread { count: thread.threads, ..Spread::default() }),
        ..Row::default()
    };
    let with_threads = |category: &Row| Row {
        children: category.by_thread.iter().map(child).collect(),
        ..category.clone()
    };
    let mut rows: Vec<_> = profile.categories.iter().map(with_threads).collect();
    profile.derive_for(&mut rows.iter_mut().flat_map(|row| &mut row.children));
    rows
}
