// The view in which sweeps are started and listed.
import { call } from "./api.js";
import { address, card, choice, failure, fill, form, labelled, link, make, mark, note, table } from "./dom.js";
import { moment } from "./format.js";
import { patch } from "./patch.js";

const PRESETS = ["quick", "sizes", "queues", "gpu", "drop-curve", "latency"];

const FIELDS = [
  ["path", "Paths", "all"], ["size", "Sizes", "64:64K:4"], ["streams", "Streams", "1, 2"], ["rate", "Rates", "max"],
  ["duration", "Duration", "1s"], ["repeats", "Repeats", "3"], ["name", "Name", "none"],
];

function startForm() {
  const refusal = make("div", {});
  const start = (/** @type {FormData} */ fields) => {
    const request = Object.fromEntries([...fields].filter(([, value]) => String(value).trim()));
    call("sweeps", { method: "POST", body: JSON.stringify(request) }).then(
      ({ id }) => { location.hash = address("sweep", { id }); },
      (error) => fill(refusal, failure(error)),
    );
  };
  const controls = [
    labelled("Preset", choice("preset", [["", "none"], ...PRESETS.map((name) => /** @type {[string, string]} */ ([name, name]))])),
    ...FIELDS.map(([name, label, placeholder]) => labelled(label, make("input", { name, placeholder }))),
    labelled("Search", choice("search", [["", "none"], ["lossfree", "loss-free rate"]])),
    labelled("Paths run", choice("together", [["", "one at a time"], ["yes", "together"]])),
  ];
  return card("Start a sweep", form(start, "Start", ...controls), refusal,
    note("A field takes one value, a list, or a ladder as FROM:TO:FACTOR. Warm traffic rests while a sweep runs."));
}

/** @param {Heading} sweep */
export const verdictCounts = (sweep) => make("span", {},
  ...Object.entries(sweep.verdicts).flatMap(([verdict, count]) => [mark(verdict, `: ${count}`), " "]));

/** @param {Heading} sweep */
const sweepRow = (sweep) => [
  link(address("sweep", { id: sweep.id }), moment(sweep.created)), [sweep.name], mark(sweep.state),
  `${sweep.progress.done} of ${sweep.progress.total}`, verdictCounts(sweep), sweep.pinned ? "pinned" : "",
];

/** @param {Context} context @returns {Listener} */
export function showSweeps({ root, parameters, signal }) {
  const list = make("div", {}, note("Loading…"));
  const before = parameters.get("before");
  fill(root, startForm(), card("Sweeps", list));

  /** @param {{ sweeps: Heading[], next?: string }} page */
  const show = ({ sweeps, next }) => patch(list,
    table(["Created", "Name", "State", "Trials", "Verdicts", "Baseline"], sweeps.map(sweepRow), "No sweep yet.", sweeps.map(({ id }) => id)),
    next && make("p", {}, link(address("sweeps", { before: sweeps[sweeps.length - 1].id }), "Older")));
  return () => {
    call(before ? `sweeps?before=${encodeURIComponent(before)}` : "sweeps", { signal }).then(show, (error) => patch(list, failure(error)));
  };
}
