// Incidents and events over a span of time: as bars, a lane for each path or port, and as a list.
import { query } from "./api.js";
import { keyed, make, note, table, warning } from "./dom.js";
import { capitalised, instant } from "./format.js";
import { timeTicks } from "./time.js";
import {
  abridgedApart, blameOf, extent, gravestFirst, groups, incidentAddress, incidentTitle, kindOf, lasted, outcomeOf, subjectKey, subjectTitle, toneOf,
} from "./trouble.js";

const MOST_LANES = 10;
const MOST_LISTED = 500;
const TICK_WIDTH = 130;

/** What happened in a span, to one subject or to all. The status has the last word on what is open. @param {Ask} ask @param {Live} live @param {Span} span @param {Subject} [subject] @returns {Past} */
export function askPast(ask, live, span, subject) {
  const { path, peer, device } = subject ?? {};
  /** @type {Answer<IncidentPage>} */
  const listed = ask(`incidents?${query({ path, peer, device, limit: MOST_LISTED })}`, span, live.version);
  /** @type {Answer<EventPage>} */
  const events = ask(`events?limit=${MOST_LISTED}`, span, live.version);
  const isInside = (/** @type {Period} */ period) => Date.parse(period.began) <= span.to && extent(period, live.now).to >= span.from;
  const latest = new Map([...listed.body?.incidents ?? [], ...live.status.incidents].map((each) => [each.id, each]));
  return {
    incidents: [...latest.values()].filter((each) => isInside(each) && (!subject || subjectKey(each) === subjectKey(subject))),
    events: (events.body?.events ?? []).filter(isInside),
    loading: listed.loading,
    cut: Boolean(listed.body?.next || events.body?.next),
    error: listed.error ?? events.error,
  };
}

/** @param {Span} span @param {number} time */
const share = ({ from, to }, time) => 100 * Math.min(Math.max((time - from) / (to - from), 0), 1);

/** @param {HTMLElement} element @param {Period & { id: string }} period @param {Span} span @param {number} now */
function placed(element, period, span, now) {
  const { from, to } = extent(period, now);
  element.style.right = `${(100 - share(span, to)).toFixed(2)}%`;
  element.style.width = `${(share(span, to) - share(span, from)).toFixed(2)}%`;
  return keyed(period.id, element);
}

/** The list below serves the keyboard and screen readers. @param {Past} past @param {Span} span @param {number} now */
function lanes({ incidents, events }, span, now) {
  const labels = abridgedApart(incidents.map(subjectTitle));
  const lane = (/** @type {string} */ name, /** @type {HTMLElement[]} */ stripes) => keyed(name,
    make("div", { className: "lane" }, make("span", { title: name }, labels.get(name) ?? name), make("div", {}, ...stripes)));
  const bar = (/** @type {Incident} */ each) => placed(make("a", {
    href: incidentAddress(each), tabIndex: -1, className: toneOf(each), title: `${subjectTitle(each)}, ${kindOf(each).title}: ${each.summary ?? ""}`,
  }), each, span, now);
  // Each kind has its own stripe of the lane, so that none covers another.
  const bars = (/** @type {Incident[]} */ some) => [...groups(gravestFirst(some), ({ kind }) => kind)]
    .map(([kind, alike]) => keyed(kind, make("div", {}, ...alike.map(bar))));
  const bySubject = [...groups([...incidents].sort((a, b) => b.id.localeCompare(a.id)), subjectKey).values()];
  const rest = bySubject.length > MOST_LANES ? bySubject.splice(MOST_LANES - 1) : [];
  const most = Math.min(Math.floor(innerWidth / TICK_WIDTH) + 1, 8);
  // A label at the very end would be cut off.
  const ticks = timeTicks(span.from, span.to, most).filter(({ value }) => share(span, value) < 100 - 60 / most).map(({ value, label }) => {
    const tick = make("small", {}, label);
    tick.style.left = `${share(span, value).toFixed(2)}%`;
    return tick;
  });
  return make("div", { className: "lanes", ariaHidden: "true" },
    ...bySubject.map((own) => lane(subjectTitle(own[0]), bars(own))),
    rest.length > 0 && lane(`${rest.length} others`, bars(rest.flat())),
    events.length > 0 && lane("Events", [make("div", {}, ...events.map((each) => placed(make("span", { className: "faint", title: each.summary }), each, span, now)))]),
    make("div", { className: "lane ticks" }, make("span", {}), make("div", {}, make("div", {}, ...ticks))));
}

/** @param {Incident} incident @param {number} now @returns {Field[]} */
const incidentRow = (incident, now) => [
  [...incidentTitle(incident), make("p", {}, [incident.summary, outcomeOf(incident)].filter(Boolean).join("; "))],
  instant(incident.began), incident.ended ? lasted(incident, now) : "still open", blameOf(incident),
];

/** @param {HostEvent} event @param {number} now @returns {Field[]} */
const eventRow = (event, now) => [
  [capitalised(event.summary)],
  instant(event.began), event.ended === event.began ? undefined : `${lasted(event, now)}${event.ended ? "" : " so far"}`, undefined,
];

/**
 * Events are many, and would push incidents out of the list, so they have a list of their own.
 * @param {Past} past @param {Span} span @param {number} now
 * @param {{ incidents: Pager, events: Pager }} pagers @param {(incident: Incident) => unknown} isListed
 */
export function timeline(past, span, now, pagers, isListed) {
  /** @type {<T extends Period & { id: string }>(name: string, items: T[], pager: Pager, row: (item: T, now: number) => Field[]) => Child} */
  const list = (name, items, pager, row) => {
    const shown = pager.first([...items].sort((a, b) => b.began.localeCompare(a.began)));
    return items.length > 0 && keyed(name, make("div", { className: "past" },
      table([name, "Began", "Lasted", "Blame"], shown.map((each) => row(each, now)), "", shown.map(({ id }) => id)), pager.more(items)));
  };
  return [
    past.incidents.length + past.events.length > 0 && keyed("lanes", lanes(past, span, now)),
    past.error && warning(`The past may be incomplete: ${past.error}.`),
    past.cut && note("Only the latest are shown. Choose a shorter range, or one path."),
    !past.incidents.length && !past.error && note(past.loading ? "Loading…" : "No incident in this time."),
    list("Incident", past.incidents.filter(isListed), pagers.incidents, incidentRow),
    list("Event", past.events, pagers.events, eventRow),
  ];
}
