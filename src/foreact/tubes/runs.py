"""Where along a track an action runs."""

from collections.abc import Sequence

import numpy as np

from foreact.core.arrays import Bools, Floats, Ints


def active_runs(gains: Floats, switch_cost: float) -> list[tuple[int, int, int]]:
    """The column, start and stop of each run of the best labelling of `gains` (T, C), by Viterbi.

    A frame earns its gain when it is labelled active, and each change of label costs `switch_cost`.
    """
    # With two labels, the forward pass needs only how far the active one is ahead.
    lead = gains.astype(float)
    for frame in range(1, len(lead)):
        lead[frame] += np.minimum(np.maximum(lead[frame - 1], -switch_cost), switch_cost)
    # Tracing back, a frame has the label of the next one unless its own lead settles the matter.
    settled = np.abs(lead) > switch_cost
    settled[-1] = True
    places = np.where(settled, np.arange(len(lead))[:, None], len(lead))
    decider = np.minimum.accumulate(places[::-1])[::-1]
    active: Bools = np.take_along_axis(lead, decider, 0) > 0
    columns, edges = np.diff(active.T, prepend=False, append=False).nonzero()
    return list(zip(columns[::2].tolist(), edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def filled(frames: Ints, known: Sequence[int] | Ints, values: Sequence[Floats] | Floats) -> Floats:
    """(T, K) `values` on `frames`: gaps are filled linearly, and the ends are held outwards."""
    rows, places = np.asarray(values), np.interp(frames, known, np.arange(len(known)))
    before = rows[places.astype(int)]
    return np.asarray(before + (places % 1)[:, None] * (rows[np.ceil(places).astype(int)] - before))
