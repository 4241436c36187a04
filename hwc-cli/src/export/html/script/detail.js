// All that is known of the chosen row.

// Counts the drawings, so that one whose data comes late gives way to a newer one.
let detailTurn = 0;

function whereOf(row, choose) {
  const { category } = row;
  const paths = category.paths.length;
  if (!row.parent) return paths > 1 && hint(`Summed over ${plural(paths, "call path")}.`);
  const outer = pathTo(row.parent).map((node) => node.category.short);
  const all = el(
    "button.link",
    { onclick: () => choose(category), "data-key": "all paths" },
    `All ${grouped(paths)} call paths`,
  );
  return (
    (outer.length > 0 || paths > 1) &&
    hint(outer.length ? `In ${outer.join(" › ")}. ` : "At the top level. ", paths > 1 && all)
  );
}

// The charts have these.
const SHOWN_ELSEWHERE = ["p50", "p99", "strip"];

async function drawDetail({ chosen: row, metric }, choose) {
  if (!row) return $("detail").setAttribute("aria-busy", false);
  const turn = ++detailTurn;
  $("detail").setAttribute("aria-busy", true);
  const { category } = row;
  const own = await detailsOf(row);
  const whole = row.at === category.at ? own : await detailsOf(category);
  if (turn !== detailTurn) return;

  // Threads and source lines are known by name, and not for each call path.
  const byName = row.at === category.at ? [] : whole.listings;
  const part = (list) => el("div.part", null, heading(list.title, list.remark), listing(list));
  const distributions = own.distributions.filter(({ of }) => of == null || of === metric?.index);
  const columns = columnsFor(metric).filter(
    ({ id, cell }) => cell(row) != null && !SHOWN_ELSEWHERE.includes(id),
  );
  const [main, minor] = [true, false].map((isMain) => columns.filter((column) => column.main === isMain));
  const back = () => ($("table").querySelector(".chosen .name") ?? $("filter")).focus();

  keepingFocus(() =>
    fill(
      $("detail"),
      el(
        "div.about",
        null,
        el("button.link.back", { onclick: back }, "Back to the table"),
        el("h2", null, dotOf(row), category.short, threadsOf(row)),
        category.name !== category.short && hint(category.name),
        whereOf(row, choose),
        whole.locations.map((location) => el("p.hint.location", null, location)),
        own.verdict && el("p.verdict", null, own.verdict),
        own.caveats.map((caveat) => el("p.caveat", null, prose(caveat))),
      ),
      factsOf(row, main),
      distributions.map(histogram),
      own.series && seriesCharts(own.series),
      own.listings.map(part),
      byName.length > 0 && [el("p.pooled", null, `In all call paths of ${category.short}`), byName.map(part)],
      minor.length > 0 && el("div.minor", null, heading("Other metrics"), factsOf(row, minor)),
    ),
  );
  $("detail").style = hueOf(row);
  $("detail").setAttribute("aria-busy", false);
}
