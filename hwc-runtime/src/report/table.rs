//! The report, from its headline to its notes.

use std::collections::HashMap;
use std::fmt;

use anstyle::Style;

use super::charts::{self, Chart};
use super::columns::{self, Columns, Shown, UnknownColumn};
use super::grid::{Grid, Group, Label};
use super::legend::{self, Legend};
use super::select::{Selection, Selector, primary_metric};
use super::text::{DIM, Page, harmless};
use super::{ShortNames, Sort, View, header, spread, units};
use crate::profile::{Profile, Row};

const DEFAULT_ROWS: usize = 200;
const MAX_CHARTS: usize = 12;
/// A narrower page has no room for a name beside a histogram.
const MIN_WIDTH: usize = 64;
const NO_WIDTH: usize = 1 << 20;

/// A profile as text for a person, through `Display`.
///
/// ```
/// # use hwc_runtime::{profile::Profile, report::{Sort, Table, View}};
/// # let profile = Profile::default();
/// print!("{}", Table::new(&profile).view(View::Flat).sort(Sort::SelfTime).max_rows(10));
/// ```
#[derive(Clone, Debug)]
pub struct Table<'a> {
    profile: &'a Profile,
    view: View,
    sort: Sort,
    filter: String,
    max_rows: usize,
    color: bool,
    width: usize,
    /// Places among the profile's [`Columns`].
    columns: Option<Vec<usize>>,
    threads: Option<&'a [Row]>,
}

impl<'a> Table<'a> {
    /// The call tree by descending time, up to 200 rows, without colour, and as wide as it needs.
    pub fn new(profile: &'a Profile) -> Self {
        let (view, sort, filter, color, columns, threads) = Default::default();
        let (max_rows, width) = (DEFAULT_ROWS, NO_WIDTH);
        Self { profile, view, sort, filter, max_rows, color, width, columns, threads }
    }

    /// Shows call paths or categories.
    pub fn view(self, view: View) -> Self {
        Self { view, ..self }
    }

    /// Shows each category over its threads, in place of the view. `rows` come from
    /// [`super::thread_rows`].
    pub fn by_thread(self, rows: &'a [Row]) -> Self {
        Self { threads: Some(rows), ..self }
    }

    /// Shows these columns in this order, and no further sections. Names may be in any letter case.
    #[inline] // so that only the command compiles it
    pub fn columns(self, names: &[&str]) -> Result<Self, UnknownColumn> {
        Ok(Self { columns: Some(Columns::of(self.profile).find(names)?), ..self })
    }

    /// Fits this many columns of text, or 64 if that is more, by putting what does not fit into
    /// further panels. See [`super::width_of`].
    pub fn width(self, width: Option<usize>) -> Self {
        Self { width: width.unwrap_or(NO_WIDTH).clamp(MIN_WIDTH, NO_WIDTH), ..self }
    }

    /// Orders the rows.
    pub fn sort(self, sort: Sort) -> Self {
        Self { sort, ..self }
    }

    /// Shows only rows whose full name has this text, in any letter case, and their ancestors.
    pub fn filter(self, text: impl AsRef<str>) -> Self {
        Self { filter: text.as_ref().trim().to_lowercase(), ..self }
    }

    /// Shows at most this many rows: the first in the order of [`Self::sort`].
    pub fn max_rows(self, max_rows: usize) -> Self {
        Self { max_rows, ..self }
    }

    /// Uses the terminal's colours. See [`super::wants_color`].
    pub fn color(self, color: bool) -> Self {
        Self { color, ..self }
    }

    /// The rows of the view in the order shown, each with its depth.
    pub fn rows(&self) -> Vec<(usize, &'a Row)> {
        self.selector().select(self.source().1, self.max_rows).lines
    }

    fn selector(&self) -> Selector<'_> {
        Selector {
            sort: &self.sort,
            primary: primary_metric(self.profile),
            filter: &self.filter,
            keeps_children: self.threads.is_some(),
        }
    }

    /// A file need not have a tree.
    fn source(&self) -> (View, &'a [Row]) {
        match (self.threads, self.view) {
            (Some(rows), _) => (View::Flat, rows),
            (None, View::Tree) if !self.profile.tree.is_empty() => (View::Tree, &self.profile.tree),
            _ => (View::Flat, &self.profile.categories),
        }
    }
}

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let profile = self.profile;
        Report {
            table: self,
            page: Page { out: f, color: self.color, width: self.width },
            selector: self.selector(),
            names: ShortNames::new(profile.categories.iter().map(|row| row.name.as_str())),
            legend: Legend::default(),
        }
        .write()
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Table::new(self).fmt(f)
    }
}

/// A table being written.
struct Report<'a> {
    table: &'a Table<'a>,
    page: Page<'a>,
    selector: Selector<'a>,
    names: ShortNames<'a>,
    legend: Legend<'a>,
}

impl<'a> Report<'a> {
    fn write(&mut self) -> fmt::Result {
        header::write(&mut self.page, self.table.profile)?;
        self.write_rows()?;
        if self.table.columns.is_none() && self.table.threads.is_none() {
            self.write_section("Roofline", |row| row.roofline.is_some(), spread::roofline)?;
            self.write_charts()?;
            self.write_section("Over ranks", |row| row.ranks.is_some(), spread::over_ranks)?;
            self.write_section("Over threads", Row::is_threaded, spread::over_threads)?;
        }
        self.write_footer()
    }

    fn write_rows(&mut self) -> fmt::Result {
        let &Table { profile, max_rows, ref filter, .. } = self.table;
        let (view, source) = self.table.source();
        let Selection { lines, mut left_out } = self.selector.select(source, max_rows);
        if lines.is_empty() && left_out == 0 && !source.is_empty() {
            return self.aside(&format!("No scope's name contains {filter:?}."));
        }
        let mut lines: Vec<_> = lines.into_iter().map(Some).collect();
        let paths = paths_by_name(profile);
        let on_several_paths = |row: &&Row| paths.get(row.name.as_str()) > Some(&1);
        if view == View::Tree {
            let sums =
                self.selector.select(profile.categories.iter().filter(on_several_paths), max_rows);
            lines.extend((!sums.lines.is_empty()).then_some(None));
            lines.extend(sums.lines.into_iter().map(Some));
            left_out += sums.left_out;
        }
        let single = profile.categories.iter().filter(|row| !on_several_paths(row));
        let single = single.filter(|_| view == View::Tree).map(|row| (row.name.as_str(), row));
        let single: HashMap<_, _> = single.collect();
        let shown = |row: &'a Row| Shown { row, whole: single.get(&*row.name).unwrap_or(&row) };
        let rows: Vec<_> = lines.iter().map(|line| line.map(|(_, row)| shown(row))).collect();
        let label = |line: &Option<(usize, &'a Row)>| {
            let Some((depth, row)) = *line else { return Label::Heading("Summed over call paths") };
            let whole = shown(row).whole;
            let threads = whole.threads.as_ref().filter(|_| whole.is_threaded());
            self.legend.add_term(legend::THREADS, threads.is_some());
            self.legend.add_row(row, profile);
            let count = threads.map(|threads| format!(" ×{}", threads.count)).unwrap_or_default();
            Label::Name(depth, self.name(row) + &count)
        };
        let labels: Vec<_> = lines.iter().map(label).collect();

        let groups = Columns::of(profile).groups(&rows, self.table.columns.as_deref());
        let grid = Grid::new("Scope", &labels, &groups, self.page.width);
        self.legend.add_term(legend::STRIP, grid.has(columns::STRIP));
        self.legend.add_term(legend::BALANCE, grid.has(columns::IMBALANCE));
        self.write_grid(&grid, left_out)
    }

    /// All histograms are of one quantity, so that "slow" is on the same side in each.
    fn write_charts(&mut self) -> fmt::Result {
        let metric = Some(self.selector.primary).filter(|_| self.table.sort != Sort::Mflops);
        let charted = self.categories(&|row| Chart::of(row, metric).is_some(), MAX_CHARTS).0;
        let chart = |row| Some((self.name(row), Chart::of(row, metric)?));
        let charts: Vec<_> = charted.into_iter().filter_map(chart).collect();
        charts.iter().for_each(|(_, chart)| self.legend.add_status(chart.status));
        charts::write_charts(&mut self.page, &charts)
    }

    /// A further table, of the categories to which it `applies`.
    fn write_section(
        &mut self,
        title: &str,
        applies: fn(&Row) -> bool,
        columns: fn(&[&Row]) -> Vec<Group>,
    ) -> fmt::Result {
        let (rows, left_out) = self.categories(&applies, usize::MAX);
        let labels: Vec<_> = rows.iter().map(|row| Label::Name(0, self.name(row))).collect();
        self.write_grid(&Grid::new(title, &labels, &columns(&rows), self.page.width), left_out)
    }

    fn write_footer(&mut self) -> fmt::Result {
        let profile = self.table.profile;
        if !self.legend.is_empty() {
            self.page.plain("\n")?;
            self.legend.write(&mut self.page)?;
        }
        if !profile.formulas.is_empty() {
            self.page.plain("\n")?;
            for (name, formula) in &profile.formulas {
                self.page.paragraph("", DIM, &format!("{name} = {formula}"))?;
            }
            let numbered = profile.metric_names().into_iter().enumerate();
            let numbered: Vec<_> = numbered.map(|(n, name)| format!("${n}={name}")).collect();
            self.page.paragraph("", DIM, &numbered.join(" "))?;
        }
        if !profile.notes.is_empty() {
            self.page.plain("\n")?;
        }
        profile.notes.iter().try_for_each(|note| self.page.paragraph("note: ", Style::new(), note))
    }

    fn write_grid(&mut self, grid: &Grid<'_>, left_out: usize) -> fmt::Result {
        grid.statuses().for_each(|status| self.legend.add_status(status));
        grid.write(&mut self.page)?;
        if left_out == 0 {
            return Ok(());
        }
        let rows = if left_out == 1 { "row is" } else { "rows are" };
        let count = units::grouped(left_out as u64);
        self.aside(&format!("… {count} more {rows} left out. The profile file has them all."))
    }

    fn aside(&mut self, text: &str) -> fmt::Result {
        self.page.plain("\n")?;
        self.page.paragraph("", DIM, text)
    }

    /// The first categories that `accept` and the filter take, and how many more there are.
    fn categories(&self, accept: &dyn Fn(&Row) -> bool, limit: usize) -> (Vec<&'a Row>, usize) {
        let rows = self.table.profile.categories.iter().filter(|row| accept(row));
        let Selection { lines, left_out } =
            self.selector.select(rows, limit.min(self.table.max_rows));
        (lines.into_iter().map(|(_, row)| row).collect(), left_out)
    }

    fn name(&self, row: &Row) -> String {
        harmless(&self.names.get(&row.name)).into_owned()
    }
}

fn paths_by_name(profile: &Profile) -> HashMap<&str, u32> {
    let mut paths = HashMap::new();
    for (_, node) in profile.walk() {
        *paths.entry(node.name.as_str()).or_default() += 1;
    }
    paths
}
