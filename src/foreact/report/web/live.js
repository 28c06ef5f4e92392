// The page of `run --serve` and of `watch`: one camera or all, the alarms and the history.

import { bindFilters, offer, readAddress } from "foreact/address.js";
import { Alarms } from "foreact/alarms.js";
import { ageText, CameraGrid, stateOf } from "foreact/cameras.js";
import { byId, clock, el, reconcile, setText } from "foreact/dom.js";
import { entryRow } from "foreact/entries.js";
import { History } from "foreact/history.js";
import { Panel } from "foreact/panel.js";
import { get, pause, post, setToken } from "foreact/server.js";
import { ShapeTool } from "foreact/shape-tool.js";
import { followShots, paint } from "foreact/shots.js";
import { Stage } from "foreact/stage.js";

const VIEW_EVERY_MS = 500;
const VERDICTS = {
  ok: "Watching",
  starting: "Starting",
  degraded: "Watching, with faults",
  stalled: "Not watching",
};
const CALM = ["Live", "Watching", "Starting", "Connecting", "Waiting for frames", "Finished"];

const isSite = () => view.cameras.length > 1;
const makeRow = (entry) => entryRow(entry, { namesCamera: isSite, acknowledge });
const [stage, panel, grid] = [new Stage([16, 9]), new Panel(toggle), new CameraGrid()];
const [alarms, log] = [new Alarms(makeRow, acknowledge), new History(makeRow)];
const tool = new ShapeTool(stage);
const [shots, faults] = [new Map(), new Map()];
let view = { cameras: [], faults: [], alarms: [], alarmCount: 0 };
let trouble = "Connecting"; // with the server; null while it answers
let camera = null; // the one that fills the page
let chosen = null;
let hasPeople = false;

function toggle(id) {
  chosen = id === chosen ? null : id;
  drawShot();
}

async function change(path, asked) {
  try {
    return await post(path, asked);
  } catch (error) {
    if (error.status === 401) askForToken();
    throw error;
  }
}

async function acknowledge(key, earlier = false) {
  await change("acknowledge", { key, earlier }).then(refresh, () => {}); // or else it stays open
}

function askForToken() {
  if (!byId("token-form").hidden) return;
  byId("token-form").hidden = false;
  byId("token").focus();
}

async function refresh() {
  try {
    view = await (await get(["view"], { zones: alarms.zones })).json();
    if (trouble) byId("token-form").hidden = true;
    trouble = null;
  } catch (error) {
    if (error.status === 401) askForToken();
    const hasEnded = view.status === "ended" || view.status === "failed";
    if (!trouble && !hasEnded) alarms.sound(2);
    if (error.status === 401) trouble = "The token has changed";
    else trouble = hasEnded ? stateOf(view, null) : "Disconnected";
  }
  drawView();
}

function drawView() {
  const { cameras, title } = view;
  const before = camera?.name;
  camera = isSite() ? cameras.find(({ name }) => name === readAddress().camera) : cameras[0];
  if (camera?.name !== before) {
    [chosen, hasPeople] = [null, false];
    shots.clear(); // they were painted on the other view
    tool.toggle(false);
    drawShot();
  }
  const { camera: cameraField, place } = byId("filters").elements;
  const zones = cameras.flatMap(({ zones }) => Object.keys(zones));
  offer(place, zones);
  offer(cameraField, isSite() ? cameras.map(({ name }) => name) : []);
  cameraField.parentElement.hidden = !isSite();
  byId("all-cameras").hidden = !(isSite() && camera);
  byId("cameras").hidden = Boolean(camera);
  for (const fact of document.querySelectorAll(".of-camera")) fact.hidden = !camera;
  if (title) setText(document.querySelector("h1"), title);
  const problems = [...view.faults, camera?.problem].filter(Boolean);
  byId("faults").hidden = !problems.length;
  reconcile(byId("faults"), faults, problems, String, (text) => el("li", {}, text));
  alarms.show(view);
  if (!trouble) log.refresh(view.revision);
  drawAges();
}

/** On a timer of its own, since a picture ages when nothing arrives. */
function drawAges() {
  const shot = shots.get(camera?.name);
  const state = trouble ?? (camera ? stateOf(camera, shot) : VERDICTS[view.status]);
  setText(byId("state"), state);
  byId("state").className = CALM.includes(state) ? "" : "alert";
  document.querySelector("main").classList.toggle("stale", camera ? state !== "Live" : !!trouble);
  const news = view.alarmCount ? `(${view.alarmCount}) ${view.alarms[0].text}` : state;
  const title = `${news} · ${document.querySelector("h1").textContent}`;
  if (document.title !== title) document.title = title;
  if (!camera) return grid.show(view.cameras, shots);
  setText(byId("age"), ageText(shot));
  setText(byId("rate"), camera.rate.toFixed(1));
  setText(byId("dropped"), `${camera.dropped}`);
}

function drawShot() {
  const shot = shots.get(camera?.name);
  byId("panel").hidden = !shot;
  byId("screen").hidden = !shot?.size;
  if (!shot) return;
  const { size, firstSize, shapes, result } = shot;
  const actor = result.actors.find(({ id }) => id === chosen);
  hasPeople ||= result.actors.length > 0 || !result.next;
  panel.show(result, { chosen, hasPeople });
  panel.showChosen(chosen, actor);
  if (!size) return;
  const where = isSite() ? camera.name : clock(result.time);
  setText(byId("position"), `${where} · frame ${result.frame}`);
  stage.resize(size, firstSize);
  stage.clear();
  stage.drawResult(result, shapes);
  if (actor) stage.drawForecast(actor);
  tool.use(shapes, camera.fixed ? null : saveShape);
  const lines = shapes.filter(({ kind }) => kind === "lines").map(({ name }) => name);
  offer(byId("filters").elements.place, lines);
}

async function saveShape(asked) {
  return (await change("shapes", { camera: camera.name, change: asked })).message;
}

function showShot(name, shot, bitmap) {
  if (camera && name !== camera.name) return;
  shots.set(name, shot);
  if (bitmap && camera) paint(byId("picture"), bitmap);
  else if (bitmap) grid.paint(name, shot, bitmap);
  if (camera) drawShot();
  drawAges();
}

function wantedShots() {
  if (trouble) return { cameras: [], everyMs: 100 };
  if (camera) return { cameras: [camera.name], side: 960, everyMs: 66, seen: shots };
  return { cameras: grid.inView(), side: 480, everyMs: 300, seen: shots };
}

byId("stage").onclick = (click) => {
  if (tool.active) tool.add(stage.pointOf(click));
  else toggle(stage.personAt(click, shots.get(camera.name).result.actors));
};
byId("token-form").onsubmit = (submit) => {
  submit.preventDefault();
  setToken(byId("token").value);
  byId("token-form").hidden = true;
  refresh();
};
bindFilters(byId("filters"), drawView);
drawShot();
setInterval(drawAges, 100);
followShots(wantedShots, showShot);
for (;;) {
  await refresh();
  await pause(VIEW_EVERY_MS);
}
