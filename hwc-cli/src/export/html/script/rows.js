// Which rows the table has, in what order, and with which columns.

const ROWS_AT_A_TIME = 200;
// In a large tree, only scopes with this share of the whole begin unfolded.
const OPEN_SHARE = 0.15;

const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;
const needleOf = ({ filter }) => filter.trim().toLowerCase();

// A chosen category stands for all its call paths, and a chosen path shows in the flat view too.
const isChosen = (row, chosen) => row === chosen || row.category === chosen || row === chosen?.category;

// A column has an `id` to sort by, and `cell(row)`. A metric's total has the same id wherever it stands.
function columnsFor(metric) {
  const total = (of) => ({ ...of, id: `total ${of.name}`, cell: (row) => cellOf(row, of, TOTAL) });
  const part = (id, title, at) => ({ id, title, unit: metric.unit, cell: (row) => cellOf(row, metric, at) });
  const ratio = (of, at) => ({ ...of, id: `ratio ${of.title}`, cell: (row) => row.numbers.ratios[at] });
  const share = {
    id: "share",
    title: metric?.share_title,
    unit: "percent",
    cell: (row) => shareOf(row, metric),
  };
  const columns = [
    { id: "calls", title: "Calls", unit: "calls", cell: (row) => row.numbers.calls },
    ...(metric
      ? [total(metric), share, part("self", "Self", SELF), part("p50", "p50", P50), part("p99", "p99", P99)]
      : []),
    ...data.ratios.map(ratio).filter(({ main }) => main),
    ...metrics.filter((other) => other.main && other !== metric).map(total),
  ];
  return columns.filter((column) => categories.some((row) => column.cell(row) != null));
}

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
  const isMatch = ({ category }) => category.lowerName.includes(needle);
  if (state.flat)
    return categories
      .filter(isMatch)
      .sort(order)
      .map((row) => ({ row }));

  const ancestors = ancestorsOf(needle ? categories.filter(isMatch) : []);
  const isLarge = (node) =>
    metrics[0] && totalOf(node, metrics[0]) >= numberOf(metrics[0].total) * OPEN_SHARE;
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
