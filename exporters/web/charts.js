// Small charts of stored series: one for each measure, with a line for each path, port or core.
import { query } from "./api.js";
import { card, fill, keyed, make, note, warning } from "./dom.js";
import { count, dBm, duration, exponent, rate, seconds } from "./format.js";
import { patch } from "./patch.js";
import { HUES, SHARE_AXIS, plot } from "./plot.js";
import { timeAxis } from "./time.js";
import { extent, subjectKey, subjectLink, subjectOf, subjectTitle } from "./trouble.js";

const POINTS = 360;

const RATE_AXIS = { title: "", format: rate, min: 0, suggestedMax: 1000 };
const COUNT_AXIS = { title: "", format: count, min: 0, suggestedMax: 1 };
// One late echo would flatten every line on a linear axis.
const DELAY_AXIS = { title: "", format: seconds, log: true };

/** In the order of their charts. @type {Record<string, [title: string, axis: Axis]>} */
const MEASURES = {
  throughput_bps: ["Throughput", RATE_AXIS],
  loss_ratio: ["Loss", SHARE_AXIS],
  rtt_seconds: ["Round trip", DELAY_AXIS],
  retransmit_ratio: ["Retransmits", SHARE_AXIS],
  network_rtt_seconds: ["Round trip in the network", DELAY_AXIS],
  host_delay_seconds: ["Delay in the hosts", DELAY_AXIS],
  rx_bps: ["Received", RATE_AXIS],
  tx_bps: ["Sent", RATE_AXIS],
  damaged_frames_per_second: ["Damaged frames a second", COUNT_AXIS],
  discards_per_second: ["Discards a second", COUNT_AXIS],
  pause_frames_per_second: ["Pause frames a second", COUNT_AXIS],
  link_downs_per_second: ["Losses of the link a second", COUNT_AXIS],
  pre_fec_error_ratio: ["Errors before FEC", { title: "", format: exponent, min: 0, suggestedMax: 1e-15 }],
  rx_power_watts: ["Light on the weakest lane", { title: "", format: (watts) => (watts > 0 ? `${dBm(watts)} dBm` : dBm(watts)), min: 0 }],
  module_temperature_celsius: ["Module temperature", { title: "", format: (degrees) => `${count(degrees)} °C` }],
  busy_ratio: ["Busy", SHARE_AXIS],
  foreign_ratio: ["Taken by other tasks", SHARE_AXIS],
};

/** @param {Ask} ask @param {Subject} subject @param {Span} span @returns {Answer<Series>} */
export const askSeries = (ask, subject, span) => ask(`series?${query({ ...subjectOf(subject), points: POINTS })}`, span);

/** @param {Series | undefined} series @param {string} measure */
const hasMeasured = (series, measure) => Boolean(series?.measures[measure]?.some((value) => value !== null));

/** Traffic rests during these, which explains a gap. @param {HostEvent[]} events @param {number} end @returns {Band[]} */
export const eventBands = (events, end) => events.map((event) => ({ ...extent(event, end), tone: "faint" }));

/** @type {Map<string, number>} */
const lastHues = new Map();
/** @type {string[]} */
let lastNames = [];

/** A line keeps its hue. One that joins takes the hue that it had last, or that its name gives, unless another has it. @param {string[]} names */
function huesOf(names) {
  const taken = names.filter((name) => lastNames.includes(name)).map((name) => lastHues.get(name));
  for (const name of names.filter((each) => !lastNames.includes(each))) {
    const favourite = lastHues.get(name) ?? [...name].reduce((hash, letter) => (31 * hash + letter.charCodeAt(0)) % 65521, 0);
    const hue = HUES.map((_, step) => (favourite + step) % HUES.length).find((each) => !taken.includes(each)) ?? 0;
    lastHues.set(name, hue);
    taken.push(hue);
  }
  lastNames = names;
  return names.map((name) => lastHues.get(name) ?? 0);
}

/** The mean of each step, and a band from there to its worst. @param {Trace} trace @param {string} measure @param {number} hue @param {Axis} axis @returns {Line[]} */
function linesOf({ subject, answer: { body: series } }, measure, hue, axis) {
  if (!series || !hasMeasured(series, measure)) return [];
  const drawable = (/** @type {number | null | undefined} */ value) => (axis.log && !value ? null : value ?? null);
  const points = series.times.map((time, index) => ({
    x: Date.parse(time) + 500 * series.step_seconds, y: drawable(series.measures[measure][index]), worst: series.worst[measure]?.[index] ?? undefined,
  }));
  return [
    { label: subjectTitle(subject), hue, kind: "trace", points },
    { label: "", hue, kind: "worst", points: points.map(({ x, y, worst }) => ({ x, y: drawable(worst ?? y) })) },
  ];
}

/** @param {Trace[]} traces @param {number[]} hues */
const legend = (traces, hues) => make("ul", { className: "legend" }, ...traces.map(({ subject }, index) => {
  const swatch = make("span", { className: "swatch" });
  swatch.style.background = HUES[hues[index]];
  return keyed(subjectKey(subject), make("li", {}, swatch, subjectLink(subject)));
}));

/** @param {string} measure */
const describe = (measure) => MEASURES[measure] ?? [measure.replaceAll("_", " "), COUNT_AXIS];

/** @param {Trace[]} traces @param {string[]} remarks on what is drawn; none if nothing is */
function caption(traces, remarks) {
  const errors = [...new Set(traces.flatMap(({ answer }) => answer.error ?? []))];
  const nothing = traces.some(({ answer }) => answer.loading) ? "Loading…" : "Nothing was measured in this time.";
  return [...errors.map((error) => warning(`The charts may be incomplete: ${error}.`)), note(remarks.join(" ") || (errors.length ? "" : nothing))];
}

/** @param {Trace[]} traces @param {string[]} flat measures that have no chart, since they were 0 @param {string | false} usual */
function remarksOn(traces, flat, usual) {
  const step = Math.max(...traces.map(({ answer }) => answer.body?.step_seconds ?? 0));
  return [
    `A line is the mean of each ${duration(1000 * step)}, and its band reaches to the worst. A gap was not measured.`,
    ...usual ? [`The dashed line is the usual level, ${usual}.`] : [],
    ...flat.length ? [`0 throughout: ${flat.map((measure) => describe(measure)[0]).join("; ")}.`] : [],
  ];
}

/** Of one subject, every measure that moved. Of several, those `compared`, under a legend. @param {AbortSignal} signal @param {string[]} [compared] */
export function seriesCharts(signal, compared) {
  const [above, grid, below] = [make("div", {}), make("div", { className: "cards charts" }), make("div", {})];
  /** @type {Map<string, ReturnType<typeof plot> & { card: HTMLElement }>} */
  const charts = new Map();
  let shown = "";

  /** @param {string} measure */
  function chartOf(measure) {
    const known = charts.get(measure);
    if (known) return known;
    const [title] = describe(measure);
    const made = plot(`${title} over time`, signal, { small: true });
    const chart = { ...made, card: card(title, made.element) };
    charts.set(measure, chart);
    return chart;
  }

  /** `first` is the measure that matters most, and `usual` its usual level. @param {Trace[]} traces @param {Span} span @param {Band[]} bands @param {{ first?: string, usual?: number }} [focus] */
  function draw(traces, { from, to }, bands, { first, usual } = {}) {
    const hues = huesOf(traces.map(({ subject }) => subjectKey(subject)));
    const series = traces.flatMap(({ answer }) => answer.body ?? []);
    const wanted = compared ?? [...Object.keys(MEASURES), ...series.flatMap((each) => Object.keys(each.measures))];
    const measured = [...new Set([first ?? "", ...wanted])].filter((measure) => series.some((each) => hasMeasured(each, measure)));
    const flat = compared ? [] : measured.filter((measure) => measure !== first && !series[0].measures[measure].some(Boolean));
    const measures = measured.filter((measure) => !flat.includes(measure));
    if (shown !== measures.join()) fill(grid, ...measures.map((measure) => chartOf(measure).card));
    shown = measures.join();
    for (const measure of measures) {
      const [, axis] = describe(measure);
      const lines = traces.flatMap((trace, index) => linesOf(trace, measure, hues[index], axis));
      if (measure === first && usual !== undefined) lines.push({ label: "usual", hue: -1, kind: "reference", points: [from, to].map((x) => ({ x, y: usual })) });
      chartOf(measure).draw(lines, timeAxis(from, to), axis, bands);
    }
    const level = first !== undefined && measures.includes(first) && usual !== undefined && describe(first)[1].format(usual);
    patch(above, compared && legend(traces, hues));
    patch(below, ...caption(traces, measured.length ? remarksOn(traces, flat, level) : []));
  }
  return { element: make("div", {}, above, grid, below), draw };
}
