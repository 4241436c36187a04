//! Encodings against libpfm, which can encode for any x86 CPU that it knows.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;

use hwc_runtime::event::{Cpu, Event, Origin, perf_type};

use crate::support::{isolated_with, skip};
use crate::{amd, first, intel};

/// libpfm's `pfm_perf_encode_arg_t`.
#[repr(C)]
struct Request {
    attributes: *mut u64,
    full_name: *mut *mut c_char,
    size: usize,
    index: c_int,
    cpu: c_int,
    flags: c_int,
    padding: c_int,
}

type Initialize = unsafe extern "C" fn() -> c_int;
type Encode = unsafe extern "C" fn(*const c_char, c_int, c_int, *mut Request) -> c_int;

struct Libpfm(Encode);

impl Libpfm {
    fn load() -> Option<Libpfm> {
        // SAFETY: the names end in NUL, and the functions have these types in libpfm 4.
        unsafe {
            let library = libc::dlopen(c"libpfm.so.4".as_ptr(), libc::RTLD_NOW).as_mut()?;
            let initialize = libc::dlsym(library, c"pfm_initialize".as_ptr());
            let encode = libc::dlsym(library, c"pfm_get_os_event_encoding".as_ptr());
            assert_eq!(std::mem::transmute::<*mut c_void, Initialize>(initialize)(), 0);
            Some(Libpfm(std::mem::transmute::<*mut c_void, Encode>(encode)))
        }
    }

    /// The `type` and `config` of the event that libpfm knows by this name.
    fn encode(&self, name: &str) -> Option<(u32, u64)> {
        const USER_LEVEL: c_int = 8;
        const OS_PERF_EVENT: c_int = 1;
        let mut attributes = [0_u64; 32];
        let mut request = Request {
            attributes: attributes.as_mut_ptr(),
            full_name: ptr::null_mut(),
            size: size_of::<Request>(),
            index: 0,
            cpu: 0,
            flags: 0,
            padding: 0,
        };
        let name = CString::new(name).unwrap();
        // SAFETY: the pointers are live, and `attributes` is larger than a `perf_event_attr`.
        let status = unsafe { self.0(name.as_ptr(), USER_LEVEL, OS_PERF_EVENT, &raw mut request) };
        (status == 0).then_some((attributes[0] as u32, attributes[1]))
    }
}

fn with_libpfm(check: impl FnOnce(&Libpfm)) {
    if Libpfm::load().is_none() {
        return skip("libpfm4");
    }
    isolated_with(&[("LIBPFM_ENCODE_INACTIVE", "1")], || check(&Libpfm::load().unwrap()));
}

/// Checks the definitions in `libpfm.txt` that apply to `pmu`, and that they leave no raw code of
/// the CPU's recipes unchecked.
fn check(libpfm: &Libpfm, pmu: &str, cpu: &Cpu) {
    let mut checked = BTreeSet::new();
    let mut applies = false;
    for line in include_str!("libpfm.txt").lines().map(str::trim) {
        if let Some(pmus) = line.strip_prefix('[') {
            applies = pmus.trim_end_matches(']').split(' ').any(|name| pmu.ends_with(name));
        } else if applies && !line.starts_with('#') && !line.is_empty() {
            let (presets, sum) = line.split_once(" = ").unwrap();
            let expected = encode_sum(libpfm, pmu, sum);
            for preset in presets.split(' ').map(full_name) {
                let recipe =
                    first(preset, cpu).unwrap_or_else(|why| panic!("{pmu} {preset}: {why}"));
                let found: Vec<_> = recipe.terms().iter().map(|t| (t.weight, t.config)).collect();
                assert_eq!(format!("{found:x?}"), format!("{expected:x?}"), "{pmu} {preset}");
            }
            checked.extend(expected.iter().map(|&(_, config)| config));
        }
    }
    for recipe in Event::all().filter_map(|event| first(event.name(), cpu).ok()) {
        for term in recipe.terms().iter().filter(|term| term.perf_type == perf_type::RAW) {
            assert!(checked.contains(&term.config), "{pmu}: nothing checks {recipe}");
        }
    }
}

/// The file leaves `PAPI_` out.
fn full_name(short: &str) -> &'static str {
    Event::known(short).or(Event::known(&format!("PAPI_{short}"))).expect(short).name()
}

fn encode_sum(libpfm: &Libpfm, pmu: &str, sum: &str) -> Vec<(i32, u64)> {
    let term = |term: &str| {
        let (weight, names) = match (term.split_once('*'), term.strip_prefix('-')) {
            (Some(parts), _) => parts,
            (None, Some(names)) => ("-1", names),
            (None, None) => ("1", term),
        };
        let config = match names {
            "cycles" => Some(0),
            _ if names.starts_with('r') => u64::from_str_radix(&names[1..], 16).ok(),
            _ => names.split('|').find_map(|name| encode_masks(libpfm, pmu, name)),
        };
        (weight.parse().unwrap(), config.unwrap_or_else(|| panic!("{pmu} has no {names}")))
    };
    sum.replace(" - ", " + -").split(" + ").map(term).collect()
}

/// The union of an event's masks, which libpfm does not always agree to make itself.
fn encode_masks(libpfm: &Libpfm, pmu: &str, name: &str) -> Option<u64> {
    let (pmu, name) = name.split_once("::").unwrap_or((pmu, name));
    let config = |name: &str| Some(libpfm.encode(&format!("{pmu}::{name}"))?.1);
    let Some((event, masks)) = name.split_once(':') else { return config(name) };
    masks.split(':').try_fold(0, |union, mask| Some(union | config(&format!("{event}:{mask}"))?))
}

#[test]
fn intel_recipes_are_the_events_they_are_meant_to_be() {
    with_libpfm(|libpfm| {
        let pmus = ["snb", "ivb", "hsw", "bdw", "skl", "skx", "clx", "icl", "icx", "spr"];
        let models = [0x2a, 0x3a, 0x3c, 0x3d, 0x5e, 0x55, 0x55, 0x7e, 0x6a, 0x8f];
        for (pmu, model) in pmus.into_iter().zip(models) {
            let mut cpu = intel(model);
            cpu.has_smt = false;
            check(libpfm, pmu, &cpu);
        }
    });
}

#[test]
fn zen_recipes_are_the_events_they_are_meant_to_be() {
    with_libpfm(|libpfm| {
        check(libpfm, "amd64_fam17h_zen1", &amd(0x17, 0x01));
        check(libpfm, "amd64_fam17h_zen2", &amd(0x17, 0x31));
        check(libpfm, "amd64_fam19h_zen3", &amd(0x19, 0x01));
        check(libpfm, "amd64_fam19h_zen4", &amd(0x19, 0x11));
    });
}

#[test]
fn perfs_names_have_the_kernels_numbers() {
    with_libpfm(|libpfm| {
        let perf_names = Event::all().filter(|event| {
            first(event.name(), &intel(0x55)).is_ok_and(|it| it.origin == Origin::Name)
        });
        let mut unknown = Vec::new();
        for name in perf_names.map(Event::name) {
            let term = first(name, &intel(0x55)).unwrap().terms()[0];
            match libpfm.encode(&format!("perf::{name}")) {
                Some(expected) => assert_eq!((term.perf_type, term.config), expected, "{name}"),
                None => unknown.push(name),
            }
        }
        unknown.retain(|name| !["alignment-faults", "emulation-faults"].contains(name));
        assert_eq!(unknown, [""; 0]);
    });
}
