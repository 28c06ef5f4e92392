"""What must precede what in one goal: as stated, or as nearly all of its examples have it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

LEAST_CYCLES = 3  # that a learnt rule must rest on
TOLERANCE = 0.05  # the share of examples that may break one: labels have slips


class Rules:
    def __init__(
        self, cycles: Sequence[Sequence[int]], stated: Iterable[Sequence[int]] = ()
    ) -> None:
        """`stated` pairs of before and after replace the order that `cycles` would teach."""
        self._cycles = cycles
        firsts = [list(dict.fromkeys(cycle)) for cycle in cycles]
        having = Counter(action for cycle in firsts for action in cycle)
        self.steps = set(having)
        self.required = {action for action, count in having.items() if _holds(count, len(cycles))}
        self._looping = {a for cycle in cycles for a, n in Counter(cycle).items() if n > 1}
        self._between: dict[tuple[int, int], set[int]] = {}
        # By step: those that may not come after it, and those of them that it cannot do without.
        self.follows: dict[int, set[int]] = defaultdict(set)
        self.needs: dict[int, set[int]] = defaultdict(set)
        if pairs := [(int(before), int(after)) for before, after in stated]:
            self.follows = self.needs = closure(pairs)
            self.required |= {before for before, _ in pairs}
            return
        ahead = Counter(pair for cycle in firsts for pair in combinations(cycle, 2))
        for (before, after), count in ahead.items():
            if _holds(count, count + ahead[after, before]):
                self.follows[after].add(before)
            if _holds(count, having[after]):
                self.needs[after].add(before)

    def between(self, earlier: int, later: int) -> set[int]:
        """The steps of a loop that always lie between these two."""
        if (earlier, later) not in self._between:
            stretches = []
            for cycle in self._cycles:
                since: set[int] | None = None
                for action in cycle:
                    if action == later and since is not None:
                        stretches.append(since)
                        since = None
                    if action == earlier:
                        since = set()
                    elif since is not None:
                        since.add(action)
            counts = Counter(action for stretch in stretches for action in stretch & self._looping)
            always = {action for action, count in counts.items() if _holds(count, len(stretches))}
            self._between[earlier, later] = always
        return self._between[earlier, later]


def closure(pairs: Iterable[tuple[int, int]]) -> dict[int, set[int]]:
    """For each step, all that the pairs of before and after put before it, however indirectly."""
    earlier: dict[int, set[int]] = defaultdict(set)
    for before, after in pairs:
        gained = {before} | earlier[before]
        for own in [earlier[after], *(own for own in earlier.values() if after in own)]:
            own.update(gained)
    return earlier


def _holds(kept: int, total: int) -> bool:
    return kept >= LEAST_CYCLES and total - kept <= TOLERANCE * total
