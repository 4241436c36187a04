//! Recipes that the user gives in `HWC_RECIPES`: `NAME=2*r08 + r11; OTHER=cycles - r0e`.

use super::{CoreKind, Cpu, CpuId, Event, NoRecipe, Origin, Recipe, RecipeFault, sum};

/// A list of recipes as text. Of two entries for one name, the later holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CustomRecipes(&'static str);

impl CustomRecipes {
    /// The recipes in `text`. Faults show when a recipe is asked for, and in [`Self::faults`].
    pub const fn new(text: &'static str) -> CustomRecipes {
        CustomRecipes(text)
    }

    pub(super) fn from_env() -> CustomRecipes {
        CustomRecipes(crate::env::var(c"HWC_RECIPES").unwrap_or(""))
    }

    /// The names that the entries define.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.entries().filter_map(|entry| Some(split_entry(entry).ok()?.0))
    }

    /// Each entry that cannot be used, with its fault.
    pub fn faults(self) -> impl Iterator<Item = (&'static str, RecipeFault)> {
        let any_cpu = Cpu::new(CpuId::Other);
        self.entries().filter_map(move |entry| {
            let fault = split_entry(entry).map(|(_, text)| {
                match parse(text, &any_cpu, any_cpu.kinds()[0]) {
                    Err(NoRecipe::Custom(fault)) => Some(fault),
                    _ => None,
                }
            });
            Some((entry, fault.unwrap_or_else(Some)?))
        })
    }

    /// The same, a sentence each.
    pub fn complaints(self) -> impl Iterator<Item = String> {
        self.faults().map(|(entry, fault)| format!("HWC_RECIPES: {entry:?}: {fault}"))
    }

    /// The recipe for the event of this name, if there is an entry for it.
    pub(super) fn recipe(
        self,
        name: &str,
        cpu: &Cpu,
        core: CoreKind,
    ) -> Option<Result<Recipe, NoRecipe>> {
        let entries = self.entries().filter_map(|entry| split_entry(entry).ok());
        let (_, text) = entries.filter(|(defined, _)| defined.eq_ignore_ascii_case(name)).last()?;
        Some(parse(text, cpu, core))
    }

    fn entries(self) -> impl Iterator<Item = &'static str> {
        let text = self.0.trim_start_matches('\u{feff}');
        text.split([';', ',', '\n']).map(str::trim).filter(|entry| !entry.is_empty())
    }
}

fn split_entry(entry: &'static str) -> Result<(&'static str, &'static str), RecipeFault> {
    let (name, sum) = entry.split_once('=').ok_or(RecipeFault::NoName)?;
    let like_preset = name.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("PAPI_"));
    match Event::parse(name) {
        Event::Named("") => Err(RecipeFault::NoName),
        Event::Named(_) if like_preset => Err(RecipeFault::UnknownPreset),
        event @ (Event::Named(_) | Event::Preset(_)) => Ok((event.name(), sum)),
        _ => Err(RecipeFault::NotACounter),
    }
}

fn parse(text: &'static str, cpu: &Cpu, core: CoreKind) -> Result<Recipe, NoRecipe> {
    Recipe::new(Origin::Custom, sum::terms(text, cpu, core))
}
