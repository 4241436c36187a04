// The flame graph, with the outermost scopes on top.

const FRAME_HEIGHT = 28;
// Shares of the width under which a frame is lumped with its like, and goes without a label.
const NARROWEST = 0.003;
const LABELLED = 0.04;

// A scope's frame must hold its children's, which on several threads can outlast it.
function weigh(node, metric) {
  const beneath = node.children.reduce((sum, child) => sum + weigh(child, metric), 0);
  node.weight = Math.max(numberOf(totalOf(node, metric)) ?? 0, beneath);
  return node.weight;
}

function frameTip(node, metric) {
  const widened = node !== root && node.weight > (numberOf(totalOf(node, metric)) ?? 0);
  const columns = columnsFor(metric).filter((column) => column.main && column !== STRIP);
  return [
    el("h3", null, node.category?.name ?? "All scopes"),
    factsOf(node, columns),
    threadsOf(node) && hint("Its time is summed over threads."),
    widened && hint("Drawn as wide as the scopes inside it, which add up to more."),
  ];
}

function drawFlame(state, change) {
  const { metric, chosen } = state;
  const filter = needleOf(state);
  weigh(root, metric);
  const zoom = state.zoom.weight > 0 ? state.zoom : root;
  const frames = [];
  let rows = 1;

  function place(selector, depth, left, width, attributes, name, figures) {
    rows = Math.max(rows, depth + 2);
    const box = `top: ${(depth + 1) * FRAME_HEIGHT}px; left: ${length(left)}; width: ${length(width)};`;
    const style = box + (attributes.style ?? "");
    const label = width >= LABELLED && el("div", null, el("b", null, name), figures);
    frames.push(el(selector, { ...attributes, style }, label));
  }

  function frame(node, left, width, isAbove) {
    const { category } = node;
    const attributes = {
      class: category
        ? [isAbove && "above", isChosen(node, chosen) && "chosen", !category.matches(filter) && "faded"]
        : ["all"],
      style: hueOf(node),
      "aria-label": category?.name ?? "All scopes",
      "data-key": `frame ${node.id}`,
      onclick: () => change({ zoom: node, chosen: category ? node : chosen }),
      ...tip(() => frameTip(node, metric)),
    };
    const figures = [
      el("span", null, shown(totalOf(node, metric), metric.unit), threadsOf(node)),
      el("span", null, shown(shareOfRow(node, metric), "percent")),
    ];
    place("button.frame", node.depth, left, width, attributes, category?.short ?? "All scopes", figures);
  }

  function descend(node, left) {
    frame(node, left, node.weight / zoom.weight || 1);
    const children = node.children.filter((child) => child.weight > 0);
    const isWide = (child) => child.weight / zoom.weight >= NARROWEST;
    for (const child of children.filter(isWide).sort(descending(({ weight }) => weight))) {
      descend(child, left);
      left += child.weight / zoom.weight;
    }
    const rest = children.filter((child) => !isWide(child));
    const width = rest.reduce((sum, child) => sum + child.weight, 0) / zoom.weight;
    const label = plural(rest.length, "smaller scope");
    if (width >= NARROWEST) place("div.frame.rest", node.depth + 1, left, width, { title: label }, label);
  }

  if (zoom !== root) for (const node of [root, ...pathTo(zoom.parent)]) frame(node, 0, 1, true);
  descend(zoom, 0);
  fill($("flame"), frames).style.height = `${rows * FRAME_HEIGHT}px`;
  fill($("flame-hint"), zoom === root ? "Click a scope to zoom in" : "Escape zooms out");
}
