// The table of a result's cells, and that of a comparison. Verdicts and changes are the daemon's.
import { address, link, make, mark, table } from "./dom.js";
import { JUDGED, beyondLimit, change, count, percent, rate, seconds } from "./format.js";
import { isImported, subjectOf, tellingTerms } from "./variation.js";

/** @type {typeof JUDGED} */
export const FIGURES = {
  ...JUDGED,
  loss_ratio: { title: "Loss", format: percent },
  rtt_p99_seconds: { title: "Round trip, 99th percentile", format: seconds },
  algbw_bps: { title: "Algorithm bandwidth", format: rate },
  busbw_bps: { title: "Bus bandwidth", format: rate },
};

/** The one that gives the verdict. @param {CellPair} pair */
export const leadingMeasure = ({ before, after }) => ["latency_seconds", "lossfree_bps", "throughput_bps"]
  .find((measure) => after?.measures[measure] ?? before?.measures[measure]) ?? "throughput_bps";

/** Of its slower port. A virtual device claims a speed too, so only a cell that crossed a wire has one. @param {Cell} cell @param {Sweep} sweep */
export function lineRate(cell, { host }) {
  const used = cell.wire === "crossed" ? cell.trials.find(({ ports }) => ports?.length)?.ports ?? [] : [];
  const speeds = used.flatMap(({ host: at, device, netns }) => host.ports
    ?.find((port) => port.host === at && port.device === device && port.netns === netns)?.speed_bps ?? []);
  return speeds.length ? Math.min(...speeds) : undefined;
}

/** @param {Child} main @param {Child[]} remarks */
const stacked = (main, ...remarks) => make("span", {}, main, ...remarks.map((remark) => remark && make("small", { className: "below" }, remark)));

/** @param {CellSide | undefined} side @param {string} measure */
const figure = (side, measure) => side?.measures[measure] && FIGURES[measure].format(side.measures[measure]?.value);

/** @param {CellSide} side @param {string} measure */
function withSpread(side, measure) {
  const { value = 0, std } = side.measures[measure] ?? {};
  return side.measures[measure] && make("span", {}, figure(side, measure), std !== undefined && make("small", {}, ` ± ${(100 * std / (value || 1)).toFixed(1)}%`));
}

/** Another tool's cells have long names, of which most is the same in all. @param {Identity} cell @param {Variation} variation */
const nameOf = (cell, variation) => (isImported(cell) ? [subjectOf(cell), ...tellingTerms(cell, variation)].join(" ") : `${cell.path} ${cell.cell}`);

/** What follows a verdict: the change of the measure that it is about. @param {CellPair} pair */
function movement(pair) {
  const findings = Object.entries(pair.comparison?.measures ?? {});
  const regressed = pair.verdict === "regressed" ? findings.find(([, each]) => each.verdict === "regressed") : findings.find(([name]) => beyondLimit(pair.comparison, name));
  const unmeasured = Object.entries(pair.comparison?.limits ?? {}).find(([, each]) => each.state === "unmeasured");
  if (unmeasured && !regressed) return `no figure for ${unmeasured[0]}`;
  const [measure, found] = regressed || [leadingMeasure(pair), pair.comparison?.measures?.[leadingMeasure(pair)]];
  const named = measure === leadingMeasure(pair) ? "" : `${FIGURES[measure].title.toLowerCase()} `;
  const beyond = beyondLimit(pair.comparison, measure);
  if (beyond) return named ? `${named}${FIGURES[measure].format(found?.value)}, ${beyond}` : beyond;
  if (measure === "loss_ratio") return `${named}${percent(found?.value)}`;
  return found?.change_ratio === undefined ? named : named + change(found.change_ratio);
}

/** @param {(string | undefined | false)[]} sentences @returns {Field} */
const paragraphs = (sentences) => (sentences.some(Boolean) ? sentences.map((sentence) => sentence && make("p", {}, sentence)) : undefined);

/** @param {CellSide | undefined} side @param {Record<string, string>} meanings */
const flagWords = (side, meanings) => side?.flags.map((flag) => (meanings[flag] ? `${flag}: ${meanings[flag]}.` : flag)) ?? [];

/** @param {CellSide} side */
const doubtful = (side) => (side.status === "valid" ? undefined : mark(side.status));

/** @param {Cell} cell */
function gpuWork({ measures: { gpu_calls_per_second: calls, gpu_busy_ratio: busy } }) {
  return calls && stacked(`${count(calls.value)} calls/s`, busy && `${percent(busy.value)} busy`);
}

/** @param {CellPair} pair @param {Result} result @param {Record<string, string>} meanings @returns {Record<string, Field>} */
function cellRow(pair, { sweep, variation }, meanings) {
  const cell = /** @type {Cell} */ (pair.after);
  const [leading, speed, own] = [leadingMeasure(pair), lineRate(cell, sweep), !isImported(cell)];
  const shown = (/** @type {string} */ measure) => (measure === leading ? withSpread(cell, measure) : undefined);
  const tail = own && figure(cell, "rtt_p99_seconds");
  return {
    Cell: [link(address("history", { path: cell.path, cell: cell.cell }), nameOf(cell, variation)), own && make("small", {}, ` ${cell.transport}`)],
    Throughput: shown("throughput_bps"),
    "Loss-free rate": shown("lossfree_bps"),
    Latency: shown("latency_seconds"),
    "Algorithm bandwidth": figure(cell, "algbw_bps"),
    "Bus bandwidth": figure(cell, "busbw_bps"),
    Loss: figure(cell, "loss_ratio"),
    "Round trip": cell.measures.rtt_p50_seconds && stacked(figure(cell, "rtt_p50_seconds"), tail && `p99 ${tail}`),
    "GPU work": gpuWork(cell),
    Wire: own && cell.status !== "failed" ? stacked(mark(cell.wire), speed !== undefined && `at ${rate(speed)}`) : undefined,
    "Limited by": cell.limited_by === "unknown" ? undefined : make("span", { className: "wraps" }, cell.limited_by.replaceAll("_", " ")),
    Verdict: stacked(mark(cell.verdict), movement(pair), doubtful(cell)),
    Why: paragraphs([!["ok", "no_baseline"].includes(cell.verdict) && cell.comparison?.summary, cell.error, ...flagWords(cell, meanings), ...cell.notes]),
  };
}

/** @param {CellPair} pair @param {Result} result @param {Record<string, string>} meanings @returns {Record<string, Field>} */
function pairRow(pair, { variation }, meanings) {
  const { before, after, verdict, comparison } = pair;
  const leading = leadingMeasure(pair);
  const { change_ratio: changed, threshold_ratio: threshold } = comparison?.measures?.[leading] ?? {};
  const side = (/** @type {CellSide | undefined} */ each) => (each ? stacked(withSpread(each, leading), doubtful(each)) : make("span", { className: "faint" }, "not measured"));
  const both = (/** @type {string} */ measure) => ((after ?? before)?.measures[measure] ? stacked(figure(after, measure) ?? "–", before?.measures[measure] && `was ${figure(before, measure)}`) : undefined);
  const others = flagWords(before, meanings).filter((words) => !flagWords(after, meanings).includes(words));
  return {
    Cell: [nameOf(pair, variation)],
    "Other sweep": side(before),
    "This sweep": side(after),
    Change: changed === undefined ? undefined : stacked(change(changed), threshold !== undefined && `threshold ${(100 * threshold).toFixed(1)}%`),
    "Bus bandwidth": both("busbw_bps"),
    Loss: both("loss_ratio"),
    "Round trip": both("rtt_p50_seconds"),
    Verdict: stacked(mark(verdict), verdict === "regressed" && comparison?.measures?.[leading]?.verdict !== "regressed" && movement(pair)),
    Why: paragraphs([(verdict === "not_judged" || (verdict === "regressed" && !isImported(pair))) && comparison?.summary,
      ...flagWords(after, meanings), ...others.map((words) => `In the other sweep, ${words}`)]),
  };
}

/** @param {CellPair[]} pairs some of the result's @param {Result} result @param {Record<string, string>} meanings of flags @param {string} empty */
export function cellTable(pairs, result, meanings, empty) {
  const rows = pairs.map((pair) => (result.compared ? pairRow : cellRow)(pair, result, meanings));
  return table(Object.keys(rows[0] ?? {}), rows.map(Object.values), empty);
}
