//! Rows that are gathered by name.

use std::collections::HashMap;
use std::mem;

use super::{Amount, DECLARED_BYTES, DECLARED_FLOPS, Histogram, Profile, Row};

/// Trees under construction. Adding a row costs the same however many there are already.
#[derive(Debug, Default)]
pub(super) struct Forest {
    places: HashMap<String, usize>,
    rows: Vec<Row>,
    /// The children of each row, where it has any.
    beneath: Vec<Option<Box<Forest>>>,
}

impl Forest {
    pub fn add(&mut self, mut row: Row) {
        let children = mem::take(&mut row.children);
        let at = if let Some(&at) = self.places.get(&row.name) {
            self.rows[at].absorb(row);
            at
        } else {
            self.places.insert(row.name.clone(), self.rows.len());
            self.rows.push(row);
            self.beneath.push(None);
            self.rows.len() - 1
        };
        for child in children {
            self.beneath[at].get_or_insert_default().add(child);
        }
    }

    pub fn into_rows(mut self) -> Vec<Row> {
        for (row, beneath) in self.rows.iter_mut().zip(self.beneath) {
            row.children = beneath.map(|forest| forest.into_rows()).unwrap_or_default();
        }
        self.rows
    }
}

impl Profile {
    /// Makes a profile of a call tree, with each category the sum of the nodes of its name. A
    /// metric that is unavailable in a whole category is kept there alone, not in its nodes. Call
    /// [`Profile::finish`] once the other fields are set.
    #[doc(hidden)]
    pub fn from_tree(mut tree: Vec<Row>) -> Self {
        // Growing a list of this size would leave its earlier copies in the program's heap.
        let mut categories = Forest { rows: Vec::with_capacity(tree.len()), ..Forest::default() };
        visit(&mut tree, &mut |node| {
            node.drop_implied_cohort();
            node.round_counts();
            let children = mem::take(&mut node.children);
            // One thread or rank can run a category on several paths, so spreads do not add up.
            categories.add(Row { threads: None, ranks: None, ..node.clone() });
            node.children = children;
        });
        // Repeated in every node, the reasons would be a third of a large file.
        visit(&mut tree, &mut |node| {
            let category = &categories.rows[categories.places[&node.name]];
            node.metrics.retain(|name, _| category.metric(name).is_some());
        });
        Self { categories: categories.into_rows(), tree, ..Self::default() }
    }

    /// Calls `change` on every category and tree node.
    #[doc(hidden)]
    pub fn for_each_row(&mut self, mut change: impl FnMut(&mut Row)) {
        visit(&mut self.categories, &mut change);
        visit(&mut self.tree, &mut change);
    }
}

impl Row {
    /// Scaling and clock ticks give fractions of a count or a nanosecond, which mean nothing.
    fn round_counts(&mut self) {
        let is_declared = |name: &str| [DECLARED_FLOPS, DECLARED_BYTES].contains(&name);
        for metric in
            self.metrics.some_mut(|name, metric| metric.is_available() && !is_declared(name))
        {
            metric.total = metric.total.map(Amount::rounded);
            metric.own = metric.own.map(Amount::rounded);
            metric.histogram.iter_mut().for_each(Histogram::round);
        }
    }
}

fn visit(rows: &mut [Row], change: &mut dyn FnMut(&mut Row)) {
    for row in rows {
        change(row);
        visit(&mut row.children, change);
    }
}
