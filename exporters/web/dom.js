// Builds elements. Strings only ever become text, so nothing that a user typed can be markup.

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Partial<HTMLElementTagNameMap[T]>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

/** @param {string} title @param {Child[]} children */
export const card = (title, ...children) => make("section", {}, make("h2", {}, title), ...children);

/** @param {string} text */
export const note = (text) => make("p", { className: "faint" }, text);

/** @param {string} view @param {Record<string, string>} parameters */
export const address = (view, parameters) => `#${view}?${new URLSearchParams(parameters)}`;

/** @param {string} href @param {string} text */
export const link = (href, text) => make("a", { href }, text);

/** @param {string} text @param {() => unknown} onclick */
export const button = (text, onclick) => make("button", { type: "button", onclick }, text);

const SIGNS = { good: "✓", warn: "!", bad: "✕", faint: "–" };

/** A sign says what the colour does. @param {Tone} tone @param {string} text */
export const signed = (tone, text) => `${SIGNS[tone]} ${text}`;

/** @type {Record<string, Tone>} */
const TONES = {
  warm: "good", crossed: "good", valid: "good", ok: "good", improved: "good", done: "good", up: "good",
  starting: "warn", suspect: "warn", too_noisy: "warn", interrupted: "warn",
  stalled: "bad", failed: "bad", not_crossed: "bad", invalid: "bad", regressed: "bad", down: "bad",
};

/** A state, status or verdict. @param {string} word @param {string} [more] */
export function mark(word, more = "") {
  const tone = TONES[word] ?? "faint";
  return make("span", { className: `mark ${tone}` }, signed(tone, word.replaceAll("_", " ") + more));
}

/** @param {unknown} error */
export const failure = (error) => make("p", { className: "bad", role: "alert" },
  signed("bad", error instanceof Error ? error.message : String(error)));

/**
 * A field that is a list of children may wrap.
 * @param {string[]} headings @param {(Child | Child[])[][]} rows @param {string} empty
 */
export function table(headings, rows, empty) {
  if (!rows.length) return note(empty);
  const field = (/** @type {Child | Child[]} */ value) => (Array.isArray(value)
    ? make("td", { className: "prose" }, ...value) : make("td", {}, value));
  return make("div", { className: "scroll", tabIndex: 0 }, make("table", {},
    make("thead", {}, make("tr", {}, ...headings.map((text) => make("th", { scope: "col" }, text)))),
    make("tbody", {}, ...rows.map((row) => make("tr", {}, ...row.map(field))))));
}

/** @param {string} label @param {Node} control */
export const labelled = (label, control) => make("label", {}, label, control);

/** @param {string} name @param {[value: string, text: string][]} options @param {string} [chosen] */
export const choice = (name, options, chosen) => make("select", { name },
  ...options.map(([value, text]) => make("option", { value, selected: value === chosen }, text)));

/** @param {(fields: FormData) => void} submitted @param {string} action @param {Child[]} controls */
export function form(submitted, action, ...controls) {
  const element = document.createElement("form");
  fill(element, ...controls, make("button", { type: "submit" }, action));
  element.onsubmit = (event) => {
    event.preventDefault();
    submitted(new FormData(element));
  };
  return element;
}

/** Keeps a table's scroll position and focus. @param {Element} element @param {HTMLElement} next */
export function refill(element, next) {
  const old = element.querySelector(".scroll");
  if (old && next.matches(".scroll")) fill(old, ...next.children);
  else fill(element, next);
}
