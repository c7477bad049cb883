// The view of one sweep: its progress, and then its result, alone or beside another.
import { call, isOver, query, sweepRoute } from "./api.js";
import { cellTable, leadingMeasure } from "./cells.js";
import { resultCharts } from "./curves.js";
import { actions, address, button, card, choose, failure, fill, keyed, labelled, link, make, mark, note, pager, slot, stale, switcher } from "./dom.js";
import { abridged, capitalised, counted, hostChange, instant, moment } from "./format.js";
import { patch } from "./patch.js";
import { plot } from "./plot.js";
import { formAddress, meshCommand, meshOutcome, requestWords, verdictCounts } from "./sweeps.js";
import { SECOND } from "./time.js";
import { groups } from "./trouble.js";
import { isImported, variationOf } from "./variation.js";

const ONCE = { maxAge: Infinity };
const FIRST_ROWS = 100;
const FEW_CELLS = 8; // which need no Find
const MANY_CELLS = 1000; // which are drawn in several tasks
const MOST_REMARKS = 10;
const SETTLING = 250; // milliseconds after the last key

/** @param {Heading} sweep */
const title = (sweep) => make("h1", {}, sweep.name ?? `Sweep ${sweep.id}`);

/** @param {Heading} sweep */
function origin({ import: imported, request, labels }) {
  if (!imported) return request && make("p", {}, "Request: ", make("code", {}, requestWords(request)));
  const labelWords = Object.entries(labels).map(([name, value]) => `, ${name}=${value}`).join("");
  return note([`Imported from ${imported.formats.join(", ")}${labelWords}.`, ...imported.notes].join(" "));
}

/** @param {Heading} sweep @param {Actions} act */
function progress(sweep, act) {
  const { done, total } = sweep.progress;
  let words = done < total ? `${done} of ${total} trials.` : "Rerunning what looks worse.";
  if (sweep.state === "queued") words = "Waiting for another sweep.";
  else if (sweep.waiting_for) words = `Waiting for a sweep that has ${sweep.waiting_for}.`;
  return [title(sweep), origin(sweep), make("progress", { ariaLabel: "Trials done", max: total, value: done }), make("p", {}, words),
    act.button("Cancel", () => call(sweepRoute(sweep.id), { method: "DELETE" }))];
}

/** @param {Heading} sweep @param {Actions} act @param {Ask} ask */
function summary(sweep, act, ask) {
  const pinRoute = `baselines/${encodeURIComponent(sweep.id)}`;
  /** @type {Answer<{ pinned: boolean, refusal?: string }>} */
  const { body: pin } = sweep.store_error ? {} : ask(pinRoute, ONCE, act.version());
  const download = (/** @type {string} */ format, /** @type {string} */ text, ending = format) => make("a",
    { href: `api/v1/${sweepRoute(sweep.id)}?format=${format}`, download: `${sweep.id}.${ending}` }, text);
  return [title(sweep),
    make("p", {}, mark(sweep.state), ` ${moment(sweep.created)}, ${sweep.progress.done} of ${sweep.progress.total} trials. `, verdictCounts(sweep)),
    origin(sweep), ...[sweep.error, sweep.store_error].map((error) => error && failure(error)),
    make("div", { className: "actions" },
      !sweep.import && sweep.request && keyed("again", link(formAddress(sweep.request), "Run again")),
      download("csv", "CSV"), download("markdown", "Markdown", "md"), download("json", "JSON"),
      pin && (pin.pinned || !pin.refusal) && act.button(pin.pinned ? "Unpin" : "Pin as baseline", () => call(pinRoute, { method: pin.pinned ? "DELETE" : "PUT" }))),
    pin?.refusal && !pin.pinned && keyed("no pin", note(`No pin: ${pin.refusal}.`))];
}

/** A result of `pairs` or `accept` has no cells. @param {Heading} sweep @param {Mesh} mesh */
const meshSummary = ({ id, name, created }, mesh) => [make("h1", {}, name ?? `Result ${id}`),
  make("p", {}, meshOutcome(mesh), ` ${moment(created)}, from `, make("code", {}, `warmwire ${meshCommand(mesh)}`), "."),
  make("p", {}, "For its report, run ", make("code", {}, `warmwire show ${id}`), ".")];

/** The address follows the control once it rests, so that the arrow keys and typing stay quick. @template {HTMLInputElement | HTMLSelectElement} T @param {T} control @param {Context} context */
function addressed(control, { parameters, redraw, signal }) {
  let timer = 0;
  control.addEventListener(control.type === "search" ? "input" : "change", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (signal.aborted) return;
      choose(parameters, control.name, ...control.value ? [control.value] : []);
      redraw();
    }, SETTLING);
  });
  return control;
}

/** Pinned sweeps and those of the same name are offered however old they are. @param {Context} context */
function otherChooser(context) {
  const { ask, parameters, redraw } = context;
  const select = addressed(make("select", { name: "compare" }), context);
  const pages = ["sweeps?limit=1000"];
  /** @type {string | undefined} */
  let next;
  const older = button("Offer older sweeps", () => next && pages.push(next.slice(next.indexOf("sweeps?"))) && redraw());
  const option = (/** @type {string} */ value, /** @type {string} */ text) => make("option", { value }, text);
  let offered = "";

  /** @param {Heading} sweep */
  function draw({ id, name }) {
    const recent = pages.map((route) => ask(route, ONCE).body);
    /** @type {[string, Heading[]][]} */
    const lists = [["Pinned", ask("baselines", ONCE).body?.baselines ?? []],
      ["Of the same name", (name && ask(`sweeps?${query({ name, limit: 1000 })}`, ONCE).body?.sweeps) || []],
      ["Newest first", recent.flatMap((page) => page?.sweeps ?? [])]];
    next = recent.at(-1)?.next;
    older.hidden = !next;
    if (offered === (offered = lists.map(([, sweeps]) => sweeps.length).join())) return;
    const [chosen, seen] = [select.length ? select.value : parameters.get("compare") ?? "", new Set([id])];
    const optionGroups = lists.map(([label, sweeps]) => make("optgroup", { label }, ...sweeps
      .filter((each) => isOver(each) && each.progress.done && !seen.has(each.id) && seen.add(each.id))
      .map((each) => option(each.id, `${instant(each.created)}, ${abridged(each.name ?? each.import?.formats[0] ?? "no name")}, ${counted(each.progress.done, "trial")}`))));
    fill(select, option("", "nothing"), chosen !== "" && (chosen === id || !seen.has(chosen)) && option(chosen, abridged(chosen)),
      ...optionGroups.filter((group) => group.children.length));
    select.value = chosen;
  }
  return { controls: [labelled("Compare with", select), older], draw };
}

/** @param {Sweep} sweep @param {SideBySide} [comparison] @returns {Result} */
function resultOf(sweep, comparison) {
  const pairs = comparison?.cells ?? sweep.cells.map((cell) => ({ ...cell, after: cell }));
  return { sweep, pairs, compared: Boolean(comparison), other: comparison?.before, variation: variationOf(pairs) };
}

/** Those that have each of the words. @param {CellPair[]} pairs @param {string} words */
function found(pairs, words) {
  const wanted = words.toLowerCase().split(" ").filter(Boolean);
  return !wanted.length ? pairs : pairs.filter(({ path, cell, transport, verdict, after }) => {
    const text = `${path} ${cell} ${transport} ${verdict} ${after?.status} ${after?.flags}`.toLowerCase();
    return wanted.every((word) => text.includes(word));
  });
}

/** @param {string[]} sentences */
function remarks(sentences) {
  const distinct = [...new Set(sentences)];
  return [...distinct.slice(0, MOST_REMARKS).map((sentence) => make("p", {}, sentence)),
    distinct.length > MOST_REMARKS && note(`And ${distinct.length - MOST_REMARKS} more of the kind.`)];
}

/** What holds for many cells is said once. @param {Result} result */
function comparisonSummary({ pairs, other = "" }) {
  const verdicts = Object.fromEntries([...groups(pairs.filter(({ after }) => after), ({ verdict }) => verdict)].map(([verdict, { length }]) => [verdict, length]));
  return [
    make("p", {}, "Against ", link(address("sweep", { id: other }), other), ", by medians and with no rerun: ", verdictCounts({ verdicts })),
    ...remarks(pairs.flatMap(({ comparison }) => (comparison?.host_changes?.length ? `Changed: ${comparison.host_changes.map(hostChange).join("; ")}.` : []))),
    ...remarks(pairs.flatMap((pair) => pair.comparison?.measures?.[leadingMeasure(pair)]?.doubt ?? [])),
  ];
}

/** The terms that the table leaves out of another tool's cells. @param {Result} result */
function sharedTerms({ pairs, variation }) {
  const subjects = groups(pairs.filter(isImported), ({ settings }) => String(settings.benchmark ?? ""));
  return [...subjects].flatMap(([benchmark, [{ cell }]]) => {
    const terms = cell.split(" ").filter((term) => !["benchmark", "", ...variation.telling].includes(term.split("=")[0]));
    return terms.length ? `${subjects.size > 1 ? benchmark : "Every cell"} has ${terms.join(" ")}.` : [];
  });
}

/** Keeps a chart for each place, and draws it anew. @param {AbortSignal} signal */
function chartCards(signal) {
  const element = slot("charts");
  /** @type {{ section: HTMLElement, head: HTMLElement, foot: HTMLElement, chart: ReturnType<typeof plot> }[]} */
  const places = [];

  function addPlace() {
    const [head, foot, chart] = [slot(), slot(), plot("A chart. The table below has the numbers", signal)];
    places.push({ section: make("section", {}, head, chart.element, foot), head, foot, chart });
  }

  /** @param {ResultChart[]} charts */
  function* draw(charts) {
    while (places.length < charts.length) addPlace();
    if (element.children.length !== charts.length) fill(element, ...places.slice(0, charts.length).map(({ section }) => section));
    for (const [index, { title: heading, lines, x, y, remarks: sentences }] of charts.entries()) {
      const { head, foot, chart } = places[index];
      const save = button("Save picture", () => make("a", { href: chart.canvas.toDataURL(), download: `${heading}.png` }).click());
      const legend = lines.filter(({ label, minor }) => label && !minor).length;
      patch(head, make("div", { className: "heading" }, make("h2", {}, heading), save));
      patch(foot, ...sentences.map((sentence) => make("p", {}, sentence)), index === charts.length - 1
        && note("A point is a median, and hollow if it is suspect. A band spans the lowest and the highest trial. What is invalid is not drawn."));
      if (chart.canvas.isConnected) chart.element.style.height = `${(y.rows ? 5 + 1.5 * y.rows : 16) + legend}rem`;
      yield;
      chart.draw(lines, x, y);
      yield;
    }
  }
  return { element, draw };
}

/** The charts and the table, which are drawn again only if something has changed. @param {Context} context */
function resultBody(context) {
  const { parameters, signal, redraw } = context;
  const [charts, cells, axes] = [chartCards(signal), slot("cells"), slot()];
  const find = labelled("Find", addressed(make("input", { type: "search", name: "find", value: parameters.get("find") ?? "", placeholder: "e.g. regressed" }), context));
  /** @type {unknown[]} */
  let drawn = [];
  const rows = pager(FIRST_ROWS, () => {
    drawn = [];
    redraw();
  });

  /** @param {Result} result @param {Record<string, string> | undefined} meanings */
  async function draw(result, meanings) {
    const { variation } = result;
    const [words, against] = [parameters.get("find") ?? "", variation.axes.find((name) => name === parameters.get("against")) ?? variation.axes.at(0)];
    const now = [result, meanings, words, against];
    if (now.every((each, index) => each === drawn[index])) return;
    drawn = now;
    const steps = drawSteps(result, meanings ?? {}, words, against);
    do {
      if (result.pairs.length > MANY_CELLS) await new Promise((resume) => { setTimeout(resume); });
    } while (drawn === now && !signal.aborted && !steps.next().done);
  }

  /** Yields where the tab may do other work. @param {Result} result @param {Record<string, string>} meanings @param {string} words @param {string} [against] */
  function* drawSteps(result, meanings, words, against) {
    const { sweep, compared, variation } = result;
    const pairs = found(result.pairs, words);
    find.hidden = result.pairs.length <= FEW_CELLS && !words;
    patch(axes, variation.axes.length > 1 && make("div", { className: "against" }, "Chart against",
      switcher("Chart against", variation.axes.map((name) => [name, capitalised(name.replaceAll("_", " "))]), against ?? "", (name) => {
        choose(parameters, "against", name);
        redraw();
      })));
    const made = [];
    for (const chart of resultCharts(result, pairs, against)) yield made.push(chart);
    yield* charts.draw(made);
    patch(cells, card(compared ? "Comparison" : "Cells", ...remarks(sharedTerms(result)),
      cellTable(rows.first(pairs), result, meanings, result.pairs.length ? "No cell has those words." : "No trial was finished."), rows.more(pairs),
      ...remarks(compared ? [] : sweep.skipped.map((cell) => `Skipped ${cell.path} ${cell.cell}: ${cell.reason}.`))));
  }
  return { controls: [find, axes], elements: [charts.element, cells], draw };
}

/** Makes a function that follows a sweep until it has ended. @param {Ask} ask */
function headings(ask) {
  const settled = new Set();
  return (/** @type {string} */ id, /** @type {string} */ version) => {
    /** @type {Answer<Heading>} */
    const answer = ask(`${sweepRoute(id)}?cells=no&request=yes`, settled.has(id) ? ONCE : { maxAge: SECOND / 2 }, version);
    if (answer.body ? isOver(answer.body) : answer.error) settled.add(id);
    else settled.delete(id);
    return answer;
  };
}

/** @param {Context} context @returns {Listener} */
export function showResult(context) {
  const { root, parameters, ask, redraw } = context;
  const id = parameters.get("id") ?? "";
  const [head, mishaps, outcome, against] = [slot(), slot(), slot(), slot("against")];
  const [act, chooser, body] = [actions(redraw), otherChooser(context), resultBody(context)];
  const controls = make("div", { className: "actions choices", hidden: true }, ...chooser.controls, ...body.controls);
  /** @type {{ whole?: Sweep, comparison?: SideBySide, result?: Result }} */
  let shown = {};
  const askHeading = headings(ask);
  root.className = "result";
  fill(root, make("section", {}, head, mishaps, controls, outcome, against), ...body.elements);

  /** One that has not ended would be compared by a part of its trials. @param {string} baseline @returns {Answer<SideBySide> & { waiting?: boolean }} */
  function askComparison(baseline) {
    const { body: heading, error } = askHeading(baseline, act.version());
    if (!heading) return { error };
    return isOver(heading) ? ask(`comparisons/${encodeURIComponent(id)}?${query({ baseline })}`, ONCE) : { waiting: true };
  }

  /** @param {Heading} sweep */
  function drawResult(sweep) {
    const baseline = parameters.get("compare");
    const meanings = ask("openapi.json", ONCE).body?.components.schemas.Flag["x-meanings"];
    /** @type {Answer<Sweep>} */
    const whole = ask(sweepRoute(id), ONCE);
    const other = baseline ? askComparison(baseline) : {};
    const comparing = Boolean(baseline && !other.body && !other.error && !other.waiting);
    chooser.draw(sweep);
    patch(outcome, whole.error ? whole.error !== sweep.store_error && failure(whole.error) : !whole.body && note("Loading the cells…"),
      other.error ? failure(`Cannot compare: ${other.error}`) : comparing && note("Comparing…"),
      other.waiting && note("The other sweep has not ended. The two are compared as soon as it has."));
    if (!whole.body || comparing) return;
    if (shown.whole !== whole.body || shown.comparison !== other.body) {
      const result = resultOf(whole.body, other.body);
      shown = { whole: whole.body, comparison: other.body, result };
      fill(against, ...result.compared ? comparisonSummary(result) : []);
    }
    if (shown.result) body.draw(shown.result, meanings);
  }

  return () => {
    const { body: sweep, error } = askHeading(id, act.version());
    const over = sweep && isOver(sweep);
    controls.hidden = !sweep?.progress.done || !over;
    patch(mishaps, act.failure(), sweep && error !== sweep.store_error && stale(error));
    if (!sweep) patch(head, ...error ? [failure(error), make("p", { className: "faint" },
      "A sweep that is not pinned expires. ", link("#sweeps", "The list"), " has those that are kept.")] : [note("Loading…")]);
    else if (sweep.mesh) patch(head, ...meshSummary(sweep, sweep.mesh));
    else patch(head, ...over ? summary(sweep, act, ask) : progress(sweep, act));
    if (sweep && over && !sweep.mesh) drawResult(sweep);
  };
}
