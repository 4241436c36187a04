//! The parts of a row whose form in the file is not their form in memory.

use std::borrow::Cow;
use std::cell::Cell;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Amount, Histogram, MAX_DEPTH, Metric, Rate, Row, Status, Summary};

/// A metric or a rate.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Fields<'a> {
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<Amount>,
    #[serde(rename = "self", skip_serializing_if = "Option::is_none")]
    own: Option<Amount>,
    #[serde(rename = "self_status", skip_serializing_if = "Option::is_none")]
    own_status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mean: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    p50: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    p90: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    p99: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<Amount>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    histogram: Vec<u64>,
}

type PerCall = (Option<Histogram>, Option<Box<Summary>>);

impl<'a> Fields<'a> {
    fn unavailable(reason: &'a str) -> Self {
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

impl Serialize for Metric {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let reason = self.reason.as_deref();
        if !self.is_available() {
            return Fields::unavailable(reason.unwrap_or("not counted")).serialize(serializer);
        }
        let Self { status, total, own, .. } = *self;
        let own_status = self.own_status.filter(|&weaker| weaker > status);
        let coverage = self.coverage.map(|share| share.clamp(0.0, 1.0));
        let per_call = Fields::per_call(self.summary().points(), self.histogram.as_ref());
        Fields {
            status,
            reason: reason.map(Cow::from),
            coverage,
            total,
            own,
            own_status,
            ..per_call
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Metric {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Fields::deserialize(deserializer)?.into_metric().map_err(de::Error::custom)
    }
}

/// `mflops` is always there, and says so where a row has no rate.
pub(super) mod rate {
    use super::*;

    pub fn serialize<S: Serializer>(rate: &Option<Rate>, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = match rate {
            Some(rate @ Rate { status, mean: Some(mean), .. }) => {
                let floats = rate.summary().points().map(|p| Some(Amount::Real(p?.as_f64())));
                let per_call = Fields::per_call(floats, rate.histogram.as_ref());
                Fields { status: *status, mean: Some(*mean), ..per_call }
            }
            _ => Fields::unavailable("needs flops and wall time"),
        };
        fields.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Rate>, D::Error> {
        let fields = Option::<Fields>::deserialize(from)?;
        let Some(fields) = fields.filter(|f| f.status != Status::Unavailable && f.mean.is_some())
        else {
            return Ok(None);
        };
        let (histogram, stated) = fields.to_per_call().map_err(de::Error::custom)?;
        Ok(Some(Rate { status: fields.status, mean: fields.mean, histogram, stated }))
    }
}

/// A tree node: a row with `children`, even where it has none.
#[derive(Serialize)]
struct Node<'a> {
    #[serde(flatten)]
    row: &'a Row,
    #[serde(serialize_with = "nodes")]
    children: &'a [Row],
}

pub(super) fn nodes<S: Serializer>(rows: &[Row], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rows.iter().map(|row| Node { row, children: &row.children }))
}

/// Reads a node's children, and refuses a tree past [`MAX_DEPTH`] before it can use up the stack.
pub(super) fn children<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Row>, D::Error> {
    thread_local! {
        /// A derived `Deserialize` has no way to hand state down.
        static ANCESTORS: Cell<usize> = const { Cell::new(0) };
    }
    let depth = ANCESTORS.get() + 1;
    if depth >= MAX_DEPTH {
        let too_deep = || de::Error::custom(format_args!("the tree is deeper than {MAX_DEPTH}"));
        let unread = Vec::<de::IgnoredAny>::deserialize(from)?;
        return if unread.is_empty() { Ok(Vec::new()) } else { Err(too_deep()) };
    }
    ANCESTORS.set(depth);
    let rows = Vec::deserialize(from);
    ANCESTORS.set(depth - 1);
    rows.map(|mut rows: Vec<Row>| {
        rows.shrink_to_fit();
        rows
    })
}
