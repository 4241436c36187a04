//! Each category's rows by thread.

use std::collections::HashMap;

use super::Names;
use super::events::Events;
use crate::heap;
use crate::profile::{Amount, Metric, Profile, Row, Spread, Status, ThreadRow, WALL_TIME};
use crate::sort::OrderBy;
use crate::threads::by_thread::{ThreadSums, ThreadTotals};

pub fn add(profile: &mut Profile, threads: &[ThreadTotals], names: &Names, events: &Events) {
    let labels = labels(threads);
    let mut all = heap::list();
    for (index, thread) in threads.iter().enumerate() {
        all.extend(thread.categories.iter().map(|(&id, sums)| (names.get(id), (index, &**sums))));
    }
    all.order_by_key(|part| part.0);
    let has_several = threads.iter().map(|thread| thread.threads).sum::<u64>() > 1;
    for row in &mut profile.categories {
        let first = all.partition_point(|part| part.0 < row.name.as_str());
        let parts = all[first..].iter().take_while(|part| part.0 == row.name).map(|part| part.1);
        let parts = &parts.collect::<Vec<_>>();
        if events.no_time.is_none() {
            row.threads = Some(spread(parts, events.tick)).filter(|spread| spread.count > 0);
        }
        if has_several {
            let blank = |&(index, sums): &(usize, &ThreadSums)| ThreadRow {
                name: labels[index].clone(),
                threads: threads[index].threads,
                calls: sums.calls,
                ..ThreadRow::default()
            };
            row.by_thread = parts.iter().map(blank).collect();
            add_metrics(row, parts, events);
        }
    }
}

fn spread(parts: &[(usize, &ThreadSums)], tick: f64) -> Spread {
    let mut ticks = Spread::default();
    parts.iter().for_each(|(_, sums)| ticks.absorb(&sums.spread()));
    let time = |ticks: u64| (ticks as f64 * tick).round() as u64;
    Spread {
        count: ticks.count,
        min: time(ticks.min),
        max: time(ticks.max),
        total: time(ticks.total),
    }
}

fn add_metrics(row: &mut Row, parts: &[(usize, &ThreadSums)], events: &Events) {
    for (name, whole) in row.metrics.iter().filter(|(_, metric)| metric.is_available()) {
        let alike = || events.known.iter().filter(|known| known.event.name() == name);
        let value = |&(_, sums): &(usize, &ThreadSums)| match name.as_str() {
            // A thread that only worked for the category's calls shows the time that it worked.
            WALL_TIME if sums.calls == 0 => Some(sums.worker_ticks.max(0) as f64 * events.tick),
            WALL_TIME => Some(sums.ticks() * events.tick),
            _ => alike().find_map(|it| it.counters.ok()?.iter().map(|part| sums.count(part)).sum()),
        };
        // An estimate is made for the whole category, and shared out by what each thread measured.
        let mut scale = 1.0;
        if let (Status::Scaled | Status::Sampled, Some(total)) = (whole.status, whole.total) {
            let called = parts.iter().filter(|(_, sums)| name != WALL_TIME || sums.calls > 0);
            scale = total.as_f64() / called.filter_map(value).sum::<f64>().max(1.0);
        }
        for (thread, part) in row.by_thread.iter_mut().zip(parts) {
            let total = value(part).map(|value| Amount::from((value * scale).round() as u64));
            if total.is_some() {
                thread.metrics.insert(
                    name.clone(),
                    Metric { status: whole.status, total, ..Metric::default() },
                );
            }
        }
    }
}

/// The threads' names, numbered where several have the same.
fn labels(threads: &[ThreadTotals]) -> Vec<String> {
    let mut alike: HashMap<&str, [usize; 2]> = HashMap::new();
    threads.iter().for_each(|it| alike.entry(it.identity.name.as_str()).or_default()[0] += 1);
    let label = |thread: &ThreadTotals| {
        let name = thread.identity.name.as_str();
        match alike.get_mut(name) {
            Some([all, seen]) if *all > 1 => {
                *seen += 1;
                format!("{name} #{seen}")
            }
            _ => name.to_owned(),
        }
    };
    threads.iter().map(label).collect()
}

pub fn note(threads: &[ThreadTotals]) -> Option<String> {
    let folded: u64 = threads.iter().map(|it| it.threads).filter(|&threads| threads > 1).sum();
    (folded > 0).then(|| {
        format!("{folded} short-lived threads are added up by name in the rows by thread.")
    })
}
