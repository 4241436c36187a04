// The roofline: flop rate against arithmetic intensity, both on log axes.
// Rates are in GFLOP/s and bandwidths in GB/s, so a memory roof is bandwidth times intensity.

// What a label takes, in pixels.
const CHARACTER_WIDTH = 6.8;
const LABEL_HEIGHT = 14;
const DOT_ROOM = 9;
// In characters.
const LONGEST_LABEL = 24;

function rooflineScales({ compute, memory, dots }, width) {
  const rates = (list) => list.map(({ rate }) => rate);
  const intensities = dots.map(({ intensity }) => intensity);
  const [peak, fastest, slowest] = [largest(rates(compute)), largest(rates(memory)), smallest(rates(memory))];
  // Every ridge is in view, with room for the labels on the slopes before and the flats after.
  const from = Math.min(
    smallest(intensities) / 2,
    smallest(rates(compute)) / fastest / 4,
    peak / fastest / 30,
  );
  const to = Math.max(largest(intensities) * 2, (peak / slowest) * 12);
  const bottom = Math.min(smallest(rates(dots)) / 2, slowest * from);
  const top = Math.max(peak, largest(rates(dots))) * 2;
  return [logScale(from, to, { most: Math.max(4, width / 70) }), logScale(bottom, top, { most: 8 })];
}

// Keeps labels apart. Boxes are { left, top, width, height }, in pixels.
class Labels {
  #taken = [];

  constructor(width) {
    this.width = width;
  }

  take(box) {
    this.#taken.push(box);
    return box;
  }

  // Takes the first of the places [left, top] where the text is clear of all before it, if any is.
  place(text, places) {
    const size = { width: text.length * CHARACTER_WIDTH, height: LABEL_HEIGHT };
    const meet = (a, b) =>
      a.left < b.left + b.width &&
      b.left < a.left + a.width &&
      a.top < b.top + b.height &&
      b.top < a.top + a.height;
    const isFree = (box) =>
      box.left >= 0 && box.left + box.width <= this.width && !this.#taken.some((other) => meet(box, other));
    const box = places(size.width)
      .map(([left, top]) => ({ left, top, ...size }))
      .find(isFree);
    return box && this.take(box);
  }
}

const segment = (selector, [x1, y1], [x2, y2]) => el(selector, { x1, y1, x2, y2 });

// In what follows, `pointOf(intensity, rate)` gives a place in pixels.
function computeRoofs({ compute, memory }, pointOf, labels) {
  const fastest = largest(memory.map(({ rate }) => rate));
  return compute.map(({ name, rate }) => {
    const ridge = pointOf(rate / fastest, rate);
    const level = ridge[1];
    const text = `${name}: ${number(rate)} GFLOP/s`;
    // Of two roofs that nearly coincide, the second is labelled beneath its line.
    const tops = [level - LABEL_HEIGHT - 2, level + 2, level + 2 + LABEL_HEIGHT];
    const top =
      labels.place(text, (width) => tops.map((top) => [labels.width - width - 1, top]))?.top ?? tops[0];
    const label = el("text.roof-label.end", { x: labels.width - 2, y: top + LABEL_HEIGHT - 3 }, text);
    return [segment("line.roof.compute", ridge, [labels.width, level]), label];
  });
}

function memoryRoofs({ compute, memory }, pointOf, from) {
  const peak = largest(compute.map(({ rate }) => rate));
  const fastestFirst = memory.toSorted(descending(({ rate }) => rate));
  let above = { level: -Infinity };
  const roofs = fastestFirst.map(({ name, rate }) => {
    const [start, end] = [pointOf(from, rate * from), pointOf(peak / rate, peak)];
    const angle = Math.atan2(end[1] - start[1], end[0] - start[0]);
    const text = `${name}: ${number(rate)} GB/s`;
    // With no room under the roof above, a label goes beneath its line, and past any that is there.
    const room = (start[1] - above.level) * Math.cos(angle);
    const isBeneath = room < LABEL_HEIGHT + 3;
    const x = above.isBeneath && room < 2 * LABEL_HEIGHT ? above.end : LABEL_HEIGHT;
    above = { level: start[1], isBeneath, end: x + text.length * CHARACTER_WIDTH };
    const transform = `translate(${start}) rotate(${(angle * 180) / Math.PI})`;
    const label = el("text.roof-label", { transform, x, y: isBeneath ? LABEL_HEIGHT - 2 : -3 }, text);
    return { line: segment("line.roof", start, end), label };
  });
  return [roofs.map(({ line }) => line), roofs.map(({ label }) => label)];
}

// A dot can lie on the roof of another level than its own, so its label names its own.
function dotLabel({ short }, bound, [x, y], labels) {
  const name = short.length > LONGEST_LABEL ? `${short.slice(0, LONGEST_LABEL - 1)}…` : short;
  const text = `${name} (${bound})`;
  const tops = [0, 1, -1, 2, -2].map((line) => y + (line - 0.5) * LABEL_HEIGHT);
  const places = (width) =>
    tops.flatMap((top) => [x + DOT_ROOM, x - DOT_ROOM - width].map((left) => [left, top]));
  const box = labels.place(text, places);
  if (!box) return null;
  const isBefore = box.left < x;
  const at = { x: isBefore ? x - DOT_ROOM : box.left, y: box.top + LABEL_HEIGHT - 3 };
  return el("text", { ...at, class: [isBefore && "end"] }, text);
}

// A dot for each scope, and a dashed line up to the roof that bounds it.
function scopeDots({ dots }, pointOf, labels, chosen, choose) {
  const centres = dots.map(({ intensity, rate }) => pointOf(intensity, rate));
  for (const [x, y] of centres) labels.take({ left: x - 6, top: y - 6, width: 12, height: 12 });
  return dots.map(({ scope, intensity, rate, bound, roof, status, verdict }, at) => {
    const category = categories[scope];
    const [cx, cy] = centres[at];
    const figures = { "GFLOP/s": marked(number(rate), status), "Flops per byte": number(intensity) };
    const attributes = {
      class: [isChosen(category, chosen) && "chosen"],
      style: hueOf(category),
      "aria-label": `${category.name}: ${verdict}`,
      onclick: () => choose(category),
      ...tip(() => [el("h3", null, category.name), el("p", null, verdict), facts(Object.entries(figures))]),
    };
    const headroom =
      roof && segment("line.headroom", centres[at], [cx, Math.max(0, pointOf(intensity, roof)[1])]);
    return el(
      "g.point",
      attributes,
      headroom,
      el("circle", { cx, cy, r: 5.5 }),
      dotLabel(category, bound, centres[at], labels),
    );
  });
}

function drawRoofline(state, change, choose) {
  const { charts } = data.roofline;
  const chart = charts.find(({ name }) => name === state.roofs) ?? charts[0];
  const buttons = choice(charts, chart.name, (roofs) => change({ roofs }));
  fill($("roofs"), buttons);
  const scales = rooflineScales(chart, $("roofline-chart").clientWidth);
  const [x, y] = scales.map((scale) => ({ scale, unit: "number" }));
  const titles = [
    el("text.title", { x: "50%", y: "100%", dy: 33 }, "Arithmetic intensity, flops per byte"),
    el("text.title.end", { x: 8, y: -10 }, "GFLOP/s"),
  ];
  // Labels lie along the slopes, so the marks are drawn once the plot's size is known.
  const svg = fill($("roofline-chart"), plot({ x, y, label: "Roofline" }, titles)).querySelector("svg");
  const { width, height } = svg.getBoundingClientRect();
  const pointOf = (intensity, rate) => [x.scale.at(intensity) * width, (1 - y.scale.at(rate)) * height];
  const labels = new Labels(width);
  const roofs = [computeRoofs(chart, pointOf, labels), memoryRoofs(chart, pointOf, x.scale.valueAt(0))];
  svg.append(el("g", null, roofs, scopeDots(chart, pointOf, labels, state.chosen, choose)));
}
