//! `HWC_FILTER`, `HWC_MUTE_BELOW`, and the filter that a report suggests.

use hwc::hwc_scope;

use crate::support::isolated_with;
use crate::*;

fn paths(profile: &Profile) -> Vec<(usize, &str)> {
    profile.walk().map(|(depth, row)| (depth, row.name.as_str())).collect()
}

#[test]
fn a_scope_that_is_left_out_is_as_if_not_annotated() {
    isolated_with(&[("HWC_FILTER", " app::*, -app::tree::* ,app::tree::walk,\r\n")], || {
        let made_at_run_time = String::from("app::tree::len");
        hwc_scope!("app::main", ALLOCATIONS, {
            hwc_scope!("app::tree::get", ALLOCATIONS, flops = 5);
            hwc_scope!(made_at_run_time, ALLOCATIONS);
            hwc_scope!("library::call", ALLOCATIONS);
            allocate(3);
            hwc_scope!("app::tree::walk", ALLOCATIONS, { allocate(10) });
        });
        let profile = hwc::snapshot();
        assert_eq!(paths(&profile), [(0, "app::main"), (1, "app::tree::walk")]);
        let main = category(&profile, "app::main");
        assert_eq!((counts(main), main.total(FLOPS)), ([1, 13, 3], None));
    });
}

#[test]
fn a_filter_that_keeps_nothing_is_named() {
    isolated_with(&[("HWC_FILTER", "app")], || {
        hwc_scope!("app::main", {});
        assert_note(&hwc::snapshot(), "no scope ran that HWC_FILTER keeps");
    });
}

#[cfg(unix)]
#[test]
fn the_suggested_line_works_when_pasted_into_a_shell() {
    const SHORT: [&str; 4] =
        ["<Map<K, V> as Index<&'a K>>::index", "$(echo x) `y` \"z\"!", "a < b, c", " padded\t"];
    let mut command = crate::support::child_command(|| {
        hwc_scope!("main", {
            hwc_scope!("given", {});
            (0..30_000).for_each(|_| SHORT.iter().for_each(|name| hwc_scope!(name, {})));
        });
        let profile = hwc::snapshot();
        eprintln!("{:?}", paths(&profile));
        let lines = profile.notes.iter().flat_map(|note| note.lines());
        lines.filter(|line| line.starts_with("HWC_FILTER=")).for_each(|line| eprintln!("{line}"));
    });
    command.env("HWC_FILTER", "-given");
    // On a busy machine, waiting for the CPU can make a short scope look long.
    let mut left = String::new();
    for _ in 0..8 {
        let first = crate::support::stderr(&command.output().unwrap());
        let Some(line) = first.lines().nth(1) else { continue };
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &format!("{line} \"$@\""), "sh"]);
        shell.arg(command.get_program()).args(command.get_args());
        shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        left = crate::support::stderr(&shell.output().unwrap());
        if left == "[(0, \"main\")]\n" {
            return;
        }
    }
    panic!("the suggested filter left {left:?}");
}

#[test]
fn short_scopes_are_muted_but_counted_and_long_ones_stay_measured() {
    isolated_with(&[("HWC_MUTE_BELOW", "1ms")], || {
        hwc_scope!("main", ALLOCATIONS, {
            for _ in 0..40 {
                (0..500).for_each(|_| hwc_scope!("short", ALLOCATIONS, flops = 2, { allocate(1) }));
                hwc_scope!("long", ALLOCATIONS, { nap(2) });
            }
        });
        let profile = hwc::snapshot();
        let [main, short, long] = ["main", "short", "long"].map(|name| category(&profile, name));
        assert_eq!((counts(short), total(short, FLOPS)), ([20_000; 3], 40_000));
        assert!(short.muted > 15_000 && status(short, TIME) == Status::Sampled, "{short:#?}");
        assert_eq!((long.calls, long.muted, status(long, TIME)), (40, 0, Status::Measured));
        assert_eq!(counts(main), [1, 20_000, 0]);
    });
}

#[test]
fn a_limit_with_no_unit_mutes_nothing_and_is_named() {
    isolated_with(&[("HWC_MUTE_BELOW", "200")], || {
        (0..5000).for_each(|_| hwc_scope!("short", {}));
        let profile = hwc::snapshot();
        assert_eq!(category(&profile, "short").muted, 0);
        assert_note(&profile, "HWC_MUTE_BELOW=\"200\" was ignored");
    });
}
