// The page's data, and the small pieces that every view is built from.
// Text enters the document as text nodes only, never as markup.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);

// A cell of the data is [number, text, status], with no status if it was measured.
const numberOf = (cell) => cell?.[0];
const css = (share) => `${share * 100}%`;
const grouped = (count) => count.toLocaleString("en-US");
const descending = (key) => (a, b) => (key(b) ?? -1) - (key(a) ?? -1);

// Makes an element from "tag.class.class", attributes or handlers, and children.
function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  for (const name of classes) element.classList.add(name);
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const markOf = ({ mark, meaning }) => el("span.mark", { title: meaning }, mark);
const shown = (cell) => cell && [cell[1], cell[2] && markOf(data.statuses[cell[2]])];
const hueOf = (row) => `--hue: ${row.category?.hue ?? 250};`;
const nameOf = (row) => [el("span.dot", { style: hueOf(row) }), row.short];

function facts(pairs) {
  const terms = pairs.filter(([, value]) => value);
  return el("dl.facts", null, terms.map(([term, value]) => [el("dt", null, term), el("dd", null, value)]));
}

function figures(pairs) {
  const terms = pairs.filter(([, value]) => value);
  return terms.map(([term, value]) => el("div", null, el("dt", null, term), el("dd", null, value)));
}

// Buttons of which one is pressed.
function choice(element, options, chosen, choose) {
  const button = ({ title, name }, index) =>
    el("button", { "aria-pressed": index === chosen, title: name, onclick: () => choose(index) }, title);
  fill(element, options.map(button));
}

// Handlers that show `content()` beside the pointer.
function tip(content) {
  return {
    onpointerenter: () => (fill($("tip"), content()).hidden = false),
    onpointerleave: () => ($("tip").hidden = true),
    onpointermove({ clientX, clientY }) {
      const { offsetWidth, offsetHeight, style } = $("tip");
      style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - offsetWidth - 20))}px`;
      style.top = `${Math.max(0, Math.min(clientY + 18, innerHeight - offsetHeight - 4))}px`;
    },
  };
}

// Text with `commands` in it.
const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? el("code", null, part) : part));

