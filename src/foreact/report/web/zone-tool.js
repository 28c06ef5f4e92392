// Click a zone's corners on the picture, and get its --zone option.

import { byId, svg } from "foreact/dom.js";

const forShell = (word) => (/^[\w.,=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

export class ZoneTool {
  active = false;
  #corners = [];

  constructor() {
    byId("draw-zone").onclick = () => this.#toggle();
    byId("zone-name").oninput = () => this.#show();
    byId("zone-undo").onclick = () => {
      this.#corners.pop();
      this.#show();
    };
    byId("zone-copy").onclick = () => {
      byId("zone-text").select();
      document.execCommand("copy"); // navigator.clipboard is absent over plain HTTP
    };
  }

  add(corner) {
    if (String(corner) !== String(this.#corners.at(-1))) this.#corners.push(corner);
    this.#show();
  }

  #toggle() {
    this.active = !this.active;
    this.#corners = [];
    byId("draw-zone").ariaPressed = this.active;
    byId("zone-form").hidden = !this.active;
    byId("stage").classList.toggle("drawing", this.active);
    this.#show();
  }

  #show() {
    const corners = this.#corners;
    const name = byId("zone-name").value.replaceAll("=", " ").trim() || "zone";
    byId("zone-text").value = corners.length > 1 ? `--zone ${forShell(`${name}=${corners}`)}` : "";
    const [a, b] = corners;
    const shape = corners.length === 2 ? [a, [b[0], a[1]], b, [a[0], b[1]]] : corners;
    byId("draft").replaceChildren(
      svg("polygon", { points: shape.join(" "), class: "zone" }),
      ...corners.map((corner) => svg("path", { d: `M${corner}h0`, class: "dot" })),
    );
  }
}
