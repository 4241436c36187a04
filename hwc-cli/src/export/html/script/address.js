// What the reader has chosen, kept in the address so that reloading, sharing and Back all work.
// Rows go by their names, so an address still fits the page of a later run.

const categoryNamed = (name) => categories.find((category) => category.name === name);
const namesTo = (node) => pathTo(node).map(({ category }) => category.name);
const nodeAt = (names) =>
  names.reduce((node, name) => node?.children.find(({ category }) => category.name === name), root);

// The page opens on the row with the most work of its own.
function costliestRow([metric]) {
  const own = (row) => (metric && !isUnranked(row, metric) && metric.self?.numbers[row.at]) || 0;
  const rows = nodes.length ? nodes : categories;
  return rows.reduce((best, row) => (own(row) > own(best) ? row : best), rows[0]);
}

const FIRST_ROW = costliestRow(metrics);

function stateOfAddress() {
  const query = new URLSearchParams(location.hash.slice(1));
  return {
    metric: metrics.find(({ name }) => name === query.get("metric")) ?? metrics[0],
    zoom: nodeAt(query.getAll("zoom")) ?? root,
    chosen:
      (query.has("path") ? nodeAt(query.getAll("path")) : categoryNamed(query.get("scope"))) ?? FIRST_ROW,
    flat: query.has("flat") || !nodes.length,
    filter: query.get("filter") ?? "",
    // A column's id, or "" for the total of whichever metric is chosen.
    sort: query.get("sort") ?? "",
    ascending: query.has("ascending"),
    // The ids of the nodes that are folded or unfolded against their default.
    toggled: new Set(query.getAll("toggle").map(Number)),
    limit: Math.max(Number(query.get("rows")) || 0, ROWS_AT_A_TIME),
    roofs: query.get("roofs") ?? "",
  };
}

function addressOf({ metric, zoom, chosen, flat, filter, sort, ascending, toggled, limit, roofs }) {
  const query = new URLSearchParams();
  const add = (key, values) => values.forEach((value) => query.append(key, value));
  if (metric !== metrics[0]) add("metric", [metric.name]);
  add("zoom", namesTo(zoom));
  if (chosen !== FIRST_ROW) add(...(chosen.parent ? ["path", namesTo(chosen)] : ["scope", [chosen.name]]));
  if (flat) add("flat", [1]);
  if (filter) add("filter", [filter]);
  if (sort) add("sort", [sort]);
  if (ascending) add("ascending", [1]);
  add("toggle", toggled);
  if (limit > ROWS_AT_A_TIME) add("rows", [limit]);
  if (roofs) add("roofs", [roofs]);
  return `#${query}`;
}
