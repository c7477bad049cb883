// The charts of a result or a comparison: what was asked for, against what was varied.
import { FIGURES, leadingMeasure, lineRate } from "./cells.js";
import { bytes, capitalised, count, counted, percent, rate, seconds } from "./format.js";
import { HUES, SHARE_AXIS } from "./plot.js";
import { abridgedApart, groups } from "./trouble.js";
import { isImported, lineOf, settingOf, subjectOf, termOf } from "./variation.js";

const MOST_ROWS = 48;
const MOST_TICKS = 40;
const MOST_POINTS = 400; // of a line
const MOST_CLIFFS = 5;
const LOG_SPAN = 8; // values that differ by this factor get a logarithmic axis
const FAR_BELOW = 0.1; // of the line rate

/** @type {Record<string, { word: string, title: string, format: typeof rate }>} */
const SETTINGS = {
  size: { word: "size", title: "Message size", format: bytes },
  rate: { word: "offered rate", title: "Offered rate", format: rate },
};

/** An invalid number is no measurement of the link, and is not drawn. @param {CellSide | undefined} side @param {string} measure */
const drawable = (side, measure) => (side?.status === "invalid" ? undefined : side?.measures[measure]);

/** @param {Result} result @param {string | undefined} setting @returns {[measure: string, setting: string | undefined][]} */
function wantedCharts({ sweep, pairs, variation }, setting) {
  if (String(sweep.request?.preset).toLowerCase() === "latency") return [["rtt_p50_seconds", setting], ["rtt_p99_seconds", setting]];
  const leading = new Set(pairs.map(leadingMeasure));
  const has = (/** @type {string} */ measure) => pairs.some(({ after }) => after?.measures[measure]);
  // At full rate a round trip is only the time in the cell's own queues.
  const paced = !leading.has("lossfree_bps") && pairs.some((pair) => !isImported(pair) && typeof pair.settings.rate === "number");
  const measures = [has("busbw_bps") ? "busbw_bps" : "algbw_bps", ...leading, ...paced ? ["rtt_p50_seconds"] : []];
  /** @type {[string, string | undefined][]} */
  const charts = measures.map((measure) => [measure, setting]);
  if (variation.axes.includes("rate") && !leading.has("lossfree_bps")) charts.splice(setting === "rate" ? 0 : charts.length, 0, ["loss_ratio", "rate"]);
  return charts;
}

/** Keeps the lowest and the highest of each run of points, so that a dip survives. @param {XY[]} points */
function thinned(points) {
  const run = Math.ceil((2 * points.length) / MOST_POINTS);
  if (points.length <= MOST_POINTS) return points;
  return Array.from({ length: Math.ceil(points.length / run) }, (_, index) => {
    const sorted = points.slice(index * run, (index + 1) * run).sort((a, b) => Number(a.y) - Number(b.y));
    return [...new Set([sorted[0], sorted[sorted.length - 1]])].sort((a, b) => a.x - b.x);
  }).flat();
}

/** @param {string} setting @param {number[]} values @returns {Axis} */
function settingAxis(setting, values) {
  const { title, format } = SETTINGS[setting] ?? { title: capitalised(setting.replaceAll("_", " ")), format: count };
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const log = least > 0 && most >= LOG_SPAN * least;
  const margin = (most - least || most) / 30;
  const tried = [...new Set(values)].sort((a, b) => a - b);
  const powers = Array.from({ length: 41 }, (_, power) => 2 ** power).filter((value) => value >= least && value <= most);
  // Offered rates are measured, and so are not round.
  const ticks = setting === "rate" ? undefined : [tried, ...log ? [powers] : []].find(({ length }) => length <= MOST_TICKS);
  return { title, format, log, ticks, min: log ? least / 1.15 : Math.max(least - margin, 0), max: log ? most * 1.15 : most + margin };
}

/** @param {string} measure @param {number[]} values @returns {Axis} */
function measureAxis(measure, values) {
  const { format } = FIGURES[measure];
  if (format === percent) return SHARE_AXIS;
  const log = format === seconds && Math.min(...values) > 0 && Math.max(...values) >= LOG_SPAN * Math.min(...values);
  return { title: format === seconds ? "Lower is better" : "", format, log, min: log ? undefined : 0 };
}

/** Those with a regression come first if not all fit. @template T @param {[T, CellPair[]][]} all @param {number} most */
function mostTelling(all, most) {
  const rank = (/** @type {CellPair[]} */ pairs) => Number(!pairs.some(({ verdict }) => verdict === "regressed"));
  const kept = new Set([...all].sort(([, a], [, b]) => rank(a) - rank(b)).slice(0, most));
  return all.filter((group) => kept.has(group));
}

/** A search offers whatever it tried last. @param {string} setting @param {string} measure @returns {Placing} */
const numberOf = (setting, measure) => (pair, side) => Number(
  (setting === "rate" && measure !== "lossfree_bps" ? side?.measures.offered_bps?.value : undefined) ?? settingOf(pair, setting));

/** One line's medians, their spread, and what they are compared with. @param {CellPair[]} pairs @param {Placing} place @param {string} measure @param {boolean} compared */
function pointsOf(pairs, place, measure, compared) {
  /** @type {(side: "before" | "after", figure: (pair: CellPair) => number | undefined) => XY[]} */
  const along = (side, figure) => thinned(pairs
    .map((pair) => ({ x: place(pair, pair[side]), y: figure(pair) ?? NaN, suspect: pair[side]?.status === "suspect" }))
    .filter(({ x, y }) => Number.isFinite(x + y)).sort((a, b) => a.x - b.x));
  const [own, low, high] = /** @type {const} */ (["value", "min", "max"]).map((figure) => along("after", ({ after }) => drawable(after, measure)?.[figure]));
  // A baseline's loss leaves out what overflowed in the host, so it is another figure.
  const reference = compared ? along("before", ({ before }) => drawable(before, measure)?.value)
    : along("after", ({ comparison }) => (measure === "loss_ratio" ? undefined : comparison?.measures?.[measure]?.baseline));
  return { own, low, high, reference };
}

/** @param {Result} result @param {[string, CellPair[]][]} all by lineOf(), or one without a name @param {Placing} place @param {string} measure @returns {Line[]} */
function linesOf({ compared }, all, place, measure) {
  const other = compared ? "other sweep" : "baseline";
  const subjects = abridgedApart(all.map(([, [pair]]) => subjectOf(pair)));
  /** @type {Line[]} */
  const lines = all.flatMap(([name, pairs], hue) => {
    const subject = subjectOf(pairs[0]);
    const label = name ? subjects.get(subject) + name.slice(subject.length) : "median";
    const { own, low, high, reference } = pointsOf(pairs, place, measure, compared);
    return /** @type {Line[]} */ ([
      { label, hue, points: own },
      { label: "", hue, kind: "low", points: low },
      { label: "", hue, kind: "high", points: high },
      { label: `${label}, ${other}`, hue, kind: "reference", minor: own.length > 0, points: reference },
    ]).filter(({ points }) => points.length);
  });
  return lines.some(({ minor }) => minor) ? [...lines, { label: other, hue: -1, kind: "reference", points: [] }] : lines;
}

/** It would flatten the curves of cells that were held far below it. @param {Result} result @param {string} measure @param {number[]} values */
function lineRates({ sweep }, measure, values) {
  if (measure !== "throughput_bps" && measure !== "lossfree_bps") return [];
  const top = Math.max(...values);
  const speeds = sweep.cells.flatMap((cell) => {
    const speed = lineRate(cell, sweep);
    return speed && (typeof cell.settings.rate !== "number" || top >= FAR_BELOW * speed) ? [speed] : [];
  });
  return [...new Set(speeds)];
}

/** @param {Result} result @param {CellPair[]} pairs @param {string} measure */
function cliffsIn({ sweep, variation }, pairs, measure) {
  const byFoot = new Map(sweep.cliffs.map((cliff) => [`${cliff.path} ${cliff.to_size} ${cliff.cell ?? ""}`, cliff]));
  return !byFoot.size ? [] : pairs.flatMap((pair) => {
    const cliff = byFoot.get(`${pair.path} ${pair.settings.size} ${pair.cell.split(" ").slice(1).join(" ")}`);
    const y = drawable(pair.after, measure)?.value;
    return cliff && y !== undefined && measure === leadingMeasure(pair) ? [{
      point: { x: cliff.to_size, y },
      words: `A cliff on ${lineOf(pair, variation, "size")}: ${percent(cliff.drop_ratio)} less throughput at ${bytes(cliff.to_size)} than at ${bytes(cliff.from_size)}.`,
    }] : [];
  });
}

/** @param {number} drawn @param {number} all @param {string} noun */
const leftOut = (drawn, all, noun) => (drawn < all ? [`${drawn} of ${counted(all, noun)} are drawn, those that regressed first. Find chooses others.`] : []);

/** @param {Result} result @param {CellPair[]} pairs @param {string} measure @param {string} setting @returns {ResultChart} */
function curveChart(result, pairs, measure, setting) {
  const all = [...groups(pairs, (pair) => lineOf(pair, result.variation, setting))];
  const drawn = mostTelling(all, HUES.length);
  const lines = linesOf(result, drawn, numberOf(setting, measure), measure);
  const points = lines.flatMap((line) => line.points);
  const [x, values] = [settingAxis(setting, points.map((point) => point.x)), points.map(({ y }) => Number(y))];
  const cliffs = setting === "size" && !result.compared ? cliffsIn(result, drawn.flatMap(([, own]) => own), measure) : [];
  for (const y of lineRates(result, measure, values)) {
    lines.push({ label: `line rate, ${rate(y)}`, hue: -1, kind: "limit", points: [x.min, x.max].map((end) => ({ x: Number(end), y })) });
  }
  if (cliffs.length) lines.push({ label: "cliff", hue: -1, kind: "marks", points: thinned(cliffs.map(({ point }) => point)) });
  return {
    title: `${FIGURES[measure].title} against ${SETTINGS[setting]?.word ?? setting.replaceAll("_", " ")}`,
    lines, x, y: measureAxis(measure, values),
    remarks: [...leftOut(drawn.length, all.length, "line"), ...cliffs.slice(0, MOST_CLIFFS).map(({ words }) => words),
      ...cliffs.length > MOST_CLIFFS ? [`The Markdown report has ${counted(cliffs.length - MOST_CLIFFS, "more cliff")}.`] : []],
  };
}

/** Words have no order, so each gets a row. If nothing was varied, each path does. @param {Result} result @param {CellPair[]} pairs @param {string} measure @param {string} [setting] @returns {ResultChart} */
function rowChart(result, pairs, measure, setting) {
  const nameOf = (/** @type {CellPair} */ pair) => (setting ? termOf(pair, setting).slice(setting.length + 1) : lineOf(pair, result.variation));
  const allRows = [...groups(pairs, nameOf)];
  const rows = mostTelling(allRows, MOST_ROWS);
  const allGroups = [...groups(rows.flatMap(([, own]) => own), (pair) => (setting ? lineOf(pair, result.variation, setting) : ""))];
  const drawn = mostTelling(allGroups, HUES.length);
  const names = rows.map(([name]) => name);
  /** @type {Line[]} */
  const lines = linesOf(result, drawn, (pair) => names.indexOf(nameOf(pair)), measure)
    .filter(({ label }) => label)
    .map((each) => ({ ...each, kind: each.kind ? "bars" : "dots", points: each.points.map(({ x, y, suspect }) => ({ x: Number(y), y: x, suspect })) }));
  const values = lines.flatMap(({ points }) => points.map(({ x }) => x));
  const labels = abridgedApart(names);
  const [min, max] = [-0.5, names.length - 0.5];
  for (const x of lineRates(result, measure, values)) {
    lines.push({ label: `line rate, ${rate(x)}`, hue: -1, kind: "limit", points: [min, max].map((y) => ({ x, y })) });
  }
  return {
    title: `${FIGURES[measure].title} by ${setting?.replaceAll("_", " ") ?? (pairs[0].settings.benchmark ? "benchmark" : "path")}`,
    lines, x: measureAxis(measure, values), y: { title: "", format: (row) => labels.get(names[row]) ?? "", rows: names.length, ticks: [...names.keys()], min, max },
    remarks: [...leftOut(rows.length, allRows.length, "row"), ...leftOut(drawn.length, allGroups.length, "line")],
  };
}

/** Of `pairs`, which are some of the result's. @param {Result} result @param {CellPair[]} pairs @param {string} [chosen] one of its axes */
export function* resultCharts(result, pairs, chosen) {
  for (const [measure, wanted] of wantedCharts(result, chosen)) {
    const measured = pairs.filter(({ before, after }) => drawable(after, measure) ?? drawable(before, measure));
    const placed = wanted ? measured.filter((pair) => settingOf(pair, wanted) !== undefined) : [];
    const [drawn, setting] = placed.length ? [placed, wanted] : [measured, undefined];
    if (!drawn.length) continue;
    yield setting && !result.variation.words.includes(setting) ? curveChart(result, drawn, measure, setting) : rowChart(result, drawn, measure, setting);
  }
}
