// Numbers and times for people. What is unknown is a dash, never 0.

const UNKNOWN = "–";

/** @param {number} value */
const short = (value) => String(Number(value.toPrecision(3)));

/** @param {string[]} units @param {number} base @param {number} [scale] */
const inUnits = (units, base, scale = 1) => (/** @type {number | undefined} */ value) => {
  if (value === undefined || !Number.isFinite(value)) return UNKNOWN;
  let rest = value * scale;
  let index = 0;
  for (; rest >= base - 0.5 && index < units.length - 1; index++) rest /= base;
  return value === 0 ? "0" : `${Number.isInteger(rest) ? rest : short(rest)} ${units[index]}`;
};

export const rate = inUnits(["bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"], 1000);
export const bytes = inUnits(["B", "KiB", "MiB", "GiB"], 1024);
export const seconds = inUnits(["µs", "ms", "s"], 1000, 1e6);

/** @param {number | undefined} ratio */
export const percent = (ratio) => (ratio === undefined || !Number.isFinite(ratio) ? UNKNOWN : `${short(100 * ratio)}%`);

/** @param {number} ratio */
export const change = (ratio) => (Number.isFinite(ratio) ? `${ratio < 0 ? "−" : "+"}${Math.abs(100 * ratio).toFixed(1)}%` : UNKNOWN);

/** @param {string | number} time */
export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} time */
export const clock = (time) => new Date(time).toLocaleTimeString();

/** To the second, and with the date unless that is today's. @param {string | number} time */
export function instant(time) {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? clock(date.getTime())
    : date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const whole = Math.round(milliseconds / 1000);
  if (whole < 1) return "under 1 s";
  if (whole < 120) return `${whole} s`;
  if (whole < 2 * 3600) return `${Math.round(whole / 60)} min`;
  return whole < 2 * 86400 ? `${(whole / 3600).toFixed(1)} h` : `${(whole / 86400).toFixed(1)} days`;
}

/** @param {number} value */
export const count = (value) => value.toLocaleString(undefined, value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** "a, b and 2 more". @param {string[]} names */
export function some(names) {
  const shown = names.length > 3 ? [...names.slice(0, 2), `${count(names.length - 2)} more`] : names;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}` : shown.join("");
}

/** For where text cannot wrap. Long names differ at their ends. @param {string} name */
export const abridged = (name) => (name.length > 25 ? `${name.slice(0, 12)}…${name.slice(-12)}` : name);

/** For ratios of bits, which are far below a percent. @param {number} ratio */
export const exponent = (ratio) => (ratio ? ratio.toExponential(1) : "0");

/** @param {number | undefined} watts */
export function dBm(watts) {
  if (watts === undefined) return UNKNOWN;
  return watts > 0 ? (10 * Math.log10(1000 * watts)).toFixed(1) : "dark";
}

/** @param {HostChange} change */
export const hostChange = ({ what, before, after }) => `${what} from ${before ?? "none"} to ${after ?? "none"}`;

/** @type {Record<string, { title: string, format: typeof rate }>} */
export const MEASURES = {
  throughput_bps: { title: "Throughput", format: rate },
  lossfree_bps: { title: "Loss-free rate", format: rate },
  latency_seconds: { title: "Latency", format: seconds },
  loss_ratio: { title: "Loss on the link", format: percent },
  rtt_p50_seconds: { title: "Round trip", format: seconds },
};

/** With those that only a limit judges, which have no history. @type {typeof MEASURES} */
export const JUDGED = {
  ...MEASURES,
  retransmit_ratio: { title: "Share of packets sent again", format: percent },
  link_errors: { title: "Count of link errors", format: (errors) => (errors === undefined ? "" : count(errors)) },
};

/** As "over max_loss", if the measure is beyond a limit. @param {Comparison | undefined} comparison @param {string} measure */
export function beyondLimit(comparison, measure) {
  const found = comparison?.measures?.[measure];
  if (!found || found.verdict === "ok") return undefined;
  const name = Object.entries(comparison.limits ?? {}).find(([, each]) => each.measure === measure && ["missed", "unconfirmed"].includes(each.state))?.[0];
  return found.under_minimum ? "under min_throughput" : name && `over ${name}`;
}
