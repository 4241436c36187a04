// The flame graph, with the outermost scopes on top.

const FRAME_HEIGHT = 30;
// Shares of the width under which a frame is lumped with its like, and goes without a label.
const NARROWEST = 0.003;
const LABELLED = 0.025;

// A scope's frame must hold its children's, which on several threads can outlast it.
function weigh(node, metric) {
  const beneath = node.children.reduce((sum, child) => sum + weigh(child, metric), 0);
  node.weight = Math.max(numberOf(node.metrics[metric]?.total) ?? 0, beneath);
  return node.weight;
}

function frameTip(node, metric) {
  const totals = node.metrics[metric];
  const widened = node.parent && node.weight > (numberOf(totals?.total) ?? 0);
  return [
    el("h3", null, node.name),
    facts([
      ["Calls", shown(node.calls)],
      [data.metrics[metric].title, shown(totals?.total)],
      ["Self", shown(totals?.own)],
      ...node.ratios.map((cell, index) => [data.ratios[index], shown(cell)]),
    ]),
    widened && el("p.hint", null, "Drawn as wide as the scopes inside it, which add up to more."),
  ];
}

function drawFlame(root, state, change) {
  const { metric, filter } = state;
  weigh(root, metric);
  const zoom = state.zoom.weight > 0 ? state.zoom : root;
  const frames = [];
  let rows = 1;

  function place(selector, depth, left, width, attributes, name, total) {
    rows = Math.max(rows, depth + 2);
    const box = `top: ${(depth + 1) * FRAME_HEIGHT}px; left: ${css(left)}; width: ${css(width)};`;
    const style = box + (attributes.style ?? "");
    const label = width >= LABELLED && el("div", null, el("b", null, name), el("span", null, total));
    frames.push(el(selector, { ...attributes, style }, label));
  }

  function frame(node, left, width, above) {
    const classes = [
      node === root && ".all",
      above && node !== root && ".above",
      node.category && node.category === state.chosen && ".chosen",
      node !== root && !node.lowerName.includes(filter) && ".faded",
    ];
    const attributes = {
      style: hueOf(node),
      "aria-label": node.name,
      onclick: () => change({ zoom: node, chosen: node.category ?? state.chosen }),
      ...tip(() => frameTip(node, metric)),
    };
    const total = shown(node.metrics[metric]?.total);
    place(`button.frame${classes.filter(Boolean).join("")}`, node.depth, left, width, attributes, node.short, total);
  }

  function descend(node, left) {
    frame(node, left, node.weight / zoom.weight || 1);
    const children = node.children.filter((child) => child.weight > 0).sort(descending((n) => n.weight));
    const wide = children.filter((child) => child.weight / zoom.weight >= NARROWEST);
    for (const child of wide) {
      descend(child, left);
      left += child.weight / zoom.weight;
    }
    const rest = children.slice(wide.length);
    const width = rest.reduce((sum, child) => sum + child.weight, 0) / zoom.weight;
    const label = `${grouped(rest.length)} smaller scope${rest.length === 1 ? "" : "s"}`;
    if (width >= NARROWEST) place("button.frame.rest", node.depth + 1, left, width, { title: label }, label);
  }

  for (let node = zoom.parent; node; node = node.parent) frame(node, 0, 1, true);
  descend(zoom, 0);
  fill($("flame"), frames).style.height = `${rows * FRAME_HEIGHT}px`;
  fill($("flame-hint"), zoom === root ? "Click a scope to zoom in" : "Click an outer scope to zoom out");
}

