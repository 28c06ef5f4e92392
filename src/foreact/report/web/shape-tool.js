// Draw a zone, a line or a mask on the picture, with the pointer or the keyboard.

import { byId, el, reconcile, svg } from "foreact/dom.js";
import { polygonOf, problemOf } from "foreact/shape-check.js";

/** @import { Point, Shape, ShapeKind } from "./types.js" */

const NOUNS = { zones: "zone", lines: "line", masks: "mask" };
const HINTS = {
  zones: "Place two corners, or a polygon's, on the floor: the feet count.",
  lines: "Place both ends on the floor: the feet count. Forward is from its left to its right.",
  masks: "Place two corners, or a polygon's. Nobody whose middle is in it is reported.",
};
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const forShell = (word) => (/^[\w.,=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

export class ShapeTool {
  active = false;
  /** @type {Point[]} */
  #points = [];
  #cursor = null; // the keyboard's
  /** @type {Shape[]} */
  #shapes = [];
  /** @type {?(change: {kind: ShapeKind, text: string, remove?: boolean}) => Promise<string>} */
  #save = null;
  #rows = new Map();

  constructor(stage) {
    this.stage = stage;
    byId("draw-zone").onclick = () => this.toggle();
    byId("zone-name").oninput = () => this.#show();
    byId("zone-kind").oninput = () => this.#place([]);
    byId("zone-undo").onclick = () => this.#place(this.#points.slice(0, -1));
    byId("zone-save").onclick = () => this.#send({ kind: this.#kind, text: this.#text });
    byId("zone-copy").onclick = () => {
      byId("zone-text").select();
      const copied = document.execCommand("copy"); // navigator.clipboard is absent over plain HTTP
      this.#say(copied ? "Copied. Add it to foreact run." : "Copy the selected text.");
    };
    byId("stage").onkeydown = (press) => this.active && this.#press(press);
  }

  /** `shapes` are being watched. With `save`, this page can change them. */
  use(shapes, save = null) {
    [this.#shapes, this.#save] = [shapes, save];
    byId("zone-save").hidden = !save;
    const row = ({ kind, name, text }) => {
      const button = el("button", { type: "button" }, `Remove ${NOUNS[kind]} ${name || text}`);
      button.onclick = () => this.#send({ kind, text, remove: true });
      return button;
    };
    reconcile(byId("shapes"), this.#rows, save ? shapes : [], (s) => `${s.kind} ${s.text}`, row);
  }

  /** @param {Point} point */
  add(point) {
    if (String(point) === String(this.#points.at(-1))) return;
    this.#place([...(this.#kind === "lines" ? this.#points.slice(0, 1) : this.#points), point]);
  }

  toggle(active = !this.active) {
    [this.active, this.#cursor] = [active, null];
    byId("draw-zone").ariaPressed = active;
    byId("zone-form").hidden = !active;
    byId("stage").classList.toggle("drawing", active);
    byId("stage").tabIndex = active ? 0 : -1;
    if (active) byId("stage").focus({ preventScroll: true });
    this.#place([]);
  }

  get #kind() {
    return byId("zone-kind").value;
  }

  get #name() {
    return byId("zone-name").value.trim();
  }

  get #text() {
    return this.#kind === "masks" ? `${this.#points}` : `${this.#name}=${this.#points}`;
  }

  #press(press) {
    const size = this.stage.zoneSize;
    const cursor = this.#cursor ?? size.map((side) => Math.round(side / 2));
    const step = press.shiftKey ? 1 : Math.ceil(size[0] / 40);
    if (press.key in MOVES) {
      const moved = cursor.map((at, axis) => at + step * MOVES[press.key][axis]);
      this.#cursor = moved.map((at, axis) => Math.min(Math.max(at, 0), size[axis] - 1));
      this.#show();
    } else if (press.key === "Enter") this.add(cursor);
    else return;
    press.preventDefault();
    press.stopPropagation();
  }

  async #send(change) {
    try {
      const message = await this.#save(change);
      if (!change.remove) this.#place([]);
      this.#say(`${change.remove ? "Removed" : "In force"}. ${message}`);
    } catch (error) {
      this.#say(error.message, true);
    }
  }

  #place(points) {
    this.#points = points;
    this.#show();
  }

  #say(text, isProblem = false) {
    byId("zone-note").textContent = text;
    byId("zone-note").className = isProblem ? "alert" : "note";
  }

  #show() {
    const [kind, points] = [this.#kind, this.#points];
    const problem = points.length > 1 && problemOf(kind, this.#name, points, this.#shapes);
    const isReady = points.length > 1 && !problem;
    // With a space between, a name that begins with a dash would be taken for an option.
    const joint = this.#text.startsWith("-") ? "=" : " ";
    byId("zone-text").value = isReady ? `--${NOUNS[kind]}${joint}${forShell(this.#text)}` : "";
    byId("zone-save").disabled = byId("zone-copy").disabled = !isReady;
    byId("zone-name").hidden = kind === "masks";
    const draft = `Not watched ${this.#save ? "until you save it" : "in this run"}.`;
    this.#say(
      problem || `${isReady ? draft : "Arrow keys and Enter work too."} ${HINTS[kind]}`,
      problem,
    );
    const dot = (point, more) => svg("path", { d: `M${point}h0`, class: `dot ${more}` });
    byId("draft").replaceChildren(
      svg("polygon", { points: (kind === "lines" ? points : polygonOf(points)).join(" ") }),
      ...points.map((point) => dot(point, "")),
      this.#cursor ? dot(this.#cursor, "cursor") : "",
    );
  }
}
