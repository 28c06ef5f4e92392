// What is drawn over the picture. Every coordinate is in source pixels.

import { byId, colourOf, doing, el, svg } from "foreact/dom.js";
import { warningsOf } from "foreact/panel.js";

export const centreOf = ([x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];
const areaOf = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);
const outline = ([x1, y1, x2, y2]) => `M${x1},${y1}H${x2}V${y2}H${x1}Z`;
const path = (d, kind, colour = "") => svg("path", { d, class: kind, color: colour || "inherit" });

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

  /** For a picture that has no overlay of its own. */
  drawResult({ actors }, zones) {
    for (const [name, corners] of Object.entries(zones)) {
      const alert = actors.some(({ zones }) => zones?.[name]?.warning || zones?.[name]?.inside);
      byId("marks").append(path(`M${corners.join("L")}Z`, alert ? "zone alarm" : "zone"));
      const lowest = corners.reduce((a, b) => (b[1] > a[1] ? b : a));
      this.#tag(lowest, el("span", { class: alert ? "alarm" : "" }, name));
    }
    // Warnings get their room first.
    for (const actor of actors.toSorted((a, b) => warningsOf(b).length - warningsOf(a).length)) {
      const [colour, action] = [colourOf(actor.id), doing(actor)];
      const feet = [actor, ...actor.future].map(({ box }) => [centreOf(box)[0], box[3]]);
      byId("marks").append(
        path(outline(actor.box), "box", colour),
        path(`M${feet.join("L")}`, "trail", colour),
        path(`M${feet.at(-1)}h0`, "dot", colour),
      );
      const name = action ? `${actor.id} · ${action}` : `person ${actor.id}`;
      const warnings = warningsOf(actor).map((note) => el("span", { class: "alarm" }, note));
      const label = el("span", { style: `background: ${colour}` }, name);
      if (!warnings.length) label.dataset.short = actor.id;
      this.#tag(actor.box, ...warnings, label);
    }
    spreadOut([...byId("tags").children]);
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
