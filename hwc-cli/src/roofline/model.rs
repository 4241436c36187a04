//! The roofline model: the lowest roof over a scope, and the share of it that the scope reaches.

use std::collections::HashMap;

use hwc_runtime::profile::{
    Bound, ByName, COUNTED_FLOPS, DECLARED_BYTES, Machine, Profile, Roofline, Roofs, Row, Status,
};

use super::threads::Busy;
use super::verdict::{self, ABOVE};
use super::work::{Bytes, LEVELS, VECTOR_FLOPS, Work, share};
use crate::peak::working_set::data_caches;

/// Places the rows of one profile under the roofs of one machine.
pub struct Model<'a> {
    machine: &'a Machine,
    hosts: usize,
    /// Each cache level, with its size.
    caches: Vec<(Bound, u64)>,
    /// By scope, the data that one call is taken to work on.
    footprints: HashMap<String, f64>,
}

impl<'a> Model<'a> {
    pub fn new(machine: &'a Machine, profile: &Profile) -> Self {
        let mut hosts = Vec::from_iter(profile.processes.iter().map(|process| &process.host));
        hosts.sort();
        hosts.dedup();
        let caches = data_caches(&profile.system).map(|(_, level, size)| (level, size)).collect();
        let mut footprints = HashMap::new();
        for root in &profile.tree {
            footprint(root, &mut footprints);
        }
        Self { machine, hosts: hosts.len().max(1), caches, footprints }
    }

    /// Gives every category and tree node its roofline.
    pub fn place_all(&self, profile: &mut Profile) {
        let mut by_name = HashMap::new();
        self.place_nodes(&mut profile.tree, &mut by_name);
        for row in &mut profile.categories {
            let busy = by_name.get(&row.name).copied();
            let busy = busy.unwrap_or_else(|| Busy::of(row, Busy::default()));
            row.roofline = self.place(row, busy).map(Box::new);
        }
    }

    /// Returns the busy time of all `nodes`, and adds that of each node to its name's.
    fn place_nodes(&self, nodes: &mut [Row], by_name: &mut HashMap<String, Busy>) -> Busy {
        let mut all = Busy::default();
        for node in nodes {
            let nested = self.place_nodes(&mut node.children, by_name);
            let busy = Busy::of(node, nested);
            node.roofline = self.place(node, busy).map(Box::new);
            let of_name = by_name.entry(node.name.clone()).or_default();
            (*of_name, all) = (of_name.plus(busy), all.plus(busy));
        }
        all
    }

    /// `None` if the row has no time to rely on, or neither flops nor bytes.
    fn place(&self, row: &Row, busy: Busy) -> Option<Roofline> {
        let cpus = Some(self.machine.threads).filter(|&cpus| cpus > 0).unwrap_or(u32::MAX);
        let work = Work::of(row, busy, self.hosts, cpus)?;
        let bytes = match work.declared_bytes {
            Some(bytes) if work.counted_bytes.is_empty() => {
                Vec::from_iter(self.level_of(row, busy, bytes, work.threads).map(|at| (at, bytes)))
            }
            _ => work.counted_bytes.clone(),
        };
        let busiest = bytes
            .iter()
            .filter(|(_, bytes)| bytes.total > 0.0)
            .filter_map(|&(level, bytes)| {
                Some((level, bytes.rate.number / self.bandwidth(level, work.threads)?, bytes))
            })
            .max_by(|a, b| a.1.total_cmp(&b.1));

        let mflops = work.flops.map(|flops| flops.number / 1e6);
        let peaks = mflops.and_then(|mflops| self.peak_mflops(&work, mflops));
        let peak_mflops = peaks.map(|(vector, _)| vector);
        let of_compute = mflops.zip(peak_mflops).map(|(rate, peak)| (Bound::Compute, rate / peak));
        let roofs = of_compute.into_iter().chain(busiest.map(|(level, share, _)| (level, share)));
        let (bound, reached) = roofs.max_by(|a, b| a.1.total_cmp(&b.1))?;

        let terms = bytes.iter().map(|(_, bytes)| bytes.rate).chain(work.flops);
        let floor = if reached > ABOVE { Status::Approximate } else { Status::Measured };
        let by_level = |number: fn(&Bytes) -> f64| {
            bytes.iter().map(|(level, bytes)| (level.name().to_owned(), number(bytes))).collect()
        };
        let mut roofline = Roofline {
            bound,
            share: reached,
            status: terms.map(|term| term.status).fold(floor, Status::max),
            verdict: String::new(),
            mflops,
            peak_mflops,
            bytes: by_level(|bytes| bytes.total),
            intensity: work.flops.zip(busiest).map(|(flops, it)| flops.number / it.2.rate.number),
            bytes_per_second: by_level(|bytes| bytes.rate.number),
            vectorised: share(row, VECTOR_FLOPS, COUNTED_FLOPS),
            threads: work.threads,
        };
        roofline.verdict = verdict::of(&roofline, row, peaks.and_then(|(_, scalar)| scalar));
        Some(roofline)
    }

    /// Some threads reach no more than that many times one does, and no more than all do.
    fn roof(&self, kind: fn(&Roofs) -> &ByName<f64>, name: &str, threads: u32) -> Option<f64> {
        let get = |roofs| kind(roofs).get(name).copied().filter(|&roof| roof > 0.0);
        let one = get(&self.machine.one_thread)?;
        let all = get(&self.machine.all_threads).unwrap_or(f64::INFINITY);
        Some((one * f64::from(threads)).min(all.max(one)))
    }

    fn bandwidth(&self, level: Bound, threads: u32) -> Option<f64> {
        self.roof(|roofs| &roofs.bytes_per_second, level.name(), threads)
    }

    /// The vector and the scalar roof for the scope's mix of precisions.
    fn peak_mflops(&self, work: &Work, mflops: f64) -> Option<(f64, Option<f64>)> {
        let roof = |name| self.roof(|roofs| &roofs.mflops, name, work.threads);
        let double = roof("f64")?;
        // Flops of unknown precision are taken as doubles, unless they are too fast for that.
        let single = work.single.unwrap_or(if mflops > ABOVE * double { 1.0 } else { 0.0 });
        let speed_up = roof("f32").map_or(2.0, |roof| roof / double);
        let mixed = double / (single / speed_up + 1.0 - single);
        Some((mixed, roof("f64_scalar")))
    }

    /// Declared bytes name no level. They are put at the first that holds a call's data or, if they
    /// move faster than that level can, at the nearest faster one.
    fn level_of(&self, row: &Row, busy: Busy, bytes: Bytes, threads: u32) -> Option<Bound> {
        let footprint = self.footprints.get(&row.name).copied().unwrap_or(f64::INFINITY);
        // Workers divide a call's data among their own first two caches.
        let workers = busy.parallelism();
        let holds = |&&(level, size): &&(Bound, u64)| {
            footprint <= size as f64 * if level < Bound::L3 { workers } else { 1.0 }
        };
        let home = self.caches.iter().find(holds).map_or(Bound::Dram, |&(level, _)| level);
        let levels = LEVELS.iter().filter(|(level, _)| *level <= home);
        let roofs = levels.filter_map(|&(level, _)| Some((level, self.bandwidth(level, threads)?)));
        let possible = roofs.clone().rfind(|(_, roof)| bytes.rate.number <= ABOVE * roof);
        possible.or(roofs.clone().next()).map(|(level, _)| level)
    }
}

/// A call's declared bytes. Where those are only the sum of its children's, which it may call many
/// times on the same data, each child counts once.
fn footprint(node: &Row, footprints: &mut HashMap<String, f64>) -> f64 {
    let nested: f64 = node.children.iter().map(|child| footprint(child, footprints)).sum();
    let own = node.own(DECLARED_BYTES).map_or(0.0, |own| own.as_f64());
    let size = nested + own / node.calls.max(1) as f64;
    let largest = footprints.entry(node.name.clone()).or_default();
    *largest = largest.max(size);
    size
}
