//! Names and codes.

use std::collections::HashSet;

use hwc::events::{CPU_TIME, PAPI_FP_OPS, PAPI_L1_DCM, PAPI_REF_CYC, PAPI_TOT_CYC};
use hwc_runtime::event::{Event, Preset};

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
    for preset in Preset::ALL {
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
    assert_eq!(Preset::ALL.map(Preset::meaning).into_iter().collect::<HashSet<_>>().len(), 108);
}

#[test]
fn without_the_counting_allocator_its_events_are_unavailable() {
    for event in [hwc::Event::Allocations, hwc::Event::AllocatedBytes] {
        assert_eq!(hwc_runtime::source::resolve(event), Err(hwc::Unavailable::NoAllocator));
    }
}
