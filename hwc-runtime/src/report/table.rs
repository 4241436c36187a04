//! The report, from its headline to its notes.

use std::collections::HashMap;
use std::fmt;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::details::{self, Chart};
use super::grid::{Grid, Group, Label};
use super::legend::Legend;
use super::select::{Selection, Selector, primary_metric};
use super::text::{BOLD, DIM, Page, WIDTH, elide, harmless};
use super::{ShortNames, Sort, View, columns, units};
use crate::profile::{Profile, Row};

const DEFAULT_ROWS: usize = 200;
const MAX_CHARTS: usize = 12;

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
}

impl<'a> Table<'a> {
    /// The call tree by descending time, up to 200 rows, without colour.
    pub fn new(profile: &'a Profile) -> Self {
        let (view, sort, filter) = Default::default();
        Self { profile, view, sort, filter, max_rows: DEFAULT_ROWS, color: false }
    }

    /// Shows call paths or categories.
    pub fn view(self, view: View) -> Self {
        Self { view, ..self }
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
        Selector { sort: &self.sort, primary: primary_metric(self.profile), filter: &self.filter }
    }

    /// A file need not have a tree.
    fn source(&self) -> (View, &'a [Row]) {
        match self.view {
            View::Tree if !self.profile.tree.is_empty() => (View::Tree, &self.profile.tree),
            _ => (View::Flat, &self.profile.categories),
        }
    }
}

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let profile = self.profile;
        Report {
            table: self,
            page: Page { out: f, color: self.color },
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

/// The facts that head a report: the CPU, its cores, memory, page size, ranks and elapsed time.
pub fn headline(profile: &Profile) -> Vec<String> {
    let (system, run) = (&profile.system, &profile.run);
    let (total, free) = (units::size(system.total_memory), units::size(system.free_memory));
    let unit = total.find(' ').map_or("", |at| &total[at..]);
    let memory = format!("{total} ({} free)", free.strip_suffix(unit).unwrap_or(&free));
    let ranked = profile.processes.iter().all(|process| process.id.rank.is_some());
    let processes = match profile.processes.len() as u64 {
        0 => run.rank.map(|rank| format!("rank {rank}")),
        n => Some(format!("{} {}", units::grouped(n), if ranked { "ranks" } else { "processes" })),
    };
    let facts = [
        Some(system.cpu_name.clone()).filter(|name| !name.is_empty()),
        system.cores.map(|cores| format!("{cores} core{}", if cores == 1 { "" } else { "s" })),
        (system.total_memory > 0).then_some(memory),
        (system.page_size > 0).then(|| format!("{} pages", units::size(system.page_size))),
        processes,
        (run.elapsed > 0).then(|| units::time(run.elapsed as f64)),
    ];
    facts.into_iter().flatten().collect()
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
        self.write_headline()?;
        self.write_rows()?;
        self.write_charts()?;
        self.write_spread("Over ranks", |row| row.ranks.is_some(), details::over_ranks)?;
        self.write_spread("Over threads", Row::is_threaded, details::over_threads)?;
        self.write_footer()
    }

    fn write_headline(&mut self) -> fmt::Result {
        self.page.styled(BOLD, "hwc")?;
        let mut used = 3;
        for fact in headline(self.table.profile) {
            let fact = harmless(&fact);
            let fact = elide(&fact, WIDTH - 6);
            if used + 3 + fact.width() > WIDTH {
                self.page.plain("\n   ")?;
                used = 3;
            }
            self.page.styled(DIM, " · ")?;
            self.page.plain(&fact)?;
            used += 3 + fact.width();
        }
        self.page.plain("\n")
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
        // Threads are known by category, so a node has them only where it is the category's one.
        let threads =
            |row: &Row| row.threads.as_ref().filter(|_| row.is_threaded()).map(|t| t.count);
        let single = profile
            .categories
            .iter()
            .filter(|row| threads(row).is_some() && !on_several_paths(row));
        let single: HashMap<_, _> = single.map(|row| (&row.name, row)).collect();
        let label = |line: &Option<(usize, &Row)>| {
            let Some((depth, row)) = *line else { return Label::Heading("Summed over call paths") };
            let count = threads(single.get(&row.name).unwrap_or(&row));
            self.legend.threads |= count.is_some();
            Label::Name(
                depth,
                self.name(row) + &count.map(|n| format!(" ×{n}")).unwrap_or_default(),
            )
        };
        let labels: Vec<_> = lines.iter().map(label).collect();
        let rows: Vec<_> = lines.iter().map(|line| line.map(|(_, row)| row)).collect();
        rows.iter().flatten().for_each(|row| self.legend.add_row(row, profile));

        let columns = columns::of(profile, &rows, self.selector.primary, view);
        let mut groups: Vec<_> = columns.groups.iter().collect();
        let full = Grid::new("Scope", &labels, &groups);
        columns.spare.map(|at| groups.remove(at));
        let lean = Grid::new("Scope", &labels, &groups);
        self.write_grid(if lean.is_roomier_than(&full) { &lean } else { &full }, left_out)
    }

    fn write_charts(&mut self) -> fmt::Result {
        let primary = self.selector.primary;
        let charted = self.categories(|row| Chart::of(row, primary).is_some(), MAX_CHARTS).0;
        let chart = |row| Some((self.name(row), Chart::of(row, primary)?));
        let charts: Vec<_> = charted.into_iter().filter_map(chart).collect();
        charts.iter().for_each(|(_, chart)| self.legend.add_status(chart.status));
        details::write_charts(&mut self.page, &charts)
    }

    fn write_spread(
        &mut self,
        title: &str,
        applies: fn(&Row) -> bool,
        columns: fn(&[&Row]) -> Vec<Group>,
    ) -> fmt::Result {
        let (rows, left_out) = self.categories(applies, usize::MAX);
        let labels: Vec<_> = rows.iter().map(|row| Label::Name(0, self.name(row))).collect();
        let groups = columns(&rows);
        self.write_grid(&Grid::new(title, &labels, &Vec::from_iter(&groups)), left_out)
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
    fn categories(&self, accept: impl Fn(&Row) -> bool, limit: usize) -> (Vec<&'a Row>, usize) {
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
