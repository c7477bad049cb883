// The view of one path, port or core over time.
import { askSeries, eventBands, seriesCharts } from "./charts.js";
import { card, fill, heading, make, note, pager, slot } from "./dom.js";
import { patch } from "./patch.js";
import { coreTable, pathTable, portTable } from "./tables.js";
import { range } from "./time.js";
import { askPast, timeline } from "./timeline.js";
import { extent, pathSubject, subjectKey, subjectOf, subjectTitle, toneOf } from "./trouble.js";

/** @param {Subject} subject @param {Live} live */
function present(subject, live) {
  const isIt = (/** @type {Subject} */ other) => subjectKey(other) === subjectKey(subject);
  const paths = live.status.paths.filter((path) => isIt(pathSubject(path)));
  const [ports, cores] = [live.status.ports.filter(isIt), live.status.cpus.filter(isIt)];
  if (paths.length) return pathTable(paths, live, "");
  if (ports.length) return portTable(ports, live);
  return cores.length ? coreTable(cores) : note("It is not watched now.");
}

/** @param {Context} context @returns {Listener | Promise<void>} */
export function showSeries({ root, parameters, signal, ask, redraw }) {
  if (!["path", "device", "cpu"].some((name) => parameters.has(name))) return Promise.reject(new Error("This address names no path, device or cpu."));
  const subject = subjectOf(Object.fromEntries(parameters));
  const [readings, chartHeading, past] = ["readings", undefined, "past"].map(slot);
  const charts = seriesCharts(signal);
  const pages = { incidents: pager(20, redraw), events: pager(5, redraw) };
  fill(root, make("section", {}, make("h1", {}, subjectTitle(subject)), readings), make("section", { id: "charts" }, chartHeading, charts.element), past);

  return (live) => {
    const { span, buttons } = range(parameters, live, redraw);
    const answer = askSeries(ask, subject, span);
    const happened = askPast(ask, live, span, subject);
    patch(readings, present(subject, live));
    patch(chartHeading, heading("Charts", buttons));
    charts.draw([{ subject, answer }], span, [...eventBands(happened.events, span.to),
      ...happened.incidents.map((each) => ({ ...extent(each, span.to), tone: toneOf(each) }))]);
    patch(past, card("Timeline", ...timeline(happened, span, live.now, pages, () => true)));
  };
}
