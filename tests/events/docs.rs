//! The tables in docs/events.md are made from the code. `UPDATE_DOCS=1` rewrites them.

use std::fmt::Write;

use hwc_runtime::event::{CoreKind, Cpu, CpuId, Preset};

use crate::{every_design, first};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/events.md");

fn short(preset: Preset) -> &'static str {
    preset.name().trim_start_matches("PAPI_")
}

fn cores() -> String {
    let mut table =
        String::from("| Core | `PAPI_FP_OPS` | Exact | Approximate |\n|---|---|---|---|\n");
    let unknown = Cpu::with_kinds([CoreKind::plain(CpuId::Other)]);
    for cpu in every_design().chain([unknown]) {
        let list = |inexact| {
            let has =
                |p: &Preset| first(p.name(), &cpu).is_ok_and(|r| r.inexact.is_some() == inexact);
            let mut names: Vec<_> = Preset::ALL.into_iter().filter(has).map(short).collect();
            names.sort_unstable();
            names.join(" ")
        };
        let flops = match first("PAPI_FP_OPS", &cpu) {
            Ok(recipe) if recipe.inexact.is_some() => "approximate",
            Ok(_) => "exact",
            Err(_) => "none",
        };
        let name = cpu.kinds()[0].design().unwrap_or("Any other");
        writeln!(table, "| {name} | {flops} | {} | {} |", list(false), list(true)).unwrap();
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
    for (name, table) in [("cores", cores()), ("presets", presets())] {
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
