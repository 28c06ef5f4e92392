// The people on the ground, seen from above. Lengths are in metres.

import { byId, colourOf, svg } from "foreact/dom.js";

const multiples = (from, length, step) =>
  Array.from({ length: length / step + 1 }, (_, n) => (Math.ceil(from / step) + n) * step).filter(
    (at) => at <= from + length,
  );

export class PlanView {
  #people = svg("g", {});

  constructor(plan, onChoose) {
    const [left, top, width, height] = plan.box;
    this.plan = plan;
    this.unit = Math.max(width / 2, height) / 44; // of the lettering
    const grid = [
      ...multiples(left, width, plan.grid).map((x) => `M${x},${top}v${height}`),
      ...multiples(top, height, plan.grid).map((y) => `M${left},${y}h${width}`),
    ];
    const shapes = plan.shapes.flatMap(({ kind, name, points }) => [
      svg("path", { d: `M${points.join("L")}Z`, class: kind }),
      this.#text(points[0], -1, name, "name"),
    ]);
    const view = byId("plan");
    view.setAttribute("viewBox", plan.box.join(" "));
    view.append(svg("path", { d: grid.join(""), class: "grid" }), ...shapes, this.#people);
    view.onpointerdown = ({ target }) => {
      const person = target.closest(".person");
      onChoose(person && Number(person.dataset.id));
    };
  }

  /** `scale` takes this frame's pixels to those that the ground was given in. */
  show({ actors }, chosen, scale) {
    const { origin, axes } = this.plan;
    const marks = actors
      .filter(({ ground }) => ground)
      .map(({ id, ground, speed, future }) => {
        const place = ground.map((at, axis) => (at - origin[axis]) * axes[axis]);
        const ahead = future.map(({ box }) => this.#feetOf(box, scale)).filter(Boolean);
        const roomy = actors.length <= 3 || chosen === id;
        const kind = chosen === null || chosen === id ? "person" : "person dimmed";
        return svg(
          "g",
          { class: kind, color: colourOf(id), "data-id": id },
          svg("path", { d: `M${[place, ...ahead].join("L")}`, class: "forecast" }),
          svg("circle", { cx: place[0], cy: place[1], r: 0.85 * this.unit }),
          this.#text(place, 0, id, "number"),
          this.#text(
            place,
            1.6,
            speed === null || !roomy ? "" : `${speed.toFixed(1)} m/s`,
            "speed",
          ),
        );
      });
    this.#people.replaceChildren(...marks);
  }

  /** Null above the horizon. */
  #feetOf([x1, , x2, y2], scale) {
    const [x, y] = [((x1 + x2) / 2) * scale[0], y2 * scale[1]];
    const [across, along, nearness] = this.plan.homography.map(([a, b, c]) => a * x + b * y + c);
    return nearness > 0 ? [across / nearness, (this.plan.axes[1] * along) / nearness] : null;
  }

  /** Scaled, since browsers refuse a font of half a unit. */
  #text([x, y], linesBelow, text, kind) {
    const transform = `translate(${x} ${y + linesBelow * this.unit}) scale(${this.unit / 14})`;
    return svg("text", { transform, class: kind }, text);
  }
}
