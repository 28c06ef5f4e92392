// The words of the review page: the question, the actions to choose from and the queue.

import { byId, clock, el, percent } from "foreact/dom.js";
import { nameOf, whoIs } from "foreact/review-player.js";

/**
 * @typedef {import("./review-player.js").Bout} Bout
 * @typedef {import("./review-player.js").Scene & {
 *   version: number, queue: Bout[], place: number, actions: string[],
 *   examples: [string, number][], judged: number, total: number, stepsLeft: number,
 *   canUndo: boolean, stale?: boolean,
 * }} View
 */

export const KEYED_ACTIONS = 9;

/** @param {string} name */
export const buttonFor = (name) =>
  /** @type {HTMLButtonElement} */ (document.querySelector(`[data-command=${name}]`));

/**
 * @param {string} text
 * @param {boolean} isProblem
 */
export function say(text, isProblem = false) {
  byId("message").textContent = text;
  byId("message").className = isProblem ? "alert" : "note";
}

/**
 * @param {View} view
 * @param {{onLabel: (action: string) => void, onPick: (bout: Bout) => void}} handlers
 */
export function showPanel(view, { onLabel, onPick }) {
  const { bout, clip, actions, judged, total } = view;
  const timeOf = (frame) => clock(clip.startTime + (frame - clip.start) / clip.rate);
  const facts = [whoIs(bout.track), bout.video, `${timeOf(bout.start)} to ${timeOf(bout.stop)}`];
  if (bout.verdict === "open" && bout.score) facts.push(`the model is ${percent(bout.score)} sure`);
  if (!bout.track && view.stepsLeft) facts.push(`${view.stepsLeft} to judge before it is used`);
  byId("question").textContent = question(bout);
  byId("where").textContent = facts.join(" · ");
  byId("count").textContent = `${judged.toLocaleString()} of ${total.toLocaleString()} judged`;
  Object.assign(byId("progress"), { max: total, value: judged });
  buttonFor("accept").disabled = !bout.action;
  buttonFor("nobody").disabled = !bout.track;
  buttonFor("undo").disabled = !view.canUndo;

  const examples = new Map(view.examples);
  const keyed = actions.slice(0, KEYED_ACTIONS).map((action, index) => {
    const count = examples.has(action) ? ` ×${examples.get(action)}` : "";
    const parts = [
      el("kbd", {}, `${index + 1}`),
      ` ${action}`,
      el("span", { class: "note" }, count),
    ];
    return button(parts, () => onLabel(action));
  });
  byId("actions").replaceChildren(...keyed);
  byId("names").replaceChildren(...actions.map((value) => el("option", { value })));

  const rows = view.queue.map((each, index) => {
    const where = el("span", { class: "note" }, `${each.video} ${each.track && `#${each.track}`}`);
    const row = button([el("span", {}, question(each, "unsure")), where], () => onPick(each));
    if (index === view.place) row.ariaCurrent = "true";
    return el("li", {}, row);
  });
  byId("queue").replaceChildren(...rows);
}

/** @param {Bout} bout */
function question(bout, unnamed = "What are they doing?") {
  if (bout.verdict !== "open") return `✓ ${nameOf(bout)}`;
  if (bout.alert) return `Alert: ${bout.alert}. Is it ${bout.action}?`;
  return bout.action ? `${bout.action}?` : unnamed;
}

/**
 * @param {(Node | string)[]} parts
 * @param {() => void} onClick
 */
function button(parts, onClick) {
  const node = el("button", { type: "button" }, ...parts);
  node.addEventListener("click", onClick);
  return node;
}
