// The daemon's API. Addresses are relative, so that the page works behind a proxy's prefix.

/** @param {string} route @param {RequestInit} options */
function send(route, options) {
  const token = sessionStorage.getItem("token");
  return fetch(`api/v1/${route}`, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
}

/**
 * Throws the daemon's own words if it refuses.
 * @param {string} route @param {RequestInit} [options] @returns {Promise<any>}
 */
export async function call(route, options = {}) {
  let reply = await send(route, options);
  const token = reply.status === 401 && prompt("The daemon needs its token for this:");
  if (token) {
    sessionStorage.setItem("token", token.trim());
    reply = await send(route, options);
  }
  const body = await reply.json();
  if (!reply.ok) throw new Error(body.error.message);
  return body;
}

/** @param {string} id */
export const sweepRoute = (id) => `sweeps/${encodeURIComponent(id)}`;

/** @param {Heading} sweep */
export const isOver = (sweep) => sweep.state !== "queued" && sweep.state !== "running";
