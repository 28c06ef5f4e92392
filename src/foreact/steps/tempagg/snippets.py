"""Pools the rows before a cut-off into the snippets that TempAgg reads."""

from itertools import pairwise

import numpy as np

from foreact.core.arrays import Bools, Floats
from foreact.steps.tempagg.config import TempAggConfig


class Snippets:
    def __init__(self, config: TempAggConfig, rate: float) -> None:
        spanning = [(config.spanning_s, count) for count in config.spanning_snippets]
        recent = [(window_s, config.recent_snippets) for window_s in config.recent_s]
        self._groups = [(round(window_s * rate), count) for window_s, count in spanning + recent]
        self.reach = 1 + max(window for window, _ in self._groups)  # the rows that a sample needs

    def bounds(self, last: int) -> list[list[tuple[int, int]]]:
        """Each group's snippets, as their first and last rows. Neighbours share a row."""
        groups = []
        for window, count in self._groups:
            first = max(last - window, 0)
            edges = [first + place * (last - first) // count for place in range(count + 1)]
            groups.append(list(pairwise(edges)))
        return groups

    def pool(self, rows: Floats, present: Bools, last: int) -> Floats:
        """(snippets, D) maxima over the (T, D) rows up to `last`, without the missing ones."""
        groups = self.bounds(last)
        pooled = np.zeros((sum(map(len, groups)), rows.shape[1]), np.float32)
        base = max(last + 1 - self.reach, 0)
        # One conversion of the window: NumPy's float16 maximum is slow.
        rows, present = rows[base : last + 1].astype(np.float32, copy=False), present[base:]
        place = 0
        for group in groups:
            spans = [slice(first - base, end + 1 - base) for first, end in group]
            filled = [span for span in spans if present[span].any()]
            for own in spans:
                # An empty snippet copies the next one that has rows, or else the last.
                later = spans[spans.index(own) :]
                if span := next((span for span in [*later, *filled[-1:]] if span in filled), None):
                    kept = rows[span] if present[span].all() else rows[span][present[span]]
                    kept.max(0, out=pooled[place])
                place += 1
        return pooled
