"""Turns a data set's videos into rows of features, and keeps them up to date."""

import hashlib
import json
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from foreact.core.cache import file_stamp
from foreact.core.errors import DataError, SettingError, require_extra
from foreact.core.graph import Graph, thread_count
from foreact.core.model_folder import Part
from foreact.core.progress import QUIET, Progress
from foreact.data.dataset import Dataset
from foreact.data.features import MAX_RATE, SUFFIXES, FeatureInfo, FeatureStore, written_whole
from foreact.data.folders import names_under
from foreact.steps.config import StepsFacts
from foreact.steps.encoder import RowMaker
from foreact.steps.feature_file import check_same_features

DEFAULT_ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"
DEFAULT_RATE = 5.0  # divides the usual frame rates
ENCODER = "encoder.onnx"  # beside the features that it made, and in each model trained on them
_ORIGIN = ".origin"  # beside a video's features: which state of the video they show


def extract(
    dataset: str | Path,
    *,
    encoder: str | None = None,
    rate: float | None = None,
    overwrite: bool = False,
    device: str | None = None,
    progress: Progress = QUIET,
) -> list[str]:
    """Make the features that are missing or whose video has changed, and return those videos.

    `encoder` is a `timm` name and `rate` is in rows a second; both default to those of the
    features that are there. `overwrite` first discards what an earlier `extract` made.
    """
    data = Dataset(dataset)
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
    _set_up(store, encoder, rate, overwrite=overwrite)
    return _update(data, data.videos, device, progress)


def features_for_training(
    dataset: Dataset,
    videos: Sequence[str],
    encoder: str | None,
    device: str | None,
    progress: Progress,
) -> None:
    store = FeatureStore(dataset.root)
    if _is_foreign(store):
        _check_asked(store, encoder, None)
    elif store.info_path.exists() or any(map(dataset.has_video, videos)):
        _set_up(store, encoder, None, overwrite=False)
        _update(dataset, videos, device, progress)
    else:
        raise DataError(
            f"{dataset.root}: has neither videos nor features of its segments, such as "
            f"videos/{videos[0]}.mp4. Add the videos, or features with a features.json."
        )


def features_for_model(
    dataset: Dataset, videos: Sequence[str], part: Part, device: str | None, progress: Progress
) -> None:
    """Refuse another encoder's features, and make missing ones with the model's own encoder."""
    store, wanted = FeatureStore(dataset.root), part.facts(StepsFacts).features
    if wanted.side and not _is_foreign(store) and not store.info_path.exists():
        dataset.video_path(videos[0])
        with written_whole(store.folder / ENCODER) as file:
            file.write(part.model.read(ENCODER))
        store.write_info(wanted)
    check_same_features(store.info_path, wanted, f"the model {part.model.folder}")
    if not _is_foreign(store):
        _update(dataset, videos, device, progress)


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
    require_extra("train", "Extracting features", "torch", "timm", "onnx")
    from foreact.steps.encoder_export import export_encoder

    encoder = encoder or DEFAULT_ENCODER
    graph, side = export_encoder(encoder)  # first, so that a wrong name discards nothing
    for origin in names_under(store.folder, [_ORIGIN]).values() if overwrite else ():
        origin.with_suffix(".npy").unlink(missing_ok=True)
        origin.unlink()
    with written_whole(store.folder / ENCODER) as file:
        file.write(graph)
    store.write_info(FeatureInfo(rate=rate or DEFAULT_RATE, encoder=encoder, side=side))


def _update(
    dataset: Dataset, videos: Sequence[str], device: str | None, progress: Progress
) -> list[str]:
    store = FeatureStore(dataset.root)
    stale = [v for v in videos if dataset.has_video(v) and not _is_current(dataset, store, v)]
    if not stale:
        return []
    # Whole videos side by side keep the cores busier than one graph's threads would.
    workers = min(thread_count(), len(stale))
    graph = Graph((store.folder / ENCODER).read_bytes(), device, small=workers > 1 and not device)
    info, stopping = store.info(), threading.Event()

    def encode(video: str) -> None:
        path, maker, rows = dataset.video_path(video), RowMaker(graph, info), []
        origin = _quick_origin(dataset, video) | {"content": _content(path)}
        for frame in dataset.open(video):
            if stopping.is_set():
                return
            rows += [row for row, count in maker.step(frame) for _ in range(count)]
        store.write(video, np.stack(rows))
        with written_whole(store.folder / f"{video}{_ORIGIN}") as file:
            file.write(json.dumps(origin).encode())

    with ThreadPoolExecutor(workers) as pool:
        try:
            list(progress.over(pool.map(encode, stale), "Extracting features", len(stale)))
        finally:
            stopping.set()
            pool.shutdown(cancel_futures=True)
    return stale


def _is_current(dataset: Dataset, store: FeatureStore, video: str) -> bool:
    try:
        stored = json.loads((store.folder / f"{video}{_ORIGIN}").read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    now = _quick_origin(dataset, video)
    if store.path(video) is None or stored["rate"] != now["rate"]:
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
        with each.open("rb") as file:
            hashed.update(hashlib.file_digest(file, "sha256").digest())
    return hashed.hexdigest()
