// The view of one sweep: its progress, and then its result.
import { call, isOver, sweepRoute } from "./api.js";
import { dropCurves, finding, isFootOf, isTimed, mainValue, sizeCurves } from "./curves.js";
import { address, button, card, choice, failure, fill, labelled, link, make, mark, note, table } from "./dom.js";
import { MEASURES, bytes, change, moment, percent, rate, seconds } from "./format.js";
import { SHARE_AXIS, plot } from "./plot.js";
import { verdictCounts } from "./sweeps.js";

/** @param {Heading} sweep */
const title = (sweep) => make("h1", {}, sweep.name ?? `Sweep ${sweep.id}`);

/** @param {HTMLElement} root @param {string} method @param {string} route @param {() => void} [then] */
const act = (root, method, route, then) => () => call(route, { method }).then(then, (error) => root.prepend(failure(error)));

/** @param {Context} context @param {string} id */
async function follow({ root, signal }, id) {
  /** @type {Heading} */
  let sweep = await call(`${sweepRoute(id)}?cells=no`, { signal });
  const [bar, words] = [make("progress", { ariaLabel: "Trials done" }), make("p", {})];
  if (!isOver(sweep)) fill(root, make("section", {}, title(sweep), bar, words, button("Cancel", act(root, "DELETE", sweepRoute(id)))));
  while (!isOver(sweep)) {
    const { done, total } = sweep.progress;
    Object.assign(bar, { max: total, value: done });
    if (sweep.state === "queued") fill(words, "Waiting for another sweep.");
    else if (sweep.waiting_for) fill(words, `Waiting for a sweep that has ${sweep.waiting_for}.`);
    else fill(words, done < total ? `${done} of ${total} trials.` : "Rerunning what looks worse.");
    sweep = await call(`${sweepRoute(id)}?cells=no&wait=1s`, { signal });
  }
}

/** @param {Sweep} sweep @param {Heading[]} recent @param {Context} context */
function summary(sweep, recent, { root, parameters }) {
  const download = (/** @type {string} */ format, /** @type {string} */ text, ending = format) => make("a",
    { href: `api/v1/${sweepRoute(sweep.id)}?format=${format}`, download: `${sweep.id}.${ending}` }, text);
  const others = choice("compare", [["", "nothing"], ...recent.filter((each) => each.id !== sweep.id)
    .map((each) => /** @type {[string, string]} */ ([each.id, `${each.id} ${each.name ?? ""}`]))], parameters.get("compare") ?? "");
  others.onchange = () => { location.hash = address("sweep", { id: sweep.id, compare: others.value }); };
  return make("section", {}, title(sweep),
    make("p", {}, mark(sweep.state), ` ${moment(sweep.created)}, ${sweep.progress.done} of ${sweep.progress.total} trials. `, verdictCounts(sweep)),
    sweep.import && note([`Imported from ${sweep.import.formats.join(", ")}.`, ...sweep.import.notes].join(" ")),
    ...[sweep.error, sweep.store_error].map((error) => error && failure(error)),
    make("div", { className: "actions" },
      button(sweep.pinned ? "Unpin" : "Pin as baseline", act(root, sweep.pinned ? "DELETE" : "PUT",
        `baselines/${encodeURIComponent(sweep.id)}`, () => dispatchEvent(new Event("hashchange")))),
      download("csv", "CSV"), download("markdown", "Markdown", "md"), download("json", "JSON"),
      labelled("Compare with", others)));
}

/** @param {string} heading @param {Line[]} lines @param {Axis} x @param {Axis} y @param {AbortSignal} signal @param {Child[]} more */
function chartCard(heading, lines, x, y, signal, ...more) {
  if (!lines.length) return undefined;
  const chart = plot(`${heading}. The table below has the numbers.`, signal);
  chart.draw(lines, x, y);
  return card(heading, chart.element, ...more, button("Save picture",
    () => make("a", { href: chart.canvas.toDataURL(), download: `${heading}.png` }).click()));
}

/** Of the cells that have a latency, or of the others. @param {Sweep} sweep @param {Sweep | undefined} other @param {boolean} timed @param {AbortSignal} signal */
function sizeChart(sweep, other, timed, signal) {
  const cells = sweep.cells.filter((cell) => isTimed(cell) === timed && cell.settings.size);
  const sizes = [...new Set(cells.map((cell) => Number(cell.settings.size)))].sort((a, b) => a - b);
  const sizeAxis = { title: "Message size", format: bytes, log: true, ticks: sizes, min: sizes[0] / 1.2, max: sizes[sizes.length - 1] * 1.2 };
  const cliffs = sweep.cliffs.filter((cliff) => cells.some((cell) => isFootOf(cliff, cell)));
  return chartCard(`${timed ? "Latency" : "Throughput"} against size`, sizeCurves({ ...sweep, cells }, other), sizeAxis,
    timed ? { title: "Lower is better", format: seconds, log: true } : { title: "", format: rate, min: 0 }, signal,
    note("Lines are medians. A band spans the lowest and the highest trial. A hollow point is suspect."),
    ...cliffs.map((cliff) => make("p", {}, `A cliff on ${cliff.path} ${cliff.cell ?? ""}: ${percent(cliff.drop_ratio)} less${
      timed ? " throughput" : ""} at ${bytes(cliff.to_size)} than at ${bytes(cliff.from_size)}.`)));
}

/** @param {Sweep} sweep @param {Sweep | undefined} other @param {AbortSignal} signal */
function charts(sweep, other, signal) {
  return [
    sizeChart(sweep, other, false, signal),
    sizeChart(sweep, other, true, signal),
    chartCard("Loss against offered rate", dropCurves(sweep), { title: "Offered", format: rate }, SHARE_AXIS, signal),
  ];
}

/** What follows a verdict: the change of the measure that it is about. @param {Cell} cell */
function movement(cell) {
  const regressed = Object.entries(cell.comparison?.measures ?? {}).find(([, each]) => each.verdict === "regressed");
  const [measure, found] = regressed ?? ["", finding(cell)];
  const named = regressed ? ` (${MEASURES[measure].title.toLowerCase()})` : "";
  if (found?.under_minimum && found.verdict !== "ok") return " (under min_throughput)";
  if (measure === "loss_ratio") return ` to ${percent(found?.value)}${named}`;
  return found?.change_ratio === undefined ? named : ` ${change(found.change_ratio)}${named}`;
}

/** @param {Cell} cell @param {Record<string, string>} meanings */
function explanations(cell, meanings) {
  const telling = cell.verdict !== "ok" && cell.verdict !== "no_baseline" ? cell.comparison?.summary : undefined;
  return [telling, cell.error, ...cell.flags.map((flag) => `${flag}: ${meanings[flag]}.`), ...cell.notes]
    .map((sentence) => sentence && make("p", {}, sentence));
}

/** @param {Sweep} sweep @param {Sweep | undefined} other @param {Record<string, string>} meanings */
function cellTable(sweep, other, meanings) {
  const others = new Map(other?.cells.map((cell) => [`${cell.path} ${cell.cell}`, mainValue(cell)?.value]));
  const own = sweep.cells.some((cell) => cell.transport !== "import");
  const rows = sweep.cells.map((cell) => {
    const format = isTimed(cell) ? seconds : rate;
    const [name, main] = [`${cell.path} ${cell.cell}`, mainValue(cell)];
    return [
      link(address("history", { path: cell.path, cell: cell.cell }), name),
      make("span", {}, format(main?.value), main?.std !== undefined && make("small", {}, ` ± ${(100 * main.std / (main.value || 1)).toFixed(1)}%`)),
      ...other ? [others.has(name) ? format(others.get(name)) : "no such cell", change((main?.value ?? NaN) / (others.get(name) ?? NaN) - 1)] : [],
      ...own
        ? [percent(cell.measures.loss_ratio?.value), seconds(cell.measures.rtt_p50_seconds?.value), mark(cell.wire), cell.limited_by.replaceAll("_", " ")]
        : [rate(cell.measures.busbw_bps?.value)],
      mark(cell.verdict, movement(cell)), mark(cell.status),
      explanations(cell, meanings),
    ];
  });
  return card("Cells", table(["Cell", own ? "Throughput" : "Result", ...other ? ["Other sweep", "Change from it"] : [],
    ...own ? ["Loss", "Round trip", "Wire", "Limited by"] : ["Bus bandwidth"], "Verdict", "Status", "Why"], rows, "No trial was finished."),
  ...sweep.skipped.map((cell) => note(`Skipped ${cell.path} ${cell.cell}: ${cell.reason}.`)));
}

/** @param {Context} context */
export async function showResult(context) {
  const { root, parameters, signal } = context;
  const [id, compare] = [parameters.get("id") ?? "", parameters.get("compare")];
  await follow(context, id);
  /** @type {Child} */
  let refusal;
  const [sweep, other, recent, api] = await Promise.all([call(sweepRoute(id), { signal }),
    compare ? call(sweepRoute(compare), { signal }).catch((error) => { refusal = failure(error); }) : undefined,
    call("sweeps", { signal }), call("openapi.json", { signal })]);
  fill(root, summary(sweep, recent.sweeps, context), refusal, ...charts(sweep, other, signal),
    cellTable(sweep, other, api.components.schemas.Flag["x-meanings"]));
}
