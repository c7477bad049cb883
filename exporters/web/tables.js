// The present readings of paths, flows, ports and cores.
import { badge, keyed, make, mark, table } from "./dom.js";
import { bytes, count, dBm, exponent, percent, rate, seconds } from "./format.js";
import { gravestFirst, groups, kindLink, oneOfEachKind, pathSubject, rankOf, subjectKey, subjectLink } from "./trouble.js";

/** @param {Incident[]} incidents @returns {(subject: Subject) => Incident[]} */
function bySubject(incidents) {
  const grouped = groups(gravestFirst(incidents), subjectKey);
  return (subject) => grouped.get(subjectKey(subject)) ?? [];
}

/** What has an open incident or a `flaw` is not green. @param {string} state @param {boolean} sound @param {Incident[]} open @param {Child} [flaw] */
const stateField = (state, sound, open, flaw) => make("span", { className: "states" }, flaw || ((!sound || !open.length) && mark(state)),
  ...open.filter(({ kind }) => sound || kind !== "down").map(kindLink));

/** @param {Path} path */
export const flowCount = ({ flows = {} }) => Object.values(flows).reduce((sum, each) => sum + each, 0);

/** @param {Path} path */
const degradation = (path) => path.degraded && make("span", {}, badge("warn", "degraded"),
  make("small", { className: "below" }, `${count(flowCount(path) - (path.flows?.good ?? 0))} of ${count(flowCount(path))} flows`));

/** @param {Incident[]} open */
const summaries = (open) => open.map((each) => keyed(each.id, make("p", {}, each.summary)));

/** @param {string} figure @param {string | false} remark */
const withRemark = (figure, remark) => make("span", {}, figure, remark && make("small", { className: "below" }, remark));

/**
 * Those with an open incident, then other trouble, then an incident in the last hour. One path of each kind of incident
 * leads, so that forty with one kind do not hide the one with another.
 * @param {Live} live
 */
export function troubledFirst({ status, recent = [] }) {
  const [open, ended] = [bySubject(status.incidents), bySubject(recent)];
  const leaders = new Set(oneOfEachKind(status.incidents).map(subjectKey));
  const rank = (/** @type {Path} */ path) => {
    const subject = pathSubject(path);
    const [gravest] = open(subject);
    if (gravest) return (leaders.has(subjectKey(subject)) ? 0 : 1) + rankOf(gravest);
    if (path.error || path.degraded || path.wire === "not_crossed") return 2;
    return ended(subject).length ? 3 : 4;
  };
  return status.paths.map((path) => ({ path, rank: rank(path) })).sort((a, b) => a.rank - b.rank).map(({ path }) => path);
}

/** @param {Path} path @param {Incident[]} open @param {Child} control @returns {Field[]} */
function pathRow(path, open, control) {
  const { settings, transport, network_rtt_seconds: network } = path;
  const cause = path.error ?? (path.wire === "not_crossed" && path.wire_reason);
  return [
    [control, subjectLink(pathSubject(path)), " ",
      make("small", {}, `${transport}, ${path.tx.device ?? "?"} → ${path.rx.device ?? "?"}${path.wire === "local" ? ", local" : ""}`),
      " ", path.wire.endsWith("crossed") && make("small", {}, mark(path.wire)),
      ...summaries(open), cause && !open.some(({ summary }) => summary?.includes(cause)) && make("p", {}, cause)],
    stateField(path.state, path.state === "warm", open, degradation(path)),
    withRemark(rate(path.throughput_bps), path.warm && `of ${typeof settings.rate === "number" ? rate(settings.rate) : "max"}`),
    percent(path.minute_loss_ratio),
    transport === "tcp" || path.retransmit_ratio !== undefined ? percent(path.retransmit_ratio) : undefined,
    withRemark(seconds(path.rtt_mean_seconds), network !== undefined && `network ${seconds(network)}`),
    path.restarts ? count(path.restarts) : undefined,
  ];
}

/** @param {Path[]} paths @param {Live} live @param {string} empty @param {(path: Path) => Child} [control] */
export function pathTable(paths, { status }, empty, control) {
  const open = bySubject(status.incidents);
  return table(["Path", "State", "Throughput", "Loss, 1 min", "Retransmits", "Round trip", "Restarts"],
    paths.map((path) => pathRow(path, open(pathSubject(path)), control?.(path))), empty, paths.map((path) => subjectKey(pathSubject(path))));
}

/** @param {Flow} flow */
function routeWords({ hops, reached }) {
  if (!hops.length) return reached ? "no router" : "not known";
  return [...hops, ...reached ? [] : ["?"]].join(" → ");
}

/** @param {Flow[]} flows */
export const flowTable = (flows) => table(["Flow", "State", "Ports", "Route", "Loss, 1 min", "Round trip", "Route changes"], flows.map((flow) => [
  String(flow.flow), mark(flow.state), flow.port === undefined ? undefined : `${flow.port} → ${flow.rx_port ?? "?"}`, [routeWords(flow)],
  percent(flow.lost / flow.sent), seconds(flow.rtt_seconds), flow.changes ? count(flow.changes) : undefined,
]), "No flow has been counted yet.", flows.map(({ flow }) => String(flow)));

/** @param {Incoming[]} ends */
export const incomingTable = (ends) => table(["Path", "Device", "Use", "Received in this run"],
  ends.map(({ path, from, use, rx, received_bytes: received }) => [[`${path} from ${from}`], rx.device ?? "?", mark(use), bytes(received)]),
  "", ends.map(({ path, from }) => `${path} ${from}`));

/** @param {number | undefined} ratio */
const gauge = (ratio) => (ratio === undefined || !Number.isFinite(ratio) ? percent(ratio)
  : make("span", {}, make("meter", { value: ratio, ariaHidden: "true" }), percent(ratio)));

/** @param {Core[]} cores */
export const coreTable = (cores) => table(["Core", "Threads", "Busy", "Useful"], cores.map((core) => [
  make("span", {}, subjectLink({ cpu: core.cpu }), core.isolated && " (isolated)"), String(core.threads), gauge(core.busy_ratio), gauge(core.useful_ratio),
]), "No thread is pinned.");

/** Counters lag, so their rates are taken over several seconds. @param {Port} port @param {Incident[]} open @param {Live} live @returns {Field[]} */
function portRow(port, open, { earlier, now }) {
  const { counters = {}, pre_fec_error_ratio: errors } = port;
  const before = earlier.ports.find((each) => each.device === port.device && each.netns === port.netns)?.counters ?? {};
  const perSecond = (/** @type {string} */ name) => (counters[name] >= before[name] ? (1000 * (counters[name] - before[name])) / (now - earlier.time) : NaN);
  const corrections = Object.keys(counters).filter((name) => name.startsWith("fec_lane_corrections{")).map(perSecond);
  const lanes = (/** @type {string[]} */ figures) => (figures.length ? make("span", { className: "wraps" }, figures.join(" / ")) : undefined);
  return [
    [subjectLink(port), ...summaries(open)],
    stateField(port.up ? "up" : "down", port.up, open),
    rate(port.speed_bps),
    "phy_rx_bytes" in counters ? gauge((8 * Math.max(perSecond("phy_rx_bytes"), perSecond("phy_tx_bytes"))) / (port.speed_bps ?? NaN)) : undefined,
    "crc_errors" in counters ? count(counters.crc_errors) : undefined,
    errors === undefined ? undefined : exponent(errors),
    lanes(corrections.map((each) => (Number.isFinite(each) ? count(Math.round(each)) : "–"))),
    lanes((port.module?.lanes ?? []).map((lane) => dBm(lane.rx_power_watts))),
  ];
}

/** Those with an open incident come first. @param {Port[]} ports @param {Live} live */
export function portTable(ports, live) {
  const open = bySubject(live.status.incidents);
  const sorted = [...ports].sort((a, b) => Number(!open(a).length) - Number(!open(b).length));
  return table(["Port", "Link", "Speed", "Link use", "Damaged frames", "Errors before FEC", "Corrections a second, by lane", "Light received, dBm"],
    sorted.map((port) => portRow(port, open(port), live)), "No port is watched. Loopback has none.", sorted.map(subjectKey));
}
