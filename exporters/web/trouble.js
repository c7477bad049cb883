// The words for incidents and their subjects, which every view shares.
import { address, badge, keyed, link, make } from "./dom.js";
import { abridged, capitalised, count, duration, instant, rate, seconds } from "./format.js";

/**
 * The gravest first. `measures` show the trouble best, and with `level` they have the unit of its usual level.
 * An operator may accept a level that was `learnt`.
 * @type {Record<string, { title: string, measures: string[], level?: boolean, learnt?: boolean, mild?: boolean }>}
 */
const KINDS = {
  down: { title: "down", measures: ["throughput_bps"] },
  link_flap: { title: "link flaps", measures: ["link_downs_per_second"] },
  loss: { title: "loss", measures: ["loss_ratio"] },
  link_errors: { title: "link errors", measures: ["damaged_frames_per_second"] },
  link_degraded: { title: "degraded link", measures: [], learnt: true },
  rate: { title: "low rate", measures: ["throughput_bps"], level: true, learnt: true },
  retransmits: { title: "retransmits", measures: ["retransmit_ratio"], level: true, learnt: true },
  latency: { title: "latency", measures: ["network_rtt_seconds", "rtt_seconds"], level: true, learnt: true },
  mtu: { title: "small MTU", measures: [], learnt: true },
  regressed: { title: "regressed", measures: [] },
  fec_margin: { title: "FEC margin", measures: ["pre_fec_error_ratio"], level: true, mild: true },
  module: { title: "module", measures: ["rx_power_watts"], mild: true },
  pause: { title: "pause frames", measures: ["pause_frames_per_second"], mild: true },
  remarked: { title: "DSCP remarked", measures: [], learnt: true, mild: true },
  host_delay: { title: "host delay", measures: ["host_delay_seconds"], level: true, learnt: true, mild: true },
};

const KIND_NAMES = Object.keys(KINDS);

/** @type {Record<string, string>} */
const BLAMES = { link: "the cable or its port", fabric: "the fabric", host: "this host", peer: "the peer", unknown: "not known" };

/** @type {Record<string, string>} */
const OUTCOMES = { accepted: "accepted as usual", unwatched: "no longer watched, and may not be over" };

/** @param {Incident} incident */
export const kindOf = ({ kind }) => KINDS[kind] ?? { title: kind, measures: [] };

/** @param {Incident} incident @returns {Tone} */
export const toneOf = (incident) => (kindOf(incident).mild ? "warn" : "bad");

/** @param {Incident} incident */
export const blameOf = ({ blame }) => BLAMES[blame] ?? blame;

/** @param {Incident} incident */
export const outcomeOf = ({ outcome = "" }) => OUTCOMES[outcome];

/** @param {Incident} incident */
export const kindLink = (incident) => keyed(incident.id, make("a", { href: incidentAddress(incident), className: toneOf(incident) },
  badge(toneOf(incident), kindOf(incident).title)));

/** Its kind, and then where it is. @param {Incident} incident @param {string} [href] */
export const incidentTitle = (incident, href = incidentAddress(incident)) => [
  badge(toneOf(incident), `${capitalised(kindOf(incident).title)}:`), " ", link(href, subjectTitle(incident)),
];

/** 0 for the gravest kind, and below 1 for all. @param {Incident} incident */
export const rankOf = ({ kind }) => Math.max(KIND_NAMES.indexOf(kind), 0) / KIND_NAMES.length;

/** In an order that holds for as long as they do. @param {Incident[]} incidents */
export const gravestFirst = (incidents) => [...incidents].sort((a, b) => rankOf(a) - rankOf(b) || a.id.localeCompare(b.id));

/** Just what names it: a path stays the same on another device. @param {Subject} subject @returns {Subject & Record<string, string | number | undefined>} */
export function subjectOf({ path, peer, device, netns, cpu }) {
  if (path !== undefined) return { path, peer };
  return device === undefined ? { cpu } : { device, netns };
}

/** @param {Path} path */
export const pathSubject = ({ name, peer }) => ({ path: name, peer });

/** @param {Subject} subject */
export const subjectAddress = (subject) => address("series", subjectOf(subject));

/** The same for the same path, port or core. */
export const subjectKey = subjectAddress;

/** @param {Subject} subject */
export function subjectTitle({ path, peer, device, netns, cpu }) {
  if (path !== undefined) return peer ? `${path} to ${peer}` : path;
  if (device !== undefined) return netns ? `${device} in ${netns}` : device;
  return `CPU ${cpu}`;
}

/** @param {Subject} subject */
export const subjectLink = (subject) => link(subjectAddress(subject), subjectTitle(subject));

/** @param {Incident} incident */
export const incidentAddress = ({ id }) => address("incident", { id });

/** @template T @param {T[]} items @param {(item: T) => string} keyOf */
export function groups(items, keyOf) {
  /** @type {Map<string, T[]>} */
  const byKey = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = byKey.get(key) ?? [];
    group.push(item);
    byKey.set(key, group);
  }
  return byKey;
}

/** The earliest of each. @param {Incident[]} incidents */
export const oneOfEachKind = (incidents) => [...groups(gravestFirst(incidents), ({ kind }) => kind).values()].map(([first]) => first);

/** What is still going on ends now. @param {Period} period @param {number} now */
export const extent = ({ began, ended }, now) => ({ from: Date.parse(began), to: ended ? Date.parse(ended) : now });

/** @param {Period} period @param {number} now */
export function lasted(period, now) {
  const { from, to } = extent(period, now);
  return duration(to - from);
}

/** @param {Beside} beside */
export function besideWords({ what, device, host, cpu, rise, before, after }) {
  const figure = (/** @type {string | undefined} */ text) => (text && what.endsWith("_bps") ? rate(Number(text)) : text ?? "none");
  const amount = what.endsWith("_seconds") ? seconds : count;
  const name = what.replace(/_(bps|seconds)$/, "").replaceAll("_", " ").replace(/\b(crc|fec|mtu|pcie)\b/g, (word) => word.toUpperCase());
  const where = [device, cpu !== undefined && `CPU ${cpu}`, host].filter(Boolean).join(" of ");
  return `${name}${where && ` on ${where}`} ${rise === undefined ? `from ${figure(before)} to ${figure(after)}` : `+${amount(rise)}`}`;
}

/** What is bad, where, and since when. @param {Incident} incident @param {number} now */
export function incidentItem(incident, now) {
  const beside = incident.beside.slice(0, 3).map(besideWords);
  return keyed(incident.id, make("li", { className: `${toneOf(incident)}-edge` },
    make("p", { className: "strong" }, ...incidentTitle(incident), incident.path && incident.device && make("small", {}, ` on ${incident.device}`)),
    make("p", {}, incident.summary),
    make("p", { className: "faint" }, `Since ${instant(incident.began)}, for `, lasted(incident, now), `. Blame: ${blameOf(incident)}.`,
      beside.length > 0 && ` Beside it: ${beside.join("; ")}.`)));
}

/** Abridges each of the names. Those that would then look alike keep the part in which they differ, or else all. @param {string[]} names */
export function abridgedApart(names) {
  return new Map([...groups([...new Set(names)], abridged)].flatMap(([short, alike]) => {
    if (alike.length === 1) return [[alike[0], short]];
    const first = alike[0].split("").findIndex((letter, index) => alike.some((name) => name[index] !== letter));
    const middles = alike.map((name) => `…${name.slice(Math.max(first - 8, 0), first + 6)}…${name.slice(-9)}`);
    return alike.map((name, index) => /** @type {[string, string]} */ ([name, new Set(middles).size === alike.length ? middles[index] : name]));
  }));
}
