//! Profiles with known numbers.

use hwc_runtime::profile::{
    Amount, Cohort, Definition, Histogram, Metric, Profile, Rate, Row, Series, Status, ThreadRow,
    WALL_TIME,
};
use hwc_runtime::system::SystemInfo;

pub const CYC: &str = "PAPI_TOT_CYC";
pub const INS: &str = "PAPI_TOT_INS";

pub fn histogram(values: &[u64]) -> Histogram {
    let (min, max) = (values.iter().min().unwrap(), values.iter().max().unwrap());
    Histogram::new(*min, *max, values.iter().map(|&value| (value as f64, 1)))
}

/// A row with a call for each of these times.
pub fn scope(name: &str, times: &[u64]) -> Row {
    let total: u64 = times.iter().sum();
    let histogram = Some(histogram(times));
    let time = Metric { histogram, ..Metric::new(Status::Measured, total, total) };
    let metrics = [(WALL_TIME.to_owned(), time)].into();
    Row { name: name.to_owned(), calls: times.len() as u64, metrics, ..Row::default() }
}

pub trait Build: Sized {
    fn set(self, name: &str, metric: Metric) -> Self;
    fn with(self, name: &str, status: Status, total: u64) -> Self {
        self.set(name, Metric::new(status, total, total))
    }
    fn counting(self, name: &str, total: u64) -> Self {
        self.with(name, Status::Measured, total)
    }
    /// Makes its calls one cohort, as the recorder does.
    fn cohort(self, declares_flops: bool) -> Self;
    fn rates(self, per_call: &[u64]) -> Self;
    /// Gives it children, and takes their totals out of its self values.
    fn over(self, children: impl IntoIterator<Item = Row>) -> Self;
}

impl Build for Row {
    fn set(mut self, name: &str, metric: Metric) -> Self {
        self.metrics.insert(name.to_owned(), metric);
        self
    }

    fn cohort(mut self, declares_flops: bool) -> Self {
        let totals = self.metrics.iter().filter_map(|(name, m)| Some((name.clone(), m.total?)));
        self.cohorts = vec![Cohort {
            calls: self.calls,
            totals: totals.collect(),
            declares_flops,
            skipped: false,
        }];
        self
    }

    fn rates(self, per_call: &[u64]) -> Self {
        let rate = Rate { histogram: Some(histogram(per_call)), ..Rate::default() };
        Self { mflops: Some(rate), ..self }
    }

    fn over(mut self, children: impl IntoIterator<Item = Row>) -> Self {
        self.children = children.into_iter().collect();
        for (name, metric) in self.metrics.iter_mut() {
            let nested: u64 =
                self.children.iter().filter_map(|c| c.total(name)).map(Amount::as_u64).sum();
            metric.own = metric.own.map(|own| own.as_u64().saturating_sub(nested).into());
        }
        self
    }
}

pub fn profile(tree: impl IntoIterator<Item = Row>) -> Profile {
    let mut profile = Profile::from_tree(tree.into_iter().collect());
    profile.system = SystemInfo {
        cpu_name: "AMD EPYC 9654".into(),
        page_size: 4096,
        total_memory: 377 << 30,
        free_memory: 301 << 30,
        cores: Some(96),
        ..SystemInfo::default()
    };
    profile.run.elapsed = 2_410_000_000;
    profile.finish();
    profile
}

pub fn with_formulas(mut profile: Profile, list: &str) -> Profile {
    for definition in Definition::parse_list(list) {
        profile.define(&definition.unwrap());
    }
    profile.finish();
    profile
}

/// The same profile as rank `rank` of `ranks` of one job.
pub fn as_rank(mut profile: Profile, rank: u32, ranks: u32) -> Profile {
    (profile.run.rank, profile.run.ranks) = (Some(rank), Some(ranks));
    profile.run.job = "job-1".into();
    profile
}

/// A path of this many scopes.
pub fn chain(depth: usize) -> Row {
    let link = |inner, level| scope(&format!("level {level}"), &[1000]).over([inner]);
    (1..depth).rev().fold(scope("leaf", &[1000]), link)
}

/// A thread that made one call of this length.
pub fn thread(name: &str, time: u64) -> ThreadRow {
    let metrics = [(WALL_TIME.to_owned(), Metric::new(Status::Measured, time, time))].into();
    ThreadRow { name: name.into(), threads: 1, calls: 1, metrics }
}

/// A series with one call of each of these lengths, and none where the length is 0.
pub fn series(step: u64, times: impl IntoIterator<Item = u64>) -> Option<Box<Series>> {
    Some(Box::new(Series::new(step, times.into_iter().map(|time| (time.min(1), time)))))
}
