//! Which recipe each CPU gets.

use std::collections::HashSet;

use hwc_runtime::event::{CoreClass, CoreKind, Cpu, CpuId, Event, Group, NoRecipe, Preset, recipe};

use crate::{amd, arm, every_design, first, hybrid, intel, shown};

const AVX: &str = "r03c7 + 2*r04c7 + 4*r18c7 + 8*r20c7";
const AVX512: &str = "r03c7 + 2*r04c7 + 4*r18c7 + 8*r60c7 + 16*r80c7";

#[test]
fn intel_models_get_their_flop_recipes() {
    let sandy = "~r8010 + 2*r1010 + 4*r0211 + r2010 + 4*r4010 + 8*r0111";
    let plain: [(&[u16], &str); 5] = [
        (&[0x2a, 0x2d, 0x3a, 0x3e], sandy),
        (&[0x3c, 0x3f, 0x45, 0x46, 0xbe], "none"),
        (&[0x3d, 0x47, 0x4f, 0x56, 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6], AVX),
        (&[0x55, 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7, 0x8f, 0xcf, 0xad, 0xae], AVX512),
        (&[0xaf, 0xb6, 0xdd], "~r03c8"),
    ];
    for model in 0..=0xff {
        let known = plain.iter().find(|(models, _)| models.contains(&model));
        assert_eq!(shown("PAPI_FP_OPS", &intel(model)), known.map_or("none", |k| k.1), "{model:x}");
    }
}

#[test]
fn each_kind_of_core_on_a_hybrid_gets_its_own() {
    for model in [0x97, 0x9a, 0xb7, 0xba, 0xbf] {
        assert_eq!(shown("PAPI_FP_OPS", &hybrid(model)), format!("{AVX} | none"));
    }
    for model in [0xaa, 0xac, 0xb5, 0xbd, 0xc5, 0xc6, 0xcc, 0xd5, 0xe5] {
        assert_eq!(shown("PAPI_FP_OPS", &hybrid(model)), format!("{AVX} | ~r03c8"));
    }
    assert_eq!(shown("PAPI_VEC_DP", &hybrid(0xbd)), "~r14c7 | ~r28c7");
    assert_eq!(shown("PAPI_BR_CN", &hybrid(0x97)), "r11c4 | r7ec4");
    // Lion Cove moved these, and the old codes count something else.
    assert_eq!(shown("PAPI_BR_CN", &hybrid(0xbd)), "none | r7ec4");
    assert_eq!(shown("PAPI_L1_DCM", &hybrid(0xbd)), "none | none");
}

#[test]
fn a_hybrids_terms_are_addressed_to_their_pmu() {
    let cpu = hybrid(0xaa);
    let on_e_core = |name| {
        let term = recipe(Event::parse(name), &cpu, cpu.kinds()[1]).unwrap().terms()[0];
        (term.perf_type, term.config)
    };
    assert_eq!(on_e_core("PAPI_FP_OPS"), (10, 0x03c8));
    assert_eq!(on_e_core("PAPI_TOT_INS"), (0, 10 << 32 | 1));
    assert_eq!(on_e_core("LLC-load-misses"), (3, 10 << 32 | 0x1_0002));
    assert_eq!(on_e_core("page-faults"), (1, 2));
    assert_eq!(shown("r01c7", &cpu), "r01c7 | none");
    assert_eq!(shown("cpu_atom/r01c7/", &cpu), "none | r01c7");
    assert_eq!(shown("cpu_core/cycles/", &cpu), "cycles | none");
}

#[test]
fn zen_generations_get_their_flop_recipes() {
    let by_precision = ["r0f03", "r4f03 + r6f03", "r8f03 + raf03"];
    let generations: [(&str, u16, &[u16], [&str; 3]); 6] = [
        ("Zen", 0x17, &[0x01, 0x2f, 0x50], ["rff03", "r0f03", "rf003"]),
        ("Zen 2", 0x17, &[0x31, 0x60, 0x71, 0x90, 0xa0], ["r0f03", "none", "none"]),
        ("Zen 3", 0x19, &[0x01, 0x21, 0x30, 0x50], ["r0f03", "none", "none"]),
        ("Zen 4", 0x19, &[0x11, 0x61, 0x74, 0xa0], ["r1f03", "none", "none"]),
        ("Zen 5", 0x1a, &[0x02, 0x11, 0x44, 0x70, 0xd0], by_precision),
        ("Zen 6", 0x1a, &[0x50, 0x80, 0xc0, 0xd8], by_precision),
    ];
    for (name, family, models, expected) in generations {
        for cpu in models.iter().map(|&model| amd(family, model)) {
            assert_eq!(cpu.kinds()[0].design(), Some(name));
            let found = ["PAPI_FP_OPS", "PAPI_SP_OPS", "PAPI_DP_OPS"].map(|p| shown(p, &cpu));
            assert_eq!(found, expected, "{name}");
        }
    }
}

#[test]
fn amds_flop_event_takes_two_counters() {
    let counters = |name, cpu| first(name, &cpu).unwrap().counters();
    assert_eq!(counters("PAPI_DP_OPS", amd(0x1a, 2)), 4);
    assert_eq!(counters("r0103", amd(0x19, 1)), 2);
    assert_eq!(counters("r100000103", amd(0x19, 1)), 1);
    assert_eq!(counters("r0103", intel(0x55)), 1);
    assert_eq!(counters("task-clock", intel(0x55)), 0);
}

#[test]
fn arm_flops_are_weighted_by_the_vector_length() {
    let flops = |implementer, part, bits| shown("PAPI_FP_OPS", &arm(implementer, part, bits));
    assert_eq!(flops(0x41, 0xd40, Some(256)), "~r80c1 + 2*r80c0");
    for (implementer, part) in [(0x41, 0xd49), (0x6d, 0xd49), (0x41, 0xd4f), (0x41, 0xd84)] {
        assert_eq!(flops(implementer, part, Some(128)), "~r80c1 + r80c0");
    }
    assert_eq!(flops(0x41, 0xd8e, None), "~r80c1");
    assert_eq!(flops(0x46, 0x001, Some(512)), "~r80c1 + 4*r80c0");
    assert_eq!(shown("PAPI_DP_OPS", &arm(0x46, 0x001, Some(256))), "~r80c7 + 2*r80c6");
    for cpu in [arm(0x41, 0xd0c, None), arm(0x61, 0x022, None)] {
        assert!(matches!(first("PAPI_FP_OPS", &cpu), Err(NoRecipe::Absent(_))));
    }
}

#[test]
fn neoverse_has_the_architectures_cache_and_branch_events() {
    let names = ["PAPI_BR_INS", "PAPI_L1_DCM", "PAPI_L1_TCM", "PAPI_L2_TCM", "PAPI_TLB_TL"];
    let found = names.map(|name| shown(name, &arm(0x41, 0xd4f, Some(128))));
    assert_eq!(found, ["r0021", "r0003", "r0003 + r0001", "r0017", "r0034 + r0035"]);
}

#[test]
fn derived_presets_keep_their_signs_and_their_doubts() {
    assert_eq!(shown("PAPI_BR_TKN", &intel(0x55)), "r01c4 - r10c4");
    assert_eq!(shown("PAPI_BR_TKN", &amd(0x19, 1)), "r00d1 - r00c2 + r00c4");
    assert_eq!(shown("PAPI_BR_UCN", &intel(0x8f)), "branches - r11c4");
    assert_eq!(shown("PAPI_LST_INS", &intel(0x8f)), "r81d0 + r82d0");
    assert_eq!(shown("PAPI_LST_INS", &intel(0x3c)), "~r81d0 + r82d0");
    assert_eq!(shown("PAPI_BR_PRC", &amd(0x19, 1)), "none");
}

#[test]
fn an_unknown_cpu_gets_only_what_is_faithful_everywhere() {
    let unreleased = Cpu::new(CpuId::Intel { family: 0x12, model: 0x55 });
    let others = [Cpu::new(CpuId::Other), intel(0x1a), amd(0x1b, 0), arm(0x42, 0xd40, Some(128))];
    // A guest cannot tell which of a hybrid's cores it is on.
    for cpu in others.into_iter().chain([unreleased, intel(0x97)]) {
        for preset in Preset::ALL {
            let expected = match preset {
                Preset::PAPI_TOT_CYC => Ok("cycles".to_owned()),
                Preset::PAPI_TOT_INS => Ok("instructions".to_owned()),
                Preset::PAPI_BR_INS => Ok("branches".to_owned()),
                _ => Err(NoRecipe::UnknownCpu),
            };
            assert_eq!(first(preset.name(), &cpu).map(|recipe| recipe.to_string()), expected);
        }
    }
}

#[test]
fn every_row_of_every_design_is_reachable_and_well_formed() {
    let mut designs = HashSet::new();
    for cpu in every_design() {
        let design = cpu.kinds()[0].design().unwrap();
        assert!(designs.insert(design), "{design} hides another design");
        let of_groups = Group::ALL.iter().flat_map(|group| group.events).copied();
        for preset in Preset::ALL.map(Event::Preset).into_iter().chain(of_groups) {
            match first(preset.name(), &cpu) {
                Ok(recipe) => {
                    let codes: HashSet<_> = recipe.terms().iter().map(|term| term.config).collect();
                    assert_eq!(codes.len(), recipe.terms().len(), "{design} {preset:?}");
                }
                Err(why) => {
                    assert!(matches!(why, NoRecipe::Absent(_)), "{design} {preset:?} {why}")
                }
            }
        }
    }
    assert_eq!(designs.len(), 37);
}

#[test]
fn raw_codes_are_read_as_perf_reads_them() {
    let cpu = Cpu::new(CpuId::Other);
    for name in ["r01c7", "R1C7", "r0x1c7", "r01c7:u", "cpu/r01c7/"] {
        let term = first(name, &cpu).unwrap().terms()[0];
        assert_eq!((term.perf_type, term.config, term.weight), (4, 0x1c7, 1), "{name}");
    }
    for name in ["r", "r0x", "r+1", "rxyz", "r10000000000000000", "r01c7:k", "gpu/r01/", "", "é"] {
        assert_eq!(first(name, &cpu), Err(NoRecipe::UnknownName), "{name}");
    }
    assert_eq!(first("CPU_TIME", &cpu), Err(NoRecipe::NotACounter));
}

#[test]
fn events_that_happen_in_the_kernel_say_so() {
    let needs_kernel = |name| first(name, &intel(0x55)).unwrap().terms()[0].needs_kernel;
    assert!(needs_kernel("cpu-migrations") && needs_kernel("cs"));
    assert!(!needs_kernel("page-faults") && !needs_kernel("cycles"));
}

#[test]
fn newer_cores_have_their_own_encodings() {
    let id = CpuId::Intel { family: 0x12, model: 1 };
    let kinds = [(CoreClass::Performance, 4), (CoreClass::Efficient, 10)];
    let nova_lake =
        Cpu::with_kinds(kinds.map(|(class, pmu)| CoreKind { id, class, pmu: Some(pmu) }));
    assert_eq!(shown("PAPI_DP_OPS", &nova_lake), "r01c7 + 2*r04c7 + 4*r10c7 + 8*r40c7 | none");
    assert_eq!(shown("PAPI_BR_CN", &nova_lake), "r07c4 | r03c4 + r04c4");
    assert_eq!(shown("PAPI_FP_OPS", &arm(0x41, 0xd83, Some(128))), "~r80c1 + r80c0");
    assert_eq!(shown("PAPI_HP_OPS", &arm(0x46, 1, Some(512))), "~r80c3 + 4*r80c2");
    for cpu in [arm(0xc0, 0xac3, None), arm(0x41, 0xd0b, None)] {
        assert_eq!([shown("PAPI_L2_TCM", &cpu), shown("PAPI_FP_OPS", &cpu)], ["r0017", "none"]);
    }
}

#[test]
fn a64fx_and_neoverse_v2_have_every_preset_that_papi_gives_them() {
    let a64fx = "PRF_DM MEM_SCY STL_ICY STL_CCY FUL_CCY BRU_IDL FXU_IDL FPU_IDL LSU_IDL HW_INT \
        BR_MSP BR_PRC FMA_INS TOT_INS TOT_CYC FP_INS LD_INS SR_INS BR_INS VEC_INS RES_STL LST_INS \
        SYC_INS L1_DCM L1_ICA L1_ICH L1_ICM L1_TCM L2_DCA L2_DCH L2_DCM L2_TCA L2_TCH L2_TCM \
        TLB_DM TLB_IM TLB_TL FP_OPS SP_OPS DP_OPS";
    let v2 = "TOT_INS INT_INS TOT_CYC REF_CYC STL_CCY STL_ICY RES_STL FP_OPS FP_INS VEC_INS BR_INS \
        BR_PRC BR_MSP LD_INS SR_INS LST_INS L1_DCA L1_DCH L1_DCM L1_DCR L1_DCW L1_ICA L1_ICH \
        L1_ICM L1_TCA L1_TCH L1_TCM L2_TCA L2_DCA L2_DCM L2_DCR L2_DCW L2_DCH L2_LDM L2_STM L2_TCH \
        L2_TCM L2_TCR L2_TCW L3_TCA L3_DCA L3_DCM HW_INT SYC_INS TLB_DM TLB_IM TLB_TL";
    for (cpu, names, count) in
        [(arm(0x46, 1, Some(512)), a64fx, 40), (arm(0x41, 0xd4f, Some(128)), v2, 47)]
    {
        let has = |name: &&str| first(format!("PAPI_{name}").leak(), &cpu).is_ok();
        assert_eq!(names.split(' ').filter(has).count(), count);
    }
}
