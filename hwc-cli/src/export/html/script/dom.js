// The page's data, and the small pieces that every view is built from.
// Text enters the document as text nodes only, never as markup.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);

const SVG_TAGS = new Set(["svg", "g", "line", "rect", "circle", "text"]);

// A share of 1 as a CSS or SVG length.
const length = (share) => `${(share * 100).toFixed(3)}%`;
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const descending = (key) => (a, b) => (key(b) ?? -1) - (key(a) ?? -1);

// Makes an element from "tag.class.class", attributes or handlers, and children.
// The attribute `class` may list further classes, with false for those that do not apply.
function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const { class: further = [], ...rest } = attributes ?? {};
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(rest)) {
    if (typeof value === "function") element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  for (const name of [...classes, ...further]) if (name) element.classList.add(name);
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

// Text with `commands` in it.
const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", null, part) : part));
const hint = (...content) => el("p.hint", null, content);
const markOf = ({ mark, meaning }) => el("span.mark", { title: meaning }, mark);
const legendOf = (signs) => signs.map((sign) => el("li", null, markOf(sign), prose(sign.meaning)));

// Text, and the mark of its status. A measured value has status 0, or none.
const marked = (text, status) => [text, status > 0 && markOf(data.statuses[status])];

// Terms and their values. A term without a value is left out.
function facts(pairs) {
  const fact = ([term, value]) => el("div", null, el("dt", null, term), el("dd", null, value));
  return el("dl.facts", null, pairs.filter(([, value]) => value).map(fact));
}

// A button for each of `options`, which are { name, title, about }. The one named `chosen` is pressed.
function choice(options, chosen, choose) {
  const button = ({ name, title, about }) => {
    const attributes = { "aria-pressed": name === chosen, "data-key": `choice ${name}`, title: about };
    return el("button", { ...attributes, onclick: () => choose(name) }, title);
  };
  return options.map(button);
}

// Handlers that show `content()` beside the pointer.
function tip(content) {
  function follow({ clientX, clientY }) {
    const { offsetWidth, offsetHeight, style } = $("tip");
    style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - offsetWidth - 20))}px`;
    style.top = `${Math.max(0, Math.min(clientY + 18, innerHeight - offsetHeight - 4))}px`;
  }
  return {
    onpointerenter(event) {
      fill($("tip"), content()).hidden = false;
      follow(event);
    },
    onpointermove: follow,
    onpointerleave: () => ($("tip").hidden = true),
  };
}

// Drawing replaces buttons, and the keyboard's place would go with them. `data-key` finds it again.
function keepingFocus(draw) {
  const { key } = document.activeElement.dataset;
  $("tip").hidden = true;
  draw();
  if (key) document.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

// What both kinds of page begin with.
function drawHeader() {
  document.title = data.title ? `${data.title} · hwc` : "hwc";
  fill($("title"), data.title);
  fill(
    $("headline"),
    data.headline.map((line) =>
      el(
        "p",
        null,
        line.map((fact, at) => [at > 0 && " · ", el("span", null, fact)]),
      ),
    ),
  );
  fill(
    $("notes"),
    data.notes.map((note) => el("p", null, prose(note))),
  );
  $("theme").onclick = () => {
    const { style } = document.documentElement;
    const dark = style.colorScheme
      ? style.colorScheme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
  };
}
