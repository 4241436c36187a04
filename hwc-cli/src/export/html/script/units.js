// Numbers as the text table writes them: three significant digits and a unit.

const grouped = (count) => count.toLocaleString("en-US");
const plural = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

function number(value) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 0.001 || size >= 1e9) return value.toExponential(2).replace("+", "");
  if (size >= 99.95) return grouped(Math.round(value));
  return value.toFixed(size >= 9.995 ? 1 : size >= 0.9995 ? 2 : size >= 0.01 ? 3 : 4);
}

// Moves up a unit before rounding would give four digits.
function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  return `${value < 0.9995 ? value.toFixed(2) : number(value)} ${units[unit]}`;
}

const UNITS = {
  number,
  time: (value) => (value < 999.5 ? `${value.toFixed(0)} ns` : scaled(value, 1e3, ["ns", "µs", "ms", "s"])),
  bytes: (value) =>
    value < 999.5
      ? `${value.toFixed(0)} B`
      : scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]),
  count(value) {
    if (value >= 1e5) return scaled(value, 1e3, ["", "k", "M", "G", "T", "P", "E"]);
    return Number.isInteger(value) ? grouped(value) : number(value);
  },
  calls: (value) => (value < 1e8 ? grouped(value) : UNITS.count(value)),
  percent: (share) => (share > 0 && share <= 0.005 ? "<1%" : `${(share * 100).toFixed(0)}%`),
};

// A cell of the data is a number that was measured, [number, status], or null.
const numberOf = (cell) => (Array.isArray(cell) ? cell[0] : cell);
const statusOf = (cell) => (Array.isArray(cell) ? cell[1] : 0);
const shown = (cell, unit) => cell != null && marked(UNITS[unit](numberOf(cell)), statusOf(cell));
