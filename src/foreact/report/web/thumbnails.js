// Pictures taken from a run's video as they scroll into view. So every moment has one, and a run
// spends no time or disk on them.

import { el } from "foreact/dom.js";
import { makeSeekable } from "foreact/seekable.js";

/** @import { Box, Run } from "./types.js" */

const [WIDTH, HEIGHT] = [240, 160];
const MARGIN = 1.7; // of a person's box, with room for their label and their movement
const PATIENCE_MS = 10_000;

const video = Object.assign(el("video", { preload: "auto" }), { muted: true });
const jobs = new WeakMap();
const inView = new Set();
let working = false;

const watcher = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes)
      inView[isIntersecting ? "add" : "delete"](target);
    work();
  },
  { rootMargin: "400px" },
);

/** @param {Run} run @param {number} time @param {?Box} box The part to show. */
export function thumbnail(run, time, box = null) {
  const canvas = el("canvas", { width: WIDTH, height: HEIGHT, class: "thumbnail" });
  jobs.set(canvas, { run, time, box });
  watcher.observe(canvas);
  return canvas;
}

const until = (name) =>
  new Promise((resolve, reject) => {
    video.addEventListener(name, resolve, { once: true });
    video.onerror = reject;
    setTimeout(reject, PATIENCE_MS);
  });

async function work() {
  if (working) return;
  working = true;
  for (const canvas of inView) {
    watcher.unobserve(canvas);
    if (canvas.isConnected) await take(canvas, jobs.get(canvas)).catch(() => {}); // it stays blank
    inView.delete(canvas);
  }
  working = false;
}

async function take(canvas, { run, time, box }) {
  if (video.dataset.source !== run.video) {
    video.src = video.dataset.source = run.video;
    await until("loadeddata");
    if (await makeSeekable(video)) await until("loadeddata");
  }
  if (video.error || time > video.duration + 0.5) return;
  video.currentTime = time + 0.001;
  await until("seeked");
  const [x, y, width, height] = cropOf(box, video.videoWidth, video.videoHeight);
  const scale = Math.min(WIDTH / width, HEIGHT / height);
  const place = [(WIDTH - scale * width) / 2, (HEIGHT - scale * height) / 2];
  canvas
    .getContext("2d")
    .drawImage(video, x, y, width, height, ...place, scale * width, scale * height);
  canvas.classList.add("taken");
}

function cropOf(box, fullWidth, fullHeight) {
  if (!box) return [0, 0, fullWidth, fullHeight];
  const [x1, y1, x2, y2] = box;
  const tall = Math.max(MARGIN * Math.max(y2 - y1, ((x2 - x1) * HEIGHT) / WIDTH), HEIGHT / 2);
  const [width, height] = [
    Math.min((tall * WIDTH) / HEIGHT, fullWidth),
    Math.min(tall, fullHeight),
  ];
  const start = (low, high, side, full) =>
    Math.min(Math.max((low + high - side) / 2, 0), full - side);
  return [start(x1, x2, width, fullWidth), start(y1, y2, height, fullHeight), width, height];
}
