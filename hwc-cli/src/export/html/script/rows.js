// Which rows the table has, in what order, and with which columns.

const ROWS_AT_A_TIME = 200;
// In a large tree, only scopes with this share of the whole begin unfolded.
const OPEN_SHARE = 0.15;

const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;
const needleOf = ({ filter }) => filter.trim().toLowerCase();

// A chosen category stands for all its call paths, and a chosen path shows in the flat view too.
const isChosen = (row, chosen) => row === chosen || row.category === chosen || row === chosen?.category;

// A column has an `id` to sort by, and `cell(row)`. A metric's total has the same id wherever it stands.
const CALLS = { id: "calls", title: "Calls", unit: "calls", main: true, cell: ({ at }) => table.calls[at] };
const totalColumn = (metric) => ({
  ...metric,
  id: `total ${metric.name}`,
  cell: (row) => totalOf(row, metric),
});
const ratioColumn = (ratio) => ({
  ...ratio,
  id: `ratio ${ratio.title}`,
  cell: (row) => cellOf(row, ratio.column),
});

// A strip has a digit for each part of the run, from 0 for no calls to 9 for the slowest.
const stripOf = ({ at }) => [...(table.strips[at] ?? "")].map(Number);
const STRIP = {
  id: "strip",
  title: "Over the run",
  about: "The mean time of a call, from start to end. It sorts by how much that varies",
  main: table.strips.some(Boolean),
  cell: (row) => (table.strips[row.at] ? 9 / smallest(stripOf(row).filter(Boolean)) : null),
};

// The chosen metric's total, share, self value and percentiles, as far as any row has them.
function columnsOfChosen(metric) {
  const cell = (row) => shareOfRow(row, metric);
  const share = { id: "share", title: metric.share_title, unit: "percent", cell };
  const part = ([id, title]) =>
    metric[id] && { id, title, unit: metric.unit, cell: (row) => cellOf(row, metric[id]) };
  const parts = Object.entries({ self: "Self", p50: "p50", p99: "p99" }).map(part);
  const columns = [totalColumn(metric), metric.whole > 0 && share, ...parts];
  return columns.filter(Boolean).map((column) => ({ ...column, main: true }));
}

// All columns, of which the table shows those that are `main`.
function columnsFor(metric) {
  const others = metrics.filter((other) => other !== metric).map(totalColumn);
  return [CALLS, ...(metric ? columnsOfChosen(metric) : []), STRIP, ...ratios.map(ratioColumn), ...others];
}

// A row's values in these columns, as terms.
const factsOf = (row, columns) =>
  facts(columns.map(({ title, unit, cell }) => [title, shown(cell(row), unit)]));

// The id of the column that the rows are sorted by: the one asked for, if the table has it.
function sortedBy(columns, { sort, metric }) {
  const ids = ["name", ...columns.map(({ id }) => id)];
  return [sort, `total ${metric?.name}`, "calls", "name"].find((id) => ids.includes(id));
}

function orderFor(columns, state) {
  const sign = state.ascending ? 1 : -1;
  const byName = (a, b) => naturalOrder(a.category.short, b.category.short);
  const id = sortedBy(columns, state);
  const column = columns.find((column) => column.id === id);
  if (!column) return (a, b) => sign * byName(a, b);
  // Rows without a value to rank go last, whichever the direction.
  const keyOf = (row) => (id === "self" && isUnranked(row, state.metric) ? null : numberOf(column.cell(row)));
  return (a, b) => {
    const [x, y] = [keyOf(a), keyOf(b)];
    return (x == null || y == null ? (x == null) - (y == null) : sign * (x - y)) || byName(a, b);
  };
}

// The nodes that have a match somewhere beneath them.
function ancestorsOf(matches) {
  const ancestors = new Set();
  for (const match of matches.flatMap(({ paths }) => paths)) {
    for (let node = match.parent; node && !ancestors.has(node); node = node.parent) ancestors.add(node);
  }
  return ancestors;
}

// Lines of { row, open }, where `open` is undefined for a row with nothing to unfold.
// A filter keeps its matches and the paths to them. Unfolding a match shows what is inside it.
function visibleLines(state, order) {
  const needle = needleOf(state);
  const isMatch = ({ category }) => category.matches(needle);
  if (state.flat)
    return categories
      .filter(isMatch)
      .sort(order)
      .map((row) => ({ row }));

  const ancestors = ancestorsOf(needle ? categories.filter(isMatch) : []);
  const isLarge = (node) =>
    metrics[0] && numberOf(totalOf(node, metrics[0])) >= numberOf(metrics[0].sum) * OPEN_SHARE;
  const beginsOpen = (node) =>
    needle ? ancestors.has(node) : nodes.length <= ROWS_AT_A_TIME || Boolean(isLarge(node));
  const lines = [];
  function add(parent) {
    const isNarrowed = needle && (parent === root || ancestors.has(parent));
    const children = parent.children.filter((node) => !isNarrowed || isMatch(node) || ancestors.has(node));
    for (const row of children.sort(order)) {
      const open = row.children.length ? beginsOpen(row) !== state.toggled.has(row.id) : undefined;
      lines.push({ row, open });
      if (open) add(row);
    }
  }
  add(root);
  return lines;
}
