// Spans of time: those that a view offers, and their axes.
import { choose, switcher } from "./dom.js";
import { instant } from "./format.js";

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60e3, 3600e3, 86400e3];

/** How often the past is asked for, at the most. */
export const REFRESH = 5 * SECOND;

/** By the API's spelling of their age. @type {Record<string, number>} */
const RANGES = { "5m": 5 * MINUTE, "15m": 15 * MINUTE, "1h": HOUR, "6h": 6 * HOUR, "24h": DAY, "7d": 7 * DAY, "90d": 90 * DAY };

const TICK_STEPS = [...[1, 5, 15, 30].flatMap((n) => [n * SECOND, n * MINUTE]), 2 * MINUTE,
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR), ...[1, 2, 7, 14, 28, 91, 364].map((n) => n * DAY)].sort((a, b) => a - b);

/** Until the user chooses, up to an hour: as much as reaches back to the daemon's start and the latest incidents. @param {URLSearchParams} parameters @param {Live} live */
function chosenRange(parameters, { status, recent = [], now }) {
  const given = parameters.get("range") ?? "";
  const first = [...status.incidents, ...recent].reduce((least, { began }) => Math.min(least, Date.parse(began)), Date.parse(status.started));
  return Object.hasOwn(RANGES, given) ? given : ["5m", "15m"].find((name) => now - RANGES[name] < first) ?? "1h";
}

/** The span that ends now, and the buttons that change it. @param {URLSearchParams} parameters @param {Live} live @param {() => void} redraw */
export function range(parameters, live, redraw) {
  const name = chosenRange(parameters, live);
  const to = Math.ceil(live.now / REFRESH) * REFRESH;
  /** @type {Span} */
  const span = { from: to - RANGES[name], to, times: { since: name }, maxAge: Math.min(Math.max(RANGES[name] / 720, REFRESH), MINUTE) };
  const buttons = switcher("Range", Object.keys(RANGES).map((each) => [each, each.replace("m", "min").replace(/\d+/, "$& ")]), name, (next) => {
    choose(parameters, "range", next);
    redraw();
  });
  return { span, buttons };
}

/** Round local times, with the date where a day begins. @param {number} from @param {number} to @param {number} most */
export function timeTicks(from, to, most) {
  const step = TICK_STEPS.find((each) => (to - from) / each <= most) ?? to - from;
  const zone = (/** @type {number} */ time) => new Date(time).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let local = Math.ceil((from - zone(from)) / step) * step; local + zone(local) <= to; local += step) {
    const time = local + zone(step < HOUR ? from : local + zone(local));
    /** @type {Intl.DateTimeFormatOptions} */
    const style = local % DAY ? { timeStyle: step < MINUTE ? "medium" : "short" } : { month: "short", day: "numeric" };
    ticks.push({ value: time, label: new Date(time).toLocaleString(undefined, style) });
  }
  return ticks;
}

/** @param {number} min @param {number} max @returns {Axis} */
export function timeAxis(min, max) {
  const margin = min < max ? 0 : MINUTE;
  return { title: "", format: instant, time: true, min: min - margin, max: max + margin };
}
