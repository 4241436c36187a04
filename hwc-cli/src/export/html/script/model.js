// The data as linked rows: a category for each name, and a tree node for each call path.

// Neighbours in this order are far apart on the colour wheel.
const HUES = [255, 60, 185, 20, 295, 140, 225, 90, 340, 165];

const { table } = data;
const metrics = data.metrics.map((metric, index) => ({ ...metric, ...table.metrics[index], index }));
const ratios = data.ratios.map((ratio, index) => ({ ...ratio, column: table.ratios[index] }));

// Every row has a `category`, and `at`, the index of its numbers in the table's columns.
class Category {
  paths = [];

  constructor(name, at) {
    this.name = name;
    this.at = at;
  }

  get id() {
    return `c${this.at}`;
  }

  get category() {
    return this;
  }

  get short() {
    const short = table.short_names[this.at];
    return typeof short === "number" ? this.name.slice(short) : short;
  }

  // `needle` is in lower case.
  matches(needle) {
    return this.name.toLowerCase().includes(needle);
  }
}

const categories = table.names.map((name, at) => new Category(name, at));
const root = { id: "all", depth: -1, children: [] };

function linkNodes() {
  const path = [root];
  return table.node_depths.map((depth, id) => {
    const category = categories[table.node_categories[id]];
    const node = { id, at: table.node_numbers[id], category, depth, parent: path[depth], children: [] };
    node.parent.children.push(node);
    category.paths.push(node);
    return (path[depth + 1] = node);
  });
}

const nodes = linkNodes();

// A row's cell in a column, which is null if no row has a value.
function cellOf({ at }, column) {
  const number = column?.numbers[at];
  return number == null ? null : [number, Number(column.statuses[at] ?? 0)];
}

const totalOf = (row, metric) => (row === root ? metric.sum : cellOf(row, metric.total));

// A time that is mostly hwc's own cost does not rank as a hot spot.
const isUnranked = ({ at }, metric) => metric.unit === "time" && (table.flags[at] & data.too_short) > 0;

// From the outermost scope down to this node.
const pathTo = (node) => (node === root ? [] : [...pathTo(node.parent), node]);

// A cell of a metric as a share of the run's time, or of the whole program's count.
const shareOf = (cell, { whole }) =>
  cell != null && whole > 0 ? [numberOf(cell) / whole, statusOf(cell)] : null;

// The header has the share of all scopes, in which threads that overlap count once.
const shareOfRow = (row, metric) => (row === root ? null : shareOf(totalOf(row, metric), metric));

const hueOf = ({ category }) => `--hue: ${HUES[(category?.at ?? 0) % HUES.length]};`;
const dotOf = (row) => el("span.dot", { style: hueOf(row) });

// The mark on a time that is summed over threads. A call path may know only its category's count.
function threadsOf({ at, category }) {
  const count = table.threads[at] || table.threads[category?.at];
  const text = `×${table.threads[at] ? "" : "≤"}${count}`;
  return count > 1 && el("span.threads", { title: data.threaded.meaning }, text);
}

// Details are most of a large profile, so they are compressed in blocks and read only when shown.
async function detailsOf({ at }) {
  const block = data.details.blocks[Math.floor(at / data.details.per_block)];
  const bytes = Uint8Array.from(atob(block), (character) => character.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(text).json())[at % data.details.per_block];
}
