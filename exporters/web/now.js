// The view of what is bad, where, and since when.
import { askSeries, eventBands, seriesCharts } from "./charts.js";
import { button, card, choose, fill, heading, labelled, make, note, pager, slot } from "./dom.js";
import { patch } from "./patch.js";
import { HUES } from "./plot.js";
import { regressionCard } from "./regressions.js";
import { coreTable, incomingTable, pathTable, portTable, troubledFirst } from "./tables.js";
import { range } from "./time.js";
import { askPast, timeline } from "./timeline.js";
import { gravestFirst, incidentItem, oneOfEachKind, pathSubject, subjectKey, subjectTitle } from "./trouble.js";

const FEWEST_CHARTED = 4;
const MOST_CHARTED = HUES.length;

/** @param {Path} path */
const titleOf = (path) => subjectTitle(pathSubject(path));

/** One of each kind comes before a second of any, so that a flood of one kind hides no other. @param {Live} live @param {Pager} pages */
function openCard({ status: { incidents }, now }, pages) {
  const sorted = gravestFirst(incidents);
  const leaders = oneOfEachKind(incidents);
  const shown = new Set([...leaders, ...pages.first([...new Set([...leaders, ...sorted])])]);
  return incidents.length > 0 && card("Open incidents",
    make("ul", { className: "incidents" }, ...sorted.filter((each) => shown.has(each)).map((each) => incidentItem(each, now))),
    shown.size < sorted.length && pages.more(sorted));
}

/** The user's choice, or else the most troubled. @param {Path[]} paths @param {Live} live @param {URLSearchParams} parameters */
function chartedPaths(paths, { status, recent = [] }, parameters) {
  const chosen = parameters.getAll("chart");
  const troubled = new Set([...status.incidents, ...recent].map(subjectKey));
  return chosen.length ? paths.filter((path) => chosen.includes(titleOf(path))).slice(0, MOST_CHARTED)
    : paths.filter((path) => path.warm).filter((path, index) => index < FEWEST_CHARTED || troubled.has(subjectKey(pathSubject(path)))).slice(0, MOST_CHARTED);
}

/** When the charts are full, the path that has been there longest gives way. @param {Path} path @param {Path[]} charted @param {Context} context */
function chartBox(path, charted, { parameters, redraw }) {
  const checked = charted.includes(path);
  const onchange = () => {
    const others = (parameters.has("chart") ? parameters.getAll("chart") : charted.map(titleOf)).filter((title) => title !== titleOf(path));
    choose(parameters, "chart", ...checked ? others : [...others, titleOf(path)].slice(-MOST_CHARTED));
    redraw();
  };
  return make("input", { type: "checkbox", checked, onchange, title: "Chart it", ariaLabel: `Chart ${titleOf(path)}` });
}

/** @param {Context} context */
function finder({ parameters, redraw }) {
  const field = make("input", { type: "search", name: "find", value: parameters.get("find") ?? "", placeholder: "name, peer or device" });
  field.oninput = () => {
    choose(parameters, "find", ...field.value ? [field.value] : []);
    redraw();
  };
  return labelled("Find", field);
}

/** @param {Path} path @param {string} words */
function isFound(path, words) {
  const text = [titleOf(path), path.transport, path.tx.device, path.rx.device].join(" ").toLowerCase();
  return words.toLowerCase().split(" ").every((word) => text.includes(word));
}

/** @param {Live} live @param {Pager} pages */
function hostCards(live, pages) {
  const { lent, ports, cpus } = live.status;
  return [
    card("Ports", portTable(ports, live)),
    lent.length > 0 && card("Incoming paths", incomingTable(pages.first(lent)), pages.more(lent), note("Their senders judge them.")),
    card("Pinned cores", coreTable(cpus), cpus.length > 0 && note("A spinning core is always busy. Useful time says how near it is to its limit.")),
  ];
}

/** @param {Context} context @returns {Listener} */
export function showNow(context) {
  const { root, parameters, signal, ask, redraw } = context;
  const [open, past, chartHeading, paths, host] = ["open", "past", undefined, "paths", "host"].map(slot);
  const charts = seriesCharts(signal, ["throughput_bps", "loss_ratio", "rtt_seconds", "retransmit_ratio"]);
  const pages = { open: pager(20, redraw), incidents: pager(5, redraw), events: pager(3, redraw), paths: pager(20, redraw), incoming: pager(10, redraw) };
  const chartCard = make("section", { id: "charts", hidden: true }, chartHeading, charts.element);
  const chartTroubled = () => {
    choose(parameters, "chart");
    redraw();
  };
  fill(root, open, past, chartCard, make("section", {}, heading("Paths", finder(context)), paths), host);

  return (live) => {
    const { span, buttons } = range(parameters, live, redraw);
    const happened = askPast(ask, live, span);
    const sorted = troubledFirst(live);
    const charted = chartedPaths(sorted, live, parameters);
    const found = sorted.filter((path) => isFound(path, parameters.get("find") ?? ""));
    chartCard.hidden = !charted.length;
    charts.draw(charted.map(pathSubject).map((subject) => ({ subject, answer: askSeries(ask, subject, span) })), span, eventBands(happened.events, span.to));
    patch(open, openCard(live, pages.open), regressionCard(ask, live));
    patch(past, make("section", {}, heading("Timeline", buttons), ...timeline(happened, span, live.now, pages, ({ ended }) => ended)));
    patch(chartHeading, heading("Charts", parameters.has("chart") ? button("Chart the most troubled", chartTroubled)
      : charted.length < sorted.length && note("Of the most troubled paths. Tick others below.")));
    patch(paths, pathTable(pages.paths.first(found), live, sorted.length ? "No path matches." : "No path is configured.",
      (path) => chartBox(path, charted, context)), pages.paths.more(found));
    patch(host, ...hostCards(live, pages.incoming));
  };
}
