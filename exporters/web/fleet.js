// The view of the whole fleet: its faults, its fabric and its hosts.
import { badge, card, choose, failure, fill, heading, keyed, make, note, pager, slot, switcher, table } from "./dom.js";
import { capitalised, count, counted, instant, percent, seconds, some } from "./format.js";
import { patch } from "./patch.js";
import { drawTiers } from "./tiers.js";
import { REFRESH } from "./time.js";
import { lasted } from "./trouble.js";

/** @type {[value: string, text: string][]} */
const RANGES = [["1h", "1 h"], ["24h", "24 h"], ["7d", "7 d"]];
const HOSTS_A_REFRESH = 200; // each request has every host asked, so more are asked less often

/** @param {Place} place */
function placeTitle({ kind, from, to, address, host, device }) {
  if (kind === "link") return `link from ${from} to ${to}`;
  if (kind === "cable") return `cable of ${host}${device ? `, at ${device}` : ""}`;
  return kind === "fabric" ? "fabric, at a place that the routes do not show" : `${kind} ${address ?? host}`;
}

/** @param {Fault} fault */
const sizeOf = ({ symptom, value }) => ({ loss: `${percent(value)} lost`, latency: `${seconds(value)} of delay` })[symptom] ?? symptom;

/** Where hosts are only unheard, the daemon's words say what else may be why. @param {Fault} fault */
function faultWords(fault) {
  const isInferred = fault.symptom === "down" && !fault.flows_bad && ["switch", "fabric"].includes(fault.kind);
  return isInferred && fault.summary ? capitalised(fault.summary) : `The ${placeTitle(fault)}: ${sizeOf(fault)}`;
}

/** @param {Fault} fault @param {number} index @param {number} now */
function faultItem(fault, index, now) {
  const { ended, alternatives = [], paths = [], flows_bad: bad, flows_good: good } = fault;
  return keyed(placeTitle(fault) + fault.began, make("li", { className: ended ? "faint-edge" : "" },
    make("p", { className: "strong" }, ended ? badge("faint", "Ended:") : badge("bad", `${index + 1}.`), " ", faultWords(fault)),
    alternatives.length > 0 && make("p", { className: "warn" }, `? Or else ${alternatives.map((each) => `the ${placeTitle(each)}`).join(", or ")}.`),
    make("p", { className: "faint" }, `${ended ? "From" : "Since"} ${instant(fault.began)}, for `, lasted(fault, now), ".",
      bad > 0 && ` Trouble on ${count(bad)} of its ${counted(bad + good, "flow")}.`,
      paths.length > 0 && ` It ${ended ? "hurt" : "hurts"} ${counted(paths.length, "path")} of ${some([...new Set(paths.map(({ host }) => host))])}.`)));
}

/** @param {FleetReport} report @param {number} now @param {Pager} pages */
function faultList({ faults, hosts }, now, pages) {
  const unheard = hosts.filter(({ reason }) => reason).length;
  return [
    faults.every(({ ended }) => ended) && make("p", {}, badge(unheard ? "warn" : "good", "No fault is open.")),
    unheard > 0 && note(`The counts of ${counted(unheard, "host")} are missing.`),
    make("ul", { className: "incidents" }, ...pages.first(faults).map((fault, index) => faultItem(fault, index, now))), pages.more(faults),
  ];
}

/** @param {FleetHost} host @param {Fault[]} open @returns {{ rank: number, row: Field[] }} */
function hostRow(host, open) {
  const { up, reason, config_differs: differs, open_incidents: incidents } = host;
  const accused = open.flatMap((fault, index) => (fault.host === host.host ? [badge("bad", `fault ${index + 1}`)] : []));
  const remarks = [host.error, host.reload_error && `The last reload was refused: ${host.reload_error}`, host.hosts_error, host.store_error].filter(Boolean);
  return {
    rank: [accused.length, !up, differs || remarks.length, incidents, true].findIndex(Boolean),
    row: [
      [host.host, ...remarks.map((text) => make("p", { className: "faint" }, text))],
      make("span", { className: "states" }, ...accused, reason ? badge(up ? "warn" : "bad", reason) : !accused.length && badge("good", "up")),
      incidents ? badge("warn", count(incidents)) : String(incidents ?? "–"),
      host.version ?? "–",
      make("span", { className: "states" }, make("small", {}, host.config ?? "–"), differs && badge("warn", "differs")),
    ],
  };
}

/** @param {FleetReport} report @param {Fault[]} open @param {Pager} pages */
function hostCard({ hosts, self, time }, open, pages) {
  const sorted = hosts.map((host) => ({ name: host.host, ...hostRow(host, open) })).sort((a, b) => a.rank - b.rank);
  const shown = pages.first(sorted);
  return card("Hosts", note(`${count(hosts.filter(({ up }) => up).length)} of ${counted(hosts.length, "host")} up, as ${self} found at ${instant(time)}.`),
    table(["Host", "State", "Open incidents", "Version", "Config"], shown.map(({ row }) => row), "", shown.map(({ name }) => name)), pages.more(sorted));
}

/** @param {Context} context @returns {Listener} */
export function showFleet({ root, parameters, ask, redraw }) {
  const [faults, legend, hosts] = ["faults", undefined, "hosts"].map(slot);
  const drawing = make("div", { className: "scroll", tabIndex: 0 });
  const fabric = card("Fabric", drawing, legend);
  const pages = { faults: pager(20, redraw), hosts: pager(20, redraw) };
  /** @type {{ report?: FleetReport, width?: number }} */
  let drawn = {};
  fill(root, faults, fabric, hosts);

  const draw = (/** @type {FleetReport} */ report, /** @type {Fault[]} */ open) => {
    if (drawn.report === report && drawn.width === drawing.clientWidth) return;
    drawn = { report, width: drawing.clientWidth };
    const tiers = report.map && drawTiers(report.map, open, drawing.clientWidth);
    fill(drawing, tiers);
    patch(legend, note(tiers ? "As the routes show it. ✕ marks a fault, and ? an alternative. Point at a switch or a bundle for its addresses."
      : "No switch is known. Either no router is between the hosts, or none has answered a probe yet."),
    report.map?.nodes.filter(({ tier }) => tier === 1).length === 2 && report.map.nodes.some(({ tier }) => tier > 1)
      && note("A spine may be drawn twice, once for each direction: between only two leaves, no route shows which of the addresses are one switch's."));
  };

  return ({ now }) => {
    const [since] = RANGES.find(([name]) => name === parameters.get("range")) ?? RANGES[0];
    /** @type {Answer<FleetReport>} */
    const { body, error } = ask("fleet?map=yes", { maxAge: REFRESH * Math.max((drawn.report?.hosts.length ?? 0) / HOSTS_A_REFRESH, 1), times: { since } });
    const buttons = switcher("Range", RANGES, since, (next) => {
      choose(parameters, "range", next);
      redraw();
    });
    patch(faults, make("section", {}, heading("Faults", buttons), error && failure(error), ...body ? faultList(body, now, pages.faults) : [!error && note("Asking the hosts…")]));
    fabric.hidden = !body;
    if (!body) return;
    const open = body.faults.filter(({ ended }) => !ended);
    draw(body, open);
    patch(hosts, hostCard(body, open, pages.hosts));
  };
}
