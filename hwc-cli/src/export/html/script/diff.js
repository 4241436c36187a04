// Draws the comparison of two profiles.

const TONES = { PASS: "better", FAIL: "worse" };

function finding([word, text]) {
  return el("p", { class: [TONES[word]] }, el("b", null, word), " ", prose(text));
}

function table({ title, remark, open, ...rest }) {
  const summary = el("summary", null, el("h2", null, title), el("span.hint", null, remark));
  return el("section", null, el("details", { open: open ? "" : null }, summary, listing(rest)));
}

drawHeader();
fill($("findings"), data.findings.map(finding));
fill($("tables"), data.tables.map(table));
fill(
  $("remarks"),
  data.remarks.map((remark) => hint(remark)),
);
fill($("legend"), legendOf(data.legend.map((status) => data.statuses[status])));
