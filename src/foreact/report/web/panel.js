// The top guesses for one frame.

import { byId, colourOf, el, percent } from "foreact/dom.js";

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
    .filter(([kind]) => holder[kind] && !(kind === "now" && holder.plan))
    .map(([kind, heading]) =>
      el(
        "section",
        { class: `guesses ${kind}` },
        el("h2", {}, heading),
        el("ol", {}, ...holder[kind].slice(0, count).map(bar)),
      ),
    );
}

/** A procedure's steps: done, missed, under way and coming. */
function checklistOf({ time, now, plan, checklist }) {
  const item = (state, action, note) =>
    el(
      "li",
      { class: `row ${state}`, title: action },
      el("span", { class: "what" }, action),
      el("span", { class: "note" }, note),
    );
  const ahead = (moment) => Math.max(moment - time, 0).toFixed(0);
  const steps = [
    ...(checklist?.done ?? []).slice(-4).map((action) => item("done", action, "✓ done")),
    ...(checklist?.missed ?? []).map((action) => item("missed", action, "✕ missed")),
    item("now", now[0]?.action ?? "between steps", "now"),
    ...plan.map((step) =>
      item("coming", step.action, `in ${ahead(step.earliest)}–${ahead(step.latest)} s`),
    ),
  ];
  const heading = checklist ? `Cycle ${checklist.cycle}` : "Steps";
  return el("section", { class: "checklist" }, el("h2", {}, heading), el("ol", {}, ...steps));
}

const zonesOf = (actor, state) => Object.entries(actor.zones ?? {}).filter(([, its]) => its[state]);

function whenOf(eta) {
  if (eta === null) return "";
  return eta < 0.1 ? " any moment" : ` in ${eta.toFixed(1)} s`;
}

export const warningsOf = (actor) =>
  zonesOf(actor, "warning").map(([zone, { eta }]) => `→ ${zone}${whenOf(eta)}`);

/** Each percentage stands beside the guess that it is the chance of. */
function describe(actor) {
  const more = (kind, text) => el("span", { class: `more ${kind}` }, text);
  const guess = (label, [best] = []) =>
    best ? more("note", `${label}: ${best.action ?? best.goal} ${percent(best.score)}`) : "";
  const inside = zonesOf(actor, "inside").map(([zone]) => zone);
  return [
    el("b", { class: "badge", style: `--colour: ${colourOf(actor.id)}` }, actor.id),
    el("span", { class: "what" }, actor.action ?? actor.category ?? "person"),
    actor.action ? el("span", { class: "note" }, percent(actor.action_score)) : "",
    guess("step", actor.now),
    actor.next?.[0]?.action === actor.action ? "" : guess("next", actor.next),
    guess("goal", actor.goal),
    ...warningsOf(actor).map((note) => more("alert", note)),
    inside.length ? more("alert", `in ${inside.join(", ")}`) : "",
  ];
}

export class Panel {
  #rows = new Map();

  constructor(onChoose) {
    this.onChoose = onChoose;
  }

  show(result, { chosen, hasPeople }) {
    const guesses = intentOf(result, result.plan ? 2 : hasPeople ? 3 : 5);
    byId("intent").replaceChildren(...(result.plan ? [checklistOf(result)] : []), ...guesses);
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
  showChosen(id, actor, details = [], stay = "") {
    byId("chosen").hidden = id === null;
    const absent = el("p", { class: "note" }, "Not in view on this frame.");
    const rest = actor ? [...details, ...intentOf(actor, 3)] : [absent];
    byId("chosen").replaceChildren(
      el("h2", {}, `Person ${id}`),
      el("p", { class: "note" }, stay),
      ...rest,
    );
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
