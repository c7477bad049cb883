// Shows the view that the address names, and keeps the line on the daemon's health up to date.
import { call } from "./api.js";
import { failure, fill, make, note, signed } from "./dom.js";
import { clock } from "./format.js";
import { showHistory } from "./history.js";
import { isSlow, isTroubled, sawDamage, showNow } from "./now.js";
import { showResult } from "./result.js";
import { showSweeps } from "./sweeps.js";

const POLL = 1000;
const PATIENCE = 5000;
const KEPT = 5 * 60e3;
const MOST_NAMED = 3;

/** @type {Record<string, (context: Context) => Listener | Promise<void>>} */
const VIEWS = { now: showNow, sweeps: showSweeps, sweep: showResult, history: showHistory };

const [main, health, theme] = ["main", "#health", "#theme"].map((selector) => /** @type {HTMLElement} */ (document.querySelector(selector)));

/** @type {Moment[]} */
let moments = [];
/** @type {Regression[]} */
let regressions = [];
/** @type {Listener | undefined} */
let listener;
let leaving = new AbortController();

async function showView() {
  const [given, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(VIEWS, given) ? given : "now";
  const root = make("div", {}, note("Loading…"));
  leaving.abort();
  leaving = new AbortController();
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.getAttribute("href")?.startsWith(`#${name}`) ? "page" : null;
  }
  fill(main, root);
  const shown = VIEWS[name]({ root, parameters: new URLSearchParams(query), signal: leaving.signal });
  listener = shown instanceof Promise ? undefined : shown;
  if (moments.length) listener?.(moments, regressions);
  await Promise.resolve(shown).catch((error) => fill(root, failure(error)));
}

/** @param {Status} status @returns {[Tone, string]} */
function assess(status) {
  const troubles = [
    ...status.paths.filter(isTroubled).map((path) => `${path.name} ${path.error ? `has ${path.state}` : "is not on its wire"}`),
    ...[...new Set(regressions.map((each) => each.path))].map((path) => `${path} has regressed`),
    ...status.ports.filter((port) => !port.up).map((port) => `${port.device} has no link`),
    ...status.paths.filter((path) => isSlow(path, moments)).map((path) => `${path.name} is under its set rate`),
    ...status.ports.filter((port) => sawDamage(port, moments)).map((port) => `${port.device} has received damaged frames`),
  ];
  const more = troubles.length > MOST_NAMED ? `, and ${troubles.length - MOST_NAMED} more` : "";
  const lossy = status.paths.find((path) => path.loss_ratio);
  if (troubles.length) return ["bad", `${troubles.slice(0, MOST_NAMED).join(", ")}${more}.`];
  if (status.store.error) return ["warn", `Sweeps are not saved: ${status.store.error}.`];
  const fleetTrouble = status.fleet.certificate_error ?? status.fleet.name_conflict;
  if (fleetTrouble) return ["warn", `Warning: ${fleetTrouble}.`];
  if (status.reload_error) return ["warn", `The last reload was refused: ${status.reload_error}.`];
  if (lossy) return ["warn", `${lossy.name} is losing messages.`];
  if (status.pauses.length) return ["good", `All is well. Paused by ${status.pauses.map((pause) => pause.holder).join(", ")}.`];
  if (status.sweeps.running || status.fleet.locked_by) return ["good", "All is well. A sweep is running, and warm traffic rests."];
  return ["good", `All is well. ${status.paths.filter((path) => path.state === "warm").length} of ${status.paths.filter((path) => path.warm).length} paths are warm.`];
}

/** A screen reader would otherwise read the line out each second. @param {Tone} tone @param {string} text */
function say(tone, text) {
  if (health.textContent === signed(tone, text)) return;
  health.className = tone;
  fill(health, signed(tone, text));
  document.title = signed(tone, `Warmwire on ${location.hostname}`);
}

async function poll() {
  const signal = AbortSignal.timeout(PATIENCE);
  /** @type {Status | undefined} */
  const status = await call("status", { signal }).catch(() => undefined);
  const wasDown = document.body.classList.contains("down");
  const last = moments[moments.length - 1];
  setTimeout(poll, POLL);
  document.body.classList.toggle("down", !status);
  if (!status) {
    say("bad", `The daemon does not answer.${last ? ` What is shown is from ${clock(last.time)}.` : ""}`);
    return;
  }
  // The paths of one section differ only in their peers.
  for (const path of status.paths) path.name += path.peer ? ` to ${path.peer}` : "";
  if (!status.store.error) regressions = await call("regressions", { signal }).then((answer) => answer.regressions, () => regressions);
  moments = [...moments.filter(({ time }) => time > Date.now() - KEPT + POLL), { time: Date.now(), status }];
  say(...assess(status));
  if (wasDown && !listener) showView();
  listener?.(moments, regressions);
}

function applyTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? preferred;
}

theme.onclick = () => {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
  if (!listener) showView();
};
addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  showView();
});
applyTheme();
showView();
poll();
