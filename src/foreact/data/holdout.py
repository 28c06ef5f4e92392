"""Makes the parts that a split lacks, so that nothing in them is also trained on."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from foreact.data.splits import Span, Split

TEST_SHARE = 0.2
FEW_FILMS = 3  # with no more than these, a whole film is too much to give up
LONG_S = 20.0  # a shorter video is never split by time
GAP_SHARE, MIN_GAP_S, MAX_GAP_S = 0.02, 1.0, 10.0

# How HMDB and UCF101 name the clips that were cut from one film, and how people do.
_PUBLISHED_CLIP = re.compile(r"(_[a-z]_(nm|cm)_np\d_[a-z]{2}_[a-z]{3}_\d+|(?<=_g\d\d)_c\d\d)$")
_OWN_CLIP = re.compile(r"([^/]+?)[ _-]+(clip|part|seg|segment|scene|cut|cam|view)[ _-]*\d+$", re.I)
_NUMBERED = re.compile(r"(.*?)(\d{1,9})(\D*)")


class Video(NamedTuple):
    """What holding out needs to know of a video."""

    film: str
    kind: str  # each kind gets its share of every part
    start_s: float  # the labelled stretch
    end_s: float
    rate: float


def film_of(video: str, kind: str = "", *, folders: bool = True) -> str:
    """What a clip was cut from, as far as its name tells. A class's name is no film's."""
    if not (own := _OWN_CLIP.search(video)):
        return _PUBLISHED_CLIP.sub("", video)
    if own[1].casefold() == kind.casefold():
        return video
    # One film's clips may be sorted into a folder for each class. Any other folder is a new film.
    above = [name for name in video.split("/")[:-1] if name.casefold() != kind.casefold()]
    return "/".join([*above, own[1]]) if folders else own[1]


def completed(
    split: Split, about: Callable[[str], Video], val_share: float, seed: int, *, by_quota: bool
) -> Split:
    """`split` with a test and a validation part, taken from its training videos if need be.

    `by_quota` picks the test part as it does the validation part, which is how foreact 0.1.0 did.
    """
    films = {about(video).film for video in split.train + split.val + split.test}
    # No run's seed reaches the test part, so that `evaluate` finds what `train` left out.
    for part, share, part_seed in (("test", TEST_SHARE, 0), ("val", val_share, seed)):
        if getattr(split, part) or not share or not split.train:
            continue
        videos = {video: about(video) for video in split.train}
        long = any(video.end_s - video.start_s >= LONG_S for video in videos.values())
        if long and len(films) <= FEW_FILMS:
            held = []
        elif part == "test" and not by_quota:
            held = _by_lot(videos)
        else:
            held = _by_quota(videos, share, part_seed)
        if held or not long:
            taken = set(held)
            train = [video for video in videos if video not in taken]
            split = replace(split, train=train, **{part: held})  # type: ignore[arg-type]
        else:
            split = _cut_by_time(split, part, share, videos)
    return split


def _by_lot(videos: dict[str, Video]) -> list[str]:
    """The films whose own name draws a low lot, so that more data moves none back to training."""
    kind_of = {video.film: video.kind for video in reversed(videos.values())}
    films = sorted(kind_of, key=_lot)
    staying = {kind_of[film]: film for film in films}  # of each kind, the one with the highest lot
    spare = [film for film in films if film != staying[kind_of[film]]]
    held = {film for film in spare if _lot(film) < TEST_SHARE} or set(spare[:1])
    return [name for name, video in videos.items() if video.film in held]


def _lot(film: str) -> float:
    """From 0 to 1. Of five films that are numbered in a row, one falls into each fifth."""

    def chance(text: str) -> float:
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6]) / 2**48

    if not (numbered := _NUMBERED.fullmatch(film)):
        return chance(film)
    block, place = divmod(int(numbered[2]), 5)
    turn = int(5 * chance(f"{numbered[1]} {block} {numbered[3]}"))
    return ((place + turn) % 5 + chance(film)) / 5


def _by_quota(videos: dict[str, Video], share: float, seed: int) -> list[str]:
    """About `share` of each kind, films kept together, and one film at least if one is to spare."""
    films: dict[str, list[str]] = defaultdict(list)
    for name, video in videos.items():
        films[video.film].append(name)
    kinds: dict[str, list[Sequence[str]]] = defaultdict(list)
    for film in sorted(films, key=lambda film: hashlib.sha256(f"{seed} {film}".encode()).digest()):
        kinds[videos[films[film][0]].kind].append(films[film])
    held: set[str] = set()
    owed = 0.0
    for _, kind in sorted(kinds.items()):
        owed += share * sum(map(len, kind))
        for clips in kind[1:]:  # one film of each kind always stays
            if owed >= len(clips) / 2:
                held.update(clips)
                owed -= len(clips)
    spare = (clips for kind in kinds.values() for clips in kind[1:])
    smallest = min(spare, key=len, default=None)
    held = held or set(smallest or ())
    return [name for name in videos if name in held]


def _cut_by_time(split: Split, part: str, share: float, videos: dict[str, Video]) -> Split:
    """The end of each long video's training span goes to `part`, after a gap."""
    spans, held = dict(split.spans), []
    for name, video in videos.items():
        # Views of one scene are cut at the same moment.
        film = [other for other in videos.values() if other.film == video.film]
        start_s, end_s = min(v.start_s for v in film), max(v.end_s for v in film)
        if end_s - start_s < LONG_S:
            continue
        gap_s = min(max(GAP_SHARE * (end_s - start_s), MIN_GAP_S), MAX_GAP_S)
        whole = split.span("train", name)
        end_s = min(end_s, whole.end_s)
        cut_s = end_s - share * (end_s - start_s)
        spans[part, name] = replace(whole, start_s=cut_s, start_frame=math.ceil(cut_s * video.rate))
        spans["train", name] = Span(0.0, cut_s - gap_s, 0, math.ceil((cut_s - gap_s) * video.rate))
        held.append(name)
    return replace(split, spans=spans, **{part: held})  # type: ignore[arg-type]
