//! A scope's place under the roofs, in words.

use hwc_runtime::profile::{Bound, Roofline, Row, WALL_TIME};
use hwc_runtime::report::units::percent;

use super::work::{VECTOR_FLOPS, ratio, share};

/// Past this share, the roof or the scope's counts are wrong.
pub const ABOVE: f64 = 1.1;
/// From this share on, a roof is what limits a scope. A bandwidth roof is that of the best mix of
/// reads and writes, of which a loop that only reads can reach as little as 40%.
const BOUND: f64 = 1.0 / 3.0;
/// From this share on, the nearest roof is named beside other evidence.
const NOTABLE: f64 = 0.2;
/// From this share on, better instructions have little to gain.
const NEAR: f64 = 0.7;
/// A loop that uses whole cache lines moves at most twice the bytes that it accesses.
const WASTEFUL: f64 = 2.5;
/// In a scope with a smaller share of floating-point instructions, their kind hardly matters.
const NUMERIC: f64 = 0.05;

/// `scalar_mflops` is the scope's roof without vector instructions.
pub fn of(roofline: &Roofline, row: &Row, scalar_mflops: Option<f64>) -> String {
    let &Roofline { bound, share, .. } = roofline;
    let roof = if bound == Bound::Compute { "peak" } else { bound.name() };
    let mut reach = format!("{} of {roof}", percent(share));
    if roofline.threads > 1 {
        reach += &format!(" on {} threads", roofline.threads);
    }
    if share > ABOVE {
        return format!("above its roof, {reach}: see the note");
    }
    let mut evidence = Vec::from_iter([waiting(row), misses(row)].into_iter().flatten());
    // Better arithmetic does not help a scope that waits for L2, L3 or DRAM.
    if share < BOUND || (bound <= Bound::L1 && share < NEAR) {
        evidence.extend(arithmetic(roofline, row, scalar_mflops));
    }
    let finding = match bound {
        Bound::Compute if share >= BOUND => format!("compute-bound, {reach}"),
        _ if share >= BOUND => format!("memory-bound, {reach}"),
        _ if roofline.bytes.is_empty() => format!("{reach}, bytes unknown"),
        _ if evidence.is_empty() || share >= NOTABLE => format!("far below every roof, {reach}"),
        _ => "far below every roof".into(),
    };
    if evidence.is_empty() { finding } else { format!("{finding}: {}", evidence.join("; ")) }
}

/// Time asleep or preempted, where the profile has CPU times.
fn waiting(row: &Row) -> Option<String> {
    let running = ratio(row, "CPU_TIME", WALL_TIME).filter(|&share| share < NEAR)?;
    Some(format!("{} off the CPU", percent(1.0 - running)))
}

/// The sign of a strided or random walk, which fetches whole lines to use a part of each.
fn misses(row: &Row) -> Option<String> {
    let waste = ratio(row, "L2_BYTES", "L1_BYTES").filter(|&waste| waste > WASTEFUL)?;
    Some(format!("L1 misses move {waste:.0}× the bytes used"))
}

/// What keeps the instructions from the peak flop rate.
fn arithmetic(roofline: &Roofline, row: &Row, scalar_mflops: Option<f64>) -> Option<String> {
    if share(row, "PAPI_FP_INS", "PAPI_TOT_INS").is_some_and(|share| share < NUMERIC) {
        return Some(if roofline.mflops.is_some() { "few flops" } else { "no flops" }.into());
    }
    let vectorised = roofline.vectorised?;
    let vectors = format!("{} vectorised", percent(vectorised));
    if vectorised < 0.5 {
        let of_scalar = roofline.mflops.zip(scalar_mflops).map(|(rate, roof)| rate / roof);
        return Some(match of_scalar.filter(|share| (BOUND..=ABOVE).contains(share)) {
            Some(share) => format!("scalar, {vectors}, {} of scalar peak", percent(share)),
            None => format!("scalar, {vectors}"),
        });
    }
    // Short vectors and no FMA are what a build for any x86-64 CPU gets. They are not the cause
    // where a distant level is the nearest roof.
    let is_basic = share(row, "PAPI_FMA_INS", "PAPI_FP_INS")? == 0.0 && roofline.bound <= Bound::L1;
    let lanes = ratio(row, VECTOR_FLOPS, "PAPI_VEC_INS")?;
    is_basic.then(|| format!("{vectors}, {lanes:.0} wide, no FMA"))
}
