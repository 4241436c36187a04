// The bar charts: single calls, the course of the run, and the ranks of a job.

const POINTS = ["min", "p50", "p90", "p99", "max"];
// Percentiles that are closer than this share of the width get one label.
const LABEL_ROOM = 0.11;
const RANK_BARS = 128;

const heading = (title, remark) => el("h3", null, title, remark && el("span.hint", null, " · ", remark));

// A line at the true place of each of p50, p90 and p99.
function percentileMarks(points, scale) {
  const labels = [];
  const lines = [1, 2, 3].map((index) => {
    if (points[index] == null) return null;
    const at = scale.at(numberOf(points[index]));
    const last = labels.at(-1);
    if (last && at - last.at < LABEL_ROOM * (last.names.length + 1) * 0.5) last.names.push(POINTS[index]);
    else labels.push({ at, names: [POINTS[index]] });
    return el("line.percentile", {
      "data-name": POINTS[index],
      x1: length(at),
      x2: length(at),
      y1: -3,
      y2: "100%",
    });
  });
  const label = ({ at, names }) =>
    el("text.tick", { x: length(Math.min(at, 1 - 0.04 * (names.length - 1))), y: -7 }, names.join(" "));
  return [lines, labels.map(label)];
}

function histogramChart({ title, unit, points, bins: { from, to, shift, counts } }) {
  const scale =
    shift == null
      ? linearScale(from, to, { whole: unit !== "number" && to - from >= 1 })
      : logScale(from, to, { shift });
  const bars = counts.map((value, at) => {
    const [left, right] = [at, at + 1].map((edge) => edge / counts.length);
    const range = [left, right].map((share) => UNITS[unit](Math.max(from, scale.valueAt(share))));
    return { from: left, to: right, value, text: `${plural(value, "call")} from ${range.join(" to ")}` };
  });
  const axes = { x: { scale, unit }, unit: "count", label: `Calls by ${title}` };
  return barChart(axes, bars, percentileMarks(points, scale));
}

function histogram(distribution) {
  const { title, unit, points, bins } = distribution;
  const [min, median, , , max] = points;
  if (min != null && numberOf(min) === numberOf(max)) {
    return el("div.histogram", null, heading(`${title} per call`, ["always ", shown(median, unit)]));
  }
  return el(
    "div.histogram",
    null,
    heading(`${title} per call`, bins && `bars count calls${bins.shift == null ? "" : ", over a log scale"}`),
    bins && histogramChart(distribution),
    facts(POINTS.map((name, at) => [name, shown(points[at], unit)])),
  );
}

// A slowdown shows in the time per call, and a phase in the number of calls, so both are drawn.
function seriesCharts({ step, steps, calls, time }) {
  const x = { scale: linearScale(0, step * steps), unit: "time" };
  const chart = (label, unit, valueAt) => {
    const bars = calls.map((count, at) => {
      const when = [at, at + 1].map((edge) => UNITS.time(edge * step)).join(" to ");
      const each = count ? `, of ${UNITS.time(time[at] / count)} each` : "";
      const text = `From ${when}: ${plural(count, "call")}${each}`;
      return { from: at / steps, to: (at + 1) / steps, value: count && valueAt(at), text };
    });
    return el("div.series", null, heading("Over the run", label), barChart({ x, unit, label }, bars));
  };
  return [
    chart("mean time per call", "time", (at) => time[at] / calls[at]),
    chart(`calls that ended in each ${UNITS.time(step)}`, "count", (at) => calls[at]),
  ];
}

// A bar at each rank's number, or where there are too many, the slowest of each run of them.
function rankChart({ count, processes }) {
  const size = Math.ceil(count / RANK_BARS);
  const groups = Array.from({ length: Math.ceil(count / size) }, () => []);
  for (const process of processes) groups[Math.floor(process.place / size)].push(process);
  const slowestOf = (group) => group.toSorted(descending((process) => numberOf(process.time)))[0];
  const slowest = slowestOf(processes);
  const describe = ({ name, host, time }) => `${name}${host && ` on ${host}`}: ${UNITS.time(numberOf(time))}`;
  const scale = linearScale(-0.5, count - 0.5, { most: 8, whole: true });
  const bars = groups.map((group, at) => {
    const [first, end] = [at * size, Math.min((at + 1) * size, count)];
    const place = { from: first / count, to: end / count };
    const process = slowestOf(group);
    if (process)
      return {
        ...place,
        value: numberOf(process.time),
        text: describe(process),
        kind: process === slowest && "slowest",
      };
    const text = size > 1 ? `ranks ${first} to ${end - 1} are missing` : `rank ${first} is missing`;
    return { ...place, value: 0, text, kind: "missing" };
  });
  const each = size > 1 ? `each bar the slowest of ${grouped(size)} ranks` : "by rank";
  return [
    el("h2", null, "Ranks"),
    hint(`Time in scopes, ${each}. The slowest is ${describe(slowest)}.`),
    barChart({ x: { scale, unit: "calls" }, unit: "time", label: "Time by rank" }, bars),
  ];
}
