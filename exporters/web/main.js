// Shows the view that the address names, and asks for the status on behalf of all.
import { Unavailable, asker, call, daemonTime } from "./api.js";
import { failure, fill, make, note, signed } from "./dom.js";
import { showFleet } from "./fleet.js";
import { instant } from "./format.js";
import { headline, notices } from "./headline.js";
import { showHistory } from "./history.js";
import { showIncident } from "./incident.js";
import { showNow } from "./now.js";
import { patch } from "./patch.js";
import { showResult } from "./result.js";
import { showSeries } from "./series.js";
import { stored } from "./storage.js";
import { showSweeps } from "./sweeps.js";
import { HOUR, REFRESH, SECOND } from "./time.js";

const PATIENCE = 5 * SECOND;
const PATHS_A_SECOND = 200; // the status of more is large, and is asked for less often
const PORT_READINGS = 10;

/** @type {Record<string, { tab: string, show: (context: Context) => Listener | Promise<void> }>} */
const VIEWS = {
  now: { tab: "#now", show: showNow },
  incident: { tab: "#now", show: showIncident },
  series: { tab: "#now", show: showSeries },
  fleet: { tab: "#fleet", show: showFleet },
  sweeps: { tab: "#sweeps", show: showSweeps },
  sweep: { tab: "#sweeps", show: showResult },
  history: { tab: "#history", show: showHistory },
};

const [main, health, noticeList, themeButton] = ["main", "#health", "#notices", "#theme"]
  .map((selector) => /** @type {HTMLElement} */ (document.querySelector(selector)));
const theme = stored("localStorage", "theme");
const askRecent = asker(() => live && !isDown() && take(live.status, live.now));

/** @type {Live | undefined} */
let live;
/** @type {Listener | undefined} */
let listener;
/** @type {PortReading[]} */
let readings = [];
let leaving = new AbortController();
let loadAgain = false;

const isDown = () => document.body.classList.contains("down");
const redraw = () => live && !document.hidden && listener?.(live);

async function showView() {
  const [name, query] = location.hash.slice(1).split("?");
  const view = VIEWS[Object.hasOwn(VIEWS, name) ? name : "now"];
  const root = make("div", {}, note("Loading…"));
  loadAgain = false;
  leaving.abort();
  leaving = new AbortController();
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.getAttribute("href") === view.tab ? "page" : null;
  fill(main, root);
  const { signal } = leaving;
  const shown = view.show({ root, parameters: new URLSearchParams(query), signal, redraw, ask: asker(redraw, signal) });
  listener = shown instanceof Promise ? undefined : shown;
  redraw();
  await Promise.resolve(shown).catch((error) => {
    if (signal.aborted) return;
    fill(root, failure(error));
    loadAgain = error instanceof Unavailable;
  });
}

/** A screen reader would otherwise read the line out each second. @param {Tone} tone @param {string} text */
function say(tone, text) {
  if (health.textContent === signed(tone, text)) return;
  health.className = tone;
  fill(health, signed(tone, text));
  document.title = signed(tone, `Warmwire on ${location.hostname}`);
}

/**
 * An incident that has just left the status counts as ended until the daemon lists it so, or the headline would be
 * clean for a moment.
 * @param {Status} status @param {number} now
 */
function recentIncidents(status, now) {
  const open = new Set(status.incidents.map(({ id }) => id));
  /** @type {Answer<IncidentPage>} */
  const { body, error } = askRecent("incidents?since=1h&limit=1000", { maxAge: REFRESH }, [...open].join());
  const known = new Map([...live?.recent ?? [], ...live?.status.incidents ?? [], ...body?.incidents ?? []].map((each) => [each.id, each]));
  const recent = [...known.values()].filter((each) => !open.has(each.id) && Date.parse(each.ended ?? each.last_seen) > now - HOUR);
  return { recent: body || recent.length ? recent : undefined, recentError: error };
}

/** @param {Status} status @param {number} now */
function take(status, now) {
  const { recent, recentError } = recentIncidents(status, now);
  const version = [status.started, status.pauses.length, status.sweeps.running,
    ...[...status.incidents, ...recent ?? []].map(({ id, ended }) => id + ended)].join();
  live = { status, now, recent, recentError, version, earlier: readings[0] };
  say(...headline(live) ?? ["faint", "Loading…"]);
  patch(noticeList, ...notices(status));
  redraw();
}

async function poll() {
  /** @type {Status | undefined} */
  const status = await call("status", { signal: AbortSignal.timeout(PATIENCE) }).catch(() => undefined);
  const wasDown = isDown();
  setTimeout(poll, SECOND * Math.max((status?.paths.length ?? 0) / PATHS_A_SECOND, 1));
  document.body.classList.toggle("down", !status);
  if (!status) {
    say("bad", `The daemon does not answer.${live ? ` What is shown is from ${instant(live.now)}.` : ""}`);
    return;
  }
  const now = daemonTime();
  readings = [...wasDown ? [] : readings.slice(1 - PORT_READINGS), { time: now, ports: status.ports }];
  take(status, now);
  if (loadAgain) showView();
}

function applyTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.documentElement.dataset.theme = theme.get() ?? preferred;
  dispatchEvent(new Event("themechange"));
}

themeButton.onclick = () => {
  theme.set(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
};
addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  showView();
});
document.addEventListener("visibilitychange", redraw);
applyTheme();
showView();
poll();
