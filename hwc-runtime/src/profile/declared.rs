//! Checks on the work that a program declares.

use super::{Amount, COUNTED_FLOPS, DECLARED_BYTES, DECLARED_FLOPS, Profile, Row, Status};
use crate::listing::listed;

/// How the note on contradicted declarations begins, so that it can be replaced.
const NOTE: &str = "The declared flops are not what was counted in ";
/// Conventions such as 5 n log₂ n for an FFT differ from the true count by less than this factor.
const TOLERANCE: f64 = 2.0;
/// Unpaired flops or bytes up to this share of the whole leave their ratio as good as right.
const NEGLIGIBLE: f64 = 0.01;
const WORK: [&str; 2] = [DECLARED_FLOPS, DECLARED_BYTES];

impl Profile {
    /// Notes the categories whose own declared flops are far from their counted flops.
    pub(super) fn note_contradictions(&mut self) {
        let contradicted = self.categories.iter().filter_map(|row| {
            let (declared, counted) = row.own_declared_and_counted()?;
            let how = match declared / counted {
                _ if counted == 0.0 && declared > 0.0 => "none were counted".to_owned(),
                ratio if ratio > TOLERANCE => format!("{ratio:.1} times the count"),
                _ if declared == 0.0 && counted > 0.0 => "none were declared".to_owned(),
                ratio if ratio < 1.0 / TOLERANCE => format!("1/{:.1} of the count", 1.0 / ratio),
                _ => return None,
            };
            Some(format!("{} ({how})", row.name))
        });
        let list = listed(contradicted);
        self.notes.retain(|note| !note.starts_with(NOTE));
        if !list.is_empty() {
            self.notes.push(format!("{NOTE}{list}. Check the `flops` argument."));
        }
    }
}

impl Row {
    /// The declared and the counted flops of the measured calls that declare their own. A partial
    /// count cannot contradict anything.
    fn own_declared_and_counted(&self) -> Option<(f64, f64)> {
        let counted =
            self.value(COUNTED_FLOPS).filter(|counted| counted.status < Status::Partial)?;
        let declared = self.value(DECLARED_FLOPS)?;
        if self.cohorts.is_empty() {
            // A call that is still open has declared flops that it has not yet done.
            return (self.open == 0).then_some((declared.number, counted.number));
        }
        let own = self.cohorts.iter().filter(|cohort| cohort.declares_flops && !cohort.skipped);
        let pairs = own.filter_map(|cohort| {
            let [declared, counted] = [DECLARED_FLOPS, COUNTED_FLOPS].map(|n| cohort.totals.get(n));
            Some((declared?.as_f64(), counted?.as_f64()))
        });
        pairs.reduce(|a, b| (a.0 + b.0, a.1 + b.1))
    }

    /// Whether a tree node has its flops from some work and its declared bytes from other work, as
    /// when one child declares flops and another bytes. Their ratio then means nothing.
    pub(super) fn has_unpaired_work(&self) -> bool {
        let Some(bytes) = self.metric(DECLARED_BYTES) else { return false };
        if self.metric(COUNTED_FLOPS).is_some() && !self.uses_declared_flops() {
            // Counted flops are those of all the work.
            return bytes.status == Status::Partial && self.inherits(DECLARED_BYTES);
        }
        let (all, paired) = (self.declared_work(), self.paired_work());
        (0..2).any(|at| paired[at] < all[at] * (1.0 - NEGLIGIBLE))
    }

    fn inherits(&self, metric: &str) -> bool {
        self.own(metric).is_some_and(|own| own.as_f64() == 0.0)
    }

    fn declared_work(&self) -> [f64; 2] {
        WORK.map(|name| self.total(name).map_or(0.0, Amount::as_f64))
    }

    /// The flops and bytes, of this node and beneath it, that were declared for the same calls.
    fn paired_work(&self) -> [f64; 2] {
        let [Some(flops), Some(bytes)] = WORK.map(|name| self.metric(name)) else {
            return [0.0; 2];
        };
        let covers_a_part = [flops, bytes].iter().any(|metric| metric.status == Status::Partial);
        let is_from_children = covers_a_part || WORK.iter().all(|name| self.inherits(name));
        if !is_from_children || self.children.iter().all(|child| child.declared_work() == [0.0; 2])
        {
            return self.declared_work();
        }
        let parts = self.children.iter().map(Row::paired_work);
        parts.fold([0.0; 2], |sum, part| [sum[0] + part[0], sum[1] + part[1]])
    }
}
