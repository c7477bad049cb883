// Draws the fabric in tiers. What is accused stands alone, and what is sound is bundled until it fits.
import { count } from "./format.js";
import { groups } from "./trouble.js";

const LETTER = 6.7; // the width of one, in the font that style.css gives the drawing
const [BOX_HEIGHT, TIER_HEIGHT, LINE_HEIGHT, MARGIN, GAP] = [24, 104, 19, 24, 4];
const HOSTS_NAMED = 4; // under one leaf

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string[]} lines */
const tooltip = (lines) => shape("title", {}, lines.slice(0, 40).join("\n") + (lines.length > 40 ? "\n…" : ""));

/** Names differ at their ends. @param {string} name @param {number} letters */
const clipped = (name, letters) => (name.length > letters ? `…${name.slice(1 - letters)}` : name);

/** The places of the open faults, and then their alternatives. @param {FabricNode[]} nodes @param {Fault[]} faults @returns {Accusation[]} */
function accusations(nodes, faults) {
  const named = new Map(nodes.flatMap((node) => (node.addresses ?? [node.host]).map((name) => [name, node])));
  const accuse = (/** @type {Place} */ place, /** @type {string} */ role, /** @type {string} */ sign) => {
    const names = place.kind === "link" ? [place.from, place.to] : [place.address ?? place.host];
    const ends = names.flatMap((name) => named.get(name) ?? []);
    return ends.length === names.length ? [{ place, role, sign, ends }] : [];
  };
  return [
    ...faults.flatMap((fault, index) => accuse(fault, "accused", `✕${index + 1}`)),
    ...faults.flatMap(({ alternatives = [] }, index) => alternatives.flatMap((place) => accuse(place, "alternative", `?${index + 1}`))),
  ];
}

/** @param {FabricMap} map */
function neighboursIn({ nodes, links }) {
  const neighbours = new Map(nodes.map((node) => [node, /** @type {Set<FabricNode>} */ (new Set())]));
  for (const { from, to } of links) {
    neighbours.get(nodes[from])?.add(nodes[to]);
    neighbours.get(nodes[to])?.add(nodes[from]);
  }
  return (/** @type {FabricNode} */ node) => [...neighbours.get(node) ?? []];
}

/** Numbers each set of switches that the two lowest tiers join. @param {FabricNode[]} switches @param {Neighbours} neighbours */
function podsOf(switches, neighbours) {
  /** @type {Map<FabricNode, number>} */
  const pods = new Map();
  for (const [number, first] of switches.entries()) {
    const members = new Set(pods.has(first) ? [] : [first]);
    for (const node of members) {
      pods.set(node, number);
      if (node.tier <= 2) neighbours(node).filter(({ tier }) => tier === 1 || tier === 2).forEach((each) => members.add(each));
    }
  }
  return pods;
}

/**
 * Parts one tier into about `room` boxes, and splits no pod's sound switches unless it is the only pod.
 * @param {FabricNode[]} tier @param {number} room @param {Set<FabricNode>} alone @param {Map<FabricNode, number>} pods
 */
function bundled(tier, room, alone, pods) {
  if (tier.length <= room) return tier.map((node) => [node]);
  const sound = tier.filter((node) => !alone.has(node));
  const byPod = [...groups(sound, (node) => String(pods.get(node))).values()];
  const units = byPod.length > 1 ? byPod : sound.map((node) => [node]);
  const each = Math.ceil(units.length / Math.max(room - (tier.length - sound.length), 1));
  const bundles = units.flatMap((_, index) => (index % each ? [] : [units.slice(index, index + each).flat()]));
  return [...tier.filter((node) => alone.has(node)).map((node) => [node]), ...bundles].sort((a, b) => tier.indexOf(a[0]) - tier.indexOf(b[0]));
}

/** @param {FabricNode[]} nodes @param {Neighbours} neighbours @param {Accusation[]} accused @param {number} room in pixels */
function layOut(nodes, neighbours, accused, room) {
  const switches = nodes.filter(({ tier }) => tier > 0).sort((a, b) => byName(a.addresses?.[0] ?? "", b.addresses?.[0] ?? ""));
  const pods = podsOf(switches, neighbours);
  const alone = new Set(accused.flatMap(({ ends }) => ends.flatMap((node) => (node.tier ? node : neighbours(node)))));
  const named = new Set(accused.flatMap(({ place }) => [place.from, place.to, place.address]));
  const nameOf = (/** @type {FabricNode} */ { addresses = [] }) => addresses.find((each) => named.has(each)) ?? addresses[0];
  const column = LETTER * Math.max(11, ...switches.map((node) => nameOf(node).length)) + 2 * GAP;
  switches.sort((a, b) => b.tier - a.tier || (pods.get(a) ?? 0) - (pods.get(b) ?? 0));
  const rows = [...groups(switches, ({ tier }) => String(tier)).values()].map((tier) => bundled(tier, Math.floor(room / column), alone, pods));
  const width = Math.max(room, ...rows.map(({ length }) => length * column));
  /** @type {Box[]} */
  const boxes = rows.flatMap((row, level) => row.map((members, index) => ({
    members, label: members.length > 1 ? `${count(members.length)} ${members[0].tier === 1 ? "leaves" : "switches"}` : nameOf(members[0]),
    x: ((index + 0.5) * width) / row.length, y: MARGIN + BOX_HEIGHT / 2 + level * TIER_HEIGHT, width: column - GAP, room: width / row.length,
  })));
  return { boxes, width };
}

/** From the edge of one box to that of another. @param {Box} from @param {Box} to */
function between(from, to) {
  const edge = (Math.sign(to.y - from.y) * BOX_HEIGHT) / 2;
  return { x1: from.x, y1: from.y + edge, x2: to.x, y2: to.y - edge };
}

/** One line for all links between two boxes. @param {Box[]} boxes @param {Map<FabricNode, Box>} boxOf @param {Neighbours} neighbours */
const soundLinks = (boxes, boxOf, neighbours) => boxes.flatMap((box) => [...new Set(box.members.flatMap(neighbours).map((node) => boxOf.get(node)))]
  .flatMap((other) => (other && other.y > box.y ? [shape("line", between(box, other))] : [])));

/** @param {Accusation} accusation @param {number} x @param {number} y */
const tag = ({ sign }, x, y) => shape("g", { class: "tag", transform: `translate(${x} ${y})` },
  shape("rect", { x: -15, y: -9, width: 30, height: 18, rx: 9 }), shape("text", {}, sign));

/** An arrow, whose tag is nearer its start, so that both directions can have one. @param {Accusation} accusation @param {Box} from @param {Box} to */
function accusedLink(accusation, from, to) {
  const { x1, y1, x2, y2 } = between(from, to);
  const angle = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
  const along = (/** @type {number} */ share) => /** @type {const} */ ([x1 + share * (x2 - x1), y1 + share * (y2 - y1)]);
  return shape("g", { class: `link ${accusation.role}` }, tooltip([`${accusation.place.from} to ${accusation.place.to}`]), shape("line", { x1, y1, x2, y2 }),
    shape("path", { class: "head", d: "M8 0L-8 -7V7Z", transform: `translate(${along(0.85).join(" ")}) rotate(${angle})` }), tag(accusation, ...along(0.35)));
}

/** @param {Box} box @param {Accusation | undefined} accusation */
function switchBox({ members, label, x, y, width }, accusation) {
  return shape("g", { class: `switch ${members.length > 1 ? "bundle" : accusation?.role ?? ""}` },
    tooltip(members.flatMap(({ addresses = [] }) => (members.length > 1 ? addresses[0] : addresses))),
    shape("rect", { x: x - width / 2, y: y - BOX_HEIGHT / 2, width, height: BOX_HEIGHT, rx: 4 }), shape("text", { x, y }, label),
    ...accusation ? [tag(accusation, x, y - BOX_HEIGHT + 4)] : []);
}

/**
 * A line for each, with the accused first. The map does not say which of a host's several cables is which port's.
 * @param {Box} box @param {Neighbours} neighbours @param {(node: FabricNode) => Accusation | undefined} accusationOf
 */
function hostsUnder(box, neighbours, accusationOf) {
  const hosts = [...new Set(box.members.flatMap(neighbours))].filter(({ tier }) => !tier)
    .sort((a, b) => Number(!accusationOf(a)) - Number(!accusationOf(b)) || byName(a.host ?? "", b.host ?? ""));
  const named = hosts.length > HOSTS_NAMED ? hosts.filter(accusationOf) : hosts;
  const rest = hosts.slice(named.length);
  const [left, top] = [box.x - box.width / 2 + 4, box.y + BOX_HEIGHT / 2];
  const letters = Math.floor((box.room / 2 + box.width / 2 - 16) / LETTER);
  const row = (/** @type {number} */ index, /** @type {string} */ classes, /** @type {string} */ text, /** @type {FabricNode[]} */ members) => {
    const y = top + (index + 1) * LINE_HEIGHT;
    return shape("g", { class: `host ${classes}` }, tooltip(members.map(({ host }) => host ?? "")),
      shape("path", { d: `M${left} ${y - LINE_HEIGHT}V${y}h8` }), shape("text", { x: left + 11, y }, text));
  };
  return [...named.map((node, index) => {
    const { sign = "", role = "", place } = accusationOf(node) ?? {};
    const cable = place?.kind === "cable" && neighbours(node).length === 1;
    return row(index, `${role} ${cable ? "cable" : ""}`, `${sign} ${clipped(node.host ?? "", letters - (sign ? sign.length + 1 : 0))}`.trim(), [node]);
  }), ...rest.length ? [row(named.length, "", `${count(rest.length)} ${named.length ? "more" : "hosts"}`, rest)] : []];
}

/** The marks number `faults` from 1. Nothing is drawn while no switch is known. @param {FabricMap} map @param {Fault[]} faults @param {number} room in pixels */
export function drawTiers(map, faults, room) {
  const neighbours = neighboursIn(map);
  const accused = accusations(map.nodes, faults);
  const { boxes, width } = layOut(map.nodes, neighbours, accused, room);
  if (!boxes.length) return undefined;
  const boxOf = new Map(boxes.flatMap((box) => box.members.map((node) => [node, box])));
  const accusationOf = (/** @type {FabricNode} */ node) => accused.find(({ ends }) => ends.length === 1 && ends[0] === node);
  const hosts = boxes.map((box) => hostsUnder(box, neighbours, accusationOf));
  const height = Math.max(...boxes.map(({ y }, index) => y + BOX_HEIGHT + hosts[index].length * LINE_HEIGHT));
  const arrows = accused.flatMap((each) => {
    const [from, to] = each.ends.map((node) => boxOf.get(node));
    return from && to ? [accusedLink(each, from, to)] : [];
  });
  return shape("svg", { class: "tiers", width, height, role: "img", "aria-label": "The fabric in tiers. The list of faults says what is marked." },
    shape("g", {}, ...soundLinks(boxes, boxOf, neighbours)), ...hosts.flat(), ...arrows.reverse(), ...boxes.map((box) => switchBox(box, accusationOf(box.members[0]))));
}
