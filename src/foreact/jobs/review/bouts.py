"""The bouts that are put before a reviewer, and their order."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt

from foreact.data.holdout import film_of
from foreact.jobs.review.footage import SCENE, Footage

SHORTEST_S = 0.4  # anything briefer is flicker
LONGEST_S = 3.0  # of a person's bout, so that whoever accepts it has seen all of it
OUT_OF_SIGHT_S = 0.5  # a longer absence parts a track
ALERT_S = 2.0  # an alert is about this much time before it

# "none" is someone who does none of the actions; "nobody" is a box around no one.
Verdict = Literal["open", "labelled", "none", "nobody"]


class ReviewBout(BaseModel):
    """Those of one track never overlap."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    video: str
    track: str
    start: NonNegativeInt  # frames
    stop: NonNegativeInt
    action: str | None = None  # None where the model was unsure
    verdict: Verdict = "open"
    score: float = 0.0  # the model's
    alert: str | None = None  # what it raised, in words
    rank: int = 0  # its place in the queue, which its pieces share

    def changed(self, **changes: object) -> ReviewBout:
        return self.model_copy(update=changes)


def placed(bouts: Iterable[ReviewBout], new: ReviewBout, shortest: int) -> list[ReviewBout]:
    """`new` takes its time from the others of its track. Scraps that nobody has judged go."""
    kept = [new]
    for old in bouts:
        if old.track != new.track or old.stop <= new.start or old.start >= new.stop:
            kept.append(old)
            continue
        least = shortest if old.verdict == "open" else 1
        rests = old.changed(stop=new.start), old.changed(start=new.stop)
        kept += [rest for rest in rests if rest.stop - rest.start >= least]
    return kept


def proposed(footage: Footage) -> list[ReviewBout]:
    """The model's bouts and alerts, and the time in which it named nothing."""
    shortest = footage.frames_in(SHORTEST_S)
    by_track: dict[str, list[ReviewBout]] = defaultdict(list)
    for bout in footage.bouts:
        start, stop = footage.frame_at(bout.start_s), footage.frame_at(bout.end_s)
        if stop - start >= shortest:
            where = ReviewBout(video=footage.name, track=bout.track, start=start, stop=stop)
            score = bout.total_score / bout.frames
            by_track[bout.track].append(where.changed(action=bout.action, score=score))
    for track in footage.people:
        named = by_track[track]
        whole = [*named, *_unnamed(footage, track, named)]
        by_track[track] = [piece for bout in whole for piece in _pieces(footage, bout)]
    for alert in _alerts(footage):
        own = by_track[alert.track]
        named = [b for b in own if b.action == alert.action and _overlap(b, alert) and not b.alert]
        alert = named[-1].changed(alert=alert.alert) if named else alert
        by_track[alert.track] = placed(own, alert, shortest)
    return [bout for own in by_track.values() for bout in own]


def in_order(bouts: Sequence[ReviewBout], seed: int = 0) -> list[ReviewBout]:
    """Alerts first, and then the least sure. Videos take turns, since one's bouts are alike.

    Steps come last, video by video: a video is of use only once all of its steps are judged.
    """
    steps = [bout for bout in bouts if bout.track == SCENE]
    actions = [bout for bout in bouts if bout.track != SCENE]
    random.Random(seed).shuffle(actions)  # so that ties are spread over time and people
    actions.sort(key=lambda bout: bout.score)
    asked: Counter[tuple[bool, str]] = Counter()

    def turn(bout: ReviewBout) -> tuple[bool, int]:
        kind = not bout.alert, film_of(bout.video)
        asked[kind] += 1
        return not bout.alert, asked[kind]

    least: dict[str, float] = {}
    for step in steps:
        least[step.video] = min(step.score, least.get(step.video, math.inf))
    steps.sort(key=lambda step: (least[step.video], step.video, step.start))
    return [b.changed(rank=rank) for rank, b in enumerate([*sorted(actions, key=turn), *steps])]


def _unnamed(footage: Footage, track: str, named: Sequence[ReviewBout]) -> Iterator[ReviewBout]:
    frames = footage.people[track].frames
    edges = [0, *(edge for bout in named for edge in (bout.start, bout.stop)), footage.frames]
    for first, last in frames.searchsorted(edges).reshape(-1, 2):
        free = frames[first:last]
        absences = np.flatnonzero(np.diff(free) > footage.frames_in(OUT_OF_SIGHT_S)) + 1
        for run in np.split(free, absences):
            if len(run) >= footage.frames_in(SHORTEST_S):
                start, stop = int(run[0]), int(run[-1]) + 1
                yield ReviewBout(video=footage.name, track=track, start=start, stop=stop)


def _pieces(footage: Footage, bout: ReviewBout) -> Iterator[ReviewBout]:
    count = math.ceil((bout.stop - bout.start) / footage.frames_in(LONGEST_S))
    edges = np.linspace(bout.start, bout.stop, count + 1).round().astype(int).tolist()
    return (bout.changed(start=start, stop=stop) for start, stop in pairwise(edges))


def _alerts(footage: Footage) -> Iterator[ReviewBout]:
    """Those that rest on an action: falls, and entries into a zone that asks for one."""
    asks = {zone.name: zone.action for zone in footage.record.scene().zones}
    for event in footage.events:
        if event.kind == "fall":
            action, words = "fall", "fall"
        elif event.kind == "entry" and (asked := asks.get(event.zone or "")):
            action, words = asked, f"entry into {event.zone}"
        else:
            continue
        if person := footage.people.get(str(event.id)):
            # Someone may have fallen out of sight a while before.
            seen = person.frames[person.frames <= event.frame]
            if len(seen):
                start = max(int(seen[0]), int(seen[-1]) - footage.frames_in(ALERT_S))
                yield ReviewBout(
                    video=footage.name,
                    track=str(event.id),
                    start=start,
                    stop=int(seen[-1]) + 1,
                    action=action,
                    alert=words,
                )


def _overlap(one: ReviewBout, other: ReviewBout) -> bool:
    return one.start < other.stop and other.start < one.stop
