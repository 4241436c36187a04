// Scales, axes and bars. Places are shares of the plot's size, so that charts fit any width.

// A scale has `at(value)`, from 0 to 1, its inverse `valueAt(share)`, and round `ticks`.
function linearScale(from, to, { most = 5, whole = false } = {}) {
  const rough = Math.max((to - from) / most, whole ? 1 : Number.MIN_VALUE);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const first = Math.ceil(from / step);
  const count = Math.floor(to / step + 1e-9) - first + 1;
  return {
    at: (value) => (value - from) / (to - from),
    valueAt: (share) => from + share * (to - from),
    ticks: Array.from({ length: count }, (_, at) => (first + at) * step),
  };
}

// `shift` is added before the logarithm is taken, so that a scale can begin at 0.
function logScale(from, to, { most = 5, shift = 0 } = {}) {
  const [low, high] = [from, to].map((value) => Math.log10(value + shift));
  const exponents = Array.from(
    { length: Math.ceil(high) - Math.floor(low) + 1 },
    (_, at) => Math.floor(low) + at,
  );
  const ticksOf = (factors, every) =>
    exponents
      .filter((exponent) => exponent % every === 0)
      .flatMap((exponent) => factors.map((factor) => factor * 10 ** exponent))
      .filter((value) => value >= from && value <= to);
  const choices = [
    ticksOf([1, 2, 5], 1),
    ticksOf([1, 3], 1),
    ticksOf([1], Math.ceil((high - low + 0.01) / most)),
  ];
  return {
    at: (value) => (Math.log10(value + shift) - low) / (high - low),
    valueAt: (share) => 10 ** (low + share * (high - low)) - shift,
    ticks: choices.find((ticks) => ticks.length <= most) ?? choices.at(-1),
  };
}

// Ticks are round, so "2 ms" says as much as "2.00 ms".
const tickText = (value, unit) => UNITS[unit](value).replace(/\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)/, "$1");

// Both axes, as { scale, unit }, around SVG `marks`.
function plot({ x, y, label }, ...marks) {
  const across = x.scale.ticks.map((value) => {
    const at = length(x.scale.at(value));
    return [
      el("line.grid", { x1: at, x2: at, y1: 0, y2: "100%" }),
      el("text.tick.x", { x: at, y: "100%", dy: 15 }, tickText(value, x.unit)),
    ];
  });
  const up = y.scale.ticks.map((value) => {
    const at = length(1 - y.scale.at(value));
    return [
      el("line.grid", { x1: 0, x2: "100%", y1: at, y2: at }),
      el("text.tick.y", { x: -6, y: at, dy: 4 }, tickText(value, y.unit)),
    ];
  });
  const axis = el("line.axis", { x1: 0, x2: "100%", y1: "100%", y2: "100%" });
  return el("div.plot", null, el("svg", { role: "group", "aria-label": label }, across, up, axis, marks));
}

// Bars of { from, to, value, text, kind }, where `from` and `to` are shares of the width.
function barChart({ x, unit, label }, bars, ...marks) {
  const tallest = largest(bars.map((bar) => bar.value)) || 1;
  const scale = linearScale(0, tallest * 1.05, { whole: unit !== "number" && tallest >= 1 });
  const draw = ({ from, to, value, text, kind }) => {
    // A bar that is not 0 is always visible, be it one call among millions.
    const height = value > 0 ? Math.max(scale.at(value), 0.03) : 0;
    const gap = (to - from) * 0.05;
    const box = { x: length(from + gap), width: length(to - from - 2 * gap) };
    return el(
      "g.bar",
      { class: [kind], role: "img", "aria-label": text, ...tip(() => text) },
      el("rect.column", { ...box, y: 0, height: "100%" }),
      el("rect.value", { ...box, y: length(1 - height), height: length(height) }),
    );
  };
  return plot({ x, y: { scale, unit }, label }, bars.map(draw), marks);
}
