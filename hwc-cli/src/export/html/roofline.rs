//! The roofline chart and its verdicts. Rates are in GFLOP/s and GB/s.

use hwc_runtime::profile::{self, Bound, Machine, Roofs, Row};
use hwc_runtime::report::units;
use serde::Serialize;

use super::cell::{Text, text};
use super::listing::{Bar, Line, Listing, share};
use super::overviews::{having, scope_line};

/// The longest scopes get a dot, and a line beneath the chart. All have a verdict in their details.
const MAX_DOTS: usize = 300;
const MAX_VERDICTS: usize = 40;
/// The keys of [`Roofs::mflops`], and their labels.
const ARITHMETIC: [(&str, &str); 3] =
    [("f32", "f32 vector"), ("f64", "f64 vector"), ("f64_scalar", "scalar")];

#[derive(Serialize)]
pub struct Roofline {
    /// For one thread and for all, where they have a scope to show. The first has the longest.
    charts: Vec<Chart>,
    verdicts: Listing,
}

#[derive(Serialize)]
struct Chart {
    name: &'static str,
    title: String,
    compute: Vec<Roof>,
    memory: Vec<Roof>,
    dots: Vec<Dot>,
}

#[derive(Serialize)]
struct Roof {
    name: &'static str,
    rate: f64,
}

#[derive(Serialize)]
struct Dot {
    /// The category's index.
    scope: usize,
    intensity: f64,
    rate: f64,
    /// The roof over it, and the rate that this allows.
    bound: &'static str,
    roof: Option<f64>,
    status: u8,
    verdict: String,
}

type Scope<'a> = (usize, &'a Row, &'a profile::Roofline);

impl Roofline {
    pub fn of(machine: &Machine, categories: &[&Row]) -> Option<Self> {
        let scopes = having(categories, |row| row.roofline.as_deref());
        let (one, all): (Vec<_>, Vec<_>) =
            scopes.iter().take(MAX_DOTS).partition(|(.., it)| it.threads <= 1);
        let charts = [
            Chart::of("one", "One thread".into(), &machine.one_thread, &one),
            Chart::of(
                "all",
                format!("All {} threads", machine.threads),
                &machine.all_threads,
                &all,
            ),
        ];
        let mut charts = Vec::from_iter(charts.into_iter().flatten());
        charts.sort_by_key(|chart| chart.dots[0].scope);
        let remark = "A dashed line leads from a dot to its roof. Intensity is taken at the memory level \
            that bounds the scope, or else at the busiest.";
        let doubt =
            if machine.busy { " The machine was busy, so the roofs may be too low." } else { "" };
        let heads = ["Scope", "Of roof", "Roof", "GFLOP/s", "Flops/byte", "Vectorised"];
        let lines = scopes.iter().map(verdict);
        let verdicts =
            Listing::new("Verdicts", &format!("{remark}{doubt}"), heads, lines, MAX_VERDICTS)?;
        Some(Self { charts, verdicts })
    }
}

fn verdict(&(scope, row, roofline): &Scope) -> Line {
    let figure = |words: String| Text::new(&words, roofline.status);
    let cells = [
        Some(figure(units::percent(roofline.share))),
        Some(Text::plain(roofline.bound.name())),
        roofline.mflops.map(|rate| figure(units::number(rate / 1e3))),
        roofline.intensity.map(|intensity| figure(units::number(intensity))),
        roofline.vectorised.map(|share| figure(units::percent(share))),
    ];
    Line {
        note: Some(text(&roofline.verdict)),
        bar: Some(Bar::Share(share(roofline.share, 1.0))),
        ..scope_line(scope, row, cells)
    }
}

impl Chart {
    /// `None` if it would lack a dot, or either kind of roof.
    fn of(name: &'static str, title: String, roofs: &Roofs, scopes: &[Scope]) -> Option<Self> {
        // Only a positive number has a place on a logarithmic axis.
        let placed =
            |number: Option<f64>| number.filter(|number| number.is_normal() && *number > 0.0);
        let compute = Vec::from_iter(ARITHMETIC.iter().filter_map(|&(key, name)| {
            Some(Roof { name, rate: placed(roofs.mflops.get(key).map(|rate| rate / 1e3))? })
        }));
        let memory =
            Vec::from_iter(Bound::ALL.iter().map(|level| level.name()).filter_map(|name| {
                Some(Roof {
                    name,
                    rate: placed(roofs.bytes_per_second.get(name).map(|rate| rate / 1e9))?,
                })
            }));
        let dots = Vec::from_iter(scopes.iter().filter_map(|&(scope, _, roofline)| {
            Some(Dot {
                scope,
                intensity: placed(roofline.intensity)?,
                rate: placed(roofline.mflops.map(|rate| rate / 1e3))?,
                bound: roofline.bound.name(),
                roof: placed(roofline.mflops.map(|rate| rate / 1e3 / roofline.share)),
                status: roofline.status as u8,
                verdict: text(&roofline.verdict),
            })
        }));
        let is_whole = !compute.is_empty() && !memory.is_empty() && !dots.is_empty();
        is_whole.then_some(Self { name, title, compute, memory, dots })
    }
}
