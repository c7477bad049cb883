// The cells that are regressed: a row for each path or import.
import { address, card, keyed, link, make, note, table, warning } from "./dom.js";
import { JUDGED, MEASURES, beyondLimit, change, counted, instant } from "./format.js";
import { REFRESH } from "./time.js";
import { groups, subjectKey } from "./trouble.js";

const MOST_UNFOLDED = 50;

const collator = new Intl.Collator(undefined, { numeric: true });

/** @param {string} id */
export const sweepAddress = (id) => address("sweep", { id });

/** @param {string} id @param {string} time */
export const sweepLink = (id, time) => link(sweepAddress(id), instant(time));

/** By their settings as numbers, and last by size: 512 comes before 1K. @template {Identity} T @param {T[]} cells */
export function byCell(cells) {
  const order = (/** @type {Identity} */ { cell, settings }) => [
    cell.replace(/^size=\S+/, "").replace(/(\w+)=\S+/g, (term, name) => (typeof settings?.[name] === "number" ? `${name}=${settings[name]}` : term)),
    String(settings?.size),
  ];
  return cells.map((each) => ({ each, order: order(each) }))
    .sort((a, b) => collator.compare(a.order[0], b.order[0]) || collator.compare(a.order[1], b.order[1])).map(({ each }) => each);
}

/** From what to what. @param {string} measure @param {Finding} finding @param {Comparison} comparison */
export function fall(measure, { value, baseline, limit, change_ratio: ratio }, comparison) {
  const [{ title, format }, beyond] = [JUDGED[measure], beyondLimit(comparison, measure)];
  const share = ratio === undefined || measure === "loss_ratio" ? "" : ` (${change(ratio)})`;
  const movement = baseline === undefined ? `is ${format(value)}` : `went from ${format(baseline)} to ${format(value)}${share}`;
  return `${title} ${movement}. ${beyond ? `It is ${beyond}, and the` : "The"} threshold is ${format(limit)}.`;
}

/** @param {Regression} regression */
const findingOf = ({ comparison, regressed_measure: measure = "" }) => comparison.measures?.[measure];

/** How many times worse than its limit. @param {Regression} regression */
function excess(regression) {
  const { value = 1, limit = value } = findingOf(regression) ?? {};
  return Math.max(value / limit, limit / value);
}

/** @param {Regression} regression @param {string} text */
const historyLink = ({ path, cell, regressed_measure: measure = "" }, text) => link(address("history", { path, cell, measure: measure in MEASURES ? measure : undefined }), text);

/** @param {Regression} regression */
function item(regression) {
  const { format, title } = JUDGED[regression.regressed_measure ?? "throughput_bps"];
  const { value, baseline } = findingOf(regression) ?? {};
  return keyed(regression.cell, make("li", {}, historyLink(regression, regression.cell),
    `: ${title.toLowerCase()} ${baseline === undefined ? "" : `from ${format(baseline)} to `}${format(value)}`));
}

/** The worst cell stands for all, and the time is the earliest. @param {Regression[]} cells @param {boolean} open @returns {Field[]} */
function row(cells, open) {
  const worst = cells.reduce((one, other) => (excess(other) > excess(one) ? other : one));
  const first = cells.reduce((one, other) => (other.since < one.since ? other : one));
  return [
    [historyLink(worst, `${worst.path} ${worst.cell}`)], sweepLink(first.first_sweep, first.since),
    [make("p", {}, worst.comparison.summary), cells.length > 1 && make("details", { open },
      make("summary", {}, `The worst of ${counted(cells.length, "regressed cell")}`),
      make("ul", {}, ...byCell(cells).slice(0, MOST_UNFOLDED).map(item)),
      cells.length > MOST_UNFOLDED && note(`These are the first ${MOST_UNFOLDED}. The sweep has all.`))],
  ];
}

/** Nothing, if none is. @param {Ask} ask @param {Live} live @param {Subject} [path] only of this one */
export function regressionCard(ask, live, path) {
  /** @type {Answer<{ regressions: Regression[] }>} */
  const { body, error } = ask("regressions", { maxAge: REFRESH }, live.version);
  const cells = (body?.regressions ?? []).filter((each) => !path || subjectKey(each) === subjectKey(path));
  const expected = cells.length > 0 || live.status.incidents.some(({ kind }) => kind === "regressed");
  const byPath = groups(cells, subjectKey);
  return expected && Boolean(cells.length || error) && card("Regressed cells", error && warning(`This list may be out of date: ${error}.`),
    table(["Cell", "Since", "What happened"], [...byPath.values()].map((own) => row(own, Boolean(path))), "", [...byPath.keys()]));
}
