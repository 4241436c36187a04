use hwc::events::{ALLOCATED_BYTES, ALLOCATIONS, WALL_TIME};
use hwc::{Counter, Error, Event, EventSet, TypedEvent, hwc_scope};

use crate::support::{isolated, isolated_with};
use crate::*;

fn counter(name: &str) -> Counter {
    Counter::with_events(name, &[Event::Allocations])
}

#[test]
fn a_counter_adds_up_its_intervals_and_feeds_its_category() {
    isolated(|| {
        let mut fft = counter("FFT");
        for allocations in [2, 3] {
            fft.start();
            allocate(allocations);
            spin(Duration::from_micros(100));
            fft.add_flops(1e6);
            fft.stop();
            allocate(100);
        }
        let profile = hwc::snapshot();
        let row = category(&profile, "FFT");
        assert_eq!(
            (counts(row), per_call(row), total(row, FLOPS)),
            ([2, 5, 5], [2, 3, 2], 2_000_000)
        );
        assert_eq!((fft.calls(), fft.get(ALLOCATIONS), fft.flops()), (2, Some(5), Some(2e6)));
        assert_close(fft.mflops().unwrap(), row.rate().unwrap().number, 1e-3);
        let text = fft.to_string();
        assert!(
            text.starts_with("FFT: 2 calls, ")
                && text.contains("2.00 M flops")
                && text.ends_with(" MFLOP/s"),
            "{text}"
        );
    });
}

#[test]
fn flops_may_be_added_after_the_stop() {
    isolated(|| {
        let mut fft = counter("FFT");
        (0..4).for_each(|_| (fft.start(), allocate(1), fft.stop()).0);
        fft.add_flops(400);
        let profile = hwc::snapshot();
        let row = category(&profile, "FFT");
        assert_eq!((counts(row), total(row, FLOPS), fft.flops()), ([4, 4, 4], 400, Some(400.0)));
        assert_close(row.rate().unwrap().number, 400.0 / total(row, TIME) as f64 * 1e3, 1e-9);
    });
}

#[test]
fn counters_overlap_without_nesting() {
    isolated(|| {
        let (mut a, mut b) = (counter("a"), counter("b"));
        hwc_scope!("main", ALLOCATIONS, {
            for _ in 0..300 {
                a.start();
                allocate(1);
                b.start();
                allocate(10);
                a.stop();
                allocate(100);
                b.stop();
                allocate(2);
            }
        });
        let profile = hwc::snapshot();
        let rows = [&["main"][..], &["main", "a"], &["main", "b"]]
            .map(|path| counts(node(&profile, path)));
        assert_eq!(rows, [[1, 33_900, 600], [300, 3300, 3300], [300, 33_000, 33_000]]);
        assert_eq!(profile.walk().count(), 3);
        assert_eq!([&a, &b].map(|counter| counter.get(ALLOCATIONS)), [Some(3300), Some(33_000)]);
    });
}

#[test]
fn a_counter_and_a_scope_may_each_outlive_the_other() {
    isolated(|| {
        let mut counter = counter("counter");
        hwc_scope!("starts", ALLOCATIONS, { counter.start() });
        allocate(3);
        hwc_scope!("stops", ALLOCATIONS, {
            allocate(4);
            counter.stop();
            hwc_scope!("inside", ALLOCATIONS, { allocate(5) });
        });
        let profile = hwc::snapshot();
        let totals = [&["counter"][..], &["stops"], &["stops", "inside"]]
            .map(|path| total(node(&profile, path), COUNT));
        assert_eq!(totals, [7, 9, 5]);
    });
}

#[test]
fn a_counter_whose_call_another_thread_has_cut_shows_no_count() {
    isolated(|| {
        let mut cut = counter("cut");
        cut.start();
        std::thread::spawn(hwc::reset).join().unwrap();
        cut.stop();
        cut.start();
        allocate(1);
        cut.stop();
        assert_eq!(cut.get(ALLOCATIONS), None);
    });
}

#[test]
fn a_second_start_and_a_stop_with_no_start_are_ignored_and_noted() {
    isolated(|| {
        let mut misused = counter("misused");
        misused.stop();
        misused.start();
        allocate(1);
        misused.start();
        allocate(2);
        assert_eq!(misused.get(ALLOCATIONS), Some(3), "so far");
        drop(misused);
        let profile = hwc::snapshot();
        assert_eq!(
            (counts(category(&profile, "misused")), category(&profile, "misused").open),
            ([1, 3, 3], 0)
        );
        assert_note(&profile, "\"misused\" was started while it was running (once)");
        assert_note(&profile, "\"misused\" was stopped with no start (once)");
    });
}

#[test]
fn an_event_set_counts_between_start_reset_and_stop() {
    isolated_with(&[("HWC_DISABLE", "1")], || {
        let mut set = EventSet::new((ALLOCATIONS, ALLOCATED_BYTES)).unwrap();
        assert_eq!(set.stop(), Err(Error::NotRunning));
        set.start().unwrap();
        allocate(9);
        assert_eq!((set.start(), set.get(ALLOCATIONS)), (Err(Error::AlreadyRunning), 9));
        set.reset().unwrap();
        drop(black_box(Box::new([0_u8; 120])));
        set.stop().unwrap();
        allocate(5);
        assert_eq!((set.get(ALLOCATIONS), set.at::<1>()), (1, 120));
        assert_eq!(set.to_string(), "ALLOCATIONS=1 ALLOCATED_BYTES=120");

        set.start().and_then(|()| set.stop()).unwrap();
        assert_eq!(set.at::<0>(), 0, "a start is from zero");
    });
}

#[test]
fn event_sets_and_scopes_work_inside_each_other() {
    isolated(|| {
        let mut set = EventSet::new((WALL_TIME, ALLOCATIONS)).unwrap();
        hwc_scope!("outer", ALLOCATIONS, {
            allocate(1);
            set.start().unwrap();
            hwc_scope!("inner", ALLOCATIONS, { allocate(10) });
            let _work = hwc::current().enter();
            allocate(100);
        });
        hwc::report();
        set.stop().unwrap();
        let profile = hwc::snapshot();
        assert_eq!((set.get(ALLOCATIONS), profile.walk().count()), (110, 2));
        assert_eq!(counts(category(&profile, "outer")), [1, 111, 101]);
        assert!(set.get(WALL_TIME) > 0);
    });
}

#[test]
fn an_event_set_says_which_event_failed_and_why() {
    #[derive(Clone, Copy, Debug)]
    struct Misspelt;
    impl TypedEvent for Misspelt {
        const EVENT: Event = Event::Named("PAGE_FALTS");
    }
    isolated(|| {
        let error = EventSet::new((ALLOCATIONS, Misspelt)).unwrap_err();
        assert!(matches!(error, Error::Unavailable { event: Misspelt::EVENT, .. }));
        assert!(error.to_string().starts_with("cannot count PAGE_FALTS: "), "{error}");
    });
}

#[test]
fn rates_start_with_zeros_or_say_why_they_cannot() {
    isolated(|| {
        match (hwc::ipc(), EventSet::new((hwc::events::PAPI_TOT_INS, hwc::events::PAPI_TOT_CYC))) {
            (Ok(first), Ok(_)) => assert_eq!(first, hwc::Ipc::default()),
            (first, set) => assert_eq!(first.err(), set.err()),
        }
    });
}
