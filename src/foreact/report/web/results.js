// A run's results, loaded part by part, so that a long run opens as quickly as a short one.

import { el, indexAt } from "foreact/dom.js";

const KEPT_PARTS = 24;

async function load(index) {
  const script = el("script", { src: `page/${index}.js` });
  await new Promise((resolve, reject) => {
    script.onload = resolve;
    script.onerror = () => reject(new Error(`page/${index}.js is missing. Copy the whole folder.`));
    document.head.append(script);
  }).finally(() => script.remove());
  const packed = await fetch(`data:;base64,${script.packed}`);
  const lines = new Response(packed.body.pipeThrough(new DecompressionStream("deflate")));
  return (await lines.text()).trimEnd().split("\n").map(JSON.parse);
}

export class Results {
  #parts = new Map(); // the least lately used first

  constructor(starts) {
    this.starts = starts;
  }

  /** The result that is showing at `time`, or the one `offset` (-1 or 1) frames from it. */
  async at(time, offset = 0) {
    const index = this.#indexAt(time);
    const part = await this.#part(index);
    const place = indexAt(part, time, (result) => result.time);
    if (part[place + offset] || !(index + offset in this.starts)) {
      return part[place + offset] ?? part[place];
    }
    return (await this.#part(index + offset)).at(offset < 0 ? -1 : 0);
  }

  /** One person's boxes after `from`, up to and with `to`. */
  async boxesOf(id, from, to) {
    const boxes = [];
    for (let index = this.#indexAt(from); index <= this.#indexAt(to); index++) {
      for (const { time, actors } of await this.#part(index)) {
        const actor = from < time && time <= to && actors.find((other) => other.id === id);
        if (actor) boxes.push({ time, box: actor.box });
      }
    }
    return boxes;
  }

  #indexAt(time) {
    return indexAt(this.starts, time, (start) => start);
  }

  #part(index) {
    const part = this.#parts.get(index) ?? load(index);
    this.#parts.delete(index);
    this.#parts.set(index, part);
    if (this.#parts.size > KEPT_PARTS) this.#parts.delete(this.#parts.keys().next().value);
    return part;
  }
}
