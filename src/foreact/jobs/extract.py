"""Turns a data set's videos into rows of features, and keeps them up to date."""

import hashlib
import json
import math
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from foreact.core.cache import file_stamp
from foreact.core.checksums import checksum, set_aside
from foreact.core.errors import BusyError, DataError, SettingError, require_extra
from foreact.core.graph import Graph
from foreact.core.model_folder import Part
from foreact.core.progress import QUIET, Progress, log
from foreact.core.signals import uninterrupted
from foreact.core.writing import sweep_drafts, write_whole, writing_in
from foreact.data.dataset import Dataset
from foreact.data.features import MAX_RATE, SUFFIXES, FeatureInfo, FeatureStore
from foreact.data.folders import names_under
from foreact.jobs.parallel import Note, Parallelism
from foreact.steps.config import StepsFacts
from foreact.steps.encoder import FrameEncoder
from foreact.steps.feature_file import check_same_features

DEFAULT_ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"
DEFAULT_RATE = 5.0  # divides the usual frame rates
WORTH_FRAMES = 5000  # to repay the start of workers; most frames are only decoded
ENCODER = "encoder.onnx"  # beside the features that it made, and in each model trained on them
_ORIGIN = ".origin"  # beside a video's features: their checksum, and which state of the video


def extract(
    dataset: str | Path,
    *,
    encoder: str | None = None,
    rate: float | None = None,
    overwrite: bool = False,
    device: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = QUIET,
) -> list[str]:
    """Make the features that are missing or whose video has changed, and return those videos.

    `encoder` is a `timm` name and `rate` is in rows a second; both default to those of the
    features that are there. `overwrite` first discards what an earlier `extract` made.
    `workers` and `cluster` are as for `run`.
    """
    data, parallelism = Dataset(dataset), Parallelism(workers, cluster, device)
    store = FeatureStore(data.root)
    if rate is not None and not 0 < rate <= MAX_RATE:
        raise SettingError(f"The rate is {rate:g}. Give rows a second, above 0 and up to 1000.")
    for video in data.videos:
        if overwrite or store.path(video) is None:
            data.video_path(video)
    if _is_foreign(store):
        raise DataError(
            f"{store.info_path}: these features are from {store.info().encoder}, and `extract` "
            "did not make them. To replace them, remove this file and the features folder."
        )
    with writing_in(store.folder):
        sweep_drafts(store.folder)
        _set_up(store, encoder, rate, overwrite=overwrite)
        return _update(data, data.videos, parallelism, progress)


def features_for_training(
    dataset: Dataset,
    videos: Sequence[str],
    encoder: str | None,
    device: str | None,
    progress: Progress,
    *,
    with_grid: bool,
) -> None:
    store = FeatureStore(dataset.root)
    if _is_foreign(store):
        _check_asked(store, encoder, None)
    elif store.info_path.exists() or any(map(dataset.has_video, videos)):
        with _in_turn(store):
            _set_up(store, encoder, None, overwrite=False)
            if with_grid and _may_gain_grid(dataset, store):
                graph, info = _exported(store.info().encoder, store.info().rate)
                if info.grid:
                    _add_grid(store, graph, info)
            _update(dataset, videos, Parallelism(device=device), progress)
    else:
        raise DataError(
            f"{dataset.root}: has neither videos nor features of its segments, such as "
            f"videos/{videos[0]}.mp4. Add the videos, or features with a features.json."
        )


def features_for_model(
    dataset: Dataset,
    videos: Sequence[str],
    part: Part,
    parallelism: Parallelism,
    progress: Progress,
) -> None:
    """Refuse another encoder's features, and make missing ones with the model's own encoder."""
    store, wanted = FeatureStore(dataset.root), part.facts(StepsFacts).features
    with _in_turn(store):
        if wanted.side and not _is_foreign(store) and not store.info_path.exists():
            dataset.video_path(videos[0])
            _install(store, part.model.read(ENCODER), wanted)
        if wanted.grid and not _is_foreign(store) and _may_gain_grid(dataset, store):
            _check_asked(store, wanted.encoder, wanted.rate)
            _add_grid(store, part.model.read(ENCODER), wanted)
        check_same_features(store.info_path, wanted, f"the model {part.model.folder}")
        if not _is_foreign(store):
            _update(dataset, videos, parallelism, progress)


@contextmanager
def _in_turn(store: FeatureStore) -> Iterator[None]:
    """Several models may be trained or scored on one data set at once, or on a read-only one."""
    with ExitStack() as stack:
        if os.access(store.folder if store.folder.exists() else store.folder.parent, os.W_OK):
            try:
                stack.enter_context(writing_in(store.folder, wait_s=2))
            except BusyError:
                log.info(f"Waiting for another command that is writing to {store.folder}.")
                stack.enter_context(writing_in(store.folder, math.inf))
        yield


def _is_foreign(store: FeatureStore) -> bool:
    """Whether there are features that `extract` did not make. Those are never touched."""
    exists = store.info_path.exists() or names_under(store.folder, SUFFIXES)
    return bool(exists) and store.info().side is None


def _check_asked(store: FeatureStore, encoder: str | None, rate: float | None) -> None:
    info = store.info()
    if not info.same_encoder(encoder or info.encoder) or rate not in (None, info.rate):
        raise DataError(
            f"{store.info_path}: these features are from {info.encoder} at {info.rate:g} rows a "
            f"second, not {encoder or info.encoder} at {rate or info.rate:g}. Leave that setting "
            "out, or replace them with `foreact extract --overwrite`."
        )


def _set_up(
    store: FeatureStore, encoder: str | None, rate: float | None, *, overwrite: bool
) -> None:
    """Leave the store with its `features.json` and its encoder's graph."""
    if store.info_path.exists():
        if not overwrite:
            _check_asked(store, encoder, rate)
            if (store.folder / ENCODER).is_file():
                return
        encoder, rate = encoder or store.info().encoder, rate or store.info().rate
    # Exported first, so that a wrong name discards nothing.
    graph, info = _exported(encoder or DEFAULT_ENCODER, rate or DEFAULT_RATE)
    if overwrite:
        _discard(store)
    elif store.info_path.exists():
        info = store.info()  # only the graph was lost
    _install(store, graph, info)


def _exported(encoder: str, rate: float) -> tuple[bytes, FeatureInfo]:
    require_extra("train", "Extracting features", "torch", "timm", "onnx")
    from foreact.steps.encoder_export import export_encoder

    graph, side, grid = export_encoder(encoder)
    return graph, FeatureInfo(rate=rate, encoder=encoder, side=side, grid=grid)


def _may_gain_grid(dataset: Dataset, store: FeatureStore) -> bool:
    """Whether the features are of still pictures alone, and can all be made again."""
    if store.info().grid or not os.access(store.folder, os.W_OK):
        return False
    return all(map(dataset.has_video, names_under(store.folder, SUFFIXES)))


def _add_grid(store: FeatureStore, graph: bytes, info: FeatureInfo) -> None:
    """The new rows begin with the old, so models that were trained on those still read them."""
    log.info(f"Making the features in {store.folder} again, with their motion.")
    _discard(store)
    _install(store, graph, info)


def _discard(store: FeatureStore) -> None:
    videos = names_under(store.folder, [_ORIGIN])
    _make_way(store, videos)
    for origin in videos.values():
        origin.with_suffix(".npy").unlink(missing_ok=True)
        origin.unlink()


def _install(store: FeatureStore, graph: bytes, info: FeatureInfo) -> None:
    write_whole(store.folder / ENCODER, graph)
    store.write_info(info)


def _update(
    dataset: Dataset, videos: Sequence[str], parallelism: Parallelism, progress: Progress
) -> list[str]:
    store = FeatureStore(dataset.root)
    stale = {
        video: dataset.video_path(video)
        for video in videos
        if dataset.has_video(video) and not _is_current(dataset, store, video)
    }
    _make_way(store, stale)
    parallelism = parallelism.resolved(stale.values(), WORTH_FRAMES)
    extractor = _Extractor(dataset, store, parallelism.device)
    list(parallelism.map(extractor.write, stale, progress, "Extracting features"))
    return list(stale)


def _make_way(store: FeatureStore, videos: Collection[str]) -> None:
    """Only features that are as `extract` left them may be replaced."""
    unknown = []
    for video in videos:
        if (path := store.path(video)) is None:
            continue
        origin = _read_origin(store, video)
        if "checksum" not in origin and path.suffix == ".npy":
            unknown.append(path)
        elif origin.get("checksum") != checksum(path):
            raise DataError(
                f"{path}: `extract` did not make it, or it has been changed since. "
                f"Move it away to have the features of {video} made again."
            )
    set_aside(unknown, store.folder.parent)


@dataclass
class _Extractor:
    dataset: Dataset
    store: FeatureStore
    device: str | None

    @cached_property
    def _graph(self) -> Graph:
        return Graph((self.store.folder / ENCODER).read_bytes(), self.device)

    def write(self, video: str, note: Note) -> None:
        dataset, store = self.dataset, self.store
        encoder, rows = FrameEncoder(self._graph, store.info()), []
        origin = _quick_origin(dataset, video) | {"content": _content(dataset.video_path(video))}
        for frame in dataset.open(video):
            rows += [row for row, count in encoder.step(frame) for _ in range(count)]
            note(f"{frame.time_s:.0f} s of {video}")
        path = store.folder / f"{video}{_ORIGIN}"
        with uninterrupted():
            write_whole(path, b'{"unfinished": true}')
            store.write(video, np.stack(rows))
            origin["checksum"] = checksum(store.folder / f"{video}.npy")
            write_whole(path, json.dumps(origin).encode())


def _read_origin(store: FeatureStore, video: str) -> dict[str, object]:
    try:
        return dict(json.loads((store.folder / f"{video}{_ORIGIN}").read_bytes()))
    except FileNotFoundError, ValueError:
        return {}


def _is_current(dataset: Dataset, store: FeatureStore, video: str) -> bool:
    stored, now = _read_origin(store, video), _quick_origin(dataset, video)
    if store.path(video) is None or "stamp" not in stored or stored["rate"] != now["rate"]:
        return False
    # A copied data set has new dates, and the same content.
    return bool(
        stored["stamp"] == now["stamp"] or stored["content"] == _content(dataset.video_path(video))
    )


def _quick_origin(dataset: Dataset, video: str) -> dict[str, object]:
    stamps = [stamp[1:] for stamp in file_stamp(dataset.video_path(video))]
    stamp = hashlib.sha256(repr(stamps).encode()).hexdigest()
    return {"stamp": stamp, "rate": dataset.facts(video).rate}


def _content(path: Path) -> str:
    hashed = hashlib.sha256()
    for each in filter(Path.is_file, sorted(path.iterdir()) if path.is_dir() else [path]):
        hashed.update(bytes.fromhex(checksum(each)))
    return hashed.hexdigest()
