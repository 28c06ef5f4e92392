// The page of a finished run: everything on it follows the playhead.

import { byId, clock, colourOf, dataOf, el, eventRow, indexAt } from "foreact/dom.js";
import { Panel } from "foreact/panel.js";
import { PlanView } from "foreact/plan-view.js";
import { Player } from "foreact/player.js";
import { Results } from "foreact/results.js";
import { ShapeTool } from "foreact/shape-tool.js";
import { centreOf, Stage } from "foreact/stage.js";
import { Timeline } from "foreact/timeline.js";

const NUDGE_S = 0.001; // a video rounds its times, so aim just inside a frame
const NEAR_S = 0.13; // how far apart a forecast and a later box may be, to be compared
const NO_VIDEO = "The video is missing or cannot be played here, so only the boxes show.";

const run = dataOf("run");
const results = new Results(run.parts);
const stage = run.size && new Stage(run.size);
const panel = new Panel(toggle);
const plan = run.plan && new PlanView(run.plan, toggle);
const timeline = new Timeline(run, { onSeek: seek, onChoose: toggle });
let chosen = null;
let shown = {};
let steps = Promise.resolve();
let drawing = false;
let stale = false;
const player = new Player(document.querySelector("video"), run.duration, refresh);

function seek(time, id = chosen) {
  chosen = id;
  player.seek(Math.min(Math.max(time + NUDGE_S, 0), run.duration - NUDGE_S));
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
  if (drawing) return;
  drawing = true;
  while (stale) {
    await new Promise(requestAnimationFrame);
    const time = now();
    stale = player.playing;
    byId("play").textContent = player.playing ? "Pause" : "Play";
    if (player.video?.error) complain({ message: NO_VIDEO });
    await results.at(time).then(draw).catch(complain);
  }
  drawing = false;
}

async function draw(result) {
  if (shown.result === result && shown.chosen === chosen && shown.showsVideo === player.showsVideo)
    return;
  const id = chosen;
  const actor = result.actors.find((other) => other.id === id);
  const end = result.time + run.horizon + NUDGE_S;
  const truth = actor ? await results.boxesOf(id, result.time, end) : [];
  shown = { result, chosen: id, showsVideo: player.showsVideo };
  timeline.show(result, id);
  markEvent(result.time);
  panel.show(result, {
    chosen: id,
    hasPeople: run.people.length || !Object.keys(run.scene).length,
  });
  panel.showChosen(id, actor, actor && comparison(result.time, actor, truth));
  byId("scrub").value = result.time;
  byId("position").textContent = `${clock(result.time)} · frame ${result.frame}`;
  if (!stage) return;
  const { size } = run.views[indexAt(run.views, result.time, ({ start }) => start)];
  stage.resize(size, run.size);
  stage.clear();
  plan?.show(result, id, [run.size[0] / size[0], run.size[1] / size[1]]);
  if (!player.showsVideo) stage.drawResult(result, run.shapes);
  if (actor) stage.drawForecast(actor, truth);
}

/** Mark the latest event, and keep it in view unless the pointer is on the list. */
function markEvent(time) {
  if (!run.events.length) return;
  const [list, index] = [byId("events"), indexAt(run.events, time, (event) => event.time)];
  const [row, marked] = [list.children[index], list.querySelector("[aria-current]")];
  const happened = run.events[index].time <= time;
  if (happened && row === marked) return;
  marked?.removeAttribute("aria-current");
  if (happened) row.ariaCurrent = "time";
  if (!list.matches(":hover")) list.scrollTop = row.offsetTop - list.clientHeight / 2;
}

/** The legend, and how far each forecast box was from where the person was then tracked. */
function comparison(time, actor, truth) {
  const key = (kind, text) => el("span", { class: `key ${kind}` }, text);
  const style = `--colour: ${colourOf(actor.id)}`;
  const legend = el("p", { style }, key("forecast", "forecast"), key("truth", "where they went"));
  const misses = actor.future.slice(-8).map((future) => {
    const gap = (later) => Math.abs(later.time - future.time);
    const [later] = truth.filter((box) => gap(box) < NEAR_S).sort((a, b) => gap(a) - gap(b));
    const ahead = `${(future.time - time).toFixed(2)} s ahead`;
    return el(
      "li",
      { class: "row" },
      el("span", { class: "what note" }, ahead),
      later ? `${distance(future.box, later.box).toFixed(0)} px off` : "not seen",
    );
  });
  return [legend, el("ol", { class: "misses" }, ...misses)];
}

function distance(box, other) {
  const [[x1, y1], [x2, y2]] = [centreOf(box), centreOf(other)];
  return Math.hypot(x2 - x1, y2 - y1);
}

function complain(error) {
  Object.assign(byId("problem"), { hidden: false, textContent: error.message });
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
  const typing = press.target.matches("input:not([type=range])");
  if (typing || press.ctrlKey || press.metaKey || press.altKey || !KEYS[press.key]) return;
  press.preventDefault();
  KEYS[press.key](press);
};
byId("play").onclick = () => player.playOrPause();
byId("back").onclick = () => step(-1);
byId("forward").onclick = () => step(1);
byId("scrub").oninput = () => seek(byId("scrub").valueAsNumber);
for (const event of run.events) {
  const row = eventRow(event, "button");
  row.onclick = () => seek(event.time, event.id);
  byId("events").append(row);
}
if (stage) {
  const zoneTool = new ShapeTool(stage);
  zoneTool.use(run.shapes);
  byId("stage").onclick = (click) => {
    if (zoneTool.active) zoneTool.add(stage.pointOf(click));
    else toggle(stage.personAt(click, shown.result?.actors ?? []));
  };
}
refresh();
