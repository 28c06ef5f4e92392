// A web server that sends no byte ranges, such as Python's own, makes a video ignore every seek.

/**
 * Call it once the video's metadata is loaded. If need be, it gives the video a whole copy.
 * @param {HTMLVideoElement} video
 * @returns {Promise<boolean>} Whether it did, and so the video is loading again.
 */
export async function makeSeekable(video, onFetch = () => {}) {
  const { seekable, src } = video;
  if (!src.startsWith("http") || (seekable.length && seekable.end(0) > 0)) return false;
  onFetch();
  const copy = await (await fetch(src)).blob();
  URL.revokeObjectURL(video.dataset.copy ?? "");
  video.src = video.dataset.copy = URL.createObjectURL(copy);
  return true;
}
