// How far each forecast box was from where the person was then tracked.

import { colourOf, el } from "foreact/dom.js";
import { centreOf } from "foreact/stage.js";

/** @import { Actor, Point, TimedBox } from "./types.js" */

export const LONGEST_GAP_S = 1.01; // between two sightings, to tell where someone was between them

/** Their centre at `time`, between the frames on either side. @returns {?Point} */
function centreAt(path, time) {
  const index = path.findIndex((seen) => seen.time >= time - 1e-4);
  if (index < 1) return null;
  const [before, after] = [path[index - 1], path[index]];
  const share = (time - before.time) / (after.time - before.time);
  if (share < 0.999 && after.time - before.time > LONGEST_GAP_S) return null;
  const [from, to] = [centreOf(before.box), centreOf(after.box)];
  return from.map((at, axis) => at + share * (to[axis] - at));
}

/** The legend and the list. @param {Actor} actor @param {TimedBox[]} later Their boxes. */
export function forecastErrors(time, actor, later) {
  const key = (kind, text) => el("span", { class: `key ${kind}` }, text);
  const style = `--colour: ${colourOf(actor.id)}`;
  const legend = el("p", { style }, key("forecast", "forecast"), key("truth", "where they went"));
  const path = [{ time, box: actor.box }, ...later];
  const rows = actor.future.map((future) => {
    const [truth, [x, y]] = [centreAt(path, future.time), centreOf(future.box)];
    return el(
      "li",
      { class: "row" },
      el("span", { class: "what note" }, `${(future.time - time).toFixed(2)} s ahead`),
      truth ? `${Math.hypot(truth[0] - x, truth[1] - y).toFixed(0)} px off` : "not seen",
    );
  });
  return [legend, el("ol", { class: "misses" }, ...rows)];
}
