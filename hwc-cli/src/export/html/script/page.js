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
  const others = metrics.filter(({ main }) => !main);
  const option = ({ name, title }) =>
    el("option", { value: name, selected: name === state.metric.name ? "" : null }, title);
  const attributes = {
    "aria-label": "More metrics",
    "data-key": "metrics",
    onchange: ({ target }) => chooseMetric(target.value),
  };
  const prompt = el("option", { disabled: "", selected: state.metric.main ? "" : null }, "More");
  const menu =
    others.length > 0 &&
    el("select", { ...attributes, class: [!state.metric.main && "pressed"] }, prompt, others.map(option));
  return [
    choice(
      metrics.filter(({ main }) => main),
      state.metric.name,
      chooseMetric,
    ),
    menu,
  ];
}

function draw() {
  keepingFocus(() => {
    if (!$("graph").hidden) {
      fill($("metrics"), metricChoice());
      drawFlame(state, change);
    }
    if (hasRooflineChart) drawRoofline(state, change, choose);
    const views = ["Tree", "Flat"].map((name) => ({ name, title: name }));
    fill(
      $("views"),
      nodes.length > 0 &&
        choice(views, state.flat ? "Flat" : "Tree", (name) => change({ flat: name === "Flat" })),
    );
    if ($("filter").value !== state.filter) $("filter").value = state.filter;
    drawTable(state, change, choose);
  });
  return drawDetail(state, choose);
}

// A listing whose lines are categories, each of which can be chosen.
function scopeListing(table) {
  const nameOf = ({ scope }) => {
    const category = categories[scope];
    return [dotOf(category), el("button.text", { onclick: () => choose(category) }, category.short)];
  };
  return listing(table, nameOf);
}

function drawFixedParts() {
  drawHeader();
  fill(
    $("figures"),
    facts(data.figures.map(([title, cell, about]) => [title, el("span", { title: about }, marked(...cell))])),
  );
  $("graph").hidden = !nodes.length || !metrics.length;
  $("roofline").hidden = !data.roofline;
  if (data.roofline)
    fill($("verdicts"), scopeListing(data.roofline.verdicts), hint(data.roofline.verdicts.remark));
  if (data.ranks) fill($("ranks"), rankChart(data.ranks));
  const section = (table) =>
    el("section", null, el("h2", null, table.title), table.remark && hint(table.remark), scopeListing(table));
  fill($("overviews"), data.overviews.map(section));
  const card = (id, title, pairs) => pairs.length && fill($(id), el("h2", null, title), facts(pairs));
  card("machine", "Machine", data.machine);
  card("methods", "How each metric was counted", data.methods);
}

$("filter").oninput = ({ target }) =>
  change({ filter: target.value, toggled: new Set() }, { amends: Boolean(state.filter && target.value) });
onkeydown = ({ key, target }) => {
  // In the filter, Escape clears the text.
  if (key === "Escape" && state.zoom !== root && !(target === $("filter") && state.filter))
    change({ zoom: state.zoom.parent });
};
onpopstate = () => {
  state = stateOfAddress();
  draw();
};
onresize = () => hasRooflineChart && keepingFocus(() => drawRoofline(state, change, choose));

drawFixedParts();
draw();
