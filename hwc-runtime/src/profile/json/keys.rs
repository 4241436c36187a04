//! The keys of the profile file, in the order in which they are written.

use super::codec::{Event, Json, Writer, object, words};
use super::reader::{Fault, Reader, Token};
use super::{FORMAT, metric};
use crate::profile::{
    Bound, Cohort, Line, MAX_DEPTH, Machine, Process, ProcessId, Profile, Ranks, Rate, Roofline,
    Roofs, Row, Run, Series, Spread, Status, ThreadRow,
};
use crate::system::{Cache, CacheKind, SystemInfo};

words!(Status, Status::ALL, Status::name);
words!(Bound, Bound::ALL, Bound::name);
words!(CacheKind, [CacheKind::Data, CacheKind::Instruction, CacheKind::Unified], cache_kind);

fn cache_kind(kind: CacheKind) -> &'static str {
    match kind {
        CacheKind::Data => "data",
        CacheKind::Instruction => "instruction",
        CacheKind::Unified => "unified",
    }
}

object!(SystemInfo {
    required cpu_name, required page_size, required total_memory, required free_memory,
    optional cores, optional caches, optional memory_limit,
});
object!(Cache { required level, required kind, required size });
object!(Run {
    always program, always job, optional lifetime, always host, always pid, optional rank,
    optional ranks, always started, optional started_nanos, always elapsed, optional overhead,
});
object!(Process { required id, required host, required elapsed, required time });
object!(ProcessId { optional rank, required pid });
object!(Machine {
    optional cpu_name, optional vector, optional threads, required one_thread, always all_threads,
    optional busy,
});
object!(Roofs { always mflops, always bytes_per_second });
object!(Roofline {
    required bound, required share, always status, optional verdict, optional threads,
    optional mflops, optional peak_mflops, optional intensity, optional vectorised,
    optional bytes, optional bytes_per_second,
});
object!(Cohort { required calls, required totals, always declares_flops, optional skipped });
object!(Spread { required count, required min, required max, required total });
object!(Ranks {
    required time, required slowest, required flop_time, optional mflops, optional imbalance,
});
object!(ThreadRow { required name, optional threads, always calls, always metrics });
object!(Line { always function, optional file, optional line, always metrics });
object!(Series { required step, required calls, required time });

object!(Row {
    required name, optional location, optional other_locations, required calls, always open,
    optional muted, optional polls, optional longest_poll, optional cancelled, required metrics,
    optional cohorts, always derived, optional derived_status, always overhead, optional threads,
    optional by_thread, optional imbalance, optional parallelism, optional series,
    optional roofline, optional lines, optional ranks,
} after write_rates_and_children other read_rate_or_children);

fn write_rates_and_children(row: &Row, out: &mut Writer<'_>) {
    out.key("mflops");
    metric::write_rate(row.mflops.as_ref(), out);
    // Where a row has one kind of flops, `mflops` says all.
    if let Some((counted, declared)) = row.counted_rate().zip(row.declared_rate()) {
        for (key, rate) in [("counted_mflops", counted), ("declared_mflops", declared)] {
            let rate = Rate { status: rate.status, mean: Some(rate.number), ..Rate::default() };
            out.key(key);
            metric::write_rate(Some(&rate), out);
        }
    }
    if out.in_tree {
        out.member("children", &row.children);
    }
}

#[inline]
fn read_rate_or_children<'a>(
    row: &mut Row,
    key: &str,
    first: Token<'a>,
    from: &mut Reader<'a>,
) -> Result<(), Fault> {
    match key {
        "mflops" => metric::read_rate(&mut row.mflops, first, from),
        // Refused before a tree of any depth can use up the stack.
        "children" if from.depth + 1 >= MAX_DEPTH => from.list(first, |_, _| {
            Err(Fault::new(format_args!("the tree is deeper than {MAX_DEPTH}")))
        }),
        "children" => {
            from.depth += 1;
            let result = row.children.read(first, from);
            from.depth -= 1;
            result
        }
        _ => from.skip(first),
    }
}

object!(Profile {
    required system, optional machine, always run, optional processes, always methods,
    always formulas, always notes, optional background, required categories,
} before write_format after write_tree other read_tree);

fn write_format(out: &mut Writer<'_>) {
    out.member("format", &FORMAT);
}

fn write_tree(profile: &Profile, out: &mut Writer<'_>) {
    out.in_tree = true;
    out.member("tree", &profile.tree);
}

#[inline]
fn read_tree<'a>(
    profile: &mut Profile,
    key: &str,
    first: Token<'a>,
    from: &mut Reader<'a>,
) -> Result<(), Fault> {
    if key == "tree" { profile.tree.read(first, from) } else { from.skip(first) }
}
