"""Scores a steps model that reads tracks, a few times a second along each labelled track."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.core.errors import DataError, SettingError
from foreact.core.evaluation import Answer, Confusion, Evaluation
from foreact.jobs.evaluation import Request
from foreact.steps.metrics import NO_LABEL, accuracy, mean_recall
from foreact.steps.per_track.config import IntentConfig
from foreact.steps.per_track.intents import TrackIntents
from foreact.steps.per_track.labels import Story, stories_of

EVERY_S = 0.2
SOON_S = np.linspace(1, 2, 11)  # an onset counts when the step is under way at one of these times

Labels = dict[str, Ints]  # by kind: now, next, the goals, and soon (N, len(SOON_S))


def score(request: Request) -> Evaluation:
    if request.settings:
        raise SettingError("This model is scored by one fixed protocol. Leave out --set.")
    part = next(filter(None, (model.part("intent") for model in reversed(request.models))))
    model, gap_s = TrackIntents(part, request.device), part.config(IntentConfig).gap_s
    split = request.chosen_split
    stories, trained = (
        [story for story in stories_of(request.dataset, split, name) if len(story.segments)]
        for name in (request.part, "train")
    )
    labels = _labels(stories, model, gap_s)
    if not stories or (labels["next"] == NO_LABEL).all():
        raise DataError(
            f"{request.dataset.root / 'segments.csv'}: no {request.part} track has steps for "
            f"{gap_s:g} s. Label some, or choose another --split."
        )
    each = [
        model.chances(story.track.histories_at(_rows(story)))
        for story in request.progress.over(stories, "Reading the tracks", len(stories))
    ]
    chances = {kind: np.concatenate([one[kind] for one in each]) for kind in each[0]}
    counted = _labels(trained or stories, model, gap_s)
    prior = {
        kind: np.broadcast_to((counted[kind][:, None] == range(ours.shape[1])).mean(0), ours.shape)
        for kind, ours in chances.items()
    }
    actions = model.classes["next"]
    scores = _scores(chances, labels, actions) | {
        "samples": int((labels["next"] != NO_LABEL).sum()),
        "baselines": {"class_prior": _scores(prior, labels, actions)},
        "protocol": (
            f"Every {EVERY_S:g} s along the labelled {request.part} tracks of {split.name}. The "
            f"action is the step under way {gap_s:g} s later. An onset is a step that is under "
            "way 1 to 2 s later; it is scored only where the person is not doing it yet."
        ),
    }
    known = labels["next"] != NO_LABEL
    true, ours = labels["next"][known], chances["next"][known]
    counts = np.zeros((len(actions) + 1,) * 2, int)
    np.add.at(counts, (true, ours.argmax(1)), 1)
    answers = list(
        map(Answer, ours.max(1).tolist(), (ours.argmax(1) == true).tolist(), strict=True)
    )
    return Evaluation(scores, Confusion(list(actions), counts[:-1].tolist()), answers)


def _rows(story: Story) -> Ints:
    return np.unique((story.track.times_s + 1e-6) // EVERY_S, return_index=True)[1]


def _labels(stories: Sequence[Story], model: TrackIntents, gap_s: float) -> Labels:
    found: dict[str, list[Ints]] = defaultdict(list)
    for story in stories:
        now_s, actions = story.track.times_s[_rows(story)], model.classes["now"]
        for kind, times_s in {"now": now_s, "next": now_s + gap_s}.items():
            found[kind].append(story.labels("action", actions, times_s))
        found["soon"].append(story.labels("action", actions, now_s[:, None] + SOON_S))
        for level in model.classes.keys() - {"now", "next"}:
            found[level].append(story.labels(level, model.classes[level], now_s))
    return {kind: np.concatenate(parts) for kind, parts in found.items()}


def _scores(chances: dict[str, Floats], labels: Labels, actions: Sequence[str]) -> dict[str, Any]:
    scores: dict[str, Any] = {
        f"{'action' if kind == 'next' else kind}_top1": 100 * accuracy(ours, labels[kind])
        for kind, ours in chances.items()
        if (labels[kind] != NO_LABEL).any()
    }
    scores["action_recall@5"] = 100 * mean_recall(chances["next"], labels["next"])
    onsets = scores["per_class"] = {"onset_accuracy": {}, "onset_f1": {}}
    known = (labels["now"] != NO_LABEL) & (labels["soon"][:, 0] != NO_LABEL)
    for place, action in enumerate(actions):
        asked = known & (labels["now"] != place)
        true, said = (
            (labels["soon"][asked] == place).any(1),
            chances["next"][asked].argmax(1) == place,
        )
        if true.any():
            onsets["onset_accuracy"][action] = 100 * float((true == said).mean())
            onsets["onset_f1"][action] = 200 * float(
                (true & said).sum() / (true.sum() + said.sum())
            )
    return scores
