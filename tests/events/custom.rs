//! `HWC_RECIPES`.

use hwc_runtime::event::{Cpu, CustomRecipes, Event, NoRecipe, Origin, Preset, RecipeFault};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{arm, every_design, first, hybrid, intel, shown};

fn with(text: impl Into<String>, mut cpu: Cpu) -> Cpu {
    cpu.custom = CustomRecipes::new(text.into().leak());
    cpu
}

#[test]
fn an_entry_defines_a_preset_or_a_new_name() {
    let cpu = with("PAPI_FP_OPS=2*r08+r11;STALLS=cycles-r08", intel(0x2a));
    assert_eq!(shown("PAPI_FP_OPS", &cpu), "2*r0008 + r0011");
    assert_eq!(first("PAPI_FP_OPS", &cpu).unwrap().origin, Origin::Custom);
    assert_eq!(shown("stalls", &cpu), "cycles - r0008");
    assert_eq!(shown("PAPI_L1_DCM", &cpu), "r0151");
    assert_eq!(cpu.custom.names().collect::<Vec<_>>(), ["PAPI_FP_OPS", "STALLS"]);
}

#[test]
fn entries_are_read_as_people_type_them() {
    for text in [
        "\u{feff} papi_fp_ops = 2 * R08 + r11 ;",
        "PAPI_FP_OPS=r08*2+r11,A=cycles,",
        "A=cycles\r\nPAPI_FP_OPS=+2*r0x08+1*r11\r\n",
        "PAPI_FP_OPS=r99;PAPI_FP_OPS=2*r08+r11",
    ] {
        let cpu = with(text, intel(0x55));
        assert_eq!(shown("PAPI_FP_OPS", &cpu), "2*r0008 + r0011", "{text:?}");
        assert_eq!(cpu.custom.faults().next(), None);
    }
}

#[test]
fn a_hyphen_in_a_name_is_not_a_minus() {
    for (typed, meant) in [
        ("cache-references-cache-misses", "cache-references - cache-misses"),
        ("branches-branch-misses", "branches - branch-misses"),
        ("cycles-2*stalled-cycles-backend", "cycles - 2*stalled-cycles-backend"),
        ("L1-dcache-loads-L1-dcache-load-misses", "L1-dcache-loads - L1-dcache-load-misses"),
        ("-r08+ref-cycles", "-r0008 + ref-cycles"),
    ] {
        assert_eq!(shown("A", &with(format!("A={typed}"), intel(0x55))), meant);
    }
}

#[test]
fn one_entry_can_serve_both_kinds_of_core_and_any_vector_length() {
    let both = with("A=2*cpu_core/r01c7/ + cpu_atom/r01c8/; B=r01c7", hybrid(0xaa));
    assert_eq!(shown("A", &both), "2*r01c7 | r01c8");
    assert_eq!(shown("B", &both), "r01c7 | none");
    let sve = with("PAPI_FP_OPS=r80c1+vl*r80c0", arm(0x99, 1, Some(256)));
    assert_eq!(shown("PAPI_FP_OPS", &sve), "r80c1 + 2*r80c0");
}

#[test]
fn a_faulty_recipe_is_named_and_hwcs_own_does_not_stand_in() {
    for (sum, fault) in [
        ("", RecipeFault::MissingTerm),
        ("r08+", RecipeFault::MissingTerm),
        ("r08++r11", RecipeFault::MissingTerm),
        ("r08 r11", RecipeFault::UnknownTerm("r08 r11")),
        ("2*cylces", RecipeFault::UnknownTerm("cylces")),
        ("PAPI_DP_OPS", RecipeFault::UnknownTerm("PAPI_DP_OPS")),
        ("0*r08", RecipeFault::BadWeight("0")),
        ("0.5*r08", RecipeFault::BadWeight("0.5")),
        ("r08*0.5", RecipeFault::BadWeight("0.5")),
        ("65536*r08", RecipeFault::BadWeight("65536")),
        ("r1+r2+r3+r4+r5+r6+r7+r8+r9", RecipeFault::TooManyTerms),
    ] {
        let entry = format!("PAPI_FP_OPS={sum}");
        let cpu = with(format!("{entry};A=r01"), intel(0x55));
        assert_eq!(first("PAPI_FP_OPS", &cpu), Err(NoRecipe::Custom(fault)), "{sum}");
        assert_eq!(cpu.custom.faults().collect::<Vec<_>>(), [(entry.as_str(), fault)]);
        assert_eq!(shown("A", &cpu), "r0001");
    }
}

#[test]
fn an_entry_that_defines_nothing_is_a_fault() {
    let recipes = CustomRecipes::new("r08; =r08; papi_fp_op=r08; wall_time=cycles");
    let faults: Vec<_> = recipes.faults().map(|(_, fault)| fault).collect();
    use RecipeFault::{NoName, NotACounter, UnknownPreset};
    assert_eq!(faults, [NoName, NoName, UnknownPreset, NotACounter]);
}

#[test]
fn every_printed_recipe_can_be_given_back() {
    for cpu in every_design() {
        for recipe in Preset::ALL.iter().filter_map(|preset| first(preset.name(), &cpu).ok()) {
            let again = first("A", &with(format!("A={recipe}"), cpu)).unwrap();
            assert_eq!(again.terms(), recipe.terms());
        }
    }
}

#[test]
fn the_environment_variable_is_read() {
    crate::support::isolated_with(&[("HWC_RECIPES", "PAPI_TOT_INS=3*cycles")], || {
        assert_eq!(first("PAPI_TOT_INS", &Cpu::detect()).unwrap().to_string(), "3*cycles");
    });
}

fn term_names() -> Vec<&'static str> {
    let is_perfs =
        |name: &&'static str| first(name, &intel(0x55)).is_ok_and(|it| it.origin == Origin::Name);
    let perf = Event::all().map(Event::name).filter(is_perfs);
    perf.chain(["r01c7", "rc", "r100000120"]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_sum_with_no_spaces_has_the_terms_it_was_made_of(
        terms in prop::collection::vec((any::<bool>(), 1..4_i32, prop::sample::select(term_names())), 1..=8)
    ) {
        let mut text = String::from("A=");
        let mut expected = Vec::new();
        for (negative, weight, name) in terms {
            text += if negative { "-" } else { "+" };
            text += &if weight == 1 { name.to_owned() } else { format!("{weight}*{name}") };
            let mut term = first(name, &intel(0x55)).unwrap().terms()[0];
            term.weight = if negative { -weight } else { weight };
            expected.push(term);
        }
        let recipe = first("A", &with(text, intel(0x55))).unwrap();
        prop_assert_eq!(recipe.terms(), expected);
    }

    #[test]
    fn any_text_gives_a_recipe_or_a_fault(sum in "([-+*/ :=é0-9]|r0|vl|cpu|cache|cycles){0,12}") {
        let cpu = with(format!("A={sum}"), arm(0x41, 0xd40, Some(256)));
        prop_assert_ne!(first("A", &cpu).is_ok(), cpu.custom.faults().next().is_some());
    }
}
