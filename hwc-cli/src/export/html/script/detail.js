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

// Every total and ratio that the row has, as { title, unit, main, cell }.
function figuresOf(row, metric) {
  const total = (of) => ({ ...of, cell: cellOf(row, of, TOTAL) });
  const share = (of) => ({ title: of.share_title, unit: "percent", main: true, cell: shareOf(row, of) });
  return [
    { title: "Calls", unit: "calls", main: true, cell: row.numbers.calls },
    ...(metric ? [{ ...total(metric), main: true }, share(metric)] : []),
    ...data.ratios.map((ratio, at) => ({ ...ratio, cell: row.numbers.ratios[at] })),
    ...metrics.filter((other) => other !== metric).map(total),
  ].filter(({ cell }) => cell != null);
}

const summaryOf = (figures) => facts(figures.map(({ title, unit, cell }) => [title, shown(cell, unit)]));

async function drawDetail({ chosen: row, metric }, choose) {
  if (!row) return $("detail").setAttribute("aria-busy", false);
  const turn = ++detailTurn;
  $("detail").setAttribute("aria-busy", true);
  const { category } = row;
  const [own, whole] = await Promise.all([row, category].map(detailsOf));
  if (turn !== detailTurn) return;

  // Threads and source lines are known by name, and not for each call path.
  const byName = row.numbers === category.numbers ? [] : whole.listings;
  const part = (table) => el("div.part", null, heading(table.title, table.remark), listing(table));
  const distributions = own.distributions.filter(({ of }) => of == null || of === metric?.index);
  const figures = figuresOf(row, metric);
  const minor = figures.filter(({ main }) => !main);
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
      summaryOf(figures.filter(({ main }) => main)),
      distributions.map(histogram),
      own.series && seriesCharts(own.series),
      own.listings.map(part),
      byName.length > 0 && [el("p.pooled", null, `In all call paths of ${category.short}`), byName.map(part)],
      minor.length > 0 && el("div.minor", null, heading("Other metrics"), summaryOf(minor)),
    ),
  );
  $("detail").style = hueOf(row);
  $("detail").setAttribute("aria-busy", false);
}
