// The view of one path, port or core over time.
import { query } from "./api.js";
import { askSeries, eventBands, seriesCharts } from "./charts.js";
import { card, failure, fill, heading, make, note, pager, slot } from "./dom.js";
import { patch } from "./patch.js";
import { coreTable, flowCount, flowTable, pathTable, portTable } from "./tables.js";
import { REFRESH, range } from "./time.js";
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

/** Troubled ones first. One flow is worth a card only for its route to a peer. @param {Subject} subject @param {Live} live @param {Ask} ask @param {Pager} pages */
function flowCard(subject, { status }, ask, pages) {
  const path = status.paths.find((each) => subjectKey(pathSubject(each)) === subjectKey(subject));
  if (!path || flowCount(path) < (path.peer ? 1 : 2)) return undefined;
  /** @type {Answer<{ flows: Flow[] }>} */
  const { body, error } = ask(`routes?${query(pathSubject(path))}`, { maxAge: REFRESH });
  const flows = [...body?.flows ?? []].sort((a, b) => Number(a.state === "good") - Number(b.state === "good"));
  return card("Flows", error && failure(error), body && flowTable(pages.first(flows)), pages.more(flows));
}

/** @param {Context} context @returns {Listener | Promise<void>} */
export function showSeries({ root, parameters, signal, ask, redraw }) {
  if (!["path", "device", "cpu"].some((name) => parameters.has(name))) return Promise.reject(new Error("This address names no path, device or cpu."));
  const subject = subjectOf(Object.fromEntries(parameters));
  const [readings, chartHeading, flows, past] = ["readings", undefined, "flows", "past"].map(slot);
  const charts = seriesCharts(signal);
  const pages = { incidents: pager(20, redraw), events: pager(5, redraw), flows: pager(10, redraw) };
  fill(root, make("section", {}, make("h1", {}, subjectTitle(subject)), readings), make("section", { id: "charts" }, chartHeading, charts.element), flows, past);

  return (live) => {
    const { span, buttons } = range(parameters, live, redraw);
    const answer = askSeries(ask, subject, span);
    const happened = askPast(ask, live, span, subject);
    patch(readings, present(subject, live));
    patch(chartHeading, heading("Charts", buttons));
    charts.draw([{ subject, answer }], span, [...eventBands(happened.events, span.to),
      ...happened.incidents.map((each) => ({ ...extent(each, span.to), tone: toneOf(each) }))]);
    patch(flows, flowCard(subject, live, ask, pages.flows));
    patch(past, card("Timeline", ...timeline(happened, span, live.now, pages, () => true)));
  };
}
