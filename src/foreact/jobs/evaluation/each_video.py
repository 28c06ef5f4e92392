"""Watches each scored video, on however many workers, and goes on from there after a kill."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from foreact.core.cache import Arrays, cache_folder, digest, file_stamp, load_arrays, save_arrays
from foreact.core.progress import log
from foreact.jobs.evaluation import Request
from foreact.jobs.parallel import Note
from foreact.stream import Stream


def each_video(
    request: Request,
    stream: Stream,
    watch: Callable[[str, Note], Arrays],
    facts: Mapping[str, object],
) -> list[Arrays]:
    """What `watch` gives for each video of `facts`, in order.

    Results stay in the cache until the last video is done. One is taken from there only for the
    same file, the same models as `stream` has, and the same `facts` about that video.
    """
    dataset, folder = request.dataset, cache_folder("evaluating")
    models = [part.model.manifest for part in stream.parts.chosen.values()]
    job = digest(models, list(request.actions), request.max_side, request.device)
    paths = {video: dataset.video_path(video) for video in facts}
    kept, results = {}, {}
    for video, path in paths.items():
        name = digest(job, file_stamp(path), dataset.facts(video), facts[video])
        kept[video] = folder / f"{name}.npz"
        with suppress(FileNotFoundError):
            results[video] = load_arrays(kept[video])
    if results:
        log.info(f"Skipping the {len(results)} videos that an earlier command finished.")
    left = {video: path for video, path in paths.items() if video not in results}
    title = f"Watching {dataset.name}"
    for video, arrays in request.parallelism.map(watch, left, request.progress, title):
        results[video] = arrays
        save_arrays(kept[video], arrays)
    for path in kept.values():
        path.unlink(missing_ok=True)
    return [results[video] for video in facts]
