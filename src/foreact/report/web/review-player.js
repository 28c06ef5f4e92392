// Plays a bout's clip frame by frame, with each person's box and a lane of their bouts.

import { byId, el, svg } from "foreact/dom.js";

/**
 * @typedef {object} Bout
 * @property {string} video
 * @property {string} track Empty for a step of the whole scene.
 * @property {number} start
 * @property {number} stop The frame after its last.
 * @property {string | null} action
 * @property {"open" | "labelled" | "none" | "nobody"} verdict
 * @property {number} score
 * @property {string | null} alert
 * @property {number} rank
 *
 * @typedef {object} Scene
 * @property {Bout} bout
 * @property {Bout[]} nearby
 * @property {{start: number, stop: number, rate: number, size: number[], startTime: number}} clip
 * @property {Record<string, Record<number, number[]>>} people Boxes by track and frame.
 */

const LEAD_S = 0.4; // of the loop, on either side of the bout

/** @param {Bout} bout */
export const nameOf = ({ verdict, action }) =>
  ({ none: "none of these", nobody: "not a person" })[verdict] ?? action ?? "unsure";

/** @param {string} track */
export const whoIs = (track) => (track ? `Person ${track}` : "Steps");

export class BoutPlayer {
  #video = /** @type {HTMLVideoElement} */ (byId("video"));
  /** @type {Scene | null} */
  #scene = null;
  #onPick;
  #playing = true;
  /** The person that a new bout would be for. */
  track = "";
  frame = 0;

  /** @param {{onPick: (bout: Bout) => void, onError: (address: string) => void}} handlers */
  constructor({ onPick, onError }) {
    this.#onPick = onPick;
    this.#video.addEventListener("error", () => onError(this.#video.src));
    const follow = () => {
      if (this.#scene && !this.#video.seeking && this.#video.readyState > 1) this.#follow();
      requestAnimationFrame(follow);
    };
    follow();
  }

  /**
   * @param {Scene} scene
   * @param {string} address The clip's.
   * @param {boolean} stays Whether to go on from the frame that is on screen.
   */
  show(scene, address, stays) {
    this.#scene = scene;
    this.track = scene.bout.track;
    if (this.#video.getAttribute("src") !== address) this.#video.src = address;
    byId("boxes").setAttribute("viewBox", `0 0 ${scene.clip.size.join(" ")}`);
    this.#drawLanes();
    this.#seek(stays ? this.frame : this.#loop()[0]);
    this.#play(stays ? this.#playing : true);
  }

  toggle() {
    this.#play(!this.#playing);
  }

  /** @param {number} frame */
  pauseAt(frame) {
    this.#play(false);
    this.#seek(frame);
  }

  /** @param {string} track */
  choose(track) {
    this.track = track;
    this.#drawLanes();
    this.#draw();
  }

  /** The tracks that have a lane. */
  get tracks() {
    const { nearby, people } = this.#scene;
    return [...new Set([...nearby.map(({ track }) => track), ...Object.keys(people)])].sort(
      (one, other) => Number(one) - Number(other),
    );
  }

  /** @param {boolean} playing */
  #play(playing) {
    this.#playing = playing;
    document.querySelector("[data-command=play]").lastChild.data = playing ? " Pause" : " Play";
    // A new clip cancels the request, and a broken one raises its own event.
    if (playing) this.#video.play().catch(() => {});
    else this.#video.pause();
  }

  #loop() {
    const { bout, clip } = this.#scene;
    const lead = Math.round(LEAD_S * clip.rate);
    return [Math.max(clip.start, bout.start - lead), Math.min(clip.stop, bout.stop + lead)];
  }

  /** @param {number} frame */
  #seek(frame) {
    const { start, stop, rate } = this.#scene.clip;
    this.frame = Math.min(Math.max(frame, start), stop - 1);
    this.#video.currentTime = (this.frame - start + 0.5) / rate;
    this.#draw();
  }

  #follow() {
    if (!this.#playing) return;
    const { start, rate } = this.#scene.clip;
    const frame = start + Math.floor(this.#video.currentTime * rate);
    const [first, stop] = this.#loop();
    if (frame >= stop || this.#video.ended) {
      this.#seek(first);
      this.#play(true);
    } else if (frame !== this.frame) {
      this.frame = frame;
      this.#draw();
    }
  }

  /** @param {number} frame */
  #share(frame) {
    const { start, stop } = this.#scene.clip;
    return Math.min(Math.max((100 * (frame - start)) / (stop - start), 0), 100);
  }

  #draw() {
    const { bout, people } = this.#scene;
    const isWithin = bout.start <= this.frame && this.frame < bout.stop;
    const boxes = Object.entries(people).flatMap(([track, byFrame]) => {
      if (!byFrame[this.frame]) return [];
      const [x, y, right, bottom] = byFrame[this.frame];
      const box = svg("rect", { x, y, width: right - x, height: bottom - y });
      box.classList.toggle("chosen", track === this.track);
      box.classList.toggle("within", track === this.track && track === bout.track && isWithin);
      box.addEventListener("pointerdown", () => this.choose(track));
      return [box];
    });
    byId("boxes").replaceChildren(...boxes);
    byId("lanes").style.setProperty("--playhead", `${this.#share(this.frame + 0.5)}%`);
    byId("lanes").dataset.frame = String(this.frame);
  }

  #drawLanes() {
    const lanes = this.tracks.map((track) => this.#lane(track));
    byId("lanes").replaceChildren(...lanes);
    const chosen = lanes[this.tracks.indexOf(this.track)];
    byId("lanes").scrollTop = chosen.offsetTop - lanes[0].offsetTop - 2 * chosen.offsetHeight;
  }

  /** @param {string} track */
  #lane(track) {
    const { bout, nearby, clip } = this.#scene;
    const strip = el("div");
    for (const each of nearby.filter((other) => other.track === track)) {
      const block = el("b", { class: each.verdict === "open" ? "" : "judged" }, nameOf(each));
      block.style.left = `${this.#share(each.start)}%`;
      block.style.right = `${100 - this.#share(each.stop)}%`;
      if (track === bout.track && each.start === bout.start) block.ariaCurrent = "true";
      else block.addEventListener("dblclick", () => this.#onPick(each));
      strip.append(block);
    }
    strip.addEventListener("click", ({ clientX }) => {
      const { left, width } = strip.getBoundingClientRect();
      this.pauseAt(Math.floor(clip.start + ((clientX - left) / width) * (clip.stop - clip.start)));
    });
    const kind = track === this.track ? "lane chosen" : "lane";
    return el("div", { class: kind }, el("span", { class: "note" }, whoIs(track)), strip);
  }
}
