// Draws the views of a profile, and again whenever the reader chooses something.

const hasRooflineChart = data.roofline?.charts.length > 0;
let state = stateOfAddress();

// Each change is a step that Back undoes, unless it only amends the last one.
function change(changes, { amends = false } = {}) {
  const before = addressOf(state);
  state = { ...state, ...changes };
  const after = addressOf(state);
  if (after !== before) history[amends ? "replaceState" : "pushState"](null, "", after);
  return draw();
}

async function choose(chosen) {
  await change({ chosen });
  // Beside the table they are in view already. On a narrow screen they are beneath it.
  const { top, bottom } = $("detail").getBoundingClientRect();
  if (top > innerHeight / 2 || bottom < 0) $("detail").scrollIntoView();
  $("detail").scrollTop = 0;
}

function chooseMetric(name) {
  const followsMetric = state.sort === `total ${state.metric.name}`;
  change({ metric: metrics.find((metric) => metric.name === name), sort: followsMetric ? "" : state.sort });
}

// The main metrics have a button each, and the others are in a menu.
function metricChoice() {
  const main = metrics.filter((metric) => metric.main);
  const others = metrics.filter((metric) => !metric.main);
  const options = others.map(({ name, title }) => el("option", { value: name }, title));
  const attributes = {
    class: [!state.metric.main && "pressed"],
    "aria-label": "More metrics",
    "data-key": "metrics",
    onchange: ({ target }) => chooseMetric(target.value),
  };
  const menu = el("select", attributes, el("option", { disabled: "" }, "More"), options);
  menu.selectedIndex = others.indexOf(state.metric) + 1;
  return [choice(main, state.metric.name, chooseMetric), others.length > 0 && menu];
}

function viewChoice() {
  const views = ["Tree", "Flat"].map((name) => ({ name, title: name }));
  return choice(views, state.flat ? "Flat" : "Tree", (name) => change({ flat: name === "Flat" }));
}

function draw() {
  keepingFocus(() => {
    if (!$("graph").hidden) {
      fill($("metrics"), metricChoice());
      drawFlame(state, change);
    }
    if (hasRooflineChart) drawRoofline(state, change, choose);
    if (nodes.length) fill($("views"), viewChoice());
    if ($("filter").value !== state.filter) $("filter").value = state.filter;
    drawTable(state, change, choose);
  });
  return drawDetail(state, choose);
}

// A listing whose lines are categories, each of which can be chosen.
function scopeListing(list) {
  const nameOf = ({ scope }) => {
    const category = categories[scope];
    return [dotOf(category), el("button.text", { onclick: () => choose(category) }, category.short)];
  };
  return listing(list, nameOf, ({ scope }) => hueOf(categories[scope]));
}

function drawFixedParts() {
  drawHeader();
  document.body.classList.toggle("with-lines", data.has_lines);
  const figure = ([title, cell, about]) => [title, el("span", { title: about }, marked(...cell))];
  fill($("figures"), facts(data.figures.map(figure)));
  fill($("remark"), data.remark);
  $("graph").hidden = !nodes.length || !metrics.length;
  $("roofline").hidden = !data.roofline;
  const verdicts = data.roofline?.verdicts;
  if (verdicts) fill($("verdicts"), scopeListing(verdicts), hint(verdicts.remark));
  if (data.ranks) fill($("ranks"), rankChart(data.ranks));
  const section = (list) =>
    el("section", null, el("h2", null, list.title), list.remark && hint(list.remark), scopeListing(list));
  fill($("overviews"), data.overviews.map(section));
  const card = (id, title, pairs) => pairs.length && fill($(id), el("h2", null, title), facts(pairs));
  card("machine", "Machine", data.machine);
  card("methods", "How each metric was counted", data.methods);
}

$("filter").oninput = ({ target }) =>
  change({ filter: target.value, toggled: new Set() }, { amends: Boolean(state.filter && target.value) });
onkeydown = ({ key, target }) => {
  const clearsFilter = target === $("filter") && state.filter;
  if (key === "Escape" && state.zoom !== root && !clearsFilter) change({ zoom: state.zoom.parent });
};
onpopstate = () => {
  state = stateOfAddress();
  draw();
};
if (hasRooflineChart) {
  const redraw = () => keepingFocus(() => drawRoofline(state, change, choose));
  new ResizeObserver(redraw).observe($("roofline-chart"));
}

drawFixedParts();
draw();
