//! libpapi beside the native source.

use hwc::hwc_scope;

use crate::guest::*;

#[test]
fn libpapi_counts_instructions_as_the_native_source_does() {
    let count = |backend| {
        let output = under(&[USER_READS], &[("HWC_BACKEND", backend)], || {
            hwc_scope!("outer", PAPI_TOT_INS, {
                work(3_000_000);
                hwc_scope!("inner", PAPI_TOT_CYC, PAPI_TOT_INS, { work(2_000_000) });
            });
            let profile = Json::now();
            let total = |category, event| profile.measured(category, event, "total");
            println!(
                "\nouter={} inner={}",
                total("outer", INSTRUCTIONS),
                total("inner", INSTRUCTIONS)
            );
            println!("{}", profile.0["methods"]);
        });
        output.concat()
    };
    let (native, papi) = (count("perf"), count("papi"));
    assert!(papi.contains("\"libpapi\"") && native.contains("\"perf_event "), "{papi}");
    assert_near(printed(&papi, "inner"), printed(&native, "inner"), 50);
    assert_near(printed(&papi, "outer"), printed(&native, "outer"), 500);
}

#[test]
fn a_native_name_goes_to_libpapi_while_perf_event_counts_the_rest() {
    under(&[USER_READS], &[], || {
        hwc_scope!("scope", PAPI_TOT_INS, "INST_RETIRED", { work(5_000_000) });
        let profile = Json::now();
        assert_near(profile.measured("scope", INSTRUCTIONS, "total"), 5_000_000, 50);
        // hwc does not know that this one is instructions, so its own are left in.
        assert_near(profile.measured("scope", "INST_RETIRED", "total"), 5_000_000, 10_000);
    });
}

#[test]
fn disjoint_scopes_share_libpapis_counters() {
    under(&[USER_READS], &[("HWC_BACKEND", "papi")], || {
        hwc_scope!("parent", PAPI_TOT_CYC, {
            for _ in 0..2 {
                hwc_scope!(
                    "a",
                    PAPI_TOT_INS,
                    "SW_INCR",
                    "L1D_CACHE_REFILL",
                    "L1I_CACHE_REFILL",
                    "BUS_ACCESS",
                    {
                        work(5_000_000);
                    }
                );
                hwc_scope!(
                    "b",
                    "INST_RETIRED",
                    "CID_WRITE_RETIRED",
                    "BUS_CYCLES",
                    "L1D_TLB_REFILL",
                    {
                        work(7_000_000);
                    }
                );
            }
        });
        let profile = Json::now();
        assert_near(profile.measured("a", INSTRUCTIONS, "total"), 10_000_000, 10_000);
        assert_near(profile.measured("b", "INST_RETIRED", "total"), 14_000_000, 10_000);
        assert_near(profile.measured("parent", CYCLES, "total"), 48_000_000, 100_000);
    });
}
