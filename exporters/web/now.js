// The view of what is happening now.
import { address, card, fill, link, make, mark, note, refill, table } from "./dom.js";
import { moment, percent, rate, seconds } from "./format.js";
import { plot } from "./plot.js";

const MOST_TRACES = 8;

/** @type {{ title: string, key: "throughput_bps" | "loss_ratio" | "rtt_mean_seconds", format: typeof rate, suggestedMax?: number }[]} */
const TRACES = [
  { title: "Throughput", key: "throughput_bps", format: rate },
  { title: "Loss", key: "loss_ratio", format: percent, suggestedMax: 0.001 },
  { title: "Round trip", key: "rtt_mean_seconds", format: seconds },
];

/** @param {Path} path */
export const isTroubled = (path) => path.state === "failed" || path.state === "stalled" || path.wire === "not_crossed";

/** Over ten readings, and only where each second has enough messages to tell. @param {Path} path @param {Moment[]} moments */
export function isSlow({ name, settings }, moments) {
  const rates = moments.slice(-10).map(({ status }) => status.paths.find((each) => each.name === name && each.settings.rate === settings.rate)?.throughput_bps ?? NaN);
  const target = Number(settings.rate);
  return rates.length === 10 && target >= 80 * Number(settings.size) && rates.reduce((sum, each) => sum + each) / 10 < 0.9 * target;
}

/** While the page has been looking. @param {Port} port @param {Moment[]} moments */
export function sawDamage(port, moments) {
  const earlier = moments[0].status.ports.find((each) => each.device === port.device && each.netns === port.netns);
  return ["crc_errors", "fec_uncorrectable_blocks"].some((name) => (port.counters?.[name] ?? NaN) > (earlier?.counters?.[name] ?? NaN));
}

/** @param {Path[]} paths */
const worstFirst = (paths) => [...paths].sort((a, b) => Number(isTroubled(b)) - Number(isTroubled(a)));

/** @param {Path} path @param {Moment[]} moments */
function pathRow(path, moments) {
  return [
    make("span", {}, path.name, " ", make("small", {}, path.transport)),
    `${path.tx.device ?? "?"} → ${path.rx.device ?? "?"}`,
    mark(path.state),
    rate(path.throughput_bps),
    typeof path.settings.rate === "number" ? rate(path.settings.rate) : "max",
    percent(path.loss_ratio),
    seconds(path.rtt_mean_seconds),
    mark(path.wire),
    [path.error ?? (path.wire === "not_crossed" ? path.wire_reason : isSlow(path, moments) && "It is under its set rate.")],
  ];
}

/** @param {number | undefined} ratio */
const gauge = (ratio) => (ratio === undefined || !Number.isFinite(ratio) ? percent(ratio)
  : make("span", {}, make("meter", { value: ratio, ariaHidden: "true" }), percent(ratio)));

/** @param {Core} core */
const coreRow = (core) => [`${core.cpu}${core.isolated ? " (isolated)" : ""}`, String(core.threads),
  gauge(core.busy_ratio), gauge(core.useful_ratio)];

/** Counters lag, so their rates are taken over several seconds. @param {Port} port @param {Moment[]} moments */
function portRow(port, moments) {
  const [first, last] = [moments[Math.max(moments.length - 10, 0)], moments[moments.length - 1]];
  const earlier = first.status.ports.find((each) => each.device === port.device && each.netns === port.netns);
  const perSecond = (/** @type {string} */ name) => (1000 * ((port.counters?.[name] ?? NaN) - (earlier?.counters?.[name] ?? NaN))) / (last.time - first.time);
  const lanes = Object.keys(port.counters ?? {}).filter((name) => name.startsWith("fec_lane_corrections{"));
  const light = (port.module?.lanes ?? []).map(({ rx_power_watts: watts }) => (watts ? (10 * Math.log10(1000 * watts)).toFixed(1) : "dark"));
  return [
    make("span", {}, port.device, " ", make("small", {}, port.netns)),
    mark(port.up ? "up" : "down"),
    rate(port.speed_bps),
    gauge((8 * Math.max(perSecond("phy_rx_bytes"), perSecond("phy_tx_bytes"))) / (port.speed_bps ?? NaN)),
    port.pre_fec_error_ratio?.toExponential(1) ?? "–",
    lanes.map(perSecond).filter(Number.isFinite).map(Math.round).join(" / ") || "–",
    light.join(" / ") || "–",
  ];
}

/** @param {Regression[]} regressions */
function regressionCard(regressions) {
  return card("Regressed", table(["Cell", "Since", "What happened"], regressions.map((each) => [
    link(address("history", { path: each.path, cell: each.cell, ...each.regressed_measure && { measure: each.regressed_measure } }), `${each.path} ${each.cell}`),
    link(address("sweep", { id: each.sweep }), moment(each.since)),
    [each.comparison.summary],
  ]), ""));
}

/** @param {Moment[]} moments @param {typeof TRACES[number]["key"]} key @returns {Line[]} */
function traces(moments, key) {
  const now = moments[moments.length - 1];
  const paths = worstFirst(now.status.paths.filter((path) => path.warm));
  return paths.slice(0, MOST_TRACES).map(({ name }, hue) => ({
    label: name,
    hue,
    kind: "trace",
    points: moments.map(({ time, status }) => ({ x: (time - now.time) / 1000, y: status.paths.find((path) => path.name === name)?.[key] ?? null })),
  }));
}

/** In seconds before now, and whole minutes wide. @param {Moment[]} moments @returns {Axis} */
function timeAxis(moments) {
  const minutes = Math.max(Math.ceil((moments[moments.length - 1].time - moments[0].time) / 60e3), 1);
  const ticks = minutes > 1 ? Array.from({ length: minutes + 1 }, (_, index) => 60 * (index - minutes)) : [-60, -30, 0];
  const format = (/** @type {number} */ since) => (since % 60 ? `${Math.round(-since)} s ago` : `${-since / 60} min ago`);
  return { title: "", format: (since) => (since ? format(since) : "now"), ticks, min: ticks[0], max: 0 };
}

/** @param {Context} context @returns {Listener} */
export function showNow({ root, signal }) {
  const [regressed, paths, cores, ports] = Array.from({ length: 4 }, () => make("div", {}, note("Loading…")));
  const plots = TRACES.map(({ title }) => plot(`${title} of each path over the last minutes`, signal, "plot low"));
  let shown = "";
  regressed.hidden = true;
  fill(root, regressed, card("Paths", paths),
    make("div", { className: "cards" }, ...TRACES.map(({ title }, index) => card(title, plots[index].element))),
    card("Pinned cores", cores, note("A spinning core is always busy. Useful time says how near it is to its limit.")),
    card("Ports", ports));

  return (moments, regressions) => {
    const { status } = moments[moments.length - 1];
    // Its links would lose the keyboard's focus if it were made anew each second.
    if (shown !== JSON.stringify(regressions)) fill(regressed, regressionCard(regressions));
    shown = JSON.stringify(regressions);
    regressed.hidden = !regressions.length;
    refill(paths, table(["Path", "Devices", "State", "Throughput", "Set rate", "Loss", "Round trip", "Wire", "Trouble"],
      worstFirst(status.paths).map((path) => pathRow(path, moments)), "No path is configured."));
    TRACES.forEach(({ key, format, suggestedMax }, index) => plots[index]
      .draw(traces(moments, key), timeAxis(moments), { title: "", format, min: 0, suggestedMax }));
    refill(cores, table(["CPU", "Threads", "Busy", "Useful"], status.cpus.map(coreRow), "No thread is pinned."));
    refill(ports, table(["Port", "Link", "Speed", "Link use", "Errors before FEC", "Corrections a second, by lane", "Light received, dBm"],
      status.ports.map((port) => portRow(port, moments)), "No port is watched. Loopback has none."));
  };
}
