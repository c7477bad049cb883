// What every view says first: the incidents in one line, and below it what else an operator should know.
import { keyed, make, warning } from "./dom.js";
import { capitalised, count, counted, instant, some } from "./format.js";
import { abridgedApart, gravestFirst, groups, kindOf, subjectTitle, toneOf } from "./trouble.js";

/** Names every kind, and has no figure that would change while they last. @param {Incident[]} incidents */
const byKind = (incidents) => [...groups(gravestFirst(incidents), (each) => kindOf(each).title)]
  .map(([kind, alike]) => `${capitalised(kind)}: ${some([...abridgedApart(alike.map(subjectTitle)).values()])}`).join(". ");

/** @param {Live} live @returns {[Tone, string] | undefined} nothing until the past is known */
export function headline({ status: { incidents: open }, recent, recentError }) {
  const ended = (recent ?? []).filter(({ outcome }) => outcome !== "accepted");
  if (open.length) {
    const more = ended.length ? ` ${count(ended.length)} more ended in the last hour.` : "";
    return [open.some((each) => toneOf(each) === "bad") ? "bad" : "warn", `${counted(open.length, "open incident")}. ${byKind(open)}.${more}`];
  }
  if (ended.length) {
    const last = Math.max(...ended.map((each) => Date.parse(each.ended ?? each.last_seen)));
    return ["warn", `No incident is open. ${count(ended.length)} ended in the last hour, ${ended.length > 1 ? "the latest " : ""}at ${instant(last)}. ${byKind(ended)}.`];
  }
  if (recentError) return ["faint", "No incident is open. Earlier ones may be missing."];
  return recent && ["good", "No incident in the last hour."];
}

/** @param {Status} status */
function activity({ paths, pauses, sweeps, fleet }) {
  const wanted = paths.filter((path) => path.warm);
  return [
    wanted.length ? `${count(wanted.filter((path) => path.state === "warm").length)} of ${counted(wanted.length, "path")} warm.` : "No path is set to be warm.",
    ...pauses.map(({ holder, until, keep_warm: warm }) => `${warm ? "Sweeps are paused" : "Paused"} by ${holder} until ${until ? instant(until) : "it resumes"}.`),
    sweeps.running && "A sweep is running, and warm traffic rests.",
    !sweeps.running && fleet.locked_by && `Warm traffic rests for a sweep of ${fleet.locked_by}.`,
  ].flatMap((sentence) => (sentence ? [make("span", {}, sentence), " "] : []));
}

/** These are troubles of the daemon and its settings, and no incidents. @param {Status} status */
function warnings({ store, fleet, paths, reload_error: refusal, sample_errors: unread }) {
  const bypassed = paths.filter((path) => path.wire === "not_crossed").map(({ name, peer }) => subjectTitle({ path: name, peer }));
  return [
    store.error && `History is not being saved: ${store.error}`,
    store.damage, fleet.certificate_error, fleet.name_conflict,
    refusal && `The last reload was refused: ${refusal}`,
    bypassed.length > 0 && `Traffic does not cross the wire on ${some(bypassed)}`,
    ...[...groups(Object.keys(unread), (source) => unread[source])].map(([cause, sources]) => `Cannot read ${some(sources)}: ${cause}`),
  ].map((text) => text && keyed(text, warning(`${text}.`)));
}

/** @param {Status} status */
export const notices = (status) => [make("p", { className: "faint" }, ...activity(status)), ...warnings(status)];
