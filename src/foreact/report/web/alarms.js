// The events that nobody has acknowledged: a banner, the tab's title and a sound.

import { byId, reconcile, setText } from "foreact/dom.js";
import { versionOf } from "foreact/entries.js";

/** @import { Entry } from "./types.js" */

const REPEAT_MS = 5000; // for all but a zone's events, which sound once

export class Alarms {
  #rows = new Map();
  #audio = null;
  #last = null;
  #soundedAt = -Infinity;
  #count = 0;

  /** @param {(entry: Entry) => HTMLElement} makeRow */
  constructor(makeRow, acknowledge) {
    this.makeRow = makeRow;
    byId("acknowledge-all").onclick = () => acknowledge(this.#last, true);
    byId("zone-alarms").checked = localStorage.getItem("zones") !== "false";
    byId("zone-alarms").onchange = () => localStorage.setItem("zones", this.zones);
    // Never remembered: a browser plays nothing before a click, so it would only look armed.
    byId("sound").checked = false;
    byId("sound").onchange = () => {
      this.#audio ??= new AudioContext();
      this.sound(1);
    };
  }

  get zones() {
    return byId("zone-alarms").checked;
  }

  /** @param {{alarms: Entry[], alarmCount: number, lastAlarm: ?string}} view The gravest first. */
  show({ alarms, alarmCount, lastAlarm }) {
    byId("alarms").hidden = !alarmCount;
    reconcile(byId("alarm-rows"), this.#rows, alarms, versionOf, this.makeRow);
    setText(byId("alarm-count"), `${alarmCount} not acknowledged`);
    const isNew = lastAlarm !== this.#last && alarmCount >= this.#count;
    const isDue = alarms[0]?.gravity > 1 && performance.now() - this.#soundedAt > REPEAT_MS;
    if (alarmCount && (isNew || isDue)) this.sound(alarms[0].gravity);
    [this.#last, this.#count] = [lastAlarm, alarmCount];
  }

  /** @param {number} beeps */
  sound(beeps) {
    if (!byId("sound").checked) return;
    this.#soundedAt = performance.now();
    for (let beep = 0; beep < beeps; beep++) {
      const tone = new OscillatorNode(this.#audio, { frequency: 880 });
      tone.connect(new GainNode(this.#audio, { gain: 0.3 })).connect(this.#audio.destination);
      tone.start(this.#audio.currentTime + 0.25 * beep);
      tone.stop(this.#audio.currentTime + 0.25 * beep + 0.15);
    }
  }
}
