// One measure of a cell, sweep by sweep, with what happened meanwhile: as a chart and as a table.
import { make, mark, table } from "./dom.js";
import { MEASURES, change, hostChange, instant } from "./format.js";
import { SHARE_AXIS } from "./plot.js";
import { sweepAddress, sweepLink } from "./regressions.js";
import { SECOND, timeAxis } from "./time.js";
import { extent, incidentAddress, incidentTitle, kindOf, lasted, toneOf } from "./trouble.js";

const HEADROOM = 1.2; // for the marks along the top
const MARGIN = 0.03;

/** @param {Point} point */
const isRegressed = (point) => point.verdict === "regressed" && point.measure_verdict === "regressed";

/** Results that were in order may have followed the baseline's last sweep, which can be an old pin. @param {Point[]} points @param {Regression} regression */
export const lastInOrder = (points, { since, comparison }) => points.filter(({ sweep, time, verdict }) => sweep === comparison.since
  || (Date.parse(time) < Date.parse(since) && ["ok", "improved"].includes(verdict))).at(-1);

/** @param {HostChange[]} [changes] */
export const changeList = (changes = []) => changes.length > 0 && make("ul", {}, ...changes.map((each) => make("li", {}, hostChange(each))));

/** A sweep without a result repeats the changes of the one before it, as does the next point. @param {Trend} trend @returns {(Point | Gap)[]} oldest first */
function sweepsOf({ points, gaps }) {
  /** @type {Set<string>} */
  let told = new Set();
  return [...points, ...gaps].sort((a, b) => Date.parse(a.time) - Date.parse(b.time)).map((each) => {
    const fresh = each.host_changes?.filter((one) => !told.has(hostChange(one)));
    told = new Set("reason" in each ? each.host_changes?.map(hostChange) : []);
    return { ...each, host_changes: fresh?.length ? fresh : undefined };
  });
}

/** @param {Point | Gap} sweep @param {number | null} y @param {string} [words] @returns {XY} */
const at = ({ time, sweep }, y, words) => ({ x: Date.parse(time), y, words, href: sweepAddress(sweep) });

/** @param {Trend} trend @returns {Line[]} */
function resultLines({ points, changes: steps }) {
  const having = (/** @type {"baseline" | "limit"} */ name) => points.filter((point) => point[name] !== undefined).map((point) => at(point, point[name] ?? null));
  const those = (/** @type {(point: Point) => unknown} */ test) => points.filter(test).map((point) => at(point, point.value));
  const levels = steps.length ? [at(points[0], steps[0].before),
    ...steps.flatMap((step) => [at(points[step.index], step.before), at(points[step.index], step.after)]),
    at(points[points.length - 1], steps[steps.length - 1].after)] : [];
  return [
    { label: "result", hue: 0, points: those(() => true) },
    { label: "baseline", hue: -1, kind: "level", points: having("baseline") },
    { label: "threshold", hue: -1, tone: "bad", kind: "level", points: having("limit") },
    { label: "level between steps", hue: 1, kind: "reference", points: levels },
    { label: "regressed", hue: -1, tone: "bad", kind: "highlight", symbol: "crossRot", points: those(isRegressed) },
    { label: "pinned", hue: 4, kind: "highlight", symbol: "circle", points: those((point) => point.pinned && !point.accepted) },
    { label: "accepted", hue: 2, kind: "highlight", symbol: "rect", points: those((point) => point.accepted) },
  ];
}

/** These have a time and no value, so each kind has a row along the top. @param {(Point | Gap)[]} sweeps @param {Incident[]} incidents @param {Axis} x @returns {Line[]} */
function eventLines(sweeps, incidents, { min = 0, max = 0 }) {
  const begins = (/** @type {Incident} */ each) => ({ x: Math.max(Date.parse(each.began), min), y: 0, words: kindOf(each).title, href: incidentAddress(each) });
  /** @type {Line[]} */
  const lines = [
    { label: "host change", hue: 1, symbol: "rectRot", points: sweeps.flatMap((each) => (each.host_changes ? [at(each, 0, each.host_changes.map(({ what }) => what).join(", "))] : [])) },
    { label: "no verdict", hue: -1, symbol: "rect", points: sweeps.flatMap((each) => ("reason" in each ? [at(each, 0, each.reason)] : [])) },
    { label: "incident", hue: -1, tone: "bad", symbol: "triangle", points: incidents.map(begins).filter((each) => each.x <= max).sort((a, b) => a.x - b.x) },
  ];
  return lines.filter((line) => line.points.length).map((line, row) => ({ ...line, kind: "events", points: line.points.map((point) => ({ ...point, y: row })) }));
}

/** Its title has the dates, which its ticks may lack. @param {(Point | Gap)[]} sweeps @returns {Axis} */
function axisOf(sweeps) {
  const [first, last] = [sweeps[0], sweeps[sweeps.length - 1]].map(({ time }) => Date.parse(time));
  const margin = first < last ? Math.max(MARGIN * (last - first), SECOND) : 0;
  return { ...timeAxis(first - margin, last + margin), title: new Intl.DateTimeFormat(undefined, { dateStyle: "medium" }).formatRange(first, last) };
}

/** @param {ReturnType<typeof import("./plot.js").plot>} chart @param {Trend} trend @param {Incident[]} incidents @param {number} now */
export function drawTrend(chart, trend, incidents, now) {
  const sweeps = sweepsOf(trend);
  const x = axisOf(sweeps);
  const { format } = MEASURES[trend.measure];
  const top = HEADROOM * trend.points.reduce((most, { value, baseline = 0, limit = 0 }) => Math.max(most, value, baseline, limit), 0);
  const y = trend.measure === "loss_ratio" ? { ...SHARE_AXIS, suggestedMax: Math.max(top, SHARE_AXIS.suggestedMax ?? 0) } : { title: "", format, min: 0, suggestedMax: top || 1000 };
  chart.draw([...resultLines(trend).filter((line) => line.points.length), ...eventLines(sweeps, incidents, x)], x, y,
    incidents.map((each) => ({ ...extent(each, Math.min(now, x.max ?? now)), tone: toneOf(each) })));
}

/** What sets a result apart from the one before it. @param {Point} point @param {Point | undefined} before of those with a verdict @param {Trend} trend @returns {Child[]} */
function newsOf(point, before, { measure, changes: steps }) {
  const { format } = MEASURES[measure];
  const [step, wasRegressed] = [steps.find(({ sweep }) => sweep === point.sweep), before && isRegressed(before) && !before.accepted];
  const isInOrder = ["ok", "improved"].includes(point.measure_verdict);
  return [
    !before && "The first result shown.",
    isRegressed(point) && !wasRegressed && `Regressed${point.baseline === undefined ? "" : ` from ${format(point.baseline)}`} to ${format(point.value)}.`,
    wasRegressed && isInOrder && "Back within the threshold.",
    step && `A step from ${format(step.before)} to ${format(step.after)}${step.before ? ` (${change(step.after / step.before - 1)})` : ""}.`,
    point.accepted && "This level was accepted.",
    point.pinned && "Pinned as a baseline.",
  ].flatMap((sentence) => (sentence ? [make("p", {}, sentence)] : []));
}

/** A row is made only if it is shown. @param {Trend} trend @param {boolean} all @returns {TrendRow[]} */
function sweepRows(trend, all) {
  const { format } = MEASURES[trend.measure];
  /** @type {Point | undefined} */
  let judged;
  return sweepsOf(trend).flatMap((each, index, sweeps) => {
    const previous = sweeps[index - 1];
    const isGap = "reason" in each;
    const isRepeat = isGap && previous && "reason" in previous && previous.reason === each.reason;
    const news = isGap ? [make("p", {}, each.reason)] : newsOf(each, judged, trend);
    if (!isGap && (!judged || each.verdict !== "not_judged")) judged = each;
    if (!all && !each.host_changes && (isRepeat || !news.length)) return [];
    return [{ key: each.sweep, time: each.time, fields: () => [
      sweepLink(each.sweep, each.time), format(isGap ? undefined : each.value),
      mark(isGap || each.verdict === "not_judged" ? "not_judged" : each.measure_verdict),
      [...news, !isGap && each.flags && make("p", {}, `Flagged ${each.flags.join(", ")}.`), changeList(each.host_changes)],
    ] }];
  });
}

/** @param {Incident} incident @param {number} now @returns {TrendRow} */
const incidentRow = (incident, now) => ({ key: incident.id, time: incident.began, fields: () => [
  instant(incident.began), "", "",
  [make("p", {}, ...incidentTitle(incident), incident.ended ? `, for ${lasted(incident, now)}` : ", still open"), make("p", {}, incident.summary)],
] });

/** Newest first. @param {Trend} trend @param {Incident[]} incidents @param {number} now @param {boolean} all sweeps, or those that brought news @param {Pager} pages */
export function trendTable(trend, incidents, now, all, pages) {
  const rows = [...sweepRows(trend, all), ...incidents.map((each) => incidentRow(each, now))].sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
  const shown = pages.first(rows);
  return [table(["When", "Result", "Verdict", "What changed"], shown.map(({ fields }) => fields()), "", shown.map(({ key }) => key)), pages.more(rows)];
}
