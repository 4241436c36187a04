// The sortable table, as a tree of call paths or a flat list of categories.

// Deeper rows are indented no further, so that their names keep some room.
const DEEPEST_INDENT = 10;
// A match that ends this far into a name is visible however narrow the column.
const ALWAYS_VISIBLE = 12;

function highlighted(text, needle) {
  const at = needle ? text.toLowerCase().indexOf(needle) : -1;
  if (at < 0) return text;
  const end = at + needle.length;
  return [text.slice(0, at), el("mark", null, text.slice(at, end)), text.slice(end)];
}

// Where the filter found a name, if the name as shown may not tell.
function matchHint({ name, short }, needle) {
  const [inShort, inFull] = [short, name].map((text) => text.toLowerCase().indexOf(needle));
  if (
    !needle ||
    inFull < 0 ||
    (inShort >= 0 && (inShort < ALWAYS_VISIBLE || short.length < 2 * ALWAYS_VISIBLE))
  )
    return null;
  const from = Math.max(0, inFull - ALWAYS_VISIBLE);
  return el("p.hint.match", null, from > 0 && "…", highlighted(name.slice(from), needle));
}

function shareBar(row, metric) {
  const share = (column) => Math.min(numberOf(shareOf(cellOf(row, column), metric)) ?? 0, 1);
  const part = (selector, column) => el(selector, { style: `width: ${length(share(column))}` });
  const title = "The total, and in the stronger shade, self";
  return el("div.share", { title }, part("i", metric.total), part("i.own", metric.self));
}

function strip(row) {
  const bars = stripOf(row).map((digit) => el("i", { style: `height: ${length(digit / 9)}` }));
  return el("div.strip", null, bars);
}

// The row for the time that no scope covers.
function outsideRow(columns, metric) {
  const cells = { [`total ${metric.name}`]: metric.outside, share: metric.outside / metric.whole };
  const cell = ({ id, unit }) => el("td", null, shown(cells[id], unit));
  return el("tr", null, el("td", null, "Outside scopes"), columns.map(cell));
}

function drawTable(state, change, choose) {
  const { metric } = state;
  const needle = needleOf(state);
  const columns = columnsFor(metric).filter(({ main }) => main);
  const sorted = sortedBy(columns, state);
  const lines = visibleLines(state, orderFor(columns, state));
  const drawn = lines.slice(0, state.limit);
  const signs = new Set();

  function head({ id, title, about }) {
    const onclick = () => change({ sort: id, ascending: id === sorted ? !state.ascending : id === "name" });
    const direction = state.ascending ? "ascending" : "descending";
    const button = el("button", { onclick, title: about, "data-key": `sort ${id}` }, title);
    return el("th", { "aria-sort": id === sorted ? direction : null }, button);
  }

  function fold({ row, open }) {
    if (open === undefined) return !state.flat && el("span.fold");
    function onclick(event) {
      event.stopPropagation();
      const toggled = new Set(state.toggled);
      if (!toggled.delete(row.id)) toggled.add(row.id);
      change({ toggled });
    }
    const attributes = { "aria-expanded": open, "aria-label": "Inner scopes", "data-key": `fold ${row.id}` };
    return el("button.fold", { ...attributes, onclick }, open ? "▼" : "▶");
  }

  function cell(row, { id, unit, cell }) {
    const value = cell(row);
    if (value == null) return el("td");
    if (id === STRIP.id) return el("td", null, strip(row));
    const flags = data.flags.filter(({ column, bit }) => column === id && table.flags[row.at] & bit);
    const marks = statusOf(value) > 0 ? [data.statuses[statusOf(value)], ...flags] : flags;
    for (const sign of marks) signs.add(sign);
    const text = [UNITS[unit](numberOf(value)), el("span.marks", null, marks.map(markOf))];
    return el(
      "td",
      null,
      id === "share" ? el("div.shared", null, shareBar(row, metric), el("span", null, text)) : text,
    );
  }

  function draw(line) {
    const { row } = line;
    const { name, short } = row.category;
    if (threadsOf(row)) signs.add(data.threaded);
    const label = el("button.name.text", { "data-key": `row ${row.id}` }, highlighted(short, needle));
    const indent = `--depth: ${Math.min(row.depth ?? 0, DEEPEST_INDENT)}`;
    return el(
      "tr",
      { class: [isChosen(row, state.chosen) && "chosen"], style: hueOf(row), onclick: () => choose(row) },
      el(
        "td",
        { style: indent, title: name },
        el("div.scope", null, fold(line), dotOf(row), label, threadsOf(row)),
        matchHint(row.category, needle),
      ),
      columns.map((column) => cell(row, column)),
    );
  }

  const heads = [{ id: "name", title: "Scope" }, ...columns].map(head);
  fill(
    $("table"),
    el("thead", null, el("tr", null, heads)),
    el("tbody", null, drawn.map(draw)),
    metric?.outside > 0 && !needle && el("tfoot", null, outsideRow(columns, metric)),
  );
  fill($("legend"), legendOf([...signs]));
  const more = el(
    "button.link",
    { onclick: () => change({ limit: state.limit * 5 }), "data-key": "more" },
    "Show more",
  );
  fill(
    $("more"),
    lines.length > drawn.length && [
      `The first ${grouped(drawn.length)} of ${grouped(lines.length)} rows. `,
      more,
    ],
    !lines.length && (needle ? "No scope has that in its name." : "No scope was recorded."),
  );
}
