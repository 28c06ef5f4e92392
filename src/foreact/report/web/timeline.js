// The lanes. Only those in view are filled, and nothing is drawn finer than a pixel or two.

import { byId, clock, colourOf, el, indexAt, shared } from "foreact/dom.js";
import { signOf, titleOf } from "foreact/moments.js";

/** @import { Moment, Run } from "./types.js" */

const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const MAX_WIDTH = 100_000;
const FINEST_PX = 2;
const LABEL_PX = 11; // a narrower bout is known by its colour, and from the list of moments
const DRAG_PX = 6;
const PLACED = ["warning", "entry", "exit", "lost", "cross"]; // on their zone's or line's lane
const GUESS_LANES = { step: "now", next: "next", goal: "goal" };

export class Timeline {
  #zoom = 1;
  #width = 1; // of a lane, in pixels
  #time = 0;
  #people = new Map(); // each one's lanes: the first, and those that show while they are chosen
  #colours = new Map();
  #chosen = null;
  #contents = new Map(); // for each track, the function that makes what it holds
  #watcher = new IntersectionObserver((changes) => this.#fill(changes), {
    root: byId("timeline"),
    rootMargin: "200px 0px",
  });

  /** @param {Run} run @param {Moment[]} moments With the guesses. */
  constructor(run, moments, { actions, onSeek, onPick, onChoose }) {
    Object.assign(this, { run, onSeek, onPick });
    for (const action of actions) this.colourOf(action);
    const ruler = this.#lane(el("span"), () => this.#ticks());
    ruler.classList.add("ruler");
    this.track = ruler.lastChild;
    byId("pinned").append(ruler);
    const byPerson = Map.groupBy(moments, ({ person }) => person);
    const events = moments.filter(({ text }) => text);
    const signLane = (name, own) =>
      this.#lane(el("span", { title: name }, name), () => this.#signs(own));
    const checks = events.filter(({ person }) => person === null);
    const places = new Set([
      ...run.shapes.map(({ name }) => name),
      ...events.flatMap(({ places }) => places),
    ]);
    places.delete(""); // a mask
    const lanes = [
      ...this.#guessLanes(byPerson.get(null) ?? []),
      ...(checks.length ? [signLane("checks", checks)] : []),
      ...[...places].map((name) =>
        signLane(
          name,
          events.filter(({ places }) => places.includes(name)),
        ),
      ),
    ];
    // Many would leave the people no room.
    if (lanes.length <= 5) byId("pinned").append(...lanes.splice(0));
    for (const id of [...byPerson.keys()].filter((id) => id !== null).sort((a, b) => a - b)) {
      this.#people.set(id, this.#personLanes(id, byPerson.get(id), onChoose));
    }
    byId("playhead").before(...lanes, ...[...this.#people.values()].flat());
    byId("zoom-in").onclick = () => this.#layOut(this.#zoom * 3);
    byId("zoom-out").onclick = () => this.#layOut(this.#zoom / 3);
    new ResizeObserver(() => this.#layOut(this.#zoom)).observe(byId("timeline"));
  }

  /** The same on every lane. */
  colourOf(action) {
    if (!this.#colours.has(action)) this.#colours.set(action, colourOf(this.#colours.size + 1));
    return this.#colours.get(action);
  }

  /** Move the playhead, and keep it and the people in view unless the pointer is here. */
  show({ time, actors }, chosen) {
    const view = byId("timeline");
    this.#time = time;
    byId("playhead").style.translate = `${this.#pixel(time)}px`;
    for (const id of new Set([this.#chosen, chosen])) {
      for (const lane of this.#people.get(id) ?? []) {
        lane.classList.toggle("chosen", id === chosen);
        lane.hidden = id !== chosen && lane.classList.contains("guess");
      }
    }
    this.#chosen = chosen;
    if (view.matches(":hover")) return;
    const [x, room] = [this.#pixel(time) - view.scrollLeft, this.#width / this.#zoom];
    if (x < 0 || x > room) view.scrollLeft += x - room / 4;
    const ids = actors.map(({ id }) => id);
    const lane = this.#people.get(ids.includes(chosen) ? chosen : Math.max(...ids))?.[0];
    if (!lane) return;
    const above = lane.offsetTop - byId("pinned").offsetHeight - view.scrollTop;
    const below = lane.offsetTop + lane.offsetHeight - view.clientHeight - view.scrollTop;
    if (above < 0 || below > 0) view.scrollTop += below + lane.offsetHeight;
  }

  #guessLanes(moments, id) {
    return Object.entries(GUESS_LANES).flatMap(([kind, name]) => {
      const own = moments.filter((moment) => moment.kind === kind);
      if (!own.length) return [];
      const lane = this.#lane(el("span", {}, name), () => this.#spans(own), id);
      if (id !== undefined) lane.classList.add("minor", kind === "step" ? "step" : "guess");
      lane.hidden = lane.classList.contains("guess");
      return lane;
    });
  }

  #personLanes(id, moments, onChoose) {
    const [stays, bouts] = ["person", "action"].map((kind) =>
      moments.filter((moment) => moment.kind === kind),
    );
    const events = moments.filter(({ kind, text }) => text && !PLACED.includes(kind));
    const name = el("button", { type: "button" }, `${this.run.category} ${id}`);
    name.onclick = () => {
      const { start, end } = stays[indexAt(stays, this.#time, (stay) => stay.start)] ?? moments[0];
      if (this.#time < start || this.#time >= end) this.onSeek(start);
      onChoose(id);
    };
    const contents = () => [...this.#spans(stays), ...this.#spans(bouts), ...this.#signs(events)];
    const lane = this.#lane(name, contents, id);
    lane.classList.add("person");
    return [lane, ...this.#guessLanes(moments, id)];
  }

  /** A tap or a sideways drag seeks. A finger that scrolls ends in neither, so it does not. */
  #lane(name, contents, id) {
    const track = el("div", { class: "track" });
    const seek = ({ clientX }) => {
      const share = (clientX - track.getBoundingClientRect().left) / this.#width;
      this.onSeek(share * this.run.duration, id);
    };
    let [down, drags] = [null, false];
    track.onpointerdown = (pointer) => {
      [down, drags] = [pointer, false];
    };
    track.onpointermove = (pointer) => {
      const pans =
        pointer.pointerType === "touch" && getComputedStyle(track).touchAction === "auto";
      if (!down || !pointer.buttons || pans) return;
      const [across, along] = [pointer.clientX - down.clientX, pointer.clientY - down.clientY];
      drags ||= Math.abs(across) > Math.max(DRAG_PX, Math.abs(along));
      if (!drags) return;
      track.setPointerCapture(pointer.pointerId);
      seek(pointer);
    };
    track.onclick = (click) => {
      const { time, person } = click.target.dataset;
      if (time) this.onPick(Number(time), Number(person) || null);
      else seek(click);
      down = null;
    };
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
    view.classList.toggle("zoomed", this.#zoom > 1);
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

  *#spans(moments) {
    let reached = -Infinity;
    for (const moment of moments) {
      const { start, end, action } = moment;
      if (this.#pixel(end) <= reached) continue;
      const left = Math.max(this.#pixel(start), reached);
      reached = Math.max(this.#pixel(end), left + FINEST_PX);
      const colour = action ? `--colour: ${this.colourOf(action)}` : "";
      const style = `left: ${left}px; width: ${reached - left}px; ${colour}`;
      const title = `${titleOf(moment)}, ${clock(start)} to ${clock(end)}`;
      const label = action && reached - left > LABEL_PX ? [el("span", {}, action)] : [];
      yield el("div", { class: action ? "span" : "span unsure", style, title }, ...label);
    }
  }

  *#signs(events) {
    const reached = {};
    for (const event of events) {
      const { kind, start, person, text } = event;
      const left = this.#pixel(start);
      if (left < reached[kind]) continue;
      reached[kind] = left + FINEST_PX;
      const attributes = {
        class: `sign ${kind}${shared.gravity[kind] > 1 ? " alert" : ""}`,
        style: `left: ${left}px`,
        title: `${text}, ${clock(start)}`,
        "data-time": start,
        "data-person": person,
      };
      yield el("span", attributes, signOf(event));
    }
  }
}
