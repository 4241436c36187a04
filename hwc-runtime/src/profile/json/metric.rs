//! Metrics and rates, whose form in the file is not their form in memory.

use super::codec::{Event, Json, Writer, object};
use super::reader::{Fault, Reader, Token};
use crate::profile::{Amount, Histogram, Metric, Rate, Status, Summary};

/// The keys of a metric or a rate.
#[derive(Default)]
struct Fields {
    status: Status,
    reason: Option<String>,
    coverage: Option<f64>,
    total: Option<Amount>,
    own: Option<Amount>,
    own_status: Option<Status>,
    mean: Option<f64>,
    min: Option<Amount>,
    p50: Option<Amount>,
    p90: Option<Amount>,
    p99: Option<Amount>,
    max: Option<Amount>,
    histogram: Vec<u64>,
}

object!(Fields {
    always status, optional reason, optional coverage, optional total, optional own as "self",
    optional own_status as "self_status", optional mean, optional min, optional p50, optional p90,
    optional p99, optional max, optional histogram,
});

type PerCall = (Option<Histogram>, Option<Box<Summary>>);

impl Fields {
    fn unavailable(reason: &str) -> Self {
        Self { status: Status::Unavailable, reason: Some(reason.into()), ..Self::default() }
    }

    fn per_call(points: [Option<Amount>; 5], histogram: Option<&Histogram>) -> Self {
        let [min, p50, p90, p99, max] = points;
        let histogram = histogram.map(Histogram::encode).unwrap_or_default();
        Self { min, p50, p90, p99, max, histogram, ..Self::default() }
    }

    fn to_per_call(&self) -> Result<PerCall, &'static str> {
        let Self { min, p50, p90, p99, max, .. } = *self;
        if ![min, p50, p90, p99, max].iter().flatten().is_sorted() {
            return Err("the minimum, percentiles and maximum are out of order");
        }
        if self.histogram.is_empty() {
            let summary = Summary { min, p50, p90, p99, max };
            return Ok((None, (summary != Summary::default()).then(|| Box::new(summary))));
        }
        let (min, max) = min.zip(max).ok_or("a histogram lacks its minimum or maximum")?;
        Ok((Some(Histogram::decode(min, max, &self.histogram)?), None))
    }

    fn into_metric(self) -> Result<Metric, &'static str> {
        let Self { status, coverage, total, own, own_status, .. } = self;
        let reason = self.reason.as_deref().map(Into::into);
        if status == Status::Unavailable {
            return Ok(Metric { status, reason, ..Metric::default() });
        }
        if total.is_none() {
            return Err("a metric that is not unavailable has no total");
        }
        if coverage.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
            return Err("a coverage is not between 0 and 1");
        }
        let (histogram, stated) = self.to_per_call()?;
        Ok(Metric { status, reason, coverage, total, own, own_status, histogram, stated })
    }
}

impl Json for Metric {
    fn write(&self, out: &mut Writer<'_>) {
        let reason = self.reason.as_deref();
        if !self.is_available() {
            return Fields::unavailable(reason.unwrap_or("not counted")).write(out);
        }
        let Self { status, total, own, .. } = *self;
        let reason = reason.map(str::to_owned);
        let own_status = self.own_status.filter(|&weaker| weaker > status);
        let coverage = self.coverage.map(|share| share.clamp(0.0, 1.0));
        let per_call = Fields::per_call(self.summary().points(), self.histogram.as_ref());
        Fields { status, reason, coverage, total, own, own_status, ..per_call }.write(out);
    }

    #[inline]
    fn read<'a>(&mut self, first: Token<'a>, from: &mut Reader<'a>) -> Result<(), Fault> {
        let mut fields = Fields::default();
        fields.read(first, from)?;
        *self = fields.into_metric().map_err(Fault::new)?;
        Ok(())
    }
}

/// A row that has no rate says so, since `mflops` is one of the fixed keys.
pub(super) fn write_rate(rate: Option<&Rate>, out: &mut Writer<'_>) {
    let Some(rate @ &Rate { status, mean: mean @ Some(_), .. }) = rate else {
        return Fields::unavailable("needs flops and wall time").write(out);
    };
    let floats = rate.summary().points().map(|point| Some(Amount::Real(point?.as_f64())));
    Fields { status, mean, ..Fields::per_call(floats, rate.histogram.as_ref()) }.write(out);
}

#[inline]
pub(super) fn read_rate<'a>(
    rate: &mut Option<Rate>,
    first: Token<'a>,
    from: &mut Reader<'a>,
) -> Result<(), Fault> {
    let mut fields = None::<Fields>;
    fields.read(first, from)?;
    if let Some(fields) = fields.filter(|f| f.status != Status::Unavailable && f.mean.is_some()) {
        let (histogram, stated) = fields.to_per_call().map_err(Fault::new)?;
        *rate = Some(Rate { status: fields.status, mean: fields.mean, histogram, stated });
    }
    Ok(())
}
