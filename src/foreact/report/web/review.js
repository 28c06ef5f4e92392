// The page of `foreact review`. The server holds the state, and answers each change with a view.

import { byId } from "foreact/dom.js";
import { buttonFor, KEYED_ACTIONS, say, showPanel } from "foreact/review-panel.js";
import { BoutPlayer, nameOf } from "foreact/review-player.js";
import { addressOf, post, Refusal } from "foreact/server.js";

/**
 * @typedef {import("./review-player.js").Bout} Bout
 * @typedef {import("./review-panel.js").View} View
 */

const ADDED_S = 1;
const LEAP_S = 0.5;
const KEYS = {
  enter: "accept",
  x: "reject",
  0: "nobody",
  u: "undo",
  " ": "play",
  arrowleft: "back",
  arrowright: "forward",
  arrowup: "previous",
  arrowdown: "next",
  i: "start",
  o: "end",
  s: "split",
  p: "person",
  a: "add",
};
const REPEATABLE = ["back", "forward", "previous", "next"];

/** @type {View} */
let view;
const name = /** @type {HTMLInputElement} */ (byId("name"));
const player = new BoutPlayer({
  onPick: goTo,
  onError: async (address) => {
    const answer = await fetch(address).catch(() => null);
    say(answer && !answer.ok ? await answer.text() : "The clip cannot be played.", true);
  },
});

/**
 * One at a time, and a key that comes meanwhile is dropped: it would judge a bout unseen.
 * @param {string} path
 * @param {object} body
 * @param {{done?: string, stays?: boolean}} after
 */
async function send(path, body, { done = "", stays = false } = {}) {
  if (document.body.ariaBusy) return;
  document.body.ariaBusy = "true";
  try {
    view = await post(path, { version: view?.version, at: view?.bout, ...body });
    showPanel(view, { onLabel: label, onPick: goTo });
    player.show(view, addressOf(["clips", view.clip.number]), stays && !view.stale);
    if (view.stale) say("Not saved: another tab has changed the review. Try again.", true);
    else say(view.judged === view.total ? `${done} Every bout is judged.` : done);
  } catch (error) {
    const silence = "No answer, so that may not be saved. Is foreact review still running?";
    say(error instanceof Refusal ? error.message : silence, true);
  } finally {
    document.body.ariaBusy = null;
  }
}

/** @param {Bout | undefined} bout */
function goTo(bout) {
  if (bout) send("view", { at: bout });
}

/** @param {Partial<Bout>} verdict */
function judge(verdict) {
  const bout = { ...view.bout, ...verdict };
  const edit = { old: view.bout, new: [bout] };
  return send("edit", { edit, onward: true }, { done: `Saved: ${nameOf(bout)}.` });
}

/** @param {string} action */
function label(action) {
  return judge({ action, verdict: "labelled" });
}

/**
 * @param {string} done
 * @param {Partial<Bout>[]} pieces
 */
function reshape(done, ...pieces) {
  const edit = { old: view.bout, new: pieces.map((piece) => ({ ...view.bout, ...piece })) };
  send("edit", { edit }, { done, stays: true });
}

/** @param {number} frames */
const step = (frames) => player.pauseAt(player.frame + frames);

/** @type {Record<string, (leap: number) => void>} */
const commands = {
  accept: () => label(view.bout.action),
  reject: () => judge({ verdict: "none" }),
  nobody: () => judge({ verdict: "nobody" }),
  undo: () => send("undo", {}, { done: "Undone." }),
  play: () => player.toggle(),
  back: (leap) => step(-leap),
  forward: (leap) => step(leap),
  previous: () => goTo(view.queue[view.place - 1]),
  next: () => goTo(view.queue[view.place + 1]),
  start: () => reshape("Saved the start.", { start: player.frame }),
  end: () => reshape("Saved the end.", { stop: player.frame + 1 }),
  split() {
    const { frame } = player;
    if (frame <= view.bout.start || frame >= view.bout.stop) {
      return say("Move to a frame inside the bout, to split it there.", true);
    }
    reshape("Split in two.", { stop: frame }, { start: frame });
  },
  person() {
    const { tracks, track } = player;
    player.choose(tracks[(tracks.indexOf(track) + 1) % tracks.length]);
  },
  add() {
    const { clip, bout } = view;
    const stop = Math.min(player.frame + Math.ceil(ADDED_S * clip.rate), clip.stop);
    const added = { video: clip.video, track: player.track, start: player.frame, stop };
    const edit = { new: [{ ...added, rank: bout.rank }] };
    send("edit", { edit }, { done: "Added. Set its end, and name it.", stays: true });
  },
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.target === name) return key === "escape" && name.blur();
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  // After Tab, these two press the button that has the focus.
  const isButtons = event.target instanceof HTMLButtonElement && [" ", "enter"].includes(key);
  if (!view || isButtons || (modified && key !== "z")) return;
  const command = modified ? "undo" : KEYS[key];
  const action = view.actions.slice(0, KEYED_ACTIONS)[Number(key) - 1];
  if (!command && !action && key !== "n") return;
  event.preventDefault();
  if (event.repeat && !REPEATABLE.includes(command)) return;
  if (key === "n" || (command === "accept" && !view.bout.action)) name.focus();
  else if (action) label(action);
  else if (!buttonFor(command).disabled) {
    commands[command](event.shiftKey ? Math.ceil(LEAP_S * view.clip.rate) : 1);
  }
}

document.addEventListener("keydown", onKey);
document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button");
  if (detail) button?.blur(); // or Enter would press it again
  if (view) commands[button?.dataset.command]?.(1);
});
byId("naming").addEventListener("submit", (event) => {
  event.preventDefault();
  label(name.value);
  name.value = "";
  name.blur();
});
send("view", { onward: true });
