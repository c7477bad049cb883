// The view of one cell over time.
import { call } from "./api.js";
import { address, card, choice, fill, form, labelled, link, make, note, table } from "./dom.js";
import { MEASURES, change, hostChanges, moment } from "./format.js";
import { plot } from "./plot.js";
import { timeAxis } from "./time.js";

/** @param {Identity[]} cells @param {{ path: string, cell: string }} chosen @param {string} measure */
function chooser(cells, chosen, measure) {
  const nameOf = (/** @type {typeof chosen} */ { path, cell }) => `${path} ${cell}`;
  const byName = new Map([...cells, chosen].map((each) => [nameOf(each), each]));
  const names = [...byName.keys()].sort(new Intl.Collator(undefined, { numeric: true }).compare);
  const cell = choice("cell", names.map((name) => [name, name]), nameOf(chosen));
  const what = choice("measure", Object.entries(MEASURES).map(([name, { title }]) => [name, title]), measure);
  const show = () => {
    const next = byName.get(cell.value) ?? chosen;
    // A cell of another kind may not have the measure that was shown.
    const kept = next === chosen || what.value !== measure ? { measure: what.value } : undefined;
    location.hash = address("history", { path: next.path, cell: next.cell, ...kept });
  };
  return make("section", {}, form(show, "Show", labelled("Cell", cell), labelled("Measure", what)));
}

/** @param {Point[]} points @param {Step[]} steps @returns {Line[]} */
function lines(points, steps) {
  const at = (/** @type {Point} */ point, y = point.value) => ({ x: Date.parse(point.time), y });
  const levels = steps.length ? [at(points[0], steps[0].before),
    ...steps.flatMap((step) => [at(points[step.index], step.before), at(points[step.index], step.after)]),
    at(points[points.length - 1], steps[steps.length - 1].after)] : [];
  /** @type {Line[]} */
  const all = [
    { label: "result", hue: 0, points: points.map((point) => at(point)) },
    { label: "level between steps", hue: 1, kind: "reference", points: levels },
    { label: "regressed", hue: -1, kind: "marks", points: points.filter((point) => point.verdict === "regressed").map((point) => at(point)) },
  ];
  return all.filter((line) => line.points.length);
}

/** Steps, and changes on the host whether or not they made one. @param {Point[]} points @param {Step[]} steps @param {typeof change} format */
function events(points, steps, format) {
  const rows = points.flatMap((point, index) => {
    const step = steps.find((each) => each.index === index);
    return step || point.host_changes ? [[
      link(address("sweep", { id: point.sweep }), moment(point.time)),
      step ? `${format(step.before)} to ${format(step.after)} (${change(step.after / step.before - 1)})` : "none found",
      [hostChanges(point.host_changes) || "nothing that Warmwire records"],
    ]] : [];
  });
  return card("Steps and changes", table(["When", "Step", "What changed on the host"], rows.reverse(), "No step, and nothing changed on the host."));
}

/** @param {Context} context */
export async function showHistory({ root, parameters, signal }) {
  /** @type {CellHistory} */
  const { cells } = await call("history", { signal });
  if (!cells.length) {
    fill(root, card("History", note("No cell has been swept yet."), link("#sweeps", "Start a sweep")));
    return;
  }
  const chosen = { path: parameters.get("path") ?? cells[0].path, cell: parameters.get("cell") ?? cells[0].cell };
  /** @type {CellHistory} */
  const { measure = "throughput_bps", points = [], changes = [] } = await call(
    `history?${new URLSearchParams({ ...Object.fromEntries(parameters), ...chosen })}`, { signal });
  const { title, format } = MEASURES[measure];
  const chart = plot(`${title} over time`, signal);
  const times = points.map((point) => Date.parse(point.time));
  const [min, max] = [times[0], times[times.length - 1]];
  chart.draw(lines(points, changes), timeAxis(min, max), { title: "", format, min: 0 });
  fill(root, chooser(cells, chosen, measure),
    card(`${title} of ${chosen.path} ${chosen.cell}`, points.length ? chart.element : note("No sweep has judged this measure of this cell.")),
    events(points, changes, format));
}
