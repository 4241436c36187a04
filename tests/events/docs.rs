//! The tables in docs/events.md are made from the code. `UPDATE_DOCS=1` rewrites them.

use std::fmt::Write;

use hwc_runtime::event::{CoreKind, Cpu, CpuId, Event, Group, Preset, perf_type};

use crate::{every_design, first};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/events.md");

fn short(event: Event) -> &'static str {
    let name = event.name();
    if name.starts_with("TOPDOWN_") { "`@topdown`" } else { name.trim_start_matches("PAPI_") }
}

/// What a scope that names no event counts. Intel has fixed counters for cycles and instructions,
/// Arm has one for cycles, and the watchdog takes one for cycles.
fn defaults() -> String {
    let mut table = String::from(
        "| Core | General counters | Defaults need | `PAPI_FP_OPS` by default |\n|---|---|---|---|\n",
    );
    for cpu in every_design() {
        let (core, flops) = (cpu.kinds()[0], first("PAPI_FP_OPS", &cpu));
        let general = core.general_counters().unwrap();
        let fixed = match core.id {
            CpuId::Intel { .. } => 2,
            CpuId::Arm { .. } => 1,
            _ => 0,
        };
        assert!(
            flops.iter().flat_map(|it| it.terms()).all(|term| term.perf_type == perf_type::RAW)
        );
        let needed = 2 - fixed + flops.map_or(0, |recipe| recipe.counters());
        let quality = flops.map(|it| if it.inexact.is_some() { "approximate" } else { "exact" });
        let verdict = match quality {
            Err(_) => "none: the core has no such event".into(),
            Ok(quality) if needed < general => quality.into(),
            Ok(quality) if needed == general => format!("{quality}, if the watchdog is off"),
            Ok(quality) => format!("{quality} with SMT off; left out with it on"),
        };
        writeln!(table, "| {core} | {general} | {needed} | {verdict} |").unwrap();
    }
    table
}

fn groups() -> String {
    let mut table = String::from("| Group | Events | Columns |\n|---|---|---|\n");
    for (index, group) in Group::ALL.into_iter().enumerate() {
        let list = |names: Vec<&str>| format!("`{}`", names.join("`, `"));
        let events = list(group.events.iter().map(|event| event.name()).collect());
        let columns = list(group.columns.iter().map(|column| column.0).collect());
        let is_repeat = Group::ALL[..index].iter().any(|other| other.name == group.name);
        let place = if is_repeat { " on arm64" } else { "" };
        writeln!(table, "| `{}`{place} | {events} | {columns} |", group.name).unwrap();
    }
    table
}

fn cores() -> String {
    let mut table = String::from("| Core | Exact | Approximate |\n|---|---|---|\n");
    let unknown = Cpu::with_kinds([CoreKind::plain(CpuId::Other)]);
    for mut cpu in every_design().chain([unknown]) {
        cpu.has_smt = false;
        let list = |inexact| {
            let has =
                |it: &Event| first(it.name(), &cpu).is_ok_and(|r| r.inexact.is_some() == inexact);
            let of_groups = Group::ALL.iter().flat_map(|group| group.events).copied();
            let events = Preset::ALL.map(Event::Preset).into_iter().chain(of_groups);
            let mut names: Vec<_> = events.filter(has).map(short).collect();
            names.sort_unstable();
            names.dedup();
            names.join(" ")
        };
        let name = cpu.kinds()[0].design().unwrap_or("Any other");
        writeln!(table, "| {name} | {} | {} |", list(false), list(true)).unwrap();
    }
    table
}

fn presets() -> String {
    let mut table = String::from("| Preset | Code | Counts |\n|---|---|---|\n");
    let mut presets = Preset::ALL;
    presets.sort_by_key(|preset| preset.name());
    for preset in presets {
        let (name, code, meaning) = (preset.name(), preset.code(), preset.meaning());
        writeln!(table, "| `{name}` | {code:#x} | {meaning} |").unwrap();
    }
    table
}

#[test]
fn the_tables_in_the_docs_are_true() {
    let written = std::fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let mut page = written.clone();
    for (name, table) in
        [("defaults", defaults()), ("groups", groups()), ("cores", cores()), ("presets", presets())]
    {
        let opening = format!("<!-- generated: {name} -->\n");
        let start = page.find(&opening).unwrap() + opening.len();
        let end = start + page[start..].find("<!-- end -->").unwrap();
        page.replace_range(start..end, &table);
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(PAGE, page).unwrap();
    }
    assert!(page == written, "run `UPDATE_DOCS=1 cargo test --test events`");
}
