// What is drawn over the picture. Every coordinate is in source pixels.

import { byId, colourOf, el, shared, svg } from "foreact/dom.js";
import { warningsOf } from "foreact/panel.js";

/** @import { Actor, Result, Shape } from "./types.js" */

export const centreOf = ([x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];
const areaOf = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);
export const outline = ([x1, y1, x2, y2]) => `M${x1},${y1}H${x2}V${y2}H${x1}Z`;
const path = (d, kind, colour = "") => svg("path", { d, class: kind, color: colour || "inherit" });

const isBusy = ({ kind, name }, actors) =>
  kind === "zones" && actors.some(({ zones }) => zones?.[name]?.warning || zones?.[name]?.inside);

/** The limbs whose two joints are seen. @param {Actor} actor */
const skeleton = ({ pose }) =>
  (pose ? shared.limbs : [])
    .map((limb) => limb.map((joint) => pose[joint]))
    .filter((ends) => ends.every(([, , score]) => score >= shared.seenScore))
    .map(([[x1, y1], [x2, y2]]) => `M${x1},${y1}L${x2},${y2}`)
    .join("");

function forwardArrow([[x1, y1], [x2, y2]], size) {
  const [x, y] = centreOf([x1, y1, x2, y2]);
  const [dx, dy] = [x2 - x1, y2 - y1].map((side) => (side * size) / Math.hypot(x2 - x1, y2 - y1));
  return `M${x + dx},${y + dy}L${x - 2 * dy},${y + 2 * dx}L${x - dx},${y - dy}`;
}

/** Raise each label that would hide an earlier one, by two lines at most, or else shorten it. */
function spreadOut(tags) {
  const taken = [];
  const lifts = tags.map((tag) => {
    const area = tag.getBoundingClientRect();
    const line = tag.lastChild.offsetHeight + 1;
    const clashes = (lift) => (other) =>
      area.left < other.right &&
      other.left < area.right &&
      area.top - lift < other.bottom &&
      other.top < area.bottom - lift;
    const free = (lift) => lift <= tag.offsetTop && !taken.some(clashes(lift));
    const lift = [0, line, 2 * line].find(free);
    if (lift === undefined && tag.lastChild.dataset.short) return -line;
    taken.push(new DOMRect(area.x, area.y - (lift ?? 0), area.width, area.height));
    return lift ?? 0;
  });
  for (const [index, tag] of tags.entries()) {
    tag.style.translate = `0 ${-lifts[index]}px`;
    if (lifts[index] < 0) tag.lastChild.textContent = tag.lastChild.dataset.short;
  }
}

export class Stage {
  constructor(size) {
    this.resize(size);
  }

  /** A zone is drawn in pixels of `zoneSize`, the size at which a new run would begin. */
  resize(size, zoneSize = size) {
    Object.assign(this, { size, zoneSize });
    byId("stage").style.setProperty("--aspect", size[0] / size[1]);
    byId("marks").setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    byId("draft").setAttribute("viewBox", `0 0 ${zoneSize.join(" ")}`);
  }

  pointOf(click, size = this.zoneSize) {
    const { left, top, width, height } = byId("stage").getBoundingClientRect();
    const shares = [(click.clientX - left) / width, (click.clientY - top) / height];
    return shares.map((share, axis) => Math.round(share * size[axis]));
  }

  /** The id of the smallest box under a click, or null. */
  personAt(click, actors) {
    const [x, y] = this.pointOf(click, this.size);
    const hits = actors.filter(
      ({ box }) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3],
    );
    return hits.sort((a, b) => areaOf(a.box) - areaOf(b.box))[0]?.id ?? null;
  }

  clear() {
    byId("marks").replaceChildren();
    byId("tags").replaceChildren();
  }

  /** For a picture that has no overlay of its own. @param {Result} result @param {Shape[]} shapes */
  drawResult(result, shapes = []) {
    for (const shape of shapes) {
      const points = this.#scaled(shape);
      const kind = { zones: "zone", lines: "line", masks: "mask" }[shape.kind];
      const alarm = isBusy(shape, result.actors) ? " alarm" : "";
      const arrow = kind === "line" ? forwardArrow(points, this.size[0] / 80) : "";
      byId("marks").append(path(`M${points.join("L")}Z${arrow}`, kind + alarm));
    }
    for (const actor of result.actors) {
      const colour = colourOf(actor.id);
      const feet = [actor, ...actor.future].map(({ box }) => [centreOf(box)[0], box[3]]);
      byId("marks").append(
        path(outline(actor.box), "box", colour),
        path(skeleton(actor), "pose", colour),
        path(`M${feet.join("L")}`, "trail", colour),
        path(`M${feet.at(-1)}h0`, "dot", colour),
      );
    }
    this.drawLabels(result, shapes);
  }

  /** In the page's own lettering, which stays legible however small the picture is. */
  drawLabels({ actors }, shapes) {
    // Warnings get their room first, and the shapes' names last.
    for (const actor of actors.toSorted((a, b) => warningsOf(b).length - warningsOf(a).length)) {
      const action = [actor.action, actor.now?.[0]?.action].filter(Boolean).join(" · ");
      const name = action ? `${actor.id} · ${action}` : `person ${actor.id}`;
      const warnings = warningsOf(actor).map((note) => el("span", { class: "alarm" }, note));
      const label = el("span", { style: `background: ${colourOf(actor.id)}` }, name);
      if (!warnings.length) label.dataset.short = actor.id;
      this.#tag(actor.box, ...warnings.slice(0, 2), label);
    }
    for (const shape of shapes.filter(({ name }) => name)) {
      const points = this.#scaled(shape);
      const corner = [Math.min(...points.map(([x]) => x)), Math.max(...points.map(([, y]) => y))];
      const place = shape.kind === "lines" ? points.find(([, y]) => y === corner[1]) : corner;
      this.#tag(place, el("span", { class: isBusy(shape, actors) ? "alarm" : "" }, shape.name));
    }
    spreadOut([...byId("tags").children]);
  }

  #scaled({ points }) {
    const scaled = (at, axis) => (at * this.size[axis]) / this.zoneSize[axis];
    return points.map((point) => point.map(scaled));
  }

  /** Dim all but one person, and show their forecast. `truth` is their later boxes. */
  drawForecast(actor, truth = []) {
    const [colour, last] = [colourOf(actor.id), actor.future.at(-1)];
    const trail = (later) => `M${[actor, ...later].map(({ box }) => centreOf(box)).join("L")}`;
    const marks = byId("marks");
    marks.append(path(outline([0, 0, ...this.size]) + outline(actor.box), "shade"));
    if (last?.spread) {
      const [[cx, cy], [rx, ry]] = [centreOf(last.box), last.spread];
      marks.append(svg("ellipse", { cx, cy, rx, ry, class: "spread", color: colour }));
    }
    for (const [kind, later, shade] of [
      ["truth", truth, "white"],
      ["forecast", actor.future, colour],
    ]) {
      if (!later.length) continue;
      marks.append(
        path(outline(later.at(-1).box), `ghost ${kind}`, shade),
        path(trail(later), `trail ${kind}`, shade),
        path(`M${centreOf(later.at(-1).box)}h0`, "dot", shade),
      );
    }
  }

  #tag([x, y], ...lines) {
    const [left, top] = [x, y].map((at, axis) => (100 * Math.max(at, 0)) / this.size[axis]);
    const style = `left: min(${left}%, 100% - 5em); bottom: min(${100 - top}%, 100% - ${lines.length}lh)`;
    byId("tags").append(el("div", { style }, ...lines));
  }
}
