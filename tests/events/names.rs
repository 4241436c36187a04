//! Names and codes.

use std::collections::HashSet;

use hwc::events::{CPU_TIME, PAPI_FP_OPS, PAPI_L1_DCM, PAPI_REF_CYC, PAPI_TOT_CYC};
use hwc_runtime::event::{Event, Group, Preset};

#[test]
fn typed_events_know_their_names_and_papi_codes() {
    assert_eq!((PAPI_L1_DCM.name(), PAPI_L1_DCM.code()), ("PAPI_L1_DCM", 0x8000_0000));
    assert_eq!((PAPI_TOT_CYC.name(), PAPI_TOT_CYC.code()), ("PAPI_TOT_CYC", 0x8000_003b));
    assert_eq!(PAPI_FP_OPS.code(), 0x8000_0066);
    assert_eq!(PAPI_REF_CYC.code(), 0x8000_006b);
    assert_eq!(CPU_TIME.name(), "CPU_TIME");
    assert_eq!(Event::from(CPU_TIME).code(), None);
}

#[test]
fn every_code_is_the_one_in_papis_header() {
    let header = std::fs::read_to_string("/usr/include/papiStdEventDefs.h");
    let Ok(header) = header else { return crate::support::skip("libpapi-dev") };
    let members = header.lines().filter_map(|line| line.split_whitespace().next());
    let in_order: Vec<_> =
        members.filter_map(|word| word.trim_end_matches(',').strip_suffix("_idx")).collect();
    // The two for half precision come last, and are newer than PAPI 7.2.
    let is_released =
        |preset: &Preset| !matches!(preset, Preset::PAPI_HP_OPS | Preset::PAPI_VEC_HP);
    assert_eq!(
        [Preset::PAPI_HP_OPS, Preset::PAPI_VEC_HP].map(Preset::code),
        [0x8000_006c, 0x8000_006d]
    );
    for preset in Preset::ALL.into_iter().filter(is_released) {
        assert_eq!(in_order[(preset.code() - 0x8000_0000) as usize], preset.name());
    }
}

#[test]
fn known_names_parse_in_any_case_and_spacing() {
    for event in Event::all() {
        for typed in [event.name().to_lowercase(), format!(" {}\r\n", event.name().to_uppercase())]
        {
            assert_eq!(Event::parse(typed.leak()), event);
        }
        assert!(event.meaning().unwrap().ends_with('.'), "{event}");
    }
    assert_eq!(Event::parse(" sde:::Lib::Name "), Event::Named("sde:::Lib::Name"));
}

#[test]
fn no_two_presets_are_described_alike() {
    assert_eq!(Preset::ALL.map(Preset::meaning).into_iter().collect::<HashSet<_>>().len(), 110);
}

#[test]
fn without_the_counting_allocator_its_events_are_unavailable() {
    for event in [hwc::Event::Allocations, hwc::Event::AllocatedBytes] {
        assert_eq!(hwc_runtime::source::resolve(event), Err(hwc::Unavailable::NoAllocator));
    }
}

#[test]
fn a_group_in_a_list_stands_for_its_events() {
    let names = |list| Event::parse_list(list).map(Event::name).collect::<Vec<_>>().join(" ");
    assert_eq!(
        names("cpu_time, @FLOPS;@nothing,\r\n"),
        "CPU_TIME PAPI_TOT_INS PAPI_FP_OPS VECTOR_FLOPS FMA_FLOPS @nothing"
    );
    for event in Group::ALL.iter().flat_map(|group| group.events) {
        assert_eq!(Event::known(event.name()), Some(*event));
    }
}
