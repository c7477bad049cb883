// Builds elements. Strings only ever become text, so nothing that a user typed can be markup.
import { query } from "./api.js";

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

/** Says what an element stands for, by which patch() finds it again. @template {HTMLElement} T @param {string} key @param {T} element */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

/** @param {string} title @param {Child[]} children */
export const card = (title, ...children) => keyed(title, make("section", {}, make("h2", {}, title), ...children));

/** A card's title, with a control beside it. @param {string} title @param {Child} control */
export const heading = (title, control) => keyed(title, make("div", { className: "heading" }, make("h2", {}, title), control));

/** Holds a place in a view for what patch() puts there. @param {string} [id] */
export const slot = (id) => make("div", { className: "slot", ...id && { id } });

/** @param {string} text */
export const note = (text) => make("p", { className: "faint" }, text);

/** @param {string} view @param {Parameters<typeof query>[0]} parameters */
export const address = (view, parameters) => `#${view}?${query(parameters)}`;

/** Puts a choice into the view's address without loading the view again. @param {URLSearchParams} parameters @param {string} name @param {string[]} values */
export function choose(parameters, name, ...values) {
  parameters.delete(name);
  for (const value of values) parameters.append(name, value);
  history.replaceState(null, "", `${location.hash.split("?")[0] || "#now"}?${parameters}`);
}

/** @param {string} href @param {string} text */
export const link = (href, text) => make("a", { href }, text);

/** @param {string} text @param {() => unknown} onclick */
export const button = (text, onclick) => make("button", { type: "button", onclick }, text);

const SIGNS = { good: "✓", warn: "!", bad: "✕", faint: "–" };

/** A sign says what the colour does. @param {Tone} tone @param {string} text */
export const signed = (tone, text) => `${SIGNS[tone]} ${text}`;

/** @type {Record<string, Tone>} */
const TONES = {
  warm: "good", crossed: "good", valid: "good", ok: "good", improved: "good", done: "good", up: "good", good: "good",
  starting: "warn", suspect: "warn", too_noisy: "warn", interrupted: "warn", slow: "warn",
  stalled: "bad", failed: "bad", not_crossed: "bad", invalid: "bad", regressed: "bad", down: "bad", lossy: "bad", dead: "bad",
};

/** @param {Tone} tone @param {string} text */
export const badge = (tone, text) => keyed(text, make("span", { className: `mark ${tone}` }, signed(tone, text)));

/** A state, status or verdict. @param {string} word @param {string} [more] */
export const mark = (word, more = "") => badge(TONES[word] ?? "faint", word.replaceAll("_", " ") + more);

/** @param {string} text */
export const warning = (text) => make("p", { className: "warn" }, signed("warn", text));

/** @param {unknown} error */
export const failure = (error) => make("p", { className: "bad", role: "alert" },
  signed("bad", error instanceof Error ? error.message : String(error)));

/** Goes with an answer that is kept through a failure. @param {string | undefined} error */
export const stale = (error) => error && keyed("stale", warning(`This may be out of date: ${error}.`));

/** The first may have put another button under the pointer. @param {MouseEvent} click */
const isSecondClick = (click) => click.detail > 1;

/** What a view's buttons ask of the daemon: one thing at a time, and with only the latest error. @param {() => void} redraw */
export function actions(redraw) {
  let [busy, succeeded] = [false, 0];
  /** @type {unknown} */
  let refusal;

  /** @param {() => unknown} work */
  async function run(work) {
    if (busy) return;
    [busy, refusal] = [true, undefined];
    redraw();
    try {
      await work();
      succeeded++;
    } catch (error) {
      refusal = error;
    }
    busy = false;
    redraw();
  }
  return {
    run,
    /** One that is `disabled` would lose the focus. @param {string} text @param {() => unknown} work */
    button: (text, work) => make("button", { type: "button", ariaDisabled: String(busy), onclick: (click) => isSecondClick(click) || run(work) }, text),
    failure: () => refusal !== undefined && keyed("refusal", failure(refusal)),
    version: () => String(succeeded),
  };
}

/**
 * A field that is a list of children may wrap. One that is undefined does not apply, and a column of those is left out.
 * On a narrow screen each row is a block, whose fields repeat their headings.
 * @param {string[]} headings @param {Field[][]} rows @param {string} empty @param {string[]} [keys] of rows that may move
 */
export function table(headings, rows, empty, keys = []) {
  if (!rows.length) return note(empty);
  const columns = [...headings.keys()].filter((column) => rows.some((row) => row[column] !== undefined));
  const field = (/** @type {Field} */ value, /** @type {string} */ title) => {
    const element = Array.isArray(value) ? make("td", { className: "prose" }, ...value) : make("td", {}, value);
    element.dataset.heading = title;
    return element;
  };
  const body = make("tbody", {});
  for (const [index, row] of rows.entries()) {
    body.append(keyed(keys[index] ?? "", make("tr", {}, ...columns.map((column) => field(row[column], headings[column])))));
  }
  return make("div", { className: "scroll", tabIndex: 0 }, make("table", {},
    make("thead", {}, make("tr", {}, ...columns.map((column) => make("th", { scope: "col" }, headings[column])))), body));
}

/** Shows a long list a part at a time. @param {number} most at first @param {() => void} redraw */
export function pager(most, redraw) {
  const STEP = 100;
  const showMore = () => {
    most += STEP;
    redraw();
  };
  return {
    /** @template T @param {T[]} items */
    first: (items) => items.slice(0, most),
    /** @param {unknown[]} items */
    more: ({ length }) => length > most && keyed("more", make("p", { className: "faint" },
      button(`Show ${Math.min(length - most, STEP)} more`, showMore), ` ${most} of ${length} are shown.`)),
  };
}

/** Buttons of which one is pressed. @param {string} label @param {[value: string, text: string][]} options @param {string} chosen @param {(value: string) => void} chose */
export const switcher = (label, options, chosen, chose) => make("div", { className: "switcher", role: "group", ariaLabel: label },
  ...options.map(([value, text]) => Object.assign(button(text, () => chose(value)), { ariaPressed: String(value === chosen) })));

/** @param {string} label @param {Node} control */
export const labelled = (label, control) => make("label", {}, label, control);

/** @param {string} name @param {[value: string, text: string][]} options @param {string} [chosen] */
export const choice = (name, options, chosen) => make("select", { name },
  ...options.map(([value, text]) => make("option", { value, selected: value === chosen }, text)));

/** @param {(fields: FormData) => void} submitted @param {string} action @param {Child[]} controls */
export function form(submitted, action, ...controls) {
  const element = document.createElement("form");
  fill(element, ...controls, make("button", { type: "submit", onclick: (click) => !isSecondClick(click) }, action));
  element.onsubmit = (event) => {
    event.preventDefault();
    submitted(new FormData(element));
  };
  return element;
}
