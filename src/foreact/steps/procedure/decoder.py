"""Makes `now` steady, causally: a rival must build up a lead, as in Page's CUSUM test."""

import numpy as np

from foreact.core.arrays import Floats

STEP_EVIDENCE = 20.0  # the rows of a median step count as so many observations
MOST_EVIDENCE = 2.5  # that one of them gives, in nats
PRICE = 3.0  # of a change where the order of the steps is not known
CLEAR = 4.0  # after a wait, a step is shown once it is so many times as likely as any other,
PATIENCE = 20.0  # or once its lead is this large


class Decoder:
    """Its classes are the actions, then none."""

    def __init__(self, none: int, step_rows: float, wait_share: float = 0.0) -> None:
        """`wait_share` of the steps are followed by a wait. Where few are, none is drawn out."""
        self._patience = PATIENCE * wait_share
        self.current, self.age = none, 0  # in rows, from when its lead began
        self._weight = min(STEP_EVIDENCE / step_rows, 1.5)
        self._leads, self._ages = np.zeros(none + 1), np.zeros(none + 1, np.int64)
        self.is_contested = False

    def step(self, chances: Floats, prices: Floats | float = PRICE) -> bool:
        """Take a row's chances and the price of changing to each class. True if it changes."""
        logs = np.log(chances + 1e-6)
        evidence = (logs - logs[self.current]).clip(-MOST_EVIDENCE, MOST_EVIDENCE)
        self._leads = (self._leads + self._weight * evidence).clip(min=0)
        self._ages = np.where(self._leads > 0, self._ages + 1, 0)
        self.age += 1
        self.is_contested = bool((2 * self._leads > prices).any())
        rival = int(np.argmax(np.where(self._leads > prices, chances, -1)))
        if not (self._leads > prices)[rival] or chances[rival] < chances.max():
            return False
        # That something has begun is often clear a moment before what it is.
        is_close = chances[rival] < CLEAR * np.sort(chances[:-1])[-2:-1].sum()
        if self.current == len(chances) - 1 and is_close and self._leads[rival] < self._patience:
            return False
        self.current, self.age = rival, int(self._ages[rival])
        self._leads[:], self._ages[:] = 0, 0
        return True

    def steadied(self, chances: Floats) -> Floats:
        """The chances, with the current class raised to the top."""
        raised = chances.copy()
        raised[self.current] = 1.01 * chances.max()
        return raised / raised.sum()
