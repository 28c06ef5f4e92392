"""Sources on one side; on the other the caller, a pipe or a run folder for each."""

import itertools
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from foreact.core.errors import DataError, ForeactError, SettingError, VideoError
from foreact.core.model_folder import ModelLike, load_model
from foreact.core.progress import QUIET, Progress, log
from foreact.core.results import Result
from foreact.jobs.outputs import Output, check_free, clear, new_folder, numbered, run_files
from foreact.jobs.sources import Origin, SourceLike, expand, origin_of, videos_in
from foreact.jobs.watching import Seen, Watch

RECORD_GB = 2.0

Models = ModelLike | Sequence[ModelLike] | None


def predict(
    source: SourceLike | None = None, *models: ModelLike, model: Models = None, **options: Any
) -> Generator[Result, None, None]:
    """The result of each frame of one source, as `foreact run` would write it.

    `source` is a video, a folder of frames, a camera's number, a URL or a feature file; without
    one, the sample clip. `options` are those of `Stream`, and `detections` (a file of boxes), `fps`
    and `duration`. A damaged video gives the results that it can, then raises a `VideoError`.
    """
    origin = origin_of(source)
    if videos_in(origin):
        raise VideoError(f"{source}: is a folder of videos. Call predict on each of them.")
    watch = Watch(origin, [*models, *_listed(model)], **options)
    return (seen.result for seen in watch.seen)


def run(
    *sources: SourceLike,
    model: Models = None,
    out: str | Path | TextIO | None = None,
    overwrite: bool = False,
    video: bool = True,
    record_gb: float = RECORD_GB,
    progress: Progress = QUIET,
    **options: Any,
) -> Path | None:
    """Write each source's results, and return their folder: `out`, or a new one under `runs/`.

    Several sources get a folder each in it, and a bad one raises its error only after the rest
    are done. An open file as `out` gets the lines of `predictions.jsonl` and nothing else.
    `options` are those of `predict`.
    """
    if not record_gb > 0:
        raise SettingError(f"--record-gb is {record_gb:g}. Give more than 0, or --no-video.")
    origins, collection = expand(sources)
    models = [load_model(name) for name in _listed(model)]
    watch = partial(Watch, models=models, progress=progress, **options)
    if out is not None and not isinstance(out, str | Path):
        if len(origins) > 1:
            raise SettingError("A pipe takes one source's results. Give --out a folder.")
        _play(watch(origins[0]), lambda first: nullcontext(partial(_print, out)), progress)
        return None

    root = None if out is None else Path(out)
    names = _folder_names(origins) if collection else [""]
    for name in {"", *names} if root else ():
        check_free(root / name, origins, overwrite=overwrite)
    made: list[Path] = []

    def files(opened: Watch, name: str, first: Seen) -> AbstractContextManager[Output]:
        nonlocal root
        root = root or new_folder(origin_of(sources[0]).stem if sources else origins[0].stem)
        clear(root / name)
        made.append(root / name)
        return run_files(root / name, opened, first, video=video, record_gb=record_gb)

    failed = []
    for origin, name in zip(origins, names, strict=True):
        try:
            opened = watch(origin)
            _play(opened, partial(files, opened, name), progress)
        except (VideoError, DataError) as error:
            if not collection:
                raise
            log.error(str(error))
            failed.append(origin.name)
    if failed:
        raise ForeactError(f"{len(failed)} of {len(origins)} sources failed: {', '.join(failed)}.")
    return root


def _play(
    watch: Watch, open_output: Callable[[Seen], AbstractContextManager[Output]], progress: Progress
) -> None:
    with closing(watch.seen) as seen:
        first = next(seen)  # before anything is written, since most faults show here
        bar = progress.task(watch.origin.name, watch.expected_frames)
        with open_output(first) as output, bar as update:
            for done, step in enumerate(itertools.chain([first], seen), 1):
                output(step)
                update(done, f"{watch.live.dropped} dropped" if watch.live else "")


def _print(pipe: TextIO, seen: Seen) -> None:
    pipe.write(seen.result.to_json() + "\n")
    pipe.flush()


def _listed(model: Models) -> list[ModelLike]:
    return [model] if isinstance(model, ModelLike) else list(model or ())


def _folder_names(origins: Sequence[Origin]) -> list[str]:
    taken: dict[str, str] = {}  # by folded case, which is how many disks tell names apart
    for origin in origins:
        name = next(name for name in numbered(origin.stem) if name.casefold() not in taken)
        taken[name.casefold()] = name
    return list(taken.values())
