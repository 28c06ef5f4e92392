"""How right the results are that a user sees: the named actions and the forecast boxes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import centres, iou_matrix
from foreact.core.results import Actor, Result
from foreact.core.tube import PERSON, VELOCITY_FRAMES
from foreact.data.boxes import NO_TRACK, VideoBoxes
from foreact.evaluation import Answer, ForecastError
from foreact.evaluation.resampling import Resampled, resampled_mean

MATCH_IOU = 0.5
METHODS = ("model", "hold_still", "constant_velocity")


class Shown:
    """Gathers, video by video, the shown people who are labelled ones."""

    def __init__(self) -> None:
        self.answers: list[Answer] = []
        # By video, over its frames: labelled people with an action, those shown one, and rightly.
        self._counts: dict[str, list[int]] = {}
        self._misses: dict[float, list[Floats]] = defaultdict(list)  # by seconds ahead

    def add(
        self,
        video: str,
        results: Mapping[int, Result],
        labels: VideoBoxes,
        classes: Mapping[str, str],
    ) -> None:
        """`results` are by frame, and `classes` turns the model's names into the data set's."""
        frames, counts = list(results), self._counts.setdefault(video, [0, 0, 0])
        times_s = np.array([result.time for result in results.values()])
        tracks, middles = labels.tracks.tolist(), centres(labels.boxes)
        row_of = {
            key: row for row, key in enumerate(zip(tracks, labels.frames.tolist(), strict=True))
        }
        recent: dict[int, list[tuple[float, Floats]]] = defaultdict(list)
        for frame, result in results.items():
            for each in result.actors:
                seen = recent[each.id][1 - VELOCITY_FRAMES :]
                recent[each.id] = [*seen, (result.time, centres(np.array(each.box)))]
            for actor, rows in _matches(result.actors, labels, frame):
                actions = {labels.names[label] for label in labels.labels[rows]} - {PERSON}
                counts[0] += bool(actions)
                if actor and actions and actor.action and actor.action_score is not None:
                    right = classes.get(actor.action) in actions
                    self.answers.append(Answer(actor.action_score, right))
                    counts[1:] = counts[1] + 1, counts[2] + right
                if actor is None or tracks[rows[0]] == NO_TRACK:
                    continue
                (then_s, then), (_, now) = recent[actor.id][0], recent[actor.id][-1]
                velocity = (now - then) / max(result.time - then_s, 1e-9)
                for future in actor.future:
                    if future.time > times_s[-1] + 1e-3:
                        break
                    later = frames[round(np.interp(future.time, times_s, np.arange(len(frames))))]
                    if (row := row_of.get((tracks[rows[0]], later))) is not None:
                        ahead_s = round(future.time - result.time, 3)
                        guesses = centres(np.array(future.box)), now, now + velocity * ahead_s
                        self._misses[ahead_s].append(np.array(guesses) - middles[row])

    def scores(self) -> dict[str, float]:
        """In percent: how many of the shown actions are right, and how many actors have one."""
        return {key: float(sums.sum() / of.sum()) for key, (sums, of) in self._shares().items()}

    def resampled(self) -> dict[str, Resampled]:
        return {key: resampled_mean([*self._counts], *each) for key, each in self._shares().items()}

    def _shares(self) -> dict[str, tuple[Floats, Floats]]:
        if not self.answers:
            return {}
        acting, shown, right = np.array([*self._counts.values()], float).T
        return {"shown_precision": (100 * right, shown), "shown_coverage": (100 * shown, acting)}

    def forecast_error(self) -> ForecastError | None:
        """The mean distance from a forecast box's centre to the true one."""
        if not (ahead_s := sorted(self._misses)):
            return None
        means = np.array([np.linalg.norm(self._misses[s], axis=-1).mean(0) for s in ahead_s])
        return ForecastError("pixels", ahead_s, dict(zip(METHODS, means.T.tolist(), strict=True)))


def _matches(
    actors: Sequence[Actor], labels: VideoBoxes, frame: int
) -> list[tuple[Actor | None, list[int]]]:
    """Each labelled person's shown actor, and their rows: one for each action at once."""
    here, people = labels.rows_on(frame), defaultdict(list)
    for row in range(here.start, here.stop):
        if not labels.ignore[row]:
            people[labels.boxes[row].tobytes()].append(row)
    if not actors or not people:
        return [(None, rows) for rows in people.values()]
    true = labels.boxes[[rows[0] for rows in people.values()]]
    overlaps = iou_matrix(true, np.array([actor.box for actor in actors]))
    return [
        (actors[fits.argmax()] if fits.max() >= MATCH_IOU else None, rows)
        for fits, rows in zip(overlaps, people.values(), strict=True)
    ]
