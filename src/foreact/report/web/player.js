// The playhead. It follows the video where there is one, and a stopwatch where there is not:
// a run may have no video, and a long live run's video may stop before its results do.

import { makeSeekable } from "foreact/seekable.js";

const FETCHING = "This server sends no byte ranges, so seeking waits for the whole video.";
const SLACK_S = 0.5; // a video's length is not exactly that of its results

export class Player {
  #time = 0;
  #since = null; // when the stopwatch was started; null while it is stopped

  /** @param {?HTMLVideoElement} video @param {(text: string) => void} say */
  constructor(video, duration, onChange, say = () => {}) {
    Object.assign(this, { video, duration, onChange });
    this.showsVideo = Boolean(video);
    if (!video) return;
    video.onplay = video.onseeked = onChange;
    video.onerror = () => this.seek(this.time);
    video.onended = () => {
      if (video.duration + 2 * SLACK_S < duration) this.seek(video.duration + 2 * SLACK_S, true);
    };
    const prepare = async () => {
      if (!(await makeSeekable(video, () => say(FETCHING)))) return;
      say("");
      this.seek(this.#time, this.#since !== null);
    };
    if (video.readyState) prepare();
    else video.addEventListener("loadedmetadata", prepare, { once: true });
    if (video.error) this.seek(0);
  }

  get time() {
    if (this.showsVideo) return this.video.currentTime;
    const run = this.#since === null ? 0 : (performance.now() - this.#since) / 1000;
    return Math.min(this.#time + run, this.duration);
  }

  get playing() {
    if (this.showsVideo) return !this.video.paused;
    return this.#since !== null && this.time < this.duration;
  }

  seek(time, playing = this.playing) {
    const { video } = this;
    this.showsVideo = Boolean(video) && !video.error && !(time > video.duration + SLACK_S);
    [this.#time, this.#since] = [time, playing ? performance.now() : null];
    if (this.showsVideo) video.currentTime = time;
    if (this.showsVideo && playing)
      video.play().catch(() => {}); // a quick pause rejects it
    else video?.pause();
    if (video) video.hidden = !this.showsVideo;
    this.onChange();
  }

  playOrPause() {
    const ended = this.showsVideo ? this.video.ended : this.time >= this.duration;
    this.seek(ended ? 0 : this.time, !this.playing);
  }
}
