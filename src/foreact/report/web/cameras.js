// A card for each camera of a site.

import { queryOf } from "foreact/address.js";
import { byId, colourOf, counted, el, reconcile, setText } from "foreact/dom.js";
import { paint } from "foreact/shots.js";
import { outline } from "foreact/stage.js";

/** @import { Camera, Shot } from "./types.js" */

const STALE_S = 3;

/** @param {?Shot} shot */
export const ageOf = (shot) => (shot ? Math.max(Date.now() - shot.takenAt, 0) / 1000 : Infinity);

/** @param {?Shot} shot */
export function ageText(shot) {
  const age = ageOf(shot);
  if (age === Infinity) return "–";
  return age < 120 ? `${age.toFixed(age < 10 ? 1 : 0)} s` : `${Math.floor(age / 60)} min`;
}

/** "Live" takes a fresh picture on this screen. @param {Camera} camera @param {?Shot} shot */
export function stateOf({ status }, shot) {
  const others = { offline: "Offline", ended: "Finished", failed: "Failed" };
  if (status in others) return others[status];
  if (!shot || status === "starting") return "Waiting for frames";
  return ageOf(shot) > STALE_S ? "Stale" : "Live";
}

const makeCard = ({ name }) =>
  el(
    "li",
    {},
    el(
      "a",
      { href: `#${queryOf({ camera: name })}` },
      el("canvas"),
      el("h2", {}, name, el("span")),
    ),
    el("p", { class: "note" }),
  );

export class CameraGrid {
  #cards = new Map();

  /** @param {Camera[]} cameras @param {Map<string, Shot>} shots */
  show(cameras, shots) {
    reconcile(byId("cameras"), this.#cards, cameras, ({ name }) => name, makeCard);
    for (const camera of cameras) {
      const { name, status, problem, people, down, rate } = camera;
      const [card, shot] = [this.#cards.get(name), shots.get(name)];
      const [state, label] = [stateOf(camera, shot), card.querySelector("h2 span")];
      const presence = down ? "Someone is down" : counted(people, "person", "people");
      card.className = `card ${status}${down ? " down" : ""}${state === "Live" ? "" : " stale"}`;
      label.className = down || state !== "Live" ? "alert" : "note";
      setText(label, state === "Live" || (down && status === "online") ? presence : state);
      const facts = `${ageText(shot)} old · ${rate.toFixed(1)} frames a second`;
      setText(card.lastChild, problem ?? (shot ? facts : ""));
    }
  }

  inView() {
    const shows = (card) => {
      const { top, bottom } = card.getBoundingClientRect();
      return bottom > 0 && top < innerHeight;
    };
    return [...this.#cards].filter(([, card]) => shows(card)).map(([name]) => name);
  }

  /** With the shapes and the boxes. @param {Shot} shot */
  paint(camera, { size, firstSize, shapes, result }, bitmap) {
    const canvas = this.#cards.get(camera)?.querySelector("canvas");
    if (!canvas) return;
    paint(canvas, bitmap);
    const pen = canvas.getContext("2d");
    const stroke = (path, [width, height], colour) => {
      pen.setTransform(canvas.width / width, 0, 0, canvas.height / height, 0, 0);
      Object.assign(pen, { strokeStyle: colour, lineWidth: width / 200 });
      pen.stroke(new Path2D(path));
    };
    for (const { points } of shapes) stroke(`M${points.join("L")}Z`, firstSize, "white");
    for (const { id, box } of result.actors) stroke(outline(box), size, colourOf(id));
  }
}
