// The daemon's API. Addresses are relative, so that the page works behind a proxy's prefix.
import { readJson } from "./json.js";
import { stored } from "./storage.js";

const PATIENCE = 35e3; // just over what the daemon allows its store
const RETRY = 1000;
const CLOCK_TOLERANCE = 3000; // the Date header has whole seconds

const token = stored("sessionStorage", "token");
let clockOffset = 0;

/** Times are the daemon's, whatever the browser's clock says. */
export const daemonTime = () => Date.now() + clockOffset;

/** A request that was not refused, and may succeed when it is made again. */
export class Unavailable extends Error {}

/** @returns {never} */
function unanswered() {
  throw new Unavailable("the daemon did not answer");
}

/** @param {string} route @param {RequestInit} options @param {string | null} secret */
async function send(route, options, secret) {
  const asked = daemonTime();
  const reply = await fetch(`api/v1/${route}`, { signal: AbortSignal.timeout(PATIENCE), ...options, headers: secret ? { Authorization: `Bearer ${secret}` } : {} })
    .catch(unanswered);
  const answered = Date.parse(reply.headers.get("Date") ?? "");
  if (answered < asked - CLOCK_TOLERANCE || answered > daemonTime() + CLOCK_TOLERANCE) clockOffset = answered + 500 - Date.now();
  return reply;
}

/** fetch() throws at any other text in a header. @param {string | null} text */
const isToken = (text) => /^[!-~]+$/.test(text ?? "");

/** A chat or a word processor puts its own quotes and invisible characters around what is copied from it. */
function askForToken() {
  const typed = prompt("The daemon needs its token for this:")?.replace(/\p{Cf}/gu, "").trim().replace(/^["'„\p{Pi}](.*)["'\p{Pi}\p{Pf}]$/u, "$1");
  if (typed && !isToken(typed)) throw new Error("that is no token: a token is one word of printable ASCII");
  return typed;
}

/** Only a change needs the token, which is kept once the daemon has taken it. @param {string} route @param {RequestInit} options */
async function sendChange(route, options) {
  const reply = await send(route, options, isToken(token.get()) ? token.get() : null);
  const typed = reply.status === 401 && askForToken();
  if (!typed) return reply;
  const second = await send(route, options, typed);
  if (second.status !== 401) token.set(typed);
  return second;
}

/**
 * Throws the daemon's own words if it refuses.
 * @param {string} route @param {RequestInit} [options] @returns {Promise<any>}
 */
export async function call(route, options = {}) {
  const reply = await (options.method ? sendChange(route, options) : send(route, options, null));
  if (reply.ok) return readJson(reply).catch(unanswered);
  // A proxy has words of its own, which are no JSON.
  const message = await reply.json().then(({ error }) => error.message).catch(() => `the answer was HTTP ${reply.status} ${reply.statusText}`.trim());
  throw reply.status >= 500 || reply.status === 429 ? new Unavailable(message) : new Error(message);
}

/**
 * Makes a function that gives a route's latest answer at once, and asks again if that is older than `maxAge`, or of
 * another `version` or stretch of time. After a failure it gives the last good answer, and soon asks again unless it was
 * refused. Requests go one at a time, so that a slow store never takes the connection that the status needs.
 * @param {() => void} arrived @param {AbortSignal} [signal] @returns {Ask}
 */
export function asker(arrived, signal) {
  /** @type {Map<string, { answer: Answer<any>, time: number, whole?: string, version?: string, waiting?: boolean, retry?: boolean }>} */
  const known = new Map();
  let queue = Promise.resolve();
  return (route, { maxAge, times }, version) => {
    const entry = known.get(route) ?? { answer: {}, time: -Infinity };
    const whole = times ? `${route}&${query(times)}` : route;
    known.set(route, entry);
    const isOld = performance.now() - entry.time >= Math.min(maxAge, entry.retry ? RETRY : Infinity);
    if (!entry.waiting && (isOld || entry.version !== version || entry.whole !== whole)) {
      entry.waiting = true;
      queue = queue.then(async () => {
        if (signal?.aborted) return;
        const outcome = await call(whole).then(
          (body) => ({ answer: { body, error: body.store_error }, retry: false }),
          (error) => ({ answer: { body: entry.answer.body, error: error.message }, retry: error instanceof Unavailable }));
        Object.assign(entry, outcome, { waiting: false, time: performance.now(), whole, version });
        if (!signal?.aborted) setTimeout(arrived);
      });
    }
    return { ...entry.answer, loading: entry.whole !== whole };
  };
}

/** Leaves out what is undefined. @param {Record<string, string | number | undefined>} parameters */
export const query = (parameters) => new URLSearchParams(Object.entries(parameters)
  .flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])));

/** @param {string} id */
export const sweepRoute = (id) => `sweeps/${encodeURIComponent(id)}`;

/** @param {Heading} sweep */
export const isOver = (sweep) => sweep.state !== "queued" && sweep.state !== "running";
