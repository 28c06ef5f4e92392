// The cameras' newest frames. The next is asked for only when the last has come, so none queues up.

import { get, pause } from "foreact/server.js";

/** @import { Shot } from "./types.js" */

const SIDES = [160, 240, 320, 480, 640, 960];
// For one round of pictures to come in. The wait for their first byte is left out, since smaller
// ones would not shorten it. A picture grows two rounds old before the next replaces it.
const SLOW_MS = 300;
const QUICK_MS = 120; // the next size takes up to 2.25 times as long

/**
 * @returns {Promise<?Shot>} Null if there is none newer than the one `seen`.
 * `moments` gets those of its first byte and its last.
 */
async function fetchShot(camera, side, seen, moments) {
  const askedAt = Date.now();
  const answer = await get(["frames", camera], { side, seen });
  if (answer.status === 204) return null;
  moments.push(performance.now());
  const bytes = new Uint8Array(
    await answer.arrayBuffer().finally(() => moments.push(performance.now())),
  );
  const end = bytes.indexOf(10);
  const { age, ...fields } = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  const picture = new Blob([bytes.subarray(end + 1)], { type: "image/jpeg" });
  // Counted back from the request, so the clocks need not agree and the age is never too low.
  return { ...fields, picture, takenAt: askedAt - 1000 * age };
}

/** @param {HTMLCanvasElement} canvas @param {ImageBitmap} bitmap */
export function paint(canvas, bitmap) {
  Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
}

/**
 * For ever. Pictures shrink on a slow link, and grow again on a quick one.
 * @param {() => {cameras: string[], side: number, everyMs: number, seen: Map<string, Shot>}} wanted
 * @param {(camera: string, shot: Shot, bitmap: ?ImageBitmap) => void} show
 */
export async function followShots(wanted, show) {
  let level = SIDES.indexOf(480);
  for (;;) {
    const [{ cameras, side, everyMs, seen }, began] = [wanted(), performance.now()];
    const moments = [];
    const take = async (camera) => {
      const shot = await fetchShot(
        camera,
        Math.min(side, SIDES[level]),
        seen.get(camera)?.id,
        moments,
      );
      if (!shot) return;
      const bitmap = shot.size && (await createImageBitmap(shot.picture));
      show(camera, shot, bitmap);
      bitmap?.close();
    };
    const outcomes = await Promise.allSettled(document.hidden ? [] : cameras.map(take));
    const tookMs = moments.at(-1) - moments[0];
    const share = moments.length / 2 / cameras.length; // of the cameras that had a new frame
    if (tookMs > SLOW_MS) level = Math.max(level - Math.ceil(Math.log2(tookMs / SLOW_MS)), 0);
    else if (tookMs < QUICK_MS * share && SIDES[level] < side) level++;
    const failed = outcomes.some(({ status }) => status === "rejected");
    await pause(failed ? 1000 : began + everyMs - performance.now());
  }
}
