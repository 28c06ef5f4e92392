"""What counting the training labels achieves, without looking at any video."""

import numpy as np
import polars as pl

from foreact.core.arrays import Ints
from foreact.data.segments import goal_levels
from foreact.steps.corpus import PARTS, numbered
from foreact.steps.metrics import NO_LABEL
from foreact.steps.scoring import Ranking

PRIOR = "class_prior"
SUCCESSOR = "successor_from_true_labels"


def baseline_rankings(
    trained: pl.DataFrame, scored: pl.DataFrame, every: pl.DataFrame, gap_s: float
) -> dict[str, dict[str, Ranking]]:
    """For the `scored` segments. `every` is the whole table.

    The successor is of the last step that has ended by the cut-off, which a model is not told.
    """
    actions = sorted(trained["action"].unique())
    before, finished = (_last_finished(part, every, gap_s, actions) for part in (trained, scored))
    found: dict[str, dict[str, Ranking]] = {PRIOR: {}, SUCCESSOR: {}}
    for kind in ("action", *PARTS, *goal_levels(trained)):
        labels, classes = numbered(trained[kind], [])
        if classes:
            counts = np.zeros((len(actions) + 2, len(classes)), np.float32)
            np.add.at(counts, (before[labels != NO_LABEL], labels[labels != NO_LABEL]), 1)
            prior = counts.sum(0) / (counts.sum() + 1)
            found[PRIOR][kind] = Ranking(classes, np.tile(prior, (len(scored), 1)))
            found[SUCCESSOR][kind] = Ranking(classes, counts[finished] + prior)
    return found


def _last_finished(
    scored: pl.DataFrame, every: pl.DataFrame, gap_s: float, actions: list[str]
) -> Ints:
    """Each segment's last finished action: -1 for none, and one past `actions` for another."""
    cutoffs = scored.select("video", end=pl.col("start") - gap_s).with_row_index("place")
    ended = every.select("video", "end", "action").sort("end", maintain_order=True)
    found = cutoffs.sort("end").join_asof(ended, on="end", by="video", check_sortedness=False)
    return numbered(found.sort("place")["action"], actions)[0].clip(max=len(actions))
