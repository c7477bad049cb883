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

/** @param {HostChange[]} [changes] */
export const hostChanges = (changes = []) => changes
  .map(({ what, before, after }) => `${what} from ${before ?? "none"} to ${after ?? "none"}`).join("; ");

/** @type {Record<string, { title: string, format: typeof rate }>} */
export const MEASURES = {
  throughput_bps: { title: "Throughput", format: rate },
  lossfree_bps: { title: "Loss-free rate", format: rate },
  latency_seconds: { title: "Latency", format: seconds },
  loss_ratio: { title: "Loss on the link", format: percent },
  rtt_p50_seconds: { title: "Round trip", format: seconds },
};
