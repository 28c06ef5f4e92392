// The page of `foreact watch`. It asks once a second, so a slow link shows less, never older.

import { byId, el } from "foreact/dom.js";

const EVERY_MS = 1000;
const PATIENCE_MS = 5000;
const BLANK = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>";
const VERDICTS = {
  ok: "Watching",
  starting: "Starting",
  degraded: "Watching, with faults",
  stalled: "Not watching",
};

const cards = new Map();
const rows = new Map();

function address(parts, extra = {}) {
  const query = new URLSearchParams([
    ...new URLSearchParams(location.search),
    ...Object.entries(extra),
  ]);
  return `${parts.map(encodeURIComponent).join("/")}?${query}`;
}

/** Keeps the nodes that are still wanted, so that focus and selections last. */
function reconcile(list, nodes, items, keyOf, make) {
  const wanted = new Map(items.map((item) => [keyOf(item), item]));
  for (const [key, node] of nodes) {
    if (wanted.has(key)) continue;
    node.remove();
    nodes.delete(key);
  }
  let next = list.firstChild;
  for (const [key, item] of wanted) {
    if (!nodes.has(key)) nodes.set(key, make(item));
    if (nodes.get(key) === next) next = next.nextSibling;
    else list.insertBefore(nodes.get(key), next);
  }
}

const makeCard = ({ name }) =>
  el(
    "li",
    {},
    el("a", { href: address(["cameras", `${name}.jpg`]) }, el("img", { alt: name, src: BLANK })),
    el("h2", {}, name, el("span")),
    el("p", { class: "note" }),
  );

function showCamera({ name, status, problem, people, down, rate, analysed }) {
  const card = cards.get(name);
  const [picture, state, note] = ["img", "h2 span", "p"].map((part) => card.querySelector(part));
  const online = status === "online";
  card.className = `card ${status}${down ? " down" : ""}`;
  state.className = down || status === "offline" ? "alert" : "note";
  const presence = down ? "Someone is down" : `${people} ${people === 1 ? "person" : "people"}`;
  state.textContent = online ? presence : status;
  note.textContent = online ? `${rate.toFixed(1)} frames a second` : (problem ?? "");
  const { top, bottom } = card.getBoundingClientRect();
  const inView = bottom > 0 && top < innerHeight;
  if (analysed && inView && picture.complete) {
    picture.src = address(["cameras", `${name}.jpg`], { frame: analysed });
  }
}

function makeRow({ key, at, camera, text, urgent, kept }) {
  const link = (kind, content) =>
    kept.includes(kind) ? el("a", { href: address(["events", key, kind]) }, content) : el("span");
  const when = `${at.slice(0, 10)} ${at.slice(11, 19)}`;
  const picture = el("img", { alt: "Picture", loading: "lazy" });
  if (kept.includes("thumbnail")) picture.src = address(["events", key, "thumbnail"]);
  return el(
    "li",
    {},
    el(
      "div",
      {},
      el("p", { class: urgent ? "alert" : "" }, `${camera}: ${text}`),
      el("time", { class: "note", datetime: at }, when),
    ),
    link("clip", "Clip"),
    link("thumbnail", picture),
  );
}

function say(text, isFine) {
  byId("state").textContent = text;
  byId("state").className = isFine ? "" : "alert";
}

function show({ status, faults, cameras, events }) {
  say(VERDICTS[status], status === "ok" || status === "starting");
  byId("faults").hidden = !faults.length;
  if (byId("faults").textContent !== faults.join("")) {
    byId("faults").replaceChildren(...faults.map((fault) => el("li", {}, fault)));
  }
  reconcile(byId("cameras"), cards, cameras, ({ name }) => name, makeCard);
  cameras.forEach(showCamera);
  byId("quiet").hidden = events.length > 0;
  reconcile(byId("events"), rows, events, ({ key, kept }) => `${key} ${kept}`, makeRow);
}

async function refresh() {
  let answer = null;
  let view = null;
  try {
    answer = await fetch(address(["view"]), { signal: AbortSignal.timeout(PATIENCE_MS) });
    view = await answer.json();
  } catch {
    say(answer?.status === 401 ? "The token has changed" : "Disconnected", false);
  }
  document.body.classList.toggle("stale", !view);
  setTimeout(refresh, EVERY_MS);
  if (view) show(view);
}

refresh();
