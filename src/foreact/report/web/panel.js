// The top guesses for one frame.

import { byId, colourOf, doing, el, percent } from "foreact/dom.js";

const HEADINGS = { now: "Now", next: "Next", goal: "Goal" };

/** The now, next and goal of a scene or of a person. */
export function intentOf(holder, count) {
  const bar = ({ action, goal, score }) =>
    el(
      "li",
      { style: `--share: ${percent(score)}`, title: action ?? goal },
      el("span", {}, action ?? goal),
      el("span", { class: "note" }, percent(score)),
    );
  return Object.entries(HEADINGS)
    .filter(([kind]) => holder[kind])
    .map(([kind, heading]) =>
      el(
        "section",
        { class: `guesses ${kind}` },
        el("h2", {}, heading),
        el("ol", {}, ...holder[kind].slice(0, count).map(bar)),
      ),
    );
}

const zonesOf = (actor, state) => Object.entries(actor.zones ?? {}).filter(([, its]) => its[state]);

export const warningsOf = (actor) =>
  zonesOf(actor, "warning").map(
    ([zone, { eta }]) => `→ ${zone}${eta === null ? "" : ` in ${eta.toFixed(1)} s`}`,
  );

function describe(actor) {
  const score = actor.now?.[0]?.score ?? actor.action_score;
  const notes = [...warningsOf(actor), ...zonesOf(actor, "inside").map(([zone]) => `in ${zone}`)];
  return [
    el("b", { class: "badge", style: `--colour: ${colourOf(actor.id)}` }, actor.id),
    el("span", { class: "what" }, doing(actor) ?? "person"),
    ...(actor.goal?.length ? [el("span", { class: "note" }, `goal: ${actor.goal[0].goal}`)] : []),
    ...notes.map((note) => el("span", { class: "alert" }, note)),
    el("span", { class: "note" }, percent(doing(actor) ? score : actor.score)),
  ];
}

export class Panel {
  #rows = new Map();

  constructor(onChoose) {
    this.onChoose = onChoose;
  }

  show(result, { chosen, hasPeople }) {
    byId("intent").replaceChildren(...intentOf(result, hasPeople ? 3 : 5));
    byId("who").hidden = !hasPeople;
    byId("nobody").hidden = result.actors.length > 0;
    // A row outlives its frame, or a click on it would be lost while the video plays.
    const gone = new Set(this.#rows.keys());
    for (const actor of result.actors) {
      const row = this.#rows.get(actor.id) ?? this.#addRow(actor.id);
      row.replaceChildren(...describe(actor));
      row.ariaPressed = actor.id === chosen;
      gone.delete(actor.id);
    }
    for (const id of gone) {
      this.#rows.get(id).remove();
      this.#rows.delete(id);
    }
  }

  /** The chosen person's own guesses, under `details`. */
  showChosen(id, actor, details = []) {
    byId("chosen").hidden = id === null;
    const absent = el("p", { class: "note" }, "Not in view on this frame.");
    const rest = actor ? [...details, ...intentOf(actor, 3)] : [absent];
    byId("chosen").replaceChildren(el("h2", {}, `Person ${id}`), ...rest);
  }

  #addRow(id) {
    const row = el("button", { type: "button", class: "row", "data-id": id });
    row.onclick = () => this.onChoose(id);
    const next = [...byId("people").children].find((other) => Number(other.dataset.id) > id);
    byId("people").insertBefore(row, next ?? null);
    this.#rows.set(id, row);
    return row;
  }
}
