"""Turns a data set's videos into rows of features, and keeps them up to date."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from foreact.core.cache import file_stamp
from foreact.core.errors import DataError, SettingError, require_extra
from foreact.core.graph import Graph
from foreact.core.model_folder import Part
from foreact.core.progress import QUIET, Progress
from foreact.core.writing import write_whole
from foreact.data.dataset import Dataset
from foreact.data.features import MAX_RATE, SUFFIXES, FeatureInfo, FeatureStore
from foreact.data.folders import names_under
from foreact.jobs.parallel import Note, Spread
from foreact.steps.config import StepsFacts
from foreact.steps.encoder import RowMaker
from foreact.steps.feature_file import check_same_features

DEFAULT_ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"
DEFAULT_RATE = 5.0  # divides the usual frame rates
WORTH_FRAMES = 5000  # to repay the start of workers; most frames are only decoded
ENCODER = "encoder.onnx"  # beside the features that it made, and in each model trained on them
_ORIGIN = ".origin"  # beside a video's features: which state of the video they show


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
    data, spread = Dataset(dataset), Spread(workers, cluster, device)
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
    return _update(data, data.videos, spread, progress)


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
        _update(dataset, videos, Spread(device=device), progress)
    else:
        raise DataError(
            f"{dataset.root}: has neither videos nor features of its segments, such as "
            f"videos/{videos[0]}.mp4. Add the videos, or features with a features.json."
        )


def features_for_model(
    dataset: Dataset, videos: Sequence[str], part: Part, spread: Spread, progress: Progress
) -> None:
    """Refuse another encoder's features, and make missing ones with the model's own encoder."""
    store, wanted = FeatureStore(dataset.root), part.facts(StepsFacts).features
    if wanted.side and not _is_foreign(store) and not store.info_path.exists():
        dataset.video_path(videos[0])
        write_whole(store.folder / ENCODER, part.model.read(ENCODER))
        store.write_info(wanted)
    check_same_features(store.info_path, wanted, f"the model {part.model.folder}")
    if not _is_foreign(store):
        _update(dataset, videos, spread, progress)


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
    write_whole(store.folder / ENCODER, graph)
    store.write_info(FeatureInfo(rate=rate or DEFAULT_RATE, encoder=encoder, side=side))


def _update(
    dataset: Dataset, videos: Sequence[str], spread: Spread, progress: Progress
) -> list[str]:
    store = FeatureStore(dataset.root)
    stale = {
        video: dataset.video_path(video)
        for video in videos
        if dataset.has_video(video) and not _is_current(dataset, store, video)
    }
    spread = spread.settled(stale.values(), WORTH_FRAMES)
    extractor = _Extractor(dataset, store, spread.device)
    list(spread.over(extractor.write, stale, progress, "Extracting features"))
    return list(stale)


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
        maker, rows = RowMaker(self._graph, store.info()), []
        origin = _quick_origin(dataset, video) | {"content": _content(dataset.video_path(video))}
        for frame in dataset.open(video):
            rows += [row for row, count in maker.step(frame) for _ in range(count)]
            note(f"{frame.time_s:.0f} s of {video}")
        store.write(video, np.stack(rows))
        write_whole(store.folder / f"{video}{_ORIGIN}", json.dumps(origin).encode())


def _is_current(dataset: Dataset, store: FeatureStore, video: str) -> bool:
    try:
        stored = json.loads((store.folder / f"{video}{_ORIGIN}").read_bytes())
    except FileNotFoundError, ValueError:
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
