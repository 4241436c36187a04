//! Event names, their recipes on each CPU, and the facts about the machine.

#[path = "../support/mod.rs"]
mod support;

mod allocation;
mod custom;
mod docs;
mod groups;
#[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
mod libpfm;
mod names;
mod recipes;
mod system;

use hwc_runtime::event::{CoreClass, CoreKind, Cpu, CpuId, Event, NoRecipe, Recipe, recipe};

fn intel(model: u16) -> Cpu {
    Cpu::new(CpuId::Intel { family: 6, model })
}

/// An Intel chip with P-cores on PMU 4 and E-cores on PMU 10.
fn hybrid(model: u16) -> Cpu {
    let id = CpuId::Intel { family: 6, model };
    let kinds = [(CoreClass::Performance, 4), (CoreClass::Efficient, 10)];
    Cpu::with_kinds(kinds.map(|(class, pmu)| CoreKind { id, class, pmu: Some(pmu) }))
}

fn amd(family: u16, model: u16) -> Cpu {
    Cpu::new(CpuId::Amd { family, model })
}

fn arm(implementer: u16, part: u16, vector_bits: Option<u16>) -> Cpu {
    let mut cpu = Cpu::new(CpuId::Arm { implementer, part });
    cpu.vector_bits = vector_bits;
    cpu
}

/// A chip of each design, with 512-bit vectors.
fn every_design() -> impl Iterator<Item = Cpu> {
    CoreKind::known().map(|core| {
        let mut cpu = Cpu::with_kinds([core]);
        cpu.vector_bits = Some(512);
        cpu
    })
}

/// The recipe on the chip's first kind of core.
fn first(name: &'static str, cpu: &Cpu) -> Result<Recipe, NoRecipe> {
    recipe(Event::parse(name), cpu, cpu.kinds()[0])
}

/// The recipe on each kind of core as text: `~` before an inexact one, `none` for none.
fn shown(name: &'static str, cpu: &Cpu) -> String {
    let on_each = cpu.kinds().iter().map(|&core| match recipe(Event::parse(name), cpu, core) {
        Ok(recipe) if recipe.inexact.is_some() => format!("~{recipe}"),
        Ok(recipe) => recipe.to_string(),
        Err(_) => "none".into(),
    });
    on_each.collect::<Vec<_>>().join(" | ")
}
