//! One empty function timed by each peer, set up as cheaply as it can be while keeping its samples.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use metrics_util::storage::{AtomicBucket, Summary};
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::Registry;

use crate::case::{Case, Outcome, Target};
use crate::timing::{body, time};

const TWICE_HWC: Target = Target::TwiceTheCpuOf("attribute");

pub const CASES: &[Case] = &[
    Case::new("peer-hotpath", TWICE_HWC, with_hotpath)
        .with(&[("HOTPATH_METRICS_SERVER_OFF", "true")]),
    Case::new("peer-coarse-prof", TWICE_HWC, with_coarse_prof),
    Case::new("peer-puffin", TWICE_HWC, with_puffin),
    Case::new("peer-tracing", TWICE_HWC, with_tracing),
    Case::new("tracing-layer", Target::None, with_hwc_layer),
    Case::new("peer-metrics-quanta", Target::None, with_metrics),
];

/// How many calls pass between two drains, for the peers that leave draining to the program.
const DRAIN_EVERY: u32 = 1000;

fn with_hotpath() -> Outcome {
    #[hotpath::measure]
    #[inline(never)]
    fn measured() {
        body();
    }
    let profiler = hotpath::HotpathGuardBuilder::new("peers").build();
    let timed = time(measured);
    // Waits for the worker thread, whose work belongs in the CPU figure.
    drop(profiler);
    Ok(timed.per_scope(1))
}

fn with_coarse_prof() -> Outcome {
    #[inline(never)]
    fn measured() {
        coarse_prof::profile!("measured");
        body();
    }
    Ok(time(measured).per_scope(1))
}

fn with_puffin() -> Outcome {
    #[inline(never)]
    fn measured() {
        puffin::profile_scope!("measured");
        body();
    }
    puffin::set_scopes_on(true);
    // Nested, since puffin takes a global lock whenever an outermost scope ends.
    let timed = time(|| {
        {
            puffin::profile_scope!("frame");
            (1..DRAIN_EVERY).for_each(|_| measured());
        }
        puffin::GlobalProfiler::lock().new_frame();
    });
    Ok(timed.per_scope(DRAIN_EVERY))
}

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
    #[inline(never)]
    fn measured() {
        let _span = tracing::info_span!("measured").entered();
        body();
    }
    let subscriber = Registry::default().with(layer);
    tracing::subscriber::set_global_default(subscriber).map_err(|error| error.to_string())?;
    Ok(time(measured).per_scope(1))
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
    assert!(hwc::snapshot().category("peers::peers::measured").is_some_and(|row| row.calls > 0));
    Ok(figure)
}

/// The handle is cached by hand, and samples are folded into percentiles as an exporter does.
fn with_metrics() -> Outcome {
    #[inline(never)]
    fn measured(clock: &quanta::Clock, histogram: &metrics::Histogram) {
        let start = clock.raw();
        body();
        histogram.record(clock.delta_as_nanos(start, clock.raw()) as f64);
    }
    let (clock, bucket) = (quanta::Clock::new(), Arc::new(AtomicBucket::<f64>::new()));
    let histogram = metrics::Histogram::from_arc(bucket.clone());
    let mut summary = Summary::with_defaults();
    let timed = time(|| {
        (0..DRAIN_EVERY).for_each(|_| measured(&clock, &histogram));
        bucket.clear_with(|samples| samples.iter().for_each(|&sample| summary.add(sample)));
    });
    Ok(timed.per_scope(DRAIN_EVERY))
}
