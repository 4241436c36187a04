// One category's histograms, and the spread of time over ranks and threads.

const SPREAD_ROWS = 10;
const RANK_BARS = 128;

const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);

// Bars of { value, title, slowest }. One that is not 0 is always visible.
function barChart(bars) {
  const tallest = largest(bars.map((bar) => bar.value));
  const bar = ({ value, title, slowest }) =>
    el(slowest ? "i.slowest" : "i", { title, style: `height: ${value ? `max(2px, ${css(value / tallest)})` : 0}` });
  return el("div.columns", null, bars.map(bar));
}

const pointsOf = (labels, cells) => el("dl.points", null, figures(labels.map((label, i) => [label, shown(cells[i])])));

function histogram({ title, bins, ends, logarithmic, points }) {
  const [min, median, , , max] = points;
  const heading = (remark) => el("h3", null, `${title} per call `, el("span.hint", null, remark));
  if (min && max && numberOf(min) === numberOf(max)) return el("div", null, heading([" · always ", shown(median)]));
  const bars = bins.map((value) => ({ value, title: `${grouped(value)} call${value === 1 ? "" : "s"}` }));
  return el(
    "div.histogram",
    null,
    heading(),
    ends && barChart(bars),
    ends && el("p.axis", null, [ends[0], logarithmic && "log scale", ends[1]].map((text) => el("span", null, text))),
    pointsOf(["min", "p50", "p90", "p99", "max"], points),
  );
}

// From the minimum to the maximum, with a tick at the mean.
function rangeBar(range, category, scale) {
  const [min, mean, max] = range.points.map((cell) => numberOf(cell) / scale || 0);
  const span = el("i", { style: `left: ${css(min)}; width: ${css(max - min)}` });
  return el("div.range", { style: hueOf(category) }, span, el("b", { style: `left: ${css(mean)}` }));
}

function drawDetail(category) {
  if (!category) return;
  const spread = (range, what) =>
    range &&
    el(
      "div",
      null,
      el("h3", null, `Time over ${grouped(range.count)} ${what} `, range.slowest && el("span.hint", null, ` · ${range.slowest} is slowest`)),
      rangeBar(range, category, numberOf(range.points[2])),
      pointsOf(["min", "mean", "max"], range.points),
    );
  const calls = `${category.calls[1]} call${numberOf(category.calls) === 1 ? "" : "s"} in all`;
  const fullName = category.name !== category.short && category.name;
  const about = [fullName, category.location, calls, ...category.caveats].filter(Boolean);
  fill(
    $("detail"),
    el("div.about", null, el("h2", null, nameOf(category)), about.map((text) => el("p.hint", null, text))),
    category.charts.map(histogram),
    !category.charts.length && el("div.hint", null, "No single call was counted from start to end."),
    spread(category.ranks, "ranks"),
    spread(category.threads, "threads"),
  ).style = hueOf(category);
}

// A bar for each rank, or where there are too many, for the slowest of each run of them.
function rankChart() {
  const size = Math.ceil(data.processes.length / RANK_BARS);
  const slowestOf = (processes) => processes.toSorted(descending((process) => numberOf(process.time)))[0];
  const slowest = slowestOf(data.processes);
  const describe = ({ name, host, time }) => `${name}${host && ` on ${host}`}: ${time[1]}`;
  const bars = [];
  for (let at = 0; at < data.processes.length; at += size) {
    const process = slowestOf(data.processes.slice(at, at + size));
    bars.push({ value: numberOf(process.time), title: describe(process), slowest: process === slowest });
  }
  const each = size > 1 ? `each bar the slowest of ${grouped(size)} ranks` : "a bar for each rank";
  return slowest && [el("p.hint", null, `Time in scopes, ${each}. Slowest is ${describe(slowest)}.`), barChart(bars)];
}

function drawSpread(key, heading, above) {
  const longest = (category) => numberOf(category[key].points[2]);
  const categories = data.categories.filter((category) => category[key]).sort(descending(longest));
  if (!categories.length) return;
  const rows = categories.slice(0, SPREAD_ROWS);
  const columns = [
    ["Scope", nameOf],
    [heading, (row) => grouped(row[key].count)],
    ["", (row) => rangeBar(row[key], row, longest(rows[0]))],
    ...["Min", "Mean", "Max"].map((title, index) => [title, (row) => shown(row[key].points[index])]),
    ["Slowest", (row) => row[key].slowest],
    ["Rank MFLOP/s", (row) => row[key].rate && shown(row.ratios[0])],
    ["Job MFLOP/s", (row) => shown(row[key].rate)],
  ].filter(([, cell]) => rows.some(cell));
  const head = el("tr", null, columns.map(([title]) => el("th", null, title)));
  const body = rows.map((row) => el("tr", null, columns.map(([, cell]) => el("td", null, cell(row)))));
  const rest = `The ${SPREAD_ROWS} longest of ${grouped(categories.length)}. Choose any scope above to see its own.`;
  fill(
    $(key),
    el("h2", null, `Time over ${key}`),
    above,
    el("div.scroll", null, el("table", null, head, body)),
    categories.length > rows.length && el("p.hint", null, rest),
  );
}

