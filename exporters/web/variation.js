// What tells the cells of a result apart: the settings that were varied, and names that leave out the rest.
import { groups } from "./trouble.js";

/** Of those with as many values, the first makes the x axis. */
const USUAL_AXES = ["size", "streams", "rate", "flows"];

/** @param {Identity} cell */
export const isImported = (cell) => cell.transport === "import";

/** One flow goes without saying. @param {Identity} cell @param {string} name @returns {string | number | boolean | undefined} */
export const settingOf = (cell, name) => cell.settings[name] ?? (name === "flows" && !isImported(cell) ? 1 : undefined);

/** As the cell's name has it, which leaves out a default. @param {Identity} cell @param {string} name */
export function termOf(cell, name) {
  const value = settingOf(cell, name);
  const spelt = value === false ? "no" : value;
  return cell.cell.split(" ").find((term) => term.startsWith(`${name}=`)) ?? (spelt === undefined ? "" : `${name}=${spelt}`);
}

/** @param {Identity} cell */
const isInbound = ({ settings }) => settings.direction === "in" || settings.direction === "both-in";

/** A path, or another tool's benchmark. @param {Identity} cell */
export const subjectOf = (cell) => String(cell.settings.benchmark ?? (cell.peer ? `${cell.path} ${isInbound(cell) ? "from" : "to"} ${cell.peer}` : cell.path));

/**
 * Paths differ in their settings without anything having been varied, so each is taken alone. A setting that one of
 * its cells lacks does not apply there, but to another tool's it may be a difference.
 * @param {Identity[]} cells
 */
function valuesBySubject(cells) {
  return [...groups(cells, subjectOf).values()].flatMap((own) => {
    const names = new Set();
    for (const cell of own) for (const name in cell.settings) names.add(name);
    return [...names].map((name) => {
      const values = new Set(own.map((cell) => settingOf(cell, name)));
      const lacking = values.delete(undefined) && isImported(own[0]);
      return { name, count: values.size, lacking, numeric: name === "rate" || [...values].every((value) => typeof value === "number") };
    });
  });
}

/** `axes` begins with the one that makes the best x axis. @param {Identity[]} cells @returns {Variation} */
export function variationOf(cells) {
  const settings = valuesBySubject(cells);
  const place = (/** @type {string} */ name) => [...USUAL_AXES, name].indexOf(name);
  const varied = settings.filter(({ count }) => count > 1)
    .sort((a, b) => Number(b.numeric) - Number(a.numeric) || b.count - a.count || place(a.name) - place(b.name));
  return {
    axes: [...new Set(varied.map(({ name }) => name))],
    words: varied.filter(({ numeric }) => !numeric).map(({ name }) => name),
    telling: [...new Set(settings.filter(({ count, lacking }) => count > 1 || lacking).map(({ name }) => name))],
  };
}

/** The terms that tell it from others of its subject. @param {Identity} cell @param {Variation} variation @param {string} [except] */
export const tellingTerms = (cell, { telling }, except) => telling.filter((name) => name !== except).map((name) => termOf(cell, name)).filter(Boolean);

/** The name of the line that it is on, in a chart against `setting`. @param {Identity} cell @param {Variation} variation @param {string} [setting] */
export const lineOf = (cell, variation, setting) => [subjectOf(cell), ...tellingTerms(cell, variation, setting)].join(" ");
