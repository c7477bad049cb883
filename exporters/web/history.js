// The view of one cell over time: whether it is regressed, since when, and what changed.
import { call, query } from "./api.js";
import { actions, button, card, choose, failure, fill, heading, keyed, labelled, link, make, note, pager, signed, slot, stale, switcher } from "./dom.js";
import { MEASURES, count, counted } from "./format.js";
import { patch } from "./patch.js";
import { plot } from "./plot.js";
import { byCell, fall, sweepLink } from "./regressions.js";
import { MINUTE, REFRESH } from "./time.js";
import { changeList, drawTrend, lastInOrder, trendTable } from "./trend.js";
import { pathSubject, subjectKey, subjectOf } from "./trouble.js";

const MOST_POINTS = 20000;
const MOST_INCIDENTS = 500;

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/** A list that is rebuilt only when its names change, since it may be open. @param {string} name @param {string} label @param {(value: string) => void} chose */
function picker(name, label, chose) {
  const select = make("select", { name, onchange: () => chose(select.value) });
  let offered = "";
  /** @param {string[]} names @param {string} chosen */
  function offer(names, chosen) {
    const all = names.includes(chosen) ? names : [chosen, ...names];
    if (offered !== JSON.stringify(all)) fill(select, ...all.map((value) => make("option", { value }, value)));
    if (offered !== JSON.stringify(all) || document.activeElement !== select) select.value = chosen;
    offered = JSON.stringify(all);
  }
  return { element: labelled(label, select), offer };
}

/** @param {URLSearchParams} parameters @param {Record<string, string | undefined>} choices that replace all but the measure */
function chooseCell(parameters, choices) {
  for (const name of [...parameters.keys()].filter((each) => each !== "measure")) choose(parameters, name);
  for (const [name, value] of Object.entries(choices)) choose(parameters, name, ...value === undefined ? [] : [value]);
}

/**
 * The cells of the chosen path, or else of any. An address that names no cell is completed, so that the view stays on it.
 * @param {Context} context @param {Live} live @returns {Answer<CellHistory>}
 */
function askCells({ parameters, ask }, live) {
  const listOf = (/** @type {Record<string, string>} */ filter, maxAge = MINUTE) => ask(`history?${query({ ...filter, limit: 1 })}`, { maxAge }, live.version);
  /** @type {Answer<CellHistory>} */
  const meant = parameters.has("cell") && parameters.has("path") ? {} : listOf(Object.fromEntries([...parameters].filter(([name]) => name !== "measure")), REFRESH);
  const { path, cell } = (meant.body?.cell ? meant.body : meant.body?.cells[0]) ?? {};
  if (cell !== undefined) chooseCell(parameters, { path, cell });
  const own = parameters.has("path") ? listOf({ path: parameters.get("path") ?? "" }) : meant;
  return { ...own.error && !own.body ? listOf({}) : own, error: meant.error };
}

/** The measure in the address if the cell has it, or else the one that regressed. @param {Context} context @param {string} version @returns {Answer<CellHistory>} */
function askTrend(context, version) {
  const { parameters, ask } = context;
  const [path, cell, measure, limit] = ["path", "cell", "measure", "limit"].map((name) => parameters.get(name) ?? undefined);
  /** @type {Answer<CellHistory>} */
  const answer = ask(`history?${query({ path, cell, measure, limit })}`, { maxAge: limit ? MINUTE : REFRESH }, version);
  const { measures = [], regression } = answer.body ?? {};
  const regressed = regression?.regressed_measure;
  if (measure !== undefined && measures.length && !measures.includes(measure)) choose(parameters, "measure");
  else if (measure === undefined && regressed && measures.includes(regressed)) choose(parameters, "measure", regressed);
  else return answer;
  return askTrend(context, version);
}

/** Those of the path and of its ports. A regression is marked already. @param {Ask} ask @param {Live} live @param {Trend} trend */
function askIncidents(ask, live, trend) {
  const subject = subjectOf(trend);
  const path = live.status.paths.find((each) => subjectKey(pathSubject(each)) === subjectKey(subject));
  const ports = [path?.tx, path?.rx].flatMap((end) => (end?.device && !end.host ? [subjectOf(end)] : []));
  const [since] = [trend.points[0]?.time, trend.gaps[0]?.time].filter(Boolean).sort();
  const subjects = new Map((since && trend.transport !== "import" ? [subject, ...ports] : []).map((each) => [subjectKey(each), each]));
  /** @type {Answer<IncidentPage>[]} */
  const answers = [...subjects.values()].map((each) => ask(`incidents?${query({ path: each.path, peer: each.peer, device: each.device, limit: MOST_INCIDENTS })}`,
    { maxAge: MINUTE, times: { since } }, live.version));
  const found = new Map(answers.flatMap(({ body }) => body?.incidents ?? []).map((each) => [each.id, each]));
  return {
    incidents: [...found.values()].filter((each) => each.kind !== "regressed" && subjects.has(subjectKey(each))),
    incomplete: answers.some(({ body, error }) => error ?? body?.next),
  };
}

/** @param {Regression} regression @param {Actions} act */
function acceptance({ sweep, acceptable, comparison }, act) {
  if (!acceptable) return note("This level cannot be accepted: a result with a fault of the link is no baseline.");
  const isLimited = Object.values(comparison.measures ?? {}).some((each) => each.under_minimum || each.over_maximum);
  return make("p", { className: "faint" }, act.button("Accept this level", () => call(`baselines/${encodeURIComponent(sweep)}`, { method: "PUT" })),
    " If the change was meant: it pins the latest regressed sweep, as the baseline of all its cells.",
    isLimited && " The next sweep with the same limit will still miss it.");
}

/** When, from what to what, and what changed. @param {Regression} regression @param {Trend} trend @param {Actions} act */
function explanation(regression, { points }, act) {
  const { first_sweep: first, since, sweep, time, comparison } = regression;
  const lastGood = lastInOrder(points, regression);
  const flags = points.find((point) => point.sweep === sweep)?.flags;
  /** @type {[string, Child][]} */
  const facts = [
    ["Last at the baseline", lastGood && sweepLink(lastGood.sweep, lastGood.time)],
    ["Regressed since", sweepLink(first, since)],
    ["Last found", sweep !== first && sweepLink(sweep, time)],
    ["Baseline", comparison.baseline_sweeps !== undefined && counted(comparison.baseline_sweeps, comparison.basis === "pinned" ? "pinned sweep" : "earlier sweep")],
    ["Likely cause", flags?.join(", ")],
  ];
  return [
    ...Object.entries(comparison.measures ?? {}).filter(([, each]) => each.verdict === "regressed")
      .map(([measure, finding]) => make("p", { className: "bad strong" }, signed("bad", fall(measure, finding, comparison)))),
    make("dl", {}, ...facts.map(([name, value]) => value && keyed(name, make("div", {}, make("dt", {}, name), make("dd", {}, value))))),
    comparison.host_changes && make("dl", {}, make("div", {}, make("dt", {}, "Changed on the host since the baseline"),
      make("dd", {}, changeList(comparison.host_changes) || "nothing that Warmwire records"))),
    acceptance(regression, act),
  ];
}

/** Of a cell that is not regressed. @param {Trend} trend */
function standing({ points, gaps, measure }) {
  const [last, gap, { title, format }] = [points.at(-1), gaps.at(-1), MEASURES[measure]];
  if (gap && (!last || gap.time > last.time)) {
    return make("p", { className: "warn" }, signed("warn", "The latest sweep, of "), sweepLink(gap.sweep, gap.time), `, has no verdict. ${gap.reason}`);
  }
  if (!last) return note("No sweep has judged this measure of this cell.");
  const against = last.baseline === undefined ? "It had no baseline: that takes three results, or a pin." : `The baseline was ${format(last.baseline)}.`;
  return make("p", {}, `${title} was ${format(last.value)} at `, sweepLink(last.sweep, last.time), ". ", last.accepted ? "That level is accepted." : against);
}

/** @param {Trend} trend @param {Context} context */
function measureButtons({ measures, measure, regression }, { parameters, redraw }) {
  const titleOf = (/** @type {string} */ name) => (regression?.comparison.measures?.[name]?.verdict === "regressed" ? signed("bad", MEASURES[name].title) : MEASURES[name].title);
  return measures.length > 1 && switcher("Measure", measures.map((name) => [name, titleOf(name)]), measure, (next) => {
    choose(parameters, "measure", next);
    redraw();
  });
}

/** @param {Trend} trend @param {Context} context */
function cutNote({ more_points: isCut, points, gaps }, { parameters, redraw }) {
  const showOlder = () => {
    choose(parameters, "limit", String(MOST_POINTS));
    redraw();
  };
  return isCut && make("p", { className: "faint" }, `Only the latest ${count(points.length + gaps.length)} sweeps are shown. `,
    Number(parameters.get("limit")) < MOST_POINTS && button("Show older ones", showOlder));
}

/** @param {Context} context */
function chooser({ parameters, redraw }) {
  const chose = (/** @type {Record<string, string>} */ choices) => {
    chooseCell(parameters, choices);
    if (!Object.hasOwn(MEASURES, parameters.get("measure") ?? "")) choose(parameters, "measure");
    redraw();
  };
  const paths = picker("path", "Path or import", (path) => chose({ path }));
  const cells = picker("cell", "Cell", (cell) => chose({ path: parameters.get("path") ?? "", cell }));
  const remarks = slot();
  const element = make("section", { id: "chooser", hidden: true }, make("div", { className: "actions" }, paths.element, cells.element), remarks);

  /** @param {CellHistory} list */
  function offer(list) {
    const path = parameters.get("path") ?? "";
    element.hidden = !list.paths?.length;
    paths.offer([...list.paths ?? []].sort(byName), path);
    cells.offer([...new Set(byCell(list.cells.filter((each) => each.path === path)).map(({ cell }) => cell))], parameters.get("cell") ?? "");
    patch(remarks, list.more_cells && note(`Only ${count(list.cells.length)} cells are offered, the latest measured. A sweep's result leads to each of its cells.`));
  }
  return { element, offer };
}

/** @param {Context} context @returns {Listener} */
export function showHistory(context) {
  const { root, parameters, signal, ask, redraw } = context;
  const [about, chartHeading, chartNotes, past] = ["about", undefined, undefined, "past"].map(slot);
  const [cells, chart, act, pages] = [chooser(context), plot("The cell over time. The table below has the numbers.", signal), actions(redraw), pager(10, redraw)];
  const chartCard = make("section", { id: "charts", hidden: true }, chartHeading, chart.element, chartNotes);
  const listButtons = () => switcher("Rows", [["changes", "Changes"], ["all", "Every sweep"]], parameters.get("show") ?? "changes", (next) => {
    choose(parameters, "show", next);
    redraw();
  });
  fill(root, cells.element, about, chartCard, past);

  /** @param {Trend} trend @param {Live} live @param {string} [error] */
  function draw(trend, live, error) {
    const { incidents, incomplete } = askIncidents(ask, live, trend);
    const { title } = MEASURES[trend.measure];
    patch(about, make("section", {}, make("h1", {}, `${title} of ${trend.path} ${trend.cell}`), stale(error),
      ...trend.regression ? explanation(trend.regression, trend, act) : [standing(trend)], act.failure()));
    if (chartCard.hidden) return;
    patch(chartHeading, heading(title, measureButtons(trend, context)));
    drawTrend(chart, trend, incidents, live.now);
    patch(chartNotes, note("Each point leads to its sweep. A result beyond the threshold is regressed if its reruns agree."), cutNote(trend, context));
    patch(past, make("section", {}, heading("What happened", listButtons()),
      ...trendTable(trend, incidents, live.now, parameters.get("show") === "all", pages), incomplete && note("Some incidents may be missing.")));
  }

  return (live) => {
    const list = askCells(context, live);
    const { body, error = list.error } = parameters.has("cell") && parameters.has("path") ? askTrend(context, live.version + act.version()) : {};
    const trend = /** @type {Trend | undefined} */ (body);
    if (list.body) cells.offer(list.body);
    chartCard.hidden = !trend || !(trend.points.length + trend.gaps.length);
    if (chartCard.hidden) patch(past);
    if (trend) draw(trend, live, error);
    else if (list.body?.paths?.length === 0) patch(about, card("History", note("No cell has been swept yet."), link("#sweeps", "Start a sweep")));
    else patch(about, error ? make("section", {}, failure(error)) : note("Loading…"));
  };
}
