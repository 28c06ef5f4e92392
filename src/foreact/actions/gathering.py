"""Gathers a data set's samples for the recogniser, video by video, through the cache."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from foreact.actions.config import RecogniserConfig
from foreact.actions.labelling import Bout, Labels, Path
from foreact.actions.samples import Samples, collect, jittered
from foreact.actions.watcher import Encode
from foreact.core.arrays import Floats
from foreact.core.cache import Arrays, cached_arrays, digest, file_stamp
from foreact.core.frame import Frame
from foreact.data.boxes import no_boxes
from foreact.data.dataset import Dataset
from foreact.data.footage import check_length
from foreact.data.splits import Span
from foreact.tracking.track import Track

MIN_TRACK_FRAMES = 3


@dataclass(frozen=True)
class Follower:
    """A detector with the tracker, which the job hands in."""

    identity: str  # changes when its tracks would
    follow: Callable[[Iterable[Frame]], Iterable[tuple[Frame, Sequence[Track]]]]


def actions_of(dataset: Dataset) -> list[str]:
    """The classes of the boxes; in a data set without boxes, those of the segments."""
    return (
        dataset.actions if dataset.has_boxes else sorted(dataset.segment_table["action"].unique())
    )


class Gatherer:
    def __init__(
        self,
        config: RecogniserConfig,
        classes: Sequence[str],
        follower: Follower,
        encode: Encode,
        encoder_digest: str,
    ) -> None:
        self._config, self._classes = config, classes
        self._follower, self._encode = follower, encode
        watching = config.model_dump(include={"crop_side", "look_every_s", "window_s"})
        self._identity = digest(watching, classes, encoder_digest)

    def samples(self, dataset: Dataset, video: str, span: Span) -> Samples | None:
        """None where no labelled person could be watched for long enough."""
        key = digest(
            file_stamp(dataset.video_path(video)),
            dataset.facts(video).rate,
            self._follower.identity,
        )
        found = cached_arrays("tracks", key, lambda: self._follow(dataset.open(video)))
        labels = self._labels(dataset, video, span, found["times_s"])

        def make() -> Arrays:
            paths = [
                Path(found["frames"][rows], found["boxes"][rows], found["acting"][rows])
                for rows in (found["keys"] == key for key in np.unique(found["keys"]))
                if rows.sum() >= MIN_TRACK_FRAMES and found["shown"][rows].any()
            ]
            rng = np.random.default_rng(0)
            true = [
                each._replace(path=jittered(each.path, rng))
                for each in labels.teach(labels.true_paths())
            ]
            samples = collect(
                dataset.open(video), labels.teach(paths), true, self._config, self._encode
            )
            return samples._asdict() if samples else {}

        rows = labels.boxes
        facts = rows.frames, rows.boxes, rows.labels, rows.tracks, rows.ignore, rows.names
        key = digest(key, self._identity, labels.bouts, labels.labelled, *facts)
        arrays = cached_arrays("summaries", key, make)
        return Samples(**arrays) if arrays else None

    def _follow(self, frames: Iterable[Frame]) -> Arrays:
        times_s, rows = [], []
        for frame, tracks in self._follower.follow(frames):
            times_s.append(frame.time_s)
            rows += [(t.key, frame.index, t.id is not None, t.acting, *t.box) for t in tracks]
        table = np.array(rows, float).reshape(-1, 8)
        whole = dict(zip(("keys", "frames", "shown"), table[:, :3].astype(int).T, strict=True))
        return whole | {"acting": table[:, 3], "boxes": table[:, 4:], "times_s": np.array(times_s)}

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
