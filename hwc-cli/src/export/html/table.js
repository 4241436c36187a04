// The sortable table, as a tree of call paths or a flat list of categories.

const ROWS_AT_A_TIME = 200;

// The chosen metric comes first and in full, then the ratios and the other metrics' totals.
function columnsFor(metric) {
  const part = (title, key) => ({ id: key, title, cell: (row) => row.metrics[metric]?.[key] });
  const ratios = data.ratios.map((title, index) => ({ id: `ratio ${index}`, title, cell: (row) => row.ratios[index] }));
  const others = data.metrics
    .map(({ title, name }, index) => ({ id: `metric ${index}`, title, name, cell: (row) => row.metrics[index]?.total }))
    .filter((_, index) => index !== metric);
  const columns = [
    { id: "calls", title: "Calls", cell: (row) => row.calls, flag: 0 },
    { ...part(data.metrics[metric]?.title, "total"), flag: data.metrics[metric]?.name === "WALL_TIME" ? 1 : null },
    part("Self", "own"),
    part("p50", "p50"),
    part("p99", "p99"),
    ...ratios,
    ...others,
  ];
  return columns.filter((column) => data.categories.some(column.cell));
}

function orderFor(columns, { sort, ascending }) {
  const sign = ascending ? 1 : -1;
  const column = columns.find(({ id }) => id === sort);
  if (!column) {
    const { compare } = new Intl.Collator("en", { numeric: true });
    return (a, b) => sign * compare(a.short, b.short);
  }
  // Rows without a value go last, whichever the direction.
  return (a, b) => {
    const [x, y] = [numberOf(column.cell(a)), numberOf(column.cell(b))];
    return x == null || y == null ? (x == null) - (y == null) : sign * (x - y);
  };
}

// A filter keeps the ancestors of what it finds, and opens them.
function visibleRows(rows, order, filter, list = []) {
  for (const row of [...rows].sort(order)) {
    const length = list.push(row);
    if (row.children && (filter || !row.folded)) visibleRows(row.children, order, filter, list);
    if (list.length === length && !row.lowerName.includes(filter)) list.pop();
  }
  return list;
}

function shareBar(row, metric, whole) {
  const part = (key) => el("i", { style: `width: ${css((numberOf(row.metrics[metric][key]) ?? 0) / whole || 0)}` });
  const title = "Total, and in the stronger shade self, out of the whole program";
  return row.metrics[metric] && el("div.share", { style: hueOf(row), title }, part("total"), part("own"));
}

function drawTable(root, state, change) {
  const columns = columnsFor(state.metric);
  const rows = visibleRows(state.flat ? data.categories : root.children, orderFor(columns, state), state.filter);
  const drawn = rows.slice(0, state.limit);
  const whole = numberOf(data.metrics[state.metric]?.total);
  const signs = new Map();

  function heading({ id, title, name }) {
    const sorted = id === state.sort;
    const onclick = () => change({ sort: id, ascending: sorted ? !state.ascending : id === "name" });
    const direction = state.ascending ? "ascending" : "descending";
    return el("th", { "aria-sort": sorted ? direction : null }, el("button", { onclick, title: name }, title));
  }

  function fold(row) {
    if (!row.children?.length) return !state.flat && el("span.fold");
    const onclick = () => (row.folded = !row.folded);
    return el("button.fold", { onclick, "aria-expanded": !row.folded, "aria-label": "Inner scopes" }, row.folded ? "▶" : "▼");
  }

  function cell(row, column) {
    const value = column.cell(row);
    const flag = row.flags[column.flag] && data.flags[column.flag];
    const status = data.statuses[value?.[2]];
    if (status) signs.set(status.mark, `${value[2]}: ${status.meaning}`);
    if (flag) signs.set(flag.mark, flag.meaning);
    const marks = [status, flag].filter(Boolean);
    const sign = { mark: marks.map((m) => m.mark).join(""), meaning: marks.map((m) => m.meaning).join("\n") };
    return el("td", null, value?.[1], sign.mark && markOf(sign));
  }

  function line(row) {
    const choose = () => change({ chosen: row.category ?? state.chosen });
    const indent = `padding-left: ${6 + 16 * Math.min(row.depth ?? 0, 12)}px`;
    return el(
      row.category && row.category === state.chosen ? "tr.chosen" : "tr",
      { onclick: choose },
      el("td", { style: indent, title: row.name }, fold(row), el("button.name", null, nameOf(row))),
      el("td", null, whole > 0 && shareBar(row, state.metric, whole)),
      columns.map((column) => cell(row, column)),
    );
  }

  const head = el("tr", null, heading({ id: "name", title: "Scope" }), el("th"), columns.map(heading));
  fill($("table"), el("thead", null, head), el("tbody", null, drawn.map(line)));
  fill($("legend"), [...signs].map(([mark, meaning]) => el("li", null, markOf({ mark, meaning }), prose(meaning))));
  const more = el("button", { onclick: () => change({ limit: state.limit * 5 }) }, "Show more");
  fill(
    $("more"),
    rows.length > drawn.length && [`The first ${grouped(drawn.length)} of ${grouped(rows.length)} rows.`, more],
    !rows.length && (state.filter ? "No scope has that in its name." : "No scope was recorded."),
  );
}

