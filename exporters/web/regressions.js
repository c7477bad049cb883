// The cells that are regressed, by path.
import { address, card, keyed, link, make, table, warning } from "./dom.js";
import { counted, moment } from "./format.js";
import { REFRESH } from "./time.js";
import { groups, subjectKey, subjectTitle } from "./trouble.js";

const MOST_UNFOLDED = 3;

const byCell = new Intl.Collator(undefined, { numeric: true });

/** @param {Regression} each @returns {Field[]} */
const row = ({ path, cell, regressed_measure: measure, first_sweep: id, since, comparison }) => [
  [link(address("history", { path, cell, measure }), `${path} ${cell}`)], link(address("sweep", { id }), moment(since)), [comparison.summary],
];

/** @param {Regression[]} cells */
function ofPath(cells) {
  const sorted = [...cells].sort((a, b) => Number(a.settings.size) - Number(b.settings.size) || byCell.compare(a.cell, b.cell));
  return keyed(subjectKey(cells[0]), make("details", { open: cells.length <= MOST_UNFOLDED },
    make("summary", {}, `${subjectTitle(cells[0])}: ${counted(cells.length, "cell")}`),
    table(["Cell", "Since", "What happened"], sorted.map(row), "", sorted.map(({ cell }) => cell))));
}

/** Nothing, if none is. @param {Ask} ask @param {Live} live @param {Subject} [path] only of this one */
export function regressionCard(ask, live, path) {
  /** @type {Answer<{ regressions: Regression[] }>} */
  const { body, error } = ask("regressions", { maxAge: REFRESH }, live.version);
  const cells = (body?.regressions ?? []).filter((each) => !path || subjectKey(each) === subjectKey(path));
  const expected = cells.length > 0 || live.status.incidents.some(({ kind }) => kind === "regressed");
  return expected && Boolean(cells.length || error) && card("Regressed cells",
    error && warning(`This list may be out of date: ${error}.`), ...[...groups(cells, subjectKey).values()].map(ofPath));
}
