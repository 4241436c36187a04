//! Small tables of finished text, which `listing.js` draws.

use hwc_runtime::report::units;
use serde::Serialize;

use super::cell::Text;

#[derive(Serialize)]
pub struct Listing {
    title: String,
    remark: String,
    /// The heading of the names, and then those of the cells.
    heads: Vec<String>,
    lines: Vec<Line>,
    /// What is said of the lines that were left out.
    rest: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Line {
    pub name: String,
    /// The index of the category that it stands for.
    pub scope: Option<usize>,
    /// What shows under the pointer, if not the name.
    pub about: Option<String>,
    /// Smaller text beneath the name.
    pub note: Option<String>,
    pub bar: Option<Bar>,
    pub cells: Vec<Option<Text>>,
    /// A CSS class.
    pub tone: Option<&'static str>,
}

/// Its numbers are shares of the column's width.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Bar {
    Share(f64),
    /// From a minimum to a maximum, with a tick at the mean between them.
    Range([f64; 3]),
    /// Before, and after.
    Pair([f64; 2]),
}

impl Listing {
    /// Takes the first `limit` lines, and drops the columns that are empty in them. `None` if
    /// there is no line.
    pub fn new(
        title: &str,
        remark: &str,
        heads: impl IntoIterator<Item = impl Into<String>>,
        lines: impl ExactSizeIterator<Item = Line>,
        limit: usize,
    ) -> Option<Self> {
        let [shown, all] = [limit, lines.len()].map(|count| units::grouped(count as u64));
        let rest = (lines.len() > limit).then(|| format!("The first {shown} of {all}."));
        let mut lines = Vec::from_iter(lines.take(limit));
        let mut heads = Vec::from_iter(heads.into_iter().map(Into::into));
        for at in (0..heads.len() - 1).rev() {
            if lines.iter().all(|line| line.cells[at].is_none()) {
                heads.remove(at + 1);
                lines.iter_mut().for_each(|line| _ = line.cells.remove(at));
            }
        }
        let (title, remark) = (title.into(), remark.into());
        (!lines.is_empty()).then_some(Self { title, remark, heads, lines, rest })
    }
}

/// `part` over `whole`, or 0 if there is no whole.
pub fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).clamp(0.0, 1.0) } else { 0.0 }
}
