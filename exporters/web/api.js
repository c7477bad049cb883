// The daemon's API. Addresses are relative, so that the page works behind a proxy's prefix.
import { stored } from "./storage.js";

const PATIENCE = 35e3; // just over what the daemon allows its store
const CLOCK_TOLERANCE = 3000; // the Date header has whole seconds

const token = stored("sessionStorage", "token");
let clockOffset = 0;

/** Times are the daemon's, whatever the browser's clock says. */
export const daemonTime = () => Date.now() + clockOffset;

/** @param {string} route @param {RequestInit} options */
async function send(route, options) {
  const asked = daemonTime();
  const reply = await fetch(`api/v1/${route}`, { ...options, headers: token.get() ? { Authorization: `Bearer ${token.get()}` } : {} });
  const answered = Date.parse(reply.headers.get("Date") ?? "");
  if (answered < asked - CLOCK_TOLERANCE || answered > daemonTime() + CLOCK_TOLERANCE) clockOffset = answered + 500 - Date.now();
  return reply;
}

/**
 * Throws the daemon's own words if it refuses.
 * @param {string} route @param {RequestInit} [options] @returns {Promise<any>}
 */
export async function call(route, options = {}) {
  let reply = await send(route, options);
  const typed = reply.status === 401 && prompt("The daemon needs its token for this:");
  if (typed) {
    token.set(typed.trim());
    reply = await send(route, options);
  }
  const body = await reply.json();
  if (!reply.ok) throw new Error(body.error.message);
  return body;
}

/**
 * Makes a function that gives a route's latest answer at once, and asks again if that is older than `maxAge`, or of
 * another `version` or stretch of time. Requests go one at a time, so that a slow store never takes the connection that
 * the status needs.
 * @param {() => void} arrived @param {AbortSignal} [signal] @returns {Ask}
 */
export function asker(arrived, signal) {
  /** @type {Map<string, { answer: Answer<any>, time: number, whole?: string, version?: string, waiting?: boolean }>} */
  const known = new Map();
  let queue = Promise.resolve();
  return (route, { maxAge, times }, version) => {
    const entry = known.get(route) ?? { answer: {}, time: -Infinity };
    const whole = times ? `${route}&${query(times)}` : route;
    known.set(route, entry);
    if (!entry.waiting && (performance.now() - entry.time >= maxAge || entry.version !== version || entry.whole !== whole)) {
      entry.waiting = true;
      queue = queue.then(async () => {
        if (signal?.aborted) return;
        entry.answer = await call(whole, { signal: AbortSignal.timeout(PATIENCE) })
          .then((body) => ({ body, error: body.store_error }), (error) => ({ body: entry.answer.body, error: error.message }));
        Object.assign(entry, { waiting: false, time: performance.now(), whole, version });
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
