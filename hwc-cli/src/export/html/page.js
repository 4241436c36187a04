// Links the data into a tree, holds what the reader has chosen, and draws the views.

// Neighbours in this order are far apart on the colour wheel.
const HUES = [255, 60, 185, 20, 295, 140, 225, 90, 340, 165];
// In a large tree, only scopes with this share of the whole begin unfolded.
const OPEN_SHARE = 0.15;

const totalOf = (row) => numberOf(row.metrics[0]?.total);
const ownOf = (row) => numberOf(row.metrics[0]?.own);

function link() {
  const byName = new Map();
  data.categories.sort(descending(totalOf)).forEach((category, index) => {
    byName.set(category.name, Object.assign(category, { category, hue: HUES[index % HUES.length] }));
  });
  const root = { name: "All scopes", short: "All scopes", depth: -1, children: [], metrics: data.metrics, ratios: [] };
  const path = [root];
  for (const node of data.nodes) {
    Object.assign(node, { parent: path[node.depth], children: [], category: byName.get(node.name) });
    node.folded = data.nodes.length > ROWS_AT_A_TIME && totalOf(node) < numberOf(data.metrics[0]?.total) * OPEN_SHARE;
    node.parent.children.push(node);
    path[node.depth + 1] = node;
  }
  for (const row of [...data.categories, ...data.nodes]) row.lowerName = row.name.toLowerCase();
  return root;
}

function drawFixedParts() {
  document.title = data.program ? `${data.program} · hwc` : "hwc";
  fill($("program"), data.program);
  fill($("headline"), data.headline.join(" · "));
  const calls = data.categories.reduce((sum, category) => sum + numberOf(category.calls), 0);
  const totals = data.metrics.slice(0, 4).map(({ title, total }) => [title, shown(total)]);
  fill($("figures"), figures([...totals, ["Calls", grouped(calls)], ["Scopes", grouped(data.categories.length)]]));
  drawSpread("ranks", "Ranks", rankChart());
  drawSpread("threads", "Threads");
  const card = (id, title, items, draw) => items.length && fill($(id), el("h2", null, title), draw(items));
  card("notes", "Notes", data.notes, (notes) => notes.map((note) => el("p", null, prose(note))));
  card("machine", "Machine", data.machine, facts);
  card("methods", "Metrics", data.methods, facts);
}

const root = link();
const hasGraph = data.nodes.length > 0 && data.metrics.length > 0;
// The page opens on the costliest scope that has a distribution to show.
const costliest = data.categories.toSorted(descending(ownOf));
const state = {
  metric: 0,
  zoom: root,
  chosen: costliest.find((category) => category.charts.some((chart) => chart.bins.length)) ?? costliest[0],
  flat: !data.nodes.length,
  filter: "",
  sort: "total",
  ascending: false,
  limit: ROWS_AT_A_TIME,
};

function change(changes) {
  Object.assign(state, changes);
  // Drawing replaces the buttons, and the keyboard's place would go with them.
  const area = document.activeElement.closest("[id]");
  const place = [...(area?.querySelectorAll("button") ?? [])].indexOf(document.activeElement);
  $("tip").hidden = true;
  choice($("metrics"), data.metrics, state.metric, (metric) => change({ metric }));
  choice($("views"), [{ title: "Tree" }, { title: "Flat" }], Number(state.flat), (flat) => change({ flat }));
  if (hasGraph) drawFlame(root, state, change);
  drawTable(root, state, change);
  drawDetail(state.chosen);
  area?.querySelectorAll("button")[place]?.focus({ preventScroll: true });
}

$("graph").hidden = !hasGraph;
$("views").style.display = data.nodes.length ? "" : "none";
$("filter").oninput = ({ target }) => change({ filter: target.value.trim().toLowerCase() });
$("theme").onclick = () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
};
drawFixedParts();
change({});
