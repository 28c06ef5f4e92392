"""Each scored clip with its truth and its answer: what a score is made of."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from foreact.core.arrays import Floats, Ints

# "loose" names the action rightly, in a place or time that fits too badly for mAP.
# "invented" is an answer where there is nothing to find.
Verdict = Literal["right", "loose", "wrong", "missed", "invented"]


class Boxes(NamedTuple):
    frames: Ints  # (N,)
    boxes: Floats  # (N, 4)


class Case(NamedTuple):
    video: str
    span: range | tuple[float, float]  # frames, or seconds
    truth: str | None
    answer: str | None
    score: float
    verdict: Verdict
    true_boxes: Boxes | None = None
    answer_boxes: Boxes | None = None

    @property
    def is_right(self) -> bool:
        return self.verdict in ("right", "loose")


def verdict_of(truth: str | None, answer: str | None) -> Verdict:
    if truth == answer:
        return "right"
    return "missed" if answer is None else "invented" if truth is None else "wrong"


def mistakes(cases: Iterable[Case]) -> list[Case]:
    """The surest first. The kinds take turns, or a miss, which has no score, would come last."""
    seen: Counter[Verdict] = Counter()

    def turn(case: Case) -> int:
        seen[case.verdict] += 1
        return seen[case.verdict]

    wrong = sorted((case for case in cases if not case.is_right), key=lambda case: -case.score)
    return sorted(wrong, key=turn)


def differing(each: Sequence[Sequence[Case]]) -> list[tuple[Case, ...]]:
    """Each model's case, for the clips that they answer differently. Those one gets right lead."""
    first, *others = (dict(_keyed(cases)) for cases in each)
    shared = (key for key in first if all(key in other for other in others))
    rows = [tuple(cases[key] for cases in (first, *others)) for key in shared]
    found = [row for row in rows if len({(case.answer, case.is_right) for case in row}) > 1]
    return sorted(found, key=lambda row: not any(case.is_right for case in row))


def _keyed(cases: Iterable[Case]) -> Iterator[tuple[object, Case]]:
    """Two people may do the same at the same time."""
    seen: Counter[object] = Counter()
    for case in cases:
        key = case.video, case.span, case.truth
        seen[key] += 1
        yield (key, seen[key]), case
