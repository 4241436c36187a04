//! Lays out columns beside a tree of names, in as many panels as the width asks for.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::legend::mark;
use super::text::{BOLD, DIM, MARK, Page, elide, harmless};
use crate::profile::{Status, Value};

const GAP: usize = 2;
/// The names give way to the numbers down to the first width, and never take more than the second.
const NAME_WIDTHS: (usize, usize) = (22, 100);
/// A tree of up to this depth has wide branches. A deeper one has a column for each level.
const SHALLOW: usize = 8;
/// After this many levels the indentation starts again, behind the number of levels left out.
const MAX_INDENT: usize = 24;
const MAX_TITLE: usize = 48;

pub(super) struct Cell {
    pub text: String,
    pub status: Status,
    /// A mark of this row's own, which follows that of its status.
    pub flag: &'static str,
}

impl Cell {
    pub fn new(text: String, status: Status) -> Self {
        Self { text, status, flag: "" }
    }

    pub fn of(value: Value, unit: fn(f64) -> String) -> Self {
        Self::new(unit(value.number), value.status)
    }
}

pub(super) struct Column {
    title: String,
    /// A status that all the cells share is marked once, in the title.
    shared: Option<Status>,
    cells: Vec<Option<Cell>>,
    text_width: usize,
    mark_width: usize,
    /// Whether its cells are sentences, which are aligned left and shortened to fit.
    prose: bool,
}

impl Column {
    /// A column, unless it has nothing in it.
    pub fn new(title: &str, rows: usize, cell: &dyn Fn(usize) -> Option<Cell>) -> Option<Self> {
        let cells: Vec<_> = (0..rows).map(cell).collect();
        let filled = || cells.iter().flatten();
        let first = filled().next()?.status;
        let shared = filled().all(|cell| cell.status == first).then_some(first);
        let title = elide(&harmless(title), MAX_TITLE).into_owned() + shared.map_or("", mark);
        let text_width = filled().map(|cell| cell.text.width()).fold(title.width(), usize::max);
        let mut column = Self { title, shared, cells, text_width, mark_width: 0, prose: false };
        let marks = column.cells.iter().flatten().map(|cell| column.marks(cell).width());
        column.mark_width = marks.max().unwrap_or(0);
        Some(column)
    }

    /// Makes it a column of sentences. It must be the last of its grid.
    pub fn into_prose(self) -> Self {
        Self { prose: true, ..self }
    }

    fn marks(&self, cell: &Cell) -> String {
        [if self.shared.is_some() { "" } else { mark(cell.status) }, cell.flag].concat()
    }

    /// Marks hang in the gap before the next column.
    fn width(&self) -> usize {
        GAP + self.text_width + self.mark_width.saturating_sub(1)
    }
}

/// Columns that stay side by side.
pub(super) type Group = Vec<Column>;

pub(super) enum Label {
    /// A row's depth and name.
    Name(usize, String),
    /// A heading over the rows that follow.
    Heading(&'static str),
}

pub(super) struct Grid<'a> {
    title: &'a str,
    labels: &'a [Label],
    name_width: usize,
    is_deep: bool,
    panels: Vec<Vec<&'a Column>>,
}

impl<'a> Grid<'a> {
    pub fn new(title: &'a str, labels: &'a [Label], groups: &'a [Group], width: usize) -> Self {
        let is_deep =
            labels.iter().any(|label| matches!(label, Label::Name(at, _) if *at > SHALLOW));
        let widths = labels.iter().map(|label| match label {
            Label::Name(depth, name) => {
                branches(&vec![false; *depth], is_deep).width() + name.width()
            }
            Label::Heading(_) => 0,
        });
        let wanted = widths.fold(title.width(), usize::max).min(NAME_WIDTHS.1);
        let width_of = |group: &[Column]| group.iter().map(Column::width).sum::<usize>();
        // The last column's mark has no gap to hang in.
        let room = width - 1;
        let beside_all = room.saturating_sub(groups.iter().map(|group| width_of(group)).sum());
        let name_width =
            wanted.min(if beside_all >= NAME_WIDTHS.0 { beside_all } else { room / 2 });

        let mut panels: Vec<Vec<_>> = Vec::new();
        let mut used = room;
        for group in groups.iter().filter(|group| !group.is_empty()) {
            let fits = name_width + width_of(group) <= room;
            for part in group.chunks(if fits { group.len() } else { 1 }) {
                if used + width_of(part) > room {
                    panels.push(Vec::new());
                    used = name_width;
                }
                used += width_of(part);
                panels.last_mut().expect("the first part begins a panel").extend(part);
            }
        }
        Self { title, labels, name_width, is_deep, panels }
    }

    /// Whether it has a column of this title.
    pub fn has(&self, title: &str) -> bool {
        self.panels.iter().flatten().any(|column| column.title == title)
    }

    /// The status of every cell.
    pub fn statuses(&self) -> impl Iterator<Item = Status> {
        let cells = self.panels.iter().flatten().flat_map(|column| column.cells.iter().flatten());
        cells.map(|cell| cell.status)
    }

    pub fn write(&self, page: &mut Page<'_>) -> fmt::Result {
        for panel in &self.panels {
            page.plain("\n")?;
            page.styled(BOLD, self.title)?;
            let titles = panel.iter().map(|c| Some((c.title.as_str(), String::new())));
            self.write_cells(page, self.title.width(), BOLD, panel.iter().copied().zip(titles))?;
            for (at, branches) in self.lines_of(panel) {
                let name = match &self.labels[at] {
                    Label::Name(_, name) => {
                        // A table that has the room keeps each row on one line.
                        let end = if self.name_width == NAME_WIDTHS.1 {
                            self.name_width
                        } else {
                            page.width
                        };
                        elide(name, end - branches.width())
                    }
                    Label::Heading(heading) => {
                        page.plain("\n")?;
                        page.styled(DIM, heading)?;
                        page.plain("\n")?;
                        continue;
                    }
                };
                page.styled(DIM, &branches)?;
                page.plain(&name)?;
                let cells = panel.iter().map(|&column| {
                    let cell = column.cells[at].as_ref();
                    (column, cell.map(|cell| (cell.text.as_str(), column.marks(cell))))
                });
                self.write_cells(page, branches.width() + name.width(), Default::default(), cells)?;
            }
        }
        Ok(())
    }

    /// Ends a line that has reached the column `at`. A name that would touch its first number
    /// keeps the line to itself.
    fn write_cells(
        &self,
        page: &mut Page<'_>,
        mut at: usize,
        style: anstyle::Style,
        cells: impl Iterator<Item = (&'a Column, Option<(&'a str, String)>)>,
    ) -> fmt::Result {
        let mut start = self.name_width;
        for (column, cell) in cells {
            let (left, right) = (start + GAP, start + GAP + column.text_width);
            start += column.width();
            let Some((text, marks)) = cell else { continue };
            let text = elide(text, page.width.saturating_sub(left + marks.width()));
            let end = if column.prose {
                left + text.width()
            } else {
                right.min(page.width - marks.width())
            };
            if at + 1 + text.width() > end {
                page.plain("\n")?;
                at = 0;
            }
            page.plain(&" ".repeat(end - at - text.width()))?;
            page.styled(style, &text)?;
            page.styled(MARK, &marks)?;
            at = end + marks.width();
        }
        page.plain("\n")
    }

    /// The labels that have a cell in this panel or one beneath them, each with its tree lines.
    fn lines_of(&self, panel: &[&Column]) -> Vec<(usize, String)> {
        let mut kept = Vec::new();
        // Going upwards: whether a row of each depth follows under the same parent.
        let mut follows: Vec<bool> = Vec::new();
        for (at, label) in self.labels.iter().enumerate().rev() {
            let &Label::Name(depth, _) = label else {
                kept.extend((!follows.is_empty()).then_some((at, 0, false)));
                follows.clear();
                continue;
            };
            let has_children = follows.len() > depth + 1;
            if has_children || panel.iter().any(|column| column.cells[at].is_some()) {
                follows.resize(depth + 1, false);
                kept.push((at, depth, std::mem::replace(&mut follows[depth], true)));
            }
        }
        // Going downwards: the same for each ancestor.
        let line = |(at, depth, has_sibling)| {
            follows.resize(depth, false);
            follows.push(has_sibling);
            (at, branches(&follows[1..], self.is_deep))
        };
        kept.into_iter().rev().map(line).collect()
    }
}

/// The lines before a name. `follows` says, for each level down to its own, whether a further row
/// comes under the same parent.
fn branches(follows: &[bool], is_deep: bool) -> String {
    let Some((&sibling, above)) = follows.split_last() else { return String::new() };
    let [trunk, gap, fork, end] =
        if is_deep { ["│", " ", "├ ", "└ "] } else { ["│  ", "   ", "├─ ", "└─ "] };
    let hidden = above.len() / MAX_INDENT * MAX_INDENT;
    let mut text = if hidden > 0 { format!("+{hidden} ") } else { String::new() };
    text.extend(above[hidden..].iter().map(|&goes_on| if goes_on { trunk } else { gap }));
    text + if sibling { fork } else { end }
}
