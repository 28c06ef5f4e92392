"""Sources on one side, and a list of outputs on the other."""

import math
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, TextIO

from foreact.core.cache import digest, file_stamp
from foreact.core.errors import BusyError, DataError, ForeactError, SettingError, VideoError
from foreact.core.model_folder import Model, ModelLike, load_model, shipped_model, shipped_models
from foreact.core.progress import QUIET, Progress, log
from foreact.core.results import Result
from foreact.core.scene import Scene
from foreact.jobs.parallel import Parallelism
from foreact.jobs.run import outputs
from foreact.jobs.run.folders import RUNS, InTheWayError, RunFolders, root_folder
from foreact.jobs.run.pipeline import Pipeline
from foreact.jobs.run.sources import Origin, SourceLike, expand, origin_of, videos_in
from foreact.report.blur import check_blur
from foreact.stream import Stream

HISTORY = "history"  # the live page's folder

Models = ModelLike | Sequence[ModelLike] | None


def predict(
    source: SourceLike | None = None, *models: ModelLike, model: Models = None, **options: Any
) -> Generator[Result]:
    """The result of each frame of one source, as `foreact run` would write it.

    `source` is a video, a folder of frames, a camera's number, a URL or a feature file; without
    one, the sample clip. `options` are those of `Stream`, and `detections` (a file of boxes),
    `fps`, `duration` and `blur`. A damaged video gives the results that it can, then raises a
    `VideoError`.
    """
    origin = origin_of(source)
    if videos_in(origin):
        raise VideoError(f"{source}: is a folder of videos. Call predict on each of them.")
    return Pipeline(origin, [*models, *_listed(model)], **options).results()


def run(
    *sources: SourceLike,
    model: Models = None,
    out: str | Path | TextIO | None = None,
    overwrite: bool = False,
    video: bool = True,
    record_gb: float = 2.0,
    serve: bool = False,
    host: str = "127.0.0.1",
    port: int | None = None,
    token: str | None = None,
    notify: str | Iterable[str] | None = None,
    detections: str | Path | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = QUIET,
    **options: Any,
) -> Path | None:
    """Write each source's results, and return their folder: `out`, or a new one under `runs/`.

    Several sources get a folder each in it, and a bad one raises only when the rest are done. An
    open file as `out`, or "-" for standard output, gets the lines of `predictions.jsonl` and
    nothing else. `serve` opens the live page, at `host` and `port`, behind `token`. `notify` are
    Apprise's addresses, which get an alert for each event. `options` are those of `predict`.

    `workers` videos are watched at once, by default one for each core when that pays. `cluster`
    moves them to Ray: "local", or a running cluster's address. The same call with the same `out`
    skips the videos that are finished.
    """
    if not record_gb > 0:
        raise SettingError(f"--record-gb is {record_gb:g}. Give more than 0, or add --no-video.")
    origins, collection = expand(sources)
    models = [load_model(name) for name in _listed(model)]
    out = sys.stdout if out == "-" else out
    pipe, root = (None, Path(out)) if isinstance(out, str | Path) else (out, None)
    if pipe and len(origins) > 1:
        raise SettingError("A pipe takes the results of one source. Give --out a folder.")
    # Every source needs them, and a generator would be spent by the first.
    options = {key: [*v] if isinstance(v, Iterator) else v for key, v in options.items()}
    scene = Scene.among(options)
    check_blur(options.get("blur"))
    inputs = [Path(path) for path in (detections, *(o.path for o in origins)) if path]
    has_listener = bool(pipe or serve or notify or options.get("on_event"))  # in this process
    asked = Parallelism(workers, cluster, options.get("device"))
    parallelism = _parallelism(asked, origins, has_listener=has_listener)
    job = _job(models, video, detections, options) if collection and not has_listener else None
    folders, server, notifier = None, None, None

    def write_results(pipeline: Pipeline, progress: Progress) -> None:
        with ExitStack() as stack:
            stack.enter_context(closing(pipeline.steps))
            if server:  # a zone may be drawn later, so there may be events
                pipeline.stream.redraw(pipeline.stream.scene)
            steps = pipeline.start()  # before anything is written
            wanted = [outputs.json_lines(pipe)] if pipe else []
            if folders:
                cleared = folders.cleared(pipeline.origin, has_events=pipeline.stream.has_events)
                folder = stack.enter_context(cleared)
                own_job = folders.jobs.get(pipeline.origin)
                wanted.append(
                    outputs.run_folder(folder, pipeline, record_gb if video else None, own_job)
                )
            if notifier:
                wanted.append(notifier.output(pipeline))
            if server:
                wanted.append(outputs.live_page(server, pipeline))
            writers = [
                stack.enter_context(o) for o in (*wanted, outputs.progress_bar(progress, pipeline))
            ]
            for step in steps:
                for write in writers:
                    write(step)

    def succeeds(index: int, progress: Progress) -> bool:
        origin = origins[index]
        try:
            pipeline = Pipeline(origin, models, detections=detections, progress=progress, **options)
            if len(origins) > 1:
                _check_among_others(pipeline, last=origin is origins[-1])
            write_results(pipeline, progress)
        except (VideoError, DataError, InTheWayError, BusyError) as error:
            if not collection:
                raise
            log.error(str(error))
            return False
        return True

    with ExitStack() as stack:
        if notify:
            from foreact.jobs.run.notifier import Notifier

            notifier = stack.enter_context(closing(Notifier(notify)))
        if not pipe:
            root = stack.enter_context(root_folder(root, collection or origins[0].stem))
            folders = RunFolders(
                root,
                origins,
                inputs,
                collection=bool(collection),
                overwrite=overwrite,
                has_zones=bool(scene.zones or scene.lines or serve),
                job=job,
            )
            stack.enter_context(folders)
        if serve:
            from foreact.report.live import LiveServer

            title = collection or origins[0].name
            records = None  # only someone who keeps a camera's video gets its clips kept too
            if root and video and not collection and not origins[0].path:
                records = root / HISTORY if out else RUNS / f"{origins[0].stem}-{HISTORY}"
            server = LiveServer(title, host=host, port=port, token=token, records=records)
            stack.enter_context(server)
        finished = folders.finished if folders else ()
        left = [index for index, origin in enumerate(origins) if origin not in finished]
        paths = {index: path for index in left if (path := origins[index].path)}
        parallelism = parallelism.resolved(paths.values())
        if parallelism.in_process:
            done = {index: succeeds(index, progress) for index in left}
        else:
            # Checks the options, and fetches a hub model, once for all the workers.
            checked = {k: v for k, v in options.items() if k not in ("fps", "duration", "blur")}
            checked["device"] = parallelism.local_device
            Stream(*models, progress=progress, **checked)
            done = dict(parallelism.map(lambda i, _: succeeds(i, QUIET), paths, progress, "Videos"))
        if failed := [origins[index].name for index in left if not done[index]]:
            names = ", ".join(failed[:5]) + ", ..." * (len(failed) > 5)
            raise ForeactError(f"{len(failed)} of {len(origins)} sources failed: {names}.")
    return root


def _parallelism(
    asked: Parallelism, origins: Sequence[Origin], *, has_listener: bool
) -> Parallelism:
    if not has_listener and all(origin.path for origin in origins):
        return asked if len(origins) > 1 or asked.cluster else Parallelism(workers=1)
    if asked.cluster is not None or (asked.workers or 1) > 1:
        raise SettingError(
            "Cameras, URLs, --serve, --notify, a pipe and on_event work in one process. "
            "Leave out --workers and --cluster."
        )
    return Parallelism(workers=1)


def _job(
    models: Sequence[Model], video: bool, detections: str | Path | None, options: dict[str, Any]
) -> str:
    """A digest of all that decides the results, other than the source."""
    manifests = [model.manifest for model in (*models, *map(shipped_model, shipped_models()))]
    boxes = detections and file_stamp(Path(detections))
    return digest(manifests, video, boxes, sorted(options.items()))


def _check_among_others(pipeline: Pipeline, *, last: bool) -> None:
    if pipeline.live and not last and math.isinf(pipeline.duration_s):
        raise VideoError(
            f"{pipeline.origin.name}: is live, so the sources after it would never start. "
            "Give each camera a command of its own, or add --duration."
        )
    if (boxes := pipeline.detections) and not boxes.names_videos:
        raise DataError(
            f"{boxes.path}: does not say which boxes are those of {pipeline.origin.name}. "
            "Run one source at a time, or give a table with a video column."
        )


def _listed(model: Models) -> list[ModelLike]:
    return [model] if isinstance(model, ModelLike) else list(model or ())
