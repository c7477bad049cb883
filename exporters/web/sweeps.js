// The view in which sweeps are started and listed.
import { call, sweepRoute } from "./api.js";
import { actions, address, badge, card, choice, choose, failure, fill, form, labelled, link, make, mark, note, slot, stale, table } from "./dom.js";
import { moment } from "./format.js";
import { patch } from "./patch.js";
import { SECOND } from "./time.js";

const PRESETS = ["quick", "sizes", "queues", "gpu", "drop-curve", "latency"];
const LONGEST_REQUEST = 160; // characters, in the list

/**
 * A field has either `options`, or an `example` that the daemon would take.
 * @type {Record<string, { label: string, example?: string, options?: [value: string, text: string][] }>}
 */
const FIELDS = {
  preset: { label: "Preset", options: PRESETS.map((name) => [name, name]) },
  path: { label: "Paths", example: "*" },
  size: { label: "Sizes", example: "64:16K:4" },
  streams: { label: "Streams", example: "1, 2" },
  rate: { label: "Rates", example: "100M, max" },
  duration: { label: "Duration", example: "500ms" },
  repeats: { label: "Repeats", example: "5" },
  name: { label: "Name", example: "new-cable" },
  search: { label: "Search", options: [["lossfree", "loss-free rate"]] },
  together: { label: "Paths together", options: [["yes", "yes"]] },
  other: { label: "Other fields, as JSON", example: '{"warmup": "1s"}' },
};

/** They tie a request to one job or moment. */
const NOT_REPEATED = ["job", "holder", "party", "start_in"];

/** @param {unknown} value */
const isPlain = (value) => [value].flat().every((each) => typeof each !== "object");

/** @param {unknown} value */
const spelt = (value) => (isPlain(value) ? [value].flat().join(", ") : JSON.stringify(value));

/** What was asked, in one line. @param {SweepRequest} [request] */
export const requestWords = (request = {}) => Object.entries(request).filter(([name]) => name !== "name")
  .map(([name, value]) => `${name}=${spelt(value)}`).join(" ") || "every path as it is";

/** What the field of that name would hold, if it can. @param {string} name @param {unknown} value */
function fieldText(name, value) {
  const text = value === true ? "yes" : spelt(value);
  return Object.hasOwn(FIELDS, name) && isPlain(value) && (FIELDS[name].options?.some(([each]) => each === text) ?? true) ? text : undefined;
}

/** Of the form, filled with a request. @param {SweepRequest} [request] */
export function formAddress(request = {}) {
  const given = Object.entries(request).filter(([name]) => !NOT_REPEATED.includes(name));
  const other = given.filter(([name, value]) => fieldText(name, value) === undefined);
  return address("sweeps", {
    ...Object.fromEntries(given.map(([name, value]) => [name, fieldText(name, value)])),
    other: other.length ? JSON.stringify(Object.fromEntries(other)) : undefined,
  });
}

/** @param {string} text */
function otherFields(text) {
  try {
    const fields = JSON.parse(text);
    if (fields.constructor === Object) return fields;
  } catch { /* as below */ }
  throw new Error(`the other fields are not a JSON object, such as ${FIELDS.other.example}`);
}

/** @param {FormData} fields */
async function start(fields) {
  const { other = "{}", ...own } = Object.fromEntries([...fields].filter(([, value]) => String(value).trim()));
  const { id } = await call("sweeps", { method: "POST", body: JSON.stringify({ ...otherFields(String(other)), ...own }) });
  return id;
}

/** The address holds what is typed, so Back and a reload keep it. @param {string} name @param {URLSearchParams} parameters */
function field(name, parameters) {
  const { label, example, options } = FIELDS[name];
  const value = parameters.get(name) ?? "";
  const control = options ? choice(name, [["", name === "together" ? "no" : "none"], ...options], value)
    : make("input", { name, value, placeholder: `e.g. ${example}`, spellcheck: false, autocapitalize: "none" });
  control.oninput = () => choose(parameters, name, ...control.value ? [control.value] : []);
  return labelled(label, control);
}

/** @param {Context} context @param {Actions} act @param {HTMLElement} refusal */
function startCard({ parameters, signal }, act, refusal) {
  const submitted = (/** @type {FormData} */ fields) => act.run(async () => {
    const id = await start(fields);
    if (!signal.aborted) location.hash = address("sweep", { id });
  });
  return Object.assign(card("Start a sweep", form(submitted, "Start", ...Object.keys(FIELDS).map((name) => field(name, parameters))), refusal,
    note("Sizes, streams and rates take one value, a list, or a ladder as FROM:TO:FACTOR. Paths take names or globs."),
    note("What is empty comes from the preset. Otherwise every path runs with its own settings at full rate, 3 times for 1 s. Warm traffic rests meanwhile.")),
  { id: "start" });
}

/** @param {Pick<Heading, "verdicts">} sweep */
export const verdictCounts = (sweep) => make("span", { className: "wraps" },
  ...Object.entries(sweep.verdicts).flatMap(([verdict, count]) => [mark(verdict, `: ${count}`), " "]));

/** @type {Record<string, [tone: Tone, text: string]>} */
const OUTCOMES = { pass: ["good", "PASS"], fail: ["bad", "FAIL"] };

/** Of a result of `pairs` or `accept`. @param {Mesh} mesh */
export const meshOutcome = ({ outcome }) => badge(...OUTCOMES[outcome] ?? ["warn", "could not judge"]);

/** The command that made it. @param {Mesh} mesh */
export const meshCommand = ({ kind, host }) => (host ? `${kind} ${host}` : kind);

/** A sweep without a name is known by its request, which the list lacks. @param {Heading} sweep @param {Ask} ask */
function description({ id, name, import: imported, mesh }, ask) {
  if (mesh) return meshCommand(mesh);
  if (imported) return `imported from ${imported.formats.join(", ")}`;
  /** @type {Answer<Heading>} */
  const { body } = name ? {} : ask(`${sweepRoute(id)}?cells=no&request=yes`, { maxAge: Infinity });
  const words = body?.request && requestWords(body.request);
  return words && words.length > LONGEST_REQUEST ? `${words.slice(0, LONGEST_REQUEST)}…` : words;
}

/** @param {Heading} sweep @param {Ask} ask @returns {Field[]} */
const sweepRow = (sweep, ask) => [
  [link(address("sweep", { id: sweep.id }), sweep.name ?? sweep.id), " ", make("small", {}, description(sweep, ask))],
  moment(sweep.created), mark(sweep.state), sweep.mesh ? undefined : `${sweep.progress.done} of ${sweep.progress.total}`,
  Object.keys(sweep.verdicts).length ? verdictCounts(sweep) : sweep.mesh && meshOutcome(sweep.mesh), sweep.pinned ? "pinned" : undefined,
];

/** @param {Context} context @param {string | null} before */
function sweepList({ parameters, ask }, before) {
  /** @type {Answer<{ sweeps: Heading[], next?: string }>} */
  const { body, error } = ask(before ? `sweeps?before=${encodeURIComponent(before)}` : "sweeps", { maxAge: SECOND / 2 });
  if (!body) return [error ? failure(error) : note("Loading…")];
  const { sweeps, next } = body;
  const page = (/** @type {string | undefined} */ id, /** @type {string} */ text) => link(address("sweeps", { ...Object.fromEntries(parameters), before: id }), text);
  return [
    table(["Sweep", "Created", "State", "Trials", "Verdicts", "Baseline"], sweeps.map((sweep) => sweepRow(sweep, ask)),
      before ? "No older sweep." : "No sweep yet.", sweeps.map(({ id }) => id)),
    stale(error),
    Boolean(before || next) && make("p", {}, before !== null && page(undefined, "Newest"), " ", next && page(sweeps[sweeps.length - 1].id, "Older")),
  ];
}

/** @param {Context} context @returns {Listener} */
export function showSweeps(context) {
  const [refusal, list] = [undefined, "sweeps"].map(slot);
  const act = actions(context.redraw);
  fill(context.root, startCard(context, act, refusal), card("Sweeps", list));
  return () => {
    patch(refusal, act.failure());
    patch(list, ...sweepList(context, context.parameters.get("before")));
  };
}
