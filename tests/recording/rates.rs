//! Rates of parents that inherit their flops.

use hwc::hwc_scope;

use crate::*;

#[test]
fn flops_that_cover_little_of_a_parent_are_partial() {
    isolated_timing(|| {
        let (declared, undeclared) = hwc_scope!("solver", WALL_TIME, {
            let declared = hwc_scope!("leaf", WALL_TIME, flops = 1000, { nap(10) });
            (declared, hwc_scope!("undeclared", WALL_TIME, { nap(40) }))
        });
        let profile = hwc::snapshot();
        let [solver, leaf] = ["solver", "leaf"].map(|name| category(&profile, name));
        assert_eq!((total(solver, FLOPS), status(solver, FLOPS)), (1000, Status::Partial));
        assert_eq!(
            [solver, leaf].map(|row| row.rate().unwrap().status),
            [Status::Partial, Status::Declared]
        );
        let coverage = solver.metrics[FLOPS].coverage.unwrap();
        assert_close(coverage, declared / (declared + undeclared), 0.05);
    });
}

#[test]
fn flops_of_one_child_and_bytes_of_another_make_no_ratio() {
    isolated_timing(|| {
        hwc_scope!("solver", WALL_TIME, {
            hwc_scope!("gemm", WALL_TIME, flops = 2000, { nap(100) });
            hwc_scope!("halo copy", WALL_TIME, bytes = 1000, {});
        });
        hwc_scope!("both", WALL_TIME, flops = 2000, bytes = 1000, {});
        let profile = hwc::snapshot();
        let [solver, both] = ["solver", "both"].map(|name| category(&profile, name));
        assert_eq!(
            [FLOPS, "DECLARED_BYTES"].map(|metric| status(solver, metric)),
            [Status::Declared, Status::Partial]
        );
        assert_eq!([solver, both].map(|row| row.derived.get("flops/byte")), [None, Some(&2.0)]);
    });
}
