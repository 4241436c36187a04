//! Spans as scopes. Allocations stand in for hardware events.
#![cfg(feature = "enabled")]

mod support;

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use hwc::hwc_scope;
use hwc::profile::{Profile, Row};
use tracing::{Instrument, Level, debug_span, info_span, instrument};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOCATOR: hwc::CountingAllocator = hwc::CountingAllocator::system();

fn allocate(times: u64) {
    (0..times).for_each(|_| drop(black_box(Box::new(0_u8))));
}

fn with_layer(body: impl FnOnce()) {
    support::isolated_with(
        &[("HWC_EVENTS", "ALLOCATIONS"), ("HWC_FILTER", "-*::unwanted")],
        || {
            let layer = hwc::tracing::layer().with_filter(LevelFilter::from_level(Level::INFO));
            tracing_subscriber::registry().with(layer).init();
            body();
        },
    );
}

#[track_caller]
fn span<'a>(profile: &'a Profile, name: &str) -> &'a Row {
    profile.category(&format!("tracing::{name}")).unwrap_or_else(|| panic!("{name}:\n{profile}"))
}

/// Calls, open calls, polls and allocations.
fn figures(row: &Row) -> [u64; 4] {
    [row.calls, row.open, row.polls, row.total("ALLOCATIONS").unwrap().as_u64()]
}

#[test]
fn spans_that_are_entered_once_are_ordinary_scopes() {
    #[instrument]
    fn outer(depth: u32) {
        hwc_scope!("scope", { info_span!("inner").in_scope(|| allocate(7)) });
        if depth > 0 {
            outer(depth - 1);
        }
    }
    with_layer(|| {
        (0..10).for_each(|_| outer(2));
        let profile = hwc::snapshot();
        let inner = profile.node(&["tracing::outer", "scope", "tracing::inner"]).unwrap();
        assert_eq!((figures(inner), profile.walk().count()), ([30, 0, 0, 210], 3));
        assert_eq!(inner.metrics["ALLOCATIONS"].summary().max.unwrap().as_u64(), 7);
        assert!(inner.location.as_ref().unwrap().starts_with(concat!(file!(), ":")));
        let outer = span(&profile, "outer");
        let outermost = outer.metrics["WALL_TIME"].histogram.as_ref().unwrap().count();
        assert_eq!((outer.calls, outermost), (30, 10));
        assert!(!profile.metric_names().contains(&"LATENCY"), "{profile}");
    });
}

#[test]
fn a_span_that_is_entered_on_several_threads_in_turn_is_one_call() {
    with_layer(|| {
        let moving = info_span!("moving");
        for _ in 0..3 {
            thread::scope(|threads| _ = threads.spawn(|| moving.in_scope(|| allocate(5))));
            thread::sleep(Duration::from_millis(10));
        }
        assert_eq!(figures(span(&hwc::snapshot(), "moving")), [1, 1, 3, 15]);
        drop(moving);
        let profile = hwc::snapshot();
        let row = span(&profile, "moving");
        assert_eq!(figures(row), [1, 0, 3, 15]);
        assert_eq!(row.metrics["ALLOCATIONS"].summary().max.unwrap().as_u64(), 15);
        assert!(row.total("LATENCY").unwrap().as_u64() > 29_000_000);
    });
}

#[test]
fn a_span_that_threads_are_in_at_once_is_one_call_after_a_reset_too() {
    with_layer(|| {
        for _ in 0..2 {
            let (shared, all_inside) = (info_span!("shared"), Barrier::new(4));
            let work = || shared.in_scope(|| (all_inside.wait(), allocate(5)));
            thread::scope(|threads| (0..4).for_each(|_| _ = threads.spawn(work)));
            drop(shared);
            assert_eq!(figures(span(&hwc::snapshot(), "shared")), [1, 0, 4, 20]);
            hwc::reset();
        }
    });
}

#[test]
fn entries_within_one_another_or_out_of_order_count_once() {
    with_layer(|| {
        let twice = info_span!("twice");
        twice.in_scope(|| twice.in_scope(|| allocate(3)));
        drop(twice);
        let (first, second) = (info_span!("first").entered(), info_span!("second").entered());
        drop(first);
        allocate(4);
        drop(second);
        let profile = hwc::snapshot();
        assert_eq!(figures(span(&profile, "twice")), [1, 0, 0, 3]);
        assert_eq!(figures(span(&profile, "second")), [1, 0, 0, 4]);
        assert_eq!(figures(span(&profile, "first"))[..3], [1, 0, 0]);
    });
}

#[test]
fn spans_that_are_filtered_or_never_entered_have_no_row() {
    with_layer(|| {
        drop(info_span!("never entered"));
        let kept = || info_span!("kept").in_scope(|| ());
        debug_span!("too fine").in_scope(|| info_span!("unwanted").in_scope(kept));
        let profile = hwc::snapshot();
        let names: Vec<_> = profile.walk().map(|(_, row)| row.name.as_str()).collect();
        assert_eq!(names, ["tracing::kept"]);
    });
}

#[test]
fn instrumented_tasks_are_one_call_each_with_their_waiting_as_latency() {
    with_layer(|| {
        let request = || async {
            tokio::time::sleep(Duration::from_millis(20)).await;
            info_span!("reply").in_scope(|| allocate(2));
        };
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let spawn = |_| runtime.spawn(request().instrument(info_span!("request")));
        for task in (0..50).map(spawn).collect::<Vec<_>>() {
            runtime.block_on(task).unwrap();
        }
        drop(runtime);
        let profile = hwc::snapshot();
        let request = span(&profile, "request");
        assert_eq!((request.calls, request.open), (50, 0));
        assert!(request.polls >= 100);
        assert!(request.metrics["LATENCY"].summary().min.unwrap().as_u64() > 19_000_000);
        let reply = profile.node(&["tracing::request", "tracing::reply"]).unwrap();
        assert_eq!(figures(reply), [50, 0, 0, 100]);
    });
}
