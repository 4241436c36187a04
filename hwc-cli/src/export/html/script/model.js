// The data as linked rows: a category for each name, and a tree node for each call path.

// Neighbours in this order are far apart on the colour wheel.
const HUES = [255, 60, 185, 20, 295, 140, 225, 90, 340, 165];

// The numbers of a row, as `rows.rs` packs them. `metrics` and `ratios` go by the page's lists.
function unpack([calls, flags, threads, metrics, ratios, strip], detailsAt) {
  return { calls, flags, threads, metrics, ratios, strip, detailsAt };
}

const [TOTAL, SELF, P50, P99] = [0, 1, 2, 3];
const cellOf = (row, metric, part) => row.numbers.metrics[metric.index]?.[part];
const totalOf = (row, metric) => numberOf(cellOf(row, metric, TOTAL));

const metrics = data.metrics.map((metric, index) => ({ ...metric, index }));

const categories = data.categories.map(([name, shortened, numbers], index) => {
  const category = {
    id: `c${index}`,
    name,
    // A number is where the short name begins in the full one.
    short: typeof shortened === "number" ? name.slice(shortened) : shortened,
    lowerName: name.toLowerCase(),
    hue: HUES[index % HUES.length],
    numbers: unpack(numbers, index),
    paths: [],
  };
  return Object.assign(category, { category });
});

const root = {
  id: "all",
  depth: -1,
  children: [],
  numbers: { metrics: metrics.map(({ total }) => [total]), ratios: [] },
};

const nodes = (() => {
  const path = [root];
  let detailsAt = categories.length;
  return data.nodes.map(([at, depth, numbers], index) => {
    const category = categories[at];
    const node = {
      id: `${index}`,
      category,
      depth,
      parent: path[depth],
      children: [],
      numbers: numbers ? unpack(numbers, detailsAt++) : category.numbers,
    };
    node.parent.children.push(node);
    category.paths.push(node);
    return (path[depth + 1] = node);
  });
})();

// A time that is mostly hwc's own cost does not rank as a hot spot.
const isUnranked = (row, metric) => metric.unit === "time" && (row.numbers.flags & data.too_short) > 0;

// From the outermost scope down to this node.
const pathTo = (node) => (node === root ? [] : [...pathTo(node.parent), node]);

// A row's total as a share of the run's time, or of the whole program's count.
function shareOf(row, metric, part = TOTAL) {
  const cell = cellOf(row, metric, part);
  return cell != null && metric.whole > 0 ? [numberOf(cell) / metric.whole, statusOf(cell)] : null;
}

const hueOf = (row) => `--hue: ${row.category?.hue ?? 250};`;
const dotOf = (row) => el("span.dot", { style: hueOf(row) });

// The mark on a time that is summed over threads. A call path may know only its category's count.
function threadsOf({ numbers, category }) {
  const count = numbers.threads || category?.numbers.threads;
  const text = `×${numbers.threads ? "" : "≤"}${count}`;
  return count > 1 && el("span.threads", { title: data.threaded.meaning }, text);
}

// Details are most of a large profile, so they are compressed in blocks and read only when shown.
async function detailsOf({ numbers: { detailsAt } }) {
  const block = data.details.blocks[Math.floor(detailsAt / data.details.per_block)];
  const bytes = Uint8Array.from(atob(block), (character) => character.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(text).json())[detailsAt % data.details.per_block];
}
