// The page of a finished run: everything on it follows the playhead, and so does its address.

import { queryOf, readAddress, writeAddress } from "foreact/address.js";
import { byId, clock, counted, dataOf, el, indexAt } from "foreact/dom.js";
import { forecastErrors, LONGEST_GAP_S } from "foreact/forecast-errors.js";
import { MomentList } from "foreact/moment-list.js";
import { momentsOf } from "foreact/moments.js";
import { Panel } from "foreact/panel.js";
import { PlanView } from "foreact/plan-view.js";
import { Player } from "foreact/player.js";
import { Results } from "foreact/results.js";
import { ShapeTool } from "foreact/shape-tool.js";
import { Stage } from "foreact/stage.js";
import { Timeline } from "foreact/timeline.js";

const NUDGE_S = 0.001; // a video rounds its times, so aim just inside a frame
const SETTLED_MS = 150; // browsers refuse to change the address at every frame
const LEGIBLE_PX = 9;
const NO_VIDEO = "The video is missing or cannot be played here, so only the boxes show.";

const run = dataOf("run");
const moments = momentsOf(run, run.moments);
const stays = Map.groupBy(
  moments.filter(({ kind }) => kind === "person"),
  ({ person }) => person,
);
const results = new Results(run.parts);
const stage = run.size && new Stage(run.size);
const panel = new Panel(toggle);
const plan = run.plan && new PlanView(run.plan, toggle);
const list = new MomentList(moments, {
  linkOf: ({ start, person }) => `#${queryOf({ ...readAddress(), t: start, who: person })}`,
  onPick: ({ start, person }) => {
    stopAt(start, person);
    byId("screen").scrollIntoView({ block: "nearest" });
  },
});
const timeline = new Timeline(run, [...moments, ...momentsOf(run, run.guesses)], {
  actions: list.spent.map(({ action }) => action),
  onSeek: seek,
  onPick: stopAt,
  onChoose: toggle,
});
let chosen = null;
let shown = {};
let steps = Promise.resolve();
let drawing = false;
let stale = false;
let settling = null;
const player = new Player(document.querySelector("video"), run.duration, refresh, say);

function seek(time, id = chosen, playing = player.playing) {
  chosen = id;
  player.seek(Math.min(Math.max(time + NUDGE_S, 0), run.duration - NUDGE_S), playing);
}

function stopAt(time, id) {
  seek(time, id, false);
}

function toggle(id) {
  chosen = id === chosen ? null : id;
  refresh();
}

function step(offset) {
  // Quick key presses wait their turn, so that none is lost while a part loads.
  steps = steps
    .then(() => results.at(now(), offset))
    .then(({ time }) => player.seek(time + NUDGE_S, false), complain);
}

function now() {
  return player.time + NUDGE_S / 2;
}

/** Draw at most once for each screen frame, until nothing changes. */
async function refresh() {
  stale = true;
  clearTimeout(settling);
  if (drawing) return;
  drawing = true;
  while (stale) {
    await new Promise(requestAnimationFrame);
    const time = now();
    stale = player.playing;
    byId("play").textContent = player.playing ? "Pause" : "Play";
    if (player.video?.error) say(NO_VIDEO);
    await results.at(time).then(draw).catch(complain);
  }
  drawing = false;
  settling = setTimeout(writeAddress, SETTLED_MS, { t: shown.result?.time || null, who: chosen });
}

async function draw(result) {
  if (shown.result === result && shown.chosen === chosen && shown.showsVideo === player.showsVideo)
    return;
  const [id, { time }] = [chosen, result];
  const actor = result.actors.find((other) => other.id === id);
  const end = time + run.horizon + NUDGE_S;
  const later = actor ? await results.boxesOf(id, time, end + LONGEST_GAP_S) : [];
  shown = { result, chosen: id, showsVideo: player.showsVideo };
  timeline.show(result, id);
  list.mark(time);
  panel.show(result, { chosen: id, hasPeople: stays.size || !result.next });
  panel.showChosen(id, actor, actor && forecastErrors(time, actor, later), stayOf(id));
  byId("scrub").value = time;
  byId("position").textContent = `${clock(time)} · frame ${result.frame}`;
  if (!stage) return;
  const [, size] = run.views[indexAt(run.views, time, ([start]) => start)];
  stage.resize(size, run.size);
  stage.clear();
  plan?.show(result, id, [run.size[0] / size[0], run.size[1] / size[1]]);
  if (!player.showsVideo) stage.drawResult(result, run.shapes);
  else if (letteringPx(size) < LEGIBLE_PX) stage.drawLabels(result, run.shapes);
  const truth = later.filter((seen) => seen.time <= end);
  if (actor) stage.drawForecast(actor, truth);
}

/** Of the labels that are part of the video, on this screen. */
function letteringPx(size) {
  return (Math.max(10, Math.min(...size) / 46) * byId("stage").clientWidth) / size[0];
}

function stayOf(id) {
  const own = stays.get(id);
  return own ? `in view ${clock(own[0].start)} to ${clock(own.at(-1).end)}` : "";
}

function followAddress() {
  const { t, who, index } = readAddress();
  if (index) Object.assign(byId("index"), { hidden: false, hash: index });
  if (t !== undefined && Number.isFinite(Number(t))) stopAt(Number(t), Number(who) || null);
  else if (Number(who)) seek(player.time, Number(who));
}

function say(text) {
  Object.assign(byId("problem"), { hidden: !text, textContent: text });
}

function complain(error) {
  say(error.message);
}

const KEYS = {
  " ": () => player.playOrPause(),
  ArrowLeft: (press) => (press.shiftKey ? seek(player.time - 1) : step(-1)),
  ArrowRight: (press) => (press.shiftKey ? seek(player.time + 1) : step(1)),
  Home: () => seek(0),
  End: () => seek(run.duration),
  Escape: () => toggle(null),
};

document.onkeydown = (press) => {
  const typing = press.target.matches("input:not([type=range]), select");
  if (typing || press.ctrlKey || press.metaKey || press.altKey || !KEYS[press.key]) return;
  press.preventDefault();
  KEYS[press.key](press);
};
byId("play").onclick = () => player.playOrPause();
byId("back").onclick = () => step(-1);
byId("forward").onclick = () => step(1);
byId("scrub").oninput = () => seek(byId("scrub").valueAsNumber);
for (const { action, bouts, seconds } of list.spent) {
  const key = el("i", { style: `background: ${timeline.colourOf(action)}` });
  const facts = el("span", { class: "note" }, ` ${counted(bouts, "bout")}, ${clock(seconds)}`);
  const button = el("button", { type: "button" }, key, action, facts);
  button.onclick = () => {
    const field = byId("filters").elements.action;
    field.value = field.value === action ? "" : action;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  };
  byId("actions").append(button);
}
if (stage) {
  const tool = new ShapeTool(stage);
  tool.use(run.shapes);
  byId("stage").onclick = (click) => {
    if (tool.active) tool.add(stage.pointOf(click));
    else toggle(stage.personAt(click, shown.result?.actors ?? []));
  };
}
addEventListener("hashchange", followAddress);
addEventListener("resize", () => {
  shown = { result: shown.result };
  refresh();
});
followAddress();
refresh();
