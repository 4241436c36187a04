//! `hwc doctor` and `hwc events` on whatever machine this is. `tests/guest/doctor` has a PMU.

use std::process::Command;

/// The exit code, and both outputs with runs of spaces made single.
fn hwc(arguments: &[&str], env: &[(&str, &str)]) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hwc"));
    for name in ["HWC_BACKEND", "HWC_RECIPES"] {
        command.env_remove(name);
    }
    let output = command.args(arguments).envs(env.iter().copied()).output().unwrap();
    let text = |bytes| {
        let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
        String::from_utf8(bytes).unwrap().lines().map(squeeze).collect()
    };
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn names(listing: &str) -> Vec<&str> {
    let rows = listing.lines().skip(1).take_while(|line| !line.is_empty());
    rows.filter_map(|row| row.split(' ').next()).filter(|&name| name != "=").collect()
}

#[test]
fn doctor_tells_the_truth_about_counters() {
    let (code, out, err) = hwc(&["doctor"], &[]);
    assert_eq!((code, &*err), (0, ""), "{out}");
    let name = hwc::SystemInfo::detect().cpu_name.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(out.contains(&format!("\nCPU {name}\n")), "{out}");
    assert!(out.contains("\nA scope costs "), "{out}");
    match hwc_runtime::source::resolve(hwc::events::PAPI_TOT_INS.into()) {
        Ok(_) => assert!(out.contains("\nSelf-test passed: "), "{out}"),
        Err(cause) => {
            let obstacle = format!("{cause}\nremedy: {}\n", cause.remedy());
            assert_eq!(out.matches(&obstacle).count(), 1, "{out}");
            assert!(
                out.contains("\nPAPI_TOT_INS no\n") && out.contains("\nSelf-test not run"),
                "{out}"
            );
        }
    }
}

#[test]
fn doctor_shows_settings_as_text_and_leaves_the_users_profile_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("profile.json");
    std::fs::write(&path, "kept").unwrap();
    let env = [("HWC_OUTPUT", path.to_str().unwrap()), ("HWC_EVENTS", "\x1b[2Jcycles")];
    let (code, out, _) = hwc(&["doctor"], &env);
    assert!(code == 0 && out.contains("\nHWC_EVENTS ") && !out.contains('\x1b'), "{out}");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "kept");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

/// Software events need no PMU, but the kernel's leave to use perf_event.
#[cfg(target_os = "linux")]
#[test]
fn a_wrong_instruction_recipe_fails_the_self_test() {
    if hwc_runtime::source::resolve(hwc_runtime::event::Event::parse("page-faults")).is_err() {
        return support::skip("permission to use perf_event");
    }
    let (code, out, _) = hwc(&["doctor"], &[("HWC_RECIPES", "PAPI_TOT_INS=page-faults")]);
    assert!(out.contains("\ninteger 0.00/10 WRONG") && out.contains("Self-test FAILED"), "{out}");
    assert_eq!(code, 1);
}

#[cfg(target_os = "linux")]
#[path = "../../tests/support/mod.rs"]
mod support;

#[cfg(target_os = "linux")]
#[test]
fn both_verbs_name_a_faulty_recipe() {
    let env = [("HWC_RECIPES", "PAPI_FP_OP=r03")];
    let fault = "HWC_RECIPES: \"PAPI_FP_OP=r03\": no preset has this name";
    let (code, out, _) = hwc(&["doctor"], &env);
    assert!(code == 1 && out.contains(fault), "{out}");
    assert!(hwc(&["events"], &env).2.contains(fault));
}

#[test]
fn events_lists_every_name_with_its_availability() {
    let (code, out, _) = hwc(&["events"], &[]);
    assert_eq!(code, 0);
    assert_eq!(names(&out).iter().filter(|name| name.starts_with("PAPI_")).count(), 110);
    assert!(
        out.contains("\nWALL_TIME yes Elapsed time") && out.contains("\nALLOCATIONS on request")
    );
    // No CPU has a recipe for this one, and the note that it points to is there.
    let row = out.lines().find_map(|line| line.strip_prefix("PAPI_FNV_INS no ")).unwrap();
    assert!(out.contains(&format!("\n{} ", row.split(' ').next().unwrap())), "{out}");
}

#[test]
fn a_pattern_matches_names_and_meanings() {
    let listed = |pattern| names(&hwc(&["events", pattern], &[]).1).join(" ");
    assert_eq!(listed(" papi_tot_c "), "PAPI_TOT_CYC");
    assert_eq!(listed("L3_*CM"), "PAPI_L3_DCM PAPI_L3_ICM PAPI_L3_TCM");
    assert_eq!(listed("Square Root"), "PAPI_FSQ_INS");
}

#[cfg(target_os = "linux")]
#[test]
fn events_shows_raw_codes_and_the_users_recipes_and_refuses_a_typo() {
    assert_eq!(names(&hwc(&["events", "r01c7"], &[]).1), ["r01c7"]);
    let (_, out, _) = hwc(&["events", "my_"], &[("HWC_RECIPES", "MY_SUM=2*r08+cycles")]);
    assert!(names(&out) == ["MY_SUM"] && out.contains("= 2*r0008 + cycles"), "{out}");
    let (code, out, err) = hwc(&["events", "PAPI_TOT_CYK"], &[]);
    assert!(code == 1 && out.is_empty() && err.contains("did you mean PAPI_TOT_CYC?"), "{err}");
}
