// The lanes. Only those in view are filled, and nothing is drawn finer than a pixel or two.

import { byId, clock, colourOf, el, eventText, indexAt } from "foreact/dom.js";

const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const MAX_WIDTH = 100_000;
const FINEST_PX = 2;
const EVENT_SIGNS = { warning: "▲", entry: "●", exit: "○", lost: "?", forward: "→", backward: "←" };

export class Timeline {
  #zoom = 1;
  #width = 1; // of a lane, in pixels
  #time = 0;
  #people = new Map();
  #contents = new Map(); // for each track, the function that makes what it holds
  #watcher = new IntersectionObserver((changes) => this.#fill(changes), {
    root: byId("timeline"),
    rootMargin: "200px 0px",
  });

  constructor(run, { onSeek, onChoose }) {
    Object.assign(this, { run, onSeek });
    const ruler = this.#lane(el("span"), () => this.#ticks());
    ruler.classList.add("ruler");
    this.track = ruler.lastChild;
    byId("pinned").append(ruler);
    for (const [kind, spans] of Object.entries(run.scene)) {
      const lane = this.#lane(el("span", {}, kind), () => this.#spans(spans, true));
      byId("pinned").append(lane);
    }
    for (const [kind, names] of Object.entries({ zone: run.zones, line: run.lines })) {
      for (const name of names) {
        const events = run.events.filter((event) => event[kind] === name);
        byId("pinned").append(
          this.#lane(el("span", { title: name }, name), () => this.#signs(events)),
        );
      }
    }
    for (const [id, spans] of run.people) {
      const name = el("button", { type: "button" }, `person ${id}`);
      name.onclick = () => {
        const [start, end] = spans[indexAt(spans, this.#time, ([from]) => from)];
        if (this.#time < start || this.#time >= end) onSeek(start);
        onChoose(id);
      };
      const lane = this.#lane(name, () => this.#spans(spans, false), id);
      lane.style.setProperty("--colour", colourOf(id));
      this.#people.set(id, lane);
    }
    byId("playhead").before(...this.#people.values());
    byId("zoom-in").onclick = () => this.#layOut(this.#zoom * 3);
    byId("zoom-out").onclick = () => this.#layOut(this.#zoom / 3);
    new ResizeObserver(() => this.#layOut(this.#zoom)).observe(byId("timeline"));
  }

  /** Move the playhead, and keep it and the people in view unless the pointer is here. */
  show({ time, actors }, chosen) {
    const view = byId("timeline");
    this.#time = time;
    byId("playhead").style.translate = `${this.#pixel(time)}px`;
    view.querySelector(".chosen")?.classList.remove("chosen");
    this.#people.get(chosen)?.classList.add("chosen");
    if (view.matches(":hover")) return;
    const [x, room] = [this.#pixel(time) - view.scrollLeft, this.#width / this.#zoom];
    if (x < 0 || x > room) view.scrollLeft += x - room / 4;
    const ids = actors.map(({ id }) => id);
    const lane = this.#people.get(ids.includes(chosen) ? chosen : Math.max(...ids));
    if (!lane) return;
    const above = lane.offsetTop - byId("pinned").offsetHeight - view.scrollTop;
    const below = lane.offsetTop + lane.offsetHeight - view.clientHeight - view.scrollTop;
    if (above < 0 || below > 0) view.scrollTop += below + lane.offsetHeight;
  }

  #lane(name, contents, id) {
    const track = el("div", { class: "track" });
    const seek = (pointer) => {
      const share = (pointer.clientX - track.getBoundingClientRect().left) / this.#width;
      this.onSeek(Number(pointer.target.dataset.time ?? share * this.run.duration), id);
    };
    track.onpointerdown = (pointer) => {
      seek(pointer);
      if (!pointer.target.dataset.time) track.setPointerCapture(pointer.pointerId);
    };
    track.onpointermove = (pointer) => track.hasPointerCapture(pointer.pointerId) && seek(pointer);
    this.#contents.set(track, contents);
    return el("div", { class: "lane" }, name, track);
  }

  #layOut(zoom) {
    const view = byId("timeline");
    const room = view.clientWidth - this.track.offsetLeft;
    if (room <= 0) return;
    const most = Math.max(1, Math.min(MAX_WIDTH, 300 * this.run.duration) / room);
    this.#zoom = Math.min(Math.max(zoom, 1), most);
    this.#width = Math.floor(room * this.#zoom);
    byId("zoom-out").disabled = this.#zoom === 1;
    byId("zoom-in").disabled = this.#zoom === most;
    byId("sheet").style.width = `${this.track.offsetLeft + this.#width}px`;
    byId("playhead").style.translate = `${this.#pixel(this.#time)}px`;
    view.scrollLeft = this.#pixel(this.#time) - room / 2;
    this.#watcher.disconnect(); // observing again reports each track again
    for (const track of this.#contents.keys()) this.#watcher.observe(track);
  }

  #fill(changes) {
    for (const { target, isIntersecting } of changes) {
      target.replaceChildren(...(isIntersecting ? this.#contents.get(target)() : []));
    }
  }

  #pixel(time) {
    return (time / this.run.duration) * this.#width;
  }

  #ticks() {
    const least = 70 / this.#pixel(1);
    const step = TICKS_S.find((tick) => tick >= least) ?? 3600 * Math.ceil(least / 3600);
    const count = Math.ceil((this.#width - 45) / this.#pixel(step));
    return Array.from({ length: count }, (_, index) => {
      const style = `left: ${this.#pixel(index * step)}px`;
      return el("span", { class: "tick", style }, clock(index * step, step < 1 ? 1 : 0));
    });
  }

  *#spans(spans, colourByName) {
    let reached = -Infinity;
    for (const [start, end, index] of spans) {
      if (this.#pixel(end) <= reached) continue;
      const left = Math.max(this.#pixel(start), reached);
      reached = Math.max(this.#pixel(end), left + FINEST_PX);
      const name = this.run.names[index];
      const colour = colourByName ? `--colour: ${colourOf(index)}` : "";
      const style = `left: ${left}px; width: ${reached - left}px; ${colour}`;
      const title = `${name ?? "in view"}, ${clock(start)} to ${clock(end)}`;
      const label = name && reached - left > 24 ? [el("span", {}, name)] : [];
      yield el("div", { class: name === null ? "span unsure" : "span", style, title }, ...label);
    }
  }

  *#signs(events) {
    const reached = {};
    for (const event of events) {
      const left = this.#pixel(event.time);
      if (left < reached[event.kind]) continue;
      reached[event.kind] = left + FINEST_PX;
      const attributes = {
        style: `left: ${left}px`,
        title: eventText(event),
        "data-time": event.time,
      };
      const sign = EVENT_SIGNS[event.direction ?? event.kind];
      yield el("span", { class: `sign ${event.kind}`, ...attributes }, sign);
    }
  }
}
