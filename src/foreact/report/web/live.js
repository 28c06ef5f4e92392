// The live page. Each message holds a result and its picture, so the two never drift apart.

import { byId, clock, eventRow } from "foreact/dom.js";
import { Panel } from "foreact/panel.js";
import { Stage } from "foreact/stage.js";
import { ZoneTool } from "foreact/zone-tool.js";

const STALLED_MS = 5000;

const stage = new Stage([16, 9]);
const panel = new Panel(toggle);
const zoneTool = new ZoneTool();
const source = new EventSource(`view${location.search}`);
let view = null;
let chosen = null;
let hasPeople = false;
let ended = false;
let stallTimer = null;

function toggle(id) {
  chosen = id === chosen ? null : id;
  draw();
}

function say(state) {
  clearTimeout(stallTimer);
  byId("state").textContent = state;
  document.body.classList.toggle("stale", state !== "Live");
}

function draw() {
  const { title, size, zones, result, events, health } = view;
  const actor = result.actors.find(({ id }) => id === chosen);
  hasPeople ||= result.actors.length > 0 || !result.next;
  document.querySelector("h1").textContent = title;
  byId("rate").textContent = health.rate.toFixed(1);
  byId("delay").textContent = `${Math.round(1000 * health.delay)} ms`;
  byId("dropped").textContent = health.dropped;
  byId("position").textContent = `${clock(result.time)} · frame ${result.frame}`;
  byId("log").hidden = !events.length;
  byId("events").replaceChildren(...events.toReversed().map((event) => eventRow(event, "p")));
  panel.show(result, { chosen, hasPeople });
  panel.showChosen(chosen, actor);
  byId("screen").hidden = !size;
  if (!size) return;
  stage.resize(size);
  stage.clear();
  stage.drawResult(result, zones);
  if (actor) stage.drawForecast(actor);
}

source.onopen = () => {
  ended = false;
  say("Waiting for frames");
};
source.onmessage = ({ data }) => {
  const [fields, picture] = data.split("\n");
  view = JSON.parse(fields);
  if (picture) byId("picture").src = `data:image/jpeg;base64,${picture}`;
  say("Live");
  stallTimer = setTimeout(say, STALLED_MS, "Waiting for frames");
  draw();
};
source.addEventListener("end", () => {
  ended = true;
  say("Finished");
});
// The browser keeps trying, so the page also picks up the next run on this port.
source.onerror = () => {
  if (source.readyState === EventSource.CLOSED) say("Disconnected");
  else if (!ended) say("Reconnecting");
};
byId("stage").onclick = (click) => {
  if (zoneTool.active) zoneTool.add(stage.pointOf(click));
  else toggle(stage.personAt(click, view.result.actors));
};
