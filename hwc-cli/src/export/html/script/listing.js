// A small table whose text `listing.rs` has prepared.

// A bar's places are shares of its width.
const BARS = {
  share: (share) => el("div.share", null, el("i.own", { style: `width: ${length(share)}` })),
  range: ([min, mean, max]) =>
    el(
      "div.range",
      null,
      el("i", { style: `left: ${length(min)}; width: ${length(max - min)}` }),
      el("b", { style: `left: ${length(mean)}` }),
    ),
  pair: (shares) =>
    el(
      "div.pair",
      null,
      shares.map((share) => el("i", { style: `width: ${length(share)}` })),
    ),
};

const plainName = ({ name }) => el("span.text", null, name);

// `nameOf(line)` gives what leads a line, and `styleOf(line)` its colour.
function listing({ heads, lines, rest }, nameOf = plainName, styleOf = () => null) {
  const hasBars = lines.some((line) => line.bar);
  const draw = (line) =>
    el(
      "tr",
      { class: [line.tone], style: styleOf(line) },
      el(
        "td",
        { title: line.about ?? line.name },
        el("div.scope", null, nameOf(line)),
        line.note && hint(line.note),
      ),
      hasBars &&
        el(
          "td.gauge",
          null,
          Object.entries(line.bar ?? {}).map(([kind, places]) => BARS[kind](places)),
        ),
      line.cells.map((cell) => el("td", null, cell && marked(...cell))),
    );
  const [first, ...others] = heads.map((title) => el("th", null, title));
  const head = el("thead", null, el("tr", null, first, hasBars && el("th.gauge"), others));
  return [
    el("div.scroll", null, el("table.listing", null, head, el("tbody", null, lines.map(draw)))),
    rest && hint(rest),
  ];
}
