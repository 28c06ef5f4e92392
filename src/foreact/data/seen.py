"""Which videos a model has seen in training, told by content so that no new name hides one."""

import base64
import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from foreact.core.errors import DataError, VideoError
from foreact.core.model_folder import DataRecord, Seen
from foreact.data.dataset import Dataset
from foreact.data.features import FeatureStore, read_features
from foreact.data.holdout import MIN_GAP_S
from foreact.data.splits import Split
from foreact.video.decoding import ASSUMED_RATE
from foreact.video.files import VideoFile, images_in

# Models store fingerprints, so a change to how one is made needs a new format of model.json.
LETTERS = 8  # of base64: 48 bits
PACKETS, SAMPLES = 1000, 64  # how much of a video file, and of pictures or features, is read


def data_record(
    dataset: Dataset, *used: Split | Sequence[str], from_boxes: bool = False
) -> DataRecord:
    """What `model.json` says of a data set, from the splits or the videos that trained the model.

    `from_boxes` is for a model that reads tracks, which are the same with or without their video.
    """
    splits = [u if isinstance(u, Split) else Split("chosen", list(u), [], []) for u in used]

    def seen(part: str) -> Seen:
        until_s: dict[str, float] = {}
        for video in {video for split in splits for video in getattr(split, part)}:
            ends_s = (s.span(part, video).end_s for s in splits if video in getattr(s, part))
            marks = [*_of_pictures(dataset, video)]
            marks += _of_boxes(dataset, video) if from_boxes or not marks else ()
            until_s |= dict.fromkeys(marks, max(ends_s))
        ordered = sorted(until_s.items())
        whole = "".join(mark for mark, end_s in ordered if end_s == math.inf)
        return Seen(whole=whole, until_s={m: end_s for m, end_s in ordered if end_s < math.inf})

    return DataRecord(
        name=dataset.name,
        split=splits[-1].name,
        train_videos=len(splits[-1].train),
        val_videos=len(splits[-1].val),
        trained=seen("train"),
        validated=seen("val"),
    )


def without_seen(dataset: Dataset, split: Split, part: str, seen: Iterable[Seen]) -> Split:
    """`split` less the videos of `part` that were seen, or the stretches of them."""
    until_s: dict[str, float] = {}
    for each in seen:
        whole = (each.whole[at : at + LETTERS] for at in range(0, len(each.whole), LETTERS))
        for mark, end_s in (dict.fromkeys(whole, math.inf) | each.until_s).items():
            until_s[mark] = max(end_s, until_s.get(mark, 0))
    if not until_s:
        return split
    kept, spans = [], dict(split.spans)
    for video in getattr(split, part):
        marks = [*_of_pictures(dataset, video), *_of_boxes(dataset, video)]
        span = split.span(part, video)
        seen_s = max((until_s.get(mark, 0) for mark in marks), default=0)
        if seen_s > span.start_s:
            if (start_s := seen_s + MIN_GAP_S) >= span.end_s:
                continue
            first = math.ceil(start_s * (dataset.rate(video) or ASSUMED_RATE))
            spans[part, video] = replace(span, start_s=start_s, start_frame=first)
        kept.append(video)
    return replace(split, spans=spans, **{part: kept})  # type: ignore[arg-type]


def _of_pictures(dataset: Dataset, video: str) -> Iterator[str]:
    """One fingerprint of the video and one of its features, for either may be deleted later.

    What cannot be read has taught nothing, and is reported by whoever needs it.
    """
    with suppress(DataError, VideoError):
        path, source = dataset.video_path(video), dataset.open(video)
        if isinstance(source, VideoFile):
            yield _fingerprint(source.packets(PACKETS))
        else:
            files = images_in(path) if path.is_dir() else [path]
            yield _fingerprint(file.read_bytes() for file in files[:: 1 + len(files) // SAMPLES])
    with suppress(DataError):
        if stored := FeatureStore(dataset.root).path(video):
            rows = read_features(stored).rows
            yield _fingerprint([rows[:: 1 + len(rows) // SAMPLES].astype("<f4").tobytes()])


def _of_boxes(dataset: Dataset, video: str) -> Iterator[str]:
    """One fingerprint that outlasts a new name, and one that outlasts more labels."""
    if dataset.has_boxes and len(boxes := dataset.boxes(video).boxes.round(2).astype("<f4")):
        yield _fingerprint([boxes.tobytes()])
        yield _fingerprint([video.encode(), boxes[:2].tobytes()])


def _fingerprint(pieces: Iterable[bytes]) -> str:
    hashed = hashlib.sha256()
    for piece in pieces:
        hashed.update(piece)
    return base64.urlsafe_b64encode(hashed.digest())[:LETTERS].decode()
