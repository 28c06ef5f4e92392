"""A data set's samples for the recogniser, video by video, through the cache."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from foreact.actions.config import ENCODER, EVERYDAY, RecogniserConfig
from foreact.actions.features import FeatureExtractor, crop_encoder
from foreact.actions.labelling import LABEL_REACH_S, Bout, Labels, Trajectory
from foreact.actions.replay import Samples, jittered, replay
from foreact.core.arrays import Floats, Ints
from foreact.core.cache import Arrays, cached_arrays, digest, file_stamp
from foreact.core.frame import Frame
from foreact.core.graph import Graph
from foreact.data.boxes import no_boxes
from foreact.data.dataset import Dataset
from foreact.data.footage import check_length
from foreact.data.splits import Span
from foreact.tracking.track import Track
from foreact.tracking.tracker import EstimatePoses
from foreact.video.files import frames_among

MIN_TRACK_FRAMES = 3
LEAD_S = 2.5  # watched before a labelled frame, so that its tracks have a past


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
        bouts = [] if dataset.has_boxes else _bouts(dataset, video)
        excerpts = []
        if dataset.is_clips and any(bout.end_s > self._config.clip_s for bout in bouts):
            bouts = excerpts = [part for b in bouts for part in excerpts_of(b, span, self._config)]
        key = digest(
            file_stamp(dataset.video_path(video)),
            dataset.facts(video).rate,
            self._source.identity,
            [excerpt[:2] for excerpt in excerpts],
            _near_labels(dataset, video),
        )
        found = cached_arrays("tracks", key, lambda: self._track(_frames(dataset, video, excerpts)))
        labels = self._labels(dataset, video, span, bouts, found["times_s"])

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
            frames, window_s = _frames(dataset, video, excerpts), self._config.window_s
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
        times_s, rows = {}, []
        for frame, tracks in self._source.track(frames):
            times_s[frame.index] = frame.time_s
            rows += [
                (t.key, frame.index, bool(t.id), t.acting, *t.box, *t.boxes[-1]) for t in tracks
            ]
        table = np.array(rows, float).reshape(-1, 12)
        whole = dict(zip(("keys", "frames", "shown"), table[:, :3].astype(int).T, strict=True))
        real = {"acting": table[:, 3], "boxes": table[:, 4:8], "detected": table[:, 8:]}
        every_s = np.interp(range(max(times_s) + 1), [*times_s], [*times_s.values()])
        return whole | real | {"times_s": every_s}

    def _labels(
        self, dataset: Dataset, video: str, span: Span, bouts: Sequence[Bout], times_s: Floats
    ) -> Labels:
        frames = np.arange(len(times_s))
        labelled = dataset.labelled_frames(video)
        judged = span.holds_frames(frames) & (
            True if labelled is None else np.isin(frames, labelled)
        )
        if dataset.has_boxes:
            check_length(dataset, video, len(frames))
            return Labels(dataset.boxes(video), [], judged, times_s, self._classes)
        return Labels(no_boxes(), bouts, judged, times_s, self._classes)


def _bouts(dataset: Dataset, video: str) -> list[Bout]:
    rows = dataset.segment_table.filter(video=video).select("start", "end", "action").rows()
    return [Bout(*row) for row in rows]


def excerpts_of(clip: Bout, span: Span, config: RecogniserConfig) -> list[Bout]:
    """Stretches of about two windows, spread over a long clip, in which the action only repeats."""
    length_s = min(clip.end_s, span.end_s)
    if length_s <= config.clip_s:
        return [clip]
    count = max(1, round(config.clip_s / (2 * config.window_s)))
    half_s = config.clip_s / count / 2
    middles_s = (length_s * (place + 0.5) / count for place in range(count))
    return [Bout(middle_s - half_s, middle_s + half_s, clip.action) for middle_s in middles_s]


def _near_labels(dataset: Dataset, video: str) -> Ints | None:
    """The frames that are worth watching, where only some have boxes drawn on them."""
    labelled = dataset.labelled_frames(video) if dataset.has_boxes else None
    if labelled is None:
        return None
    rate = float(dataset.open(video).rate)
    before, after = math.ceil(LEAD_S * rate), math.ceil(LABEL_REACH_S * rate)
    marked = np.union1d(labelled, dataset.boxes(video).frames)
    runs = np.split(marked, np.flatnonzero(np.diff(marked) > before + after) + 1)
    near = (np.arange(max(0, run[0] - before), run[-1] + after + 1) for run in runs if len(run))
    return np.unique(np.concatenate([[0], *near]))  # the first frame starts the clock


def _frames(dataset: Dataset, video: str, excerpts: Sequence[Bout]) -> Iterator[Frame]:
    """Those of the excerpts, if there are any, or else those near the labels."""
    if (wanted := _near_labels(dataset, video)) is not None:
        yield from frames_among(dataset.open(video), wanted)
        return
    end_s = max((excerpt.end_s for excerpt in excerpts), default=math.inf)
    for frame in takewhile(lambda frame: frame.time_s < end_s, dataset.open(video)):
        if not excerpts or any(start <= frame.time_s < end for start, end, _ in excerpts):
            yield frame
