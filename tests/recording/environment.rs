use hwc::hwc_scope;

use crate::support::{isolated, isolated_with};
use crate::*;

fn metrics<'a>(profile: &'a Profile, name: &str) -> Vec<&'a str> {
    category(profile, name).metrics.keys().map(String::as_str).collect()
}

fn two_scopes() -> Profile {
    hwc_scope!("defaults", { allocate(3) });
    hwc_scope!("named", ALLOCATED_BYTES, { allocate(4) });
    hwc::snapshot()
}

#[test]
fn a_scope_counts_what_it_names_or_else_the_defaults() {
    isolated_with(&[("HWC_EVENTS", " "), ("HWC_DISABLE", "False")], || {
        let profile = two_scopes();
        assert_eq!(
            metrics(&profile, "defaults"),
            ["PAPI_FP_OPS", "PAPI_TOT_CYC", "PAPI_TOT_INS", TIME]
        );
        assert_eq!(metrics(&profile, "named"), ["ALLOCATED_BYTES", TIME]);
        let lacks_cycles = category(&profile, "defaults").metric("PAPI_TOT_CYC").is_none();
        assert!(!profile.notes.concat().contains("PAPI_TOT_CYC"), "nobody asked for it");
        hwc_scope!("asks", PAPI_TOT_CYC, {});
        if lacks_cycles {
            assert_note(&hwc::snapshot(), "PAPI_TOT_CYC unavailable");
        }
    });
}

#[test]
fn listed_events_replace_the_defaults_and_count_everywhere_however_they_are_typed() {
    isolated_with(&[("HWC_EVENTS", " allocations , ALLOCATIONS;wall_time,\r\n")], || {
        let profile = two_scopes();
        assert_eq!(metrics(&profile, "defaults"), [COUNT, TIME]);
        assert_eq!(metrics(&profile, "named"), ["ALLOCATED_BYTES", COUNT, TIME]);
        assert_eq!(
            ["defaults", "named"].map(|name| total(category(&profile, name), COUNT)),
            [3, 4]
        );
    });
}

#[test]
fn an_unknown_event_stops_no_other() {
    isolated_with(&[("HWC_EVENTS", "ALOCATIONS,ALLOCATIONS")], || {
        let profile = two_scopes();
        let row = category(&profile, "defaults");
        assert_eq!((total(row, COUNT), status(row, "ALOCATIONS")), (3, Status::Unavailable));
        assert_note(&profile, "ALOCATIONS unavailable");
    });
}

#[test]
fn an_event_that_stays_at_zero_is_noted() {
    isolated(|| {
        hwc_scope!("quiet", ALLOCATIONS, {});
        assert_note(&hwc::snapshot(), "ALLOCATIONS stayed at 0");
    });
}

#[test]
fn an_empty_report_says_why() {
    isolated(|| assert_note(&hwc::snapshot(), "no scope ran"));
}

#[test]
fn disabling_records_nothing_and_says_so() {
    isolated_with(&[("HWC_DISABLE", "yes")], || {
        let mut counter = hwc::Counter::new("by hand");
        counter.start();
        let _work = hwc::current().enter();
        let profile = two_scopes();
        assert_eq!(
            (profile.categories.len(), counter.to_string().as_str()),
            (0, "by hand: not recorded")
        );
        assert_note(&profile, "HWC_DISABLE");
    });
}

#[test]
fn derived_columns_come_from_the_program_and_the_environment() {
    isolated_with(&[("HWC_METRICS", "twice = 2 * ALLOCATED_BYTES; broken=1+;")], || {
        hwc::derive("each", "1").unwrap();
        hwc::derive("each", "ALLOCATED_BYTES / calls + 1").unwrap();
        assert!(hwc::derive("bad", "(").is_err());
        let profile = two_scopes();
        let derived = &category(&profile, "named").derived;
        assert_eq!((derived["twice"], derived["each"], derived.get("bad")), (8.0, 5.0, None));
        assert_note(&profile, "HWC_METRICS");
    });
}
