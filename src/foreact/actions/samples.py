"""A data set's samples for the recogniser, video by video, through the cache."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foreact.actions.config import ENCODER, EVERYDAY, RecogniserConfig
from foreact.actions.features import FeatureExtractor, crop_encoder
from foreact.actions.labelling import Bout, Labels, Trajectory
from foreact.actions.replay import Samples, jittered, replay
from foreact.core.arrays import Floats
from foreact.core.cache import Arrays, cached_arrays, digest, file_stamp
from foreact.core.frame import Frame
from foreact.core.graph import Graph
from foreact.data.boxes import no_boxes
from foreact.data.dataset import Dataset
from foreact.data.footage import check_length
from foreact.data.splits import Span
from foreact.tracking.track import Track
from foreact.tracking.tracker import EstimatePoses

MIN_TRACK_FRAMES = 3


@dataclass(frozen=True)
class TrackSource:
    """A model's detector, tracker and pose network, which the job hands in."""

    identity: str  # changes when its tracks would
    track: Callable[[Iterable[Frame]], Iterable[tuple[Frame, Sequence[Track]]]]
    new_pose_estimator: Callable[[], EstimatePoses] | None


def actions_of(dataset: Dataset) -> list[str]:
    """The classes of the boxes; in a data set without boxes, those of the segments."""
    return (
        dataset.actions if dataset.has_boxes else sorted(dataset.segment_table["action"].unique())
    )


class Sampler:
    def __init__(
        self,
        config: RecogniserConfig,
        classes: Sequence[str],
        source: TrackSource,
        folder: Path,
        device: str | None,
    ) -> None:
        """`folder` holds the graphs that `config.features` calls for."""
        self._config, self._classes, self._source = config, classes, source
        encoder = (folder / ENCODER).read_bytes() if config.features != "joints" else None
        has_joints = source.new_pose_estimator and config.features != "looks"
        everyday = (folder / EVERYDAY).read_bytes() if has_joints else None
        self._encode = crop_encoder(Graph(encoder, device), config.crop_side) if encoder else None
        self._everyday = Graph(everyday, device, small=True) if everyday else None
        settings = config.model_dump(include={"crop_side", "look_every_s", "window_s"})
        self._identity = digest(settings, classes, encoder, everyday)

    def samples(self, dataset: Dataset, video: str, span: Span) -> Samples | None:
        """None where no labelled person was tracked for long enough."""
        key = digest(
            file_stamp(dataset.video_path(video)), dataset.facts(video).rate, self._source.identity
        )
        found = cached_arrays("tracks", key, lambda: self._track(dataset.open(video)))
        labels = self._labels(dataset, video, span, found["times_s"])

        def make() -> Arrays:
            tracked = [
                Trajectory(*(found[column][rows] for column in Trajectory._fields))
                for rows in (found["keys"] == key for key in np.unique(found["keys"]))
                if rows.sum() >= MIN_TRACK_FRAMES and found["shown"][rows].any()
            ]
            rng = np.random.default_rng(0)
            true = [
                each._replace(trajectory=jittered(each.trajectory, rng))
                for each in labels.assign(labels.true_trajectories())
            ]
            frames, window_s = dataset.open(video), self._config.window_s
            samples = replay(frames, labels.assign(tracked), true, self._new_parts, window_s)
            return samples._asdict() if samples else {}

        rows = labels.boxes
        facts = rows.frames, rows.boxes, rows.labels, rows.tracks, rows.ignore, rows.names
        key = digest(key, self._identity, labels.bouts, labels.labelled, *facts)
        arrays = cached_arrays("summaries", key, make)
        return Samples(**arrays) if arrays else None

    def _new_parts(self) -> tuple[FeatureExtractor, EstimatePoses | None]:
        new_estimator = self._source.new_pose_estimator
        extractor = FeatureExtractor(self._config, None, self._encode, self._everyday)
        return extractor, new_estimator() if new_estimator and self._everyday else None

    def _track(self, frames: Iterable[Frame]) -> Arrays:
        times_s, rows = [], []
        for frame, tracks in self._source.track(frames):
            times_s.append(frame.time_s)
            rows += [
                (t.key, frame.index, bool(t.id), t.acting, *t.box, *t.boxes[-1]) for t in tracks
            ]
        table = np.array(rows, float).reshape(-1, 12)
        whole = dict(zip(("keys", "frames", "shown"), table[:, :3].astype(int).T, strict=True))
        real = {"acting": table[:, 3], "boxes": table[:, 4:8], "detected": table[:, 8:]}
        return whole | real | {"times_s": np.array(times_s)}

    def _labels(self, dataset: Dataset, video: str, span: Span, times_s: Floats) -> Labels:
        frames = np.arange(len(times_s))
        labelled = dataset.labelled_frames(video)
        judged = span.holds_frames(frames) & (
            True if labelled is None else np.isin(frames, labelled)
        )
        if dataset.has_boxes:
            check_length(dataset, video, len(frames))
            return Labels(dataset.boxes(video), [], judged, times_s, self._classes)
        rows = dataset.segment_table.filter(video=video).select("start", "end", "action").rows()
        return Labels(no_boxes(), [Bout(*row) for row in rows], judged, times_s, self._classes)
