//! The parser of `shapes`, with every function timed by each peer, set up as cheaply as it can be while keeping its samples.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use metrics_util::storage::{AtomicBucket, Summary};
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::Registry;

use crate::case::{Case, Outcome, Target};
use crate::shapes::{bare, documents, shapes};
use crate::timing::{Timed, time_program};

const TWICE_HWC: Target = Target::TwiceTheCpuOf("parser");

pub const CASES: &[Case] = &[
    Case::new("peer-hotpath", TWICE_HWC, with_hotpath)
        .with(&[("HOTPATH_METRICS_SERVER_OFF", "true")]),
    Case::new("peer-coarse-prof", TWICE_HWC, with_coarse_prof),
    Case::new("peer-puffin", TWICE_HWC, with_puffin),
    Case::new("peer-tracing", TWICE_HWC, with_tracing),
    Case::new("tracing-layer", Target::None, with_hwc_layer),
    Case::new("peer-metrics-quanta", Target::None, with_metrics),
];

/// Times `parse`, which is given a document of some 800 scopes at a time. A peer that leaves its
/// draining to the program does that once for each.
fn time_parser(mut parse: impl FnMut(&[u8]) -> u32) -> Timed {
    let (mut ours, mut theirs) = (documents(), documents());
    time_program(|| bare::parse(theirs()), || parse(ours()))
}

macro_rules! hotpath_scope {
    ($name:expr) => {
        let _guard = hotpath::functions::build_measurement_guard_sync($name, false);
    };
}
shapes!(by_hotpath, hotpath_scope);

fn with_hotpath() -> Outcome {
    let profiler = hotpath::HotpathGuardBuilder::new("peers").build();
    let timed = time_parser(by_hotpath::parse);
    // Waits for the worker thread, whose work belongs in the CPU figure.
    drop(profiler);
    Ok(timed.per_scope(1))
}

macro_rules! coarse_prof_scope {
    ($name:expr) => {
        coarse_prof::profile!($name);
    };
}
shapes!(by_coarse_prof, coarse_prof_scope);

fn with_coarse_prof() -> Outcome {
    Ok(time_parser(by_coarse_prof::parse).per_scope(1))
}

macro_rules! puffin_scope {
    ($name:expr) => {
        puffin::profile_scope!($name);
    };
}
shapes!(by_puffin, puffin_scope);

fn with_puffin() -> Outcome {
    puffin::set_scopes_on(true);
    let timed = time_parser(|text| {
        // Nested, since puffin takes a global lock whenever an outermost scope ends.
        let scopes = {
            puffin::profile_scope!("frame");
            by_puffin::parse(text)
        };
        puffin::GlobalProfiler::lock().new_frame();
        scopes
    });
    Ok(timed.per_scope(1))
}

macro_rules! span {
    ($name:expr) => {
        let _span = tracing::info_span!($name).entered();
    };
}
shapes!(by_spans, span);

/// The least that a layer can do to time spans: one total, with no tree and no histogram.
struct Timing(Arc<AtomicU64>);

impl Layer<Registry> for Timing {
    fn on_new_span(&self, _: &Attributes<'_>, id: &Id, context: Context<'_, Registry>) {
        context.span(id).expect("the span is open").extensions_mut().insert(Instant::now());
    }

    fn on_close(&self, id: Id, context: Context<'_, Registry>) {
        let span = context.span(&id).expect("the span is open");
        let time = span.extensions().get::<Instant>().expect("its start was stored").elapsed();
        self.0.fetch_add(time.as_nanos() as u64, Relaxed);
    }
}

fn spans_under(layer: impl Layer<Registry> + Send + Sync) -> Outcome {
    let subscriber = Registry::default().with(layer);
    tracing::subscriber::set_global_default(subscriber).map_err(|error| error.to_string())?;
    Ok(time_parser(by_spans::parse).per_scope(1))
}

fn with_tracing() -> Outcome {
    let total = Arc::new(AtomicU64::new(0));
    let figure = spans_under(Timing(total.clone()))?;
    assert!(total.load(Relaxed) > 0);
    Ok(figure)
}

/// The same spans as scopes of hwc's.
fn with_hwc_layer() -> Outcome {
    let figure = spans_under(hwc::tracing::layer())?;
    assert!(hwc::snapshot().categories.len() == 5);
    Ok(figure)
}

static CLOCK: LazyLock<quanta::Clock> = LazyLock::new(quanta::Clock::new);
static BUCKETS: Mutex<Vec<Arc<AtomicBucket<f64>>>> = Mutex::new(Vec::new());

struct Sample(&'static metrics::Histogram, u64);

impl Drop for Sample {
    fn drop(&mut self) {
        self.0.record(CLOCK.delta_as_nanos(self.1, CLOCK.raw()) as f64);
    }
}

macro_rules! metrics_scope {
    ($name:expr) => {
        static HISTOGRAM: LazyLock<metrics::Histogram> = LazyLock::new(|| {
            let bucket = Arc::new(AtomicBucket::new());
            BUCKETS.lock().expect("no thread panics").push(bucket.clone());
            metrics::Histogram::from_arc(bucket)
        });
        let _sample = Sample(&HISTOGRAM, CLOCK.raw());
    };
}
shapes!(by_metrics, metrics_scope);

/// The handles are cached by hand, and samples are folded into percentiles as an exporter does.
fn with_metrics() -> Outcome {
    let mut summary = Summary::with_defaults();
    let timed = time_parser(|text| {
        let scopes = by_metrics::parse(text);
        for bucket in BUCKETS.lock().expect("no thread panics").iter() {
            bucket.clear_with(|samples| samples.iter().for_each(|&sample| summary.add(sample)));
        }
        scopes
    });
    Ok(timed.per_scope(1))
}
