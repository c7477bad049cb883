// The view of one incident: what it was, the charts around its start, and what else happened then.
import { call } from "./api.js";
import { askSeries, eventBands, seriesCharts } from "./charts.js";
import { actions, card, choose, failure, fill, heading, keyed, link, make, note, pager, slot, stale, switcher } from "./dom.js";
import { count, instant } from "./format.js";
import { patch } from "./patch.js";
import { regressionCard } from "./regressions.js";
import { MINUTE, REFRESH } from "./time.js";
import { askPast, timeline } from "./timeline.js";
import {
  besideWords, blameOf, extent, incidentTitle, kindOf, lasted, outcomeOf, subjectAddress, subjectLink, subjectOf, toneOf,
} from "./trouble.js";

const AROUND_START = 7 * MINUTE; // with its margins, no more than the series that comes with an incident

/** @param {Incident} incident @param {number} now */
function facts(incident, now) {
  const { began, ended, detected, episodes = 1, path, device, netns } = incident;
  /** @type {[string, Child][]} */
  const all = [
    ["Began", instant(began)],
    ["Ended", ended ? [instant(ended), outcomeOf(incident)].filter(Boolean).join(", ") : "still open"],
    ["Lasted", lasted(incident, now)],
    ["Detected", instant(detected)],
    ["Episodes", episodes > 1 && count(episodes)],
    ["Blame", blameOf(incident)],
    ["Port", path !== undefined && device !== undefined && device !== "lo" && subjectLink({ device, netns })],
  ];
  return make("dl", {}, ...all.map(([name, value]) => value && keyed(name, make("div", {}, make("dt", {}, name), make("dd", {}, value)))));
}

/** @param {Incident} incident */
const besideCard = ({ beside }) => card("What moved beside it", beside.length
  ? make("ul", {}, ...beside.map((each) => make("li", {}, besideWords(each))))
  : note("Nothing, of what could be read: the ports' settings, their error, discard and pause counters, and the pinned cores."));

/** With as much before and after as makes it plain what changed. @param {number} from @param {number} to @param {number} now @returns {Span} */
function around(from, to, now) {
  const margin = Math.max(Math.ceil((to - from) / 3 / MINUTE), 1) * MINUTE;
  const [since, until] = [from - margin, from + Math.ceil((to - from) / MINUTE) * MINUTE + margin];
  return {
    from: since,
    to: Math.min(until, Math.ceil(now / REFRESH) * REFRESH),
    times: { since: new Date(since).toISOString(), until: new Date(until).toISOString() },
    maxAge: until > now - MINUTE ? REFRESH : MINUTE,
  };
}

/** The first of its kind's measures, unless that mostly stopped at its start, as timestamps do in a full queue. @param {Incident} incident @param {Series} series */
function telling(incident, { times, measures }) {
  const { from, to } = extent(incident, Infinity);
  const during = times.map((time) => from <= Date.parse(time) && Date.parse(time) <= to);
  const candidates = kindOf(incident).measures;
  const steps = candidates.map((name) => measures[name]?.filter((value, index) => value !== null && during[index]).length ?? 0);
  return candidates.find((_, index) => 2 * steps[index] >= Math.max(...steps));
}

/** @param {Incident} incident @param {string} route @param {Actions} act */
const acceptance = (incident, route, act) => !incident.ended && kindOf(incident).learnt && make("p", { className: "faint" },
  act.button("Accept this level", () => call(`${route}/accept`, { method: "POST" })),
  " If the change was meant: it ends the incident, and this level becomes the usual one.");

/** @param {Context} context @returns {Listener} */
export function showIncident(context) {
  const { root, parameters, signal, ask, redraw } = context;
  const route = `incidents/${encodeURIComponent(parameters.get("id") ?? "")}`;
  const [about, chartHeading, past] = ["about", undefined, "past"].map(slot);
  const charts = seriesCharts(signal);
  const chartCard = make("section", { id: "charts", hidden: true }, chartHeading, charts.element);
  const pages = { incidents: pager(10, redraw), events: pager(5, redraw) };
  const act = actions(redraw);
  fill(root, about, chartCard, past);

  /** @param {Incident & { series?: Series }} incident @param {Live} live */
  function drawCharts(incident, live) {
    const { from, to } = extent(incident, live.now);
    const [isLong, whole] = [to - from > AROUND_START, parameters.get("show") === "all"];
    const span = around(from, whole ? to : Math.min(to, from + AROUND_START), live.now);
    const answer = whole ? askSeries(ask, incident, span) : { body: incident.series, error: incident.series?.store_error };
    const happened = askPast(ask, live, span);
    const first = answer.body && telling(incident, answer.body);
    const own = { from, to: incident.ended ? to : span.to, tone: toneOf(incident), labels: incident.ended ? ["began", "ended"] : ["began"] };
    charts.draw([{ subject: subjectOf(incident), answer }], span, [...eventBands(happened.events, span.to), own], { first, usual: kindOf(incident).level ? incident.usual : undefined });
    patch(chartHeading, heading("Charts", isLong && switcher("Range", [["start", "Around its start"], ["all", "All of it"]], whole ? "all" : "start", (next) => {
      choose(parameters, "show", next);
      redraw();
    })));
    return card("At the same time", ...timeline(happened, span, live.now, pages, ({ id }) => id !== incident.id));
  }

  return (live) => {
    /** @type {Answer<Incident & { series?: Series }>} */
    const { body, error } = ask(route, { maxAge: REFRESH }, live.version);
    chartCard.hidden = !body;
    if (!body) {
      patch(about, error ? make("section", {}, failure(error), link("#now", "See what is open now")) : note("Loading…"));
      return;
    }
    const incident = { ...body, ...live.status.incidents.find(({ id }) => id === body.id) };
    const isRegression = incident.kind === "regressed";
    patch(about, make("section", {}, make("h1", {}, ...incidentTitle(incident, subjectAddress(incident))),
      make("p", {}, incident.summary), facts(incident, live.now), acceptance(incident, route, act), act.failure(), stale(error)),
    isRegression && !incident.ended && regressionCard(ask, live, incident),
    (!isRegression || incident.beside.length > 0) && besideCard(incident));
    patch(past, drawCharts(incident, live));
  };
}
