// The roofline: flop rate against arithmetic intensity, both on log axes.
// Rates are in GFLOP/s and bandwidths in GB/s, so a memory roof is bandwidth times intensity.

// What a label takes, in pixels.
const CHARACTER_WIDTH = 6.8;
const LABEL_HEIGHT = 14;
const DOT_ROOM = 9;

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

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

// The first free place for a label beside a dot, in pixels, which is then added to `taken`.
function placeLabel([x, y], text, taken, width) {
  const size = text.length * CHARACTER_WIDTH;
  const lefts = [x + DOT_ROOM, x - DOT_ROOM - size];
  const tops = [0, 1, -1, 2, -2].map((line) => y + (line - 0.5) * LABEL_HEIGHT);
  const boxes = tops.flatMap((top) =>
    lefts.map((left) => ({ left, top, right: left + size, bottom: top + LABEL_HEIGHT })),
  );
  const box = boxes.find(
    (box) => box.left >= 0 && box.right <= width && !taken.some((other) => overlap(box, other)),
  );
  if (box) taken.push(box);
  return box;
}

function rooflineMarks({ compute, memory, dots }, [x, y], { width, height }, state, choose) {
  const point = (intensity, rate) => [x.at(intensity) * width, (1 - y.at(rate)) * height];
  const segment = (selector, [x1, y1], [x2, y2]) => el(selector, { x1, y1, x2, y2 });
  const [peak, fastest] = [compute, memory].map((roofs) => largest(roofs.map(({ rate }) => rate)));
  const [from, to] = [0, 1].map(x.valueAt);
  const taken = [];

  const flats = compute.map(({ name, rate }) => {
    const [right, level] = point(to, rate);
    const text = `${name}: ${number(rate)} GFLOP/s`;
    const box = {
      left: right - text.length * CHARACTER_WIDTH,
      right,
      top: level - LABEL_HEIGHT - 2,
      bottom: level - 2,
    };
    // Of two roofs that nearly coincide, the second is labelled beneath its line.
    const drop = taken.some((other) => overlap(box, other)) ? LABEL_HEIGHT + 4 : 0;
    taken.push({ ...box, top: box.top + drop, bottom: box.bottom + drop });
    const label = el("text.roof-label.end", { x: right - 2, y: level - 5 + drop }, text);
    return [segment("line.roof.compute", point(rate / fastest, rate), [right, level]), label];
  });

  const slopes = memory.map(({ name, rate }) => {
    const [start, end] = [point(from, rate * from), point(peak / rate, peak)];
    const degrees = (Math.atan2(end[1] - start[1], end[0] - start[0]) * 180) / Math.PI;
    const transform = `translate(${start}) rotate(${degrees})`;
    return [
      segment("line.roof", start, end),
      el("text.roof-label", { transform, x: 10, y: -4 }, `${name}: ${number(rate)} GB/s`),
    ];
  });

  const centres = dots.map(({ intensity, rate }) => point(intensity, rate));
  taken.push(...centres.map(([x, y]) => ({ left: x - 6, right: x + 6, top: y - 6, bottom: y + 6 })));
  const scopes = dots.map(({ scope, intensity, rate, status, verdict }, at) => {
    const category = categories[scope];
    const [cx, cy] = centres[at];
    const text = category.short.length > 24 ? `${category.short.slice(0, 23)}…` : category.short;
    const box = placeLabel(centres[at], text, taken, width);
    const figures = [
      ["GFLOP/s", marked(number(rate), status)],
      ["Flops per byte", number(intensity)],
    ];
    const attributes = {
      class: [isChosen(category, state.chosen) && "chosen"],
      style: hueOf(category),
      "aria-label": `${category.name}: ${verdict}`,
      onclick: () => choose(category),
      ...tip(() => [el("h3", null, category.name), el("p", null, verdict), facts(figures)]),
    };
    const label =
      box &&
      el(
        "text",
        { x: box.left < cx ? box.right : box.left, y: box.bottom - 3, class: [box.left < cx && "end"] },
        text,
      );
    return el("g.point", attributes, el("circle", { cx, cy, r: 5.5 }), label);
  });
  return [flats, slopes, scopes];
}

function drawRoofline(state, change, choose) {
  const { charts } = data.roofline;
  const chart = charts.find(({ name }) => name === state.roofs) ?? charts[0];
  fill(
    $("roofs"),
    choice(charts, chart.name, (roofs) => change({ roofs })),
  );
  const scales = rooflineScales(chart, $("roofline-chart").clientWidth);
  const [x, y] = scales.map((scale) => ({ scale, unit: "number" }));
  const titles = [
    el("text.title", { x: "50%", y: "100%", dy: 33 }, "Arithmetic intensity, flops per byte"),
    el("text.title.end", { x: 8, y: -10 }, "GFLOP/s"),
  ];
  // Labels lie along the slopes, so the marks are drawn once the plot's size is known.
  const svg = fill($("roofline-chart"), plot({ x, y, label: "Roofline" }, titles)).querySelector("svg");
  svg.append(el("g", null, rooflineMarks(chart, scales, svg.getBoundingClientRect(), state, choose)));
}
