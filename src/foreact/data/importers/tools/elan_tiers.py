"""ELAN's tiers as segments. The user chose what each tier means, so where it is unclear we ask."""

import bisect
import re
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import polars as pl

from foreact.core.errors import DataError, suggest
from foreact.data.importers.labels import Labels
from foreact.data.importers.video import Video

_ACTION_TIER = r"actions?|activit(y|ies)|behaviou?rs?|steps?"


class Annotation(NamedTuple):
    tier: str
    participant: str | None
    start_s: float
    end_s: float
    text: str
    model_labelled: bool = False

    @property
    def role(self) -> str:
        """By ELAN's custom, a tier of one person is named role@person."""
        return self.tier.partition("@")[0].strip().casefold()


def add_tiers(annotations: Sequence[Annotation], video: Video, labels: Labels, path: Path) -> None:
    labels.drop("annotations with no text", sum(not each.text for each in annotations))
    tiers = defaultdict(list)
    for annotation in sorted((each for each in annotations if each.text), key=lambda a: a.start_s):
        tiers[annotation.tier].append(annotation)
    if not tiers or video.missing:
        return
    roles = {tier: rows[0].role for tier, rows in tiers.items()}
    goal = labels.options.goal
    described = {
        "goal": _named([goal], roles, path) if goal else _with_role("goals?", roles),
        "verb": _with_role("verbs?", roles),
        "noun": _with_role("nouns?", roles),
    }
    actions = _action_tiers(roles, described["goal"], labels, path)
    for tier in tiers.keys() - {*actions, *(tier for each in described.values() for tier in each)}:
        labels.drop(f"annotations on the tier {tier!r} (--action takes it)", len(tiers[tier]))
    rows = [each for tier in actions for each in tiers[tier]]
    table = pl.DataFrame(
        [(video.name, a.start_s, a.end_s, a.text, a.participant, a.model_labelled) for a in rows],
        ["video", "start", "end", "action", "track", "model_labelled"],
        orient="row",
        infer_schema_length=None,
    )
    for column, names in described.items():
        texts = [_text_during(each, [tiers[name] for name in names]) for each in rows]
        table = table.with_columns(pl.Series(column, texts, pl.String))
    labels.add_segments(table, path)


def _action_tiers(roles: dict[str, str], goals: list[str], labels: Labels, path: Path) -> list[str]:
    if labels.options.action:
        return _named(labels.options.action, roles, path)
    likely = _with_role(_ACTION_TIER, roles) or [tier for tier in roles if tier not in goals]
    if len({roles[tier] for tier in likely}) != 1:
        raise DataError(
            f"{path}: has the tiers {', '.join(list(roles)[:20])}. Say which hold actions with "
            "--action TIER, once for each, and which holds goals, if any, with --goal TIER."
        )
    return likely


def _named(patterns: Sequence[str], roles: dict[str, str], path: Path) -> list[str]:
    found = [
        tier
        for tier, role in roles.items()
        if any(
            each == tier or each.casefold() == role or fnmatchcase(tier, each) for each in patterns
        )
    ]
    if not found:
        raise DataError(f"{path}: no tier {patterns[0]!r} has text. {suggest(patterns[0], roles)}")
    return found


def _with_role(pattern: str, roles: dict[str, str]) -> list[str]:
    return [tier for tier, role in roles.items() if re.fullmatch(pattern, role)]


def _text_during(action: Annotation, tiers: list[list[Annotation]]) -> str | None:
    """What a tier of the same person, or of nobody, says in the middle of `action`."""
    middle_s = (action.start_s + action.end_s) / 2
    for tier in tiers:
        found = tier[max(bisect.bisect_right(tier, middle_s, key=lambda a: a.start_s) - 1, 0)]
        fits = (
            None in (found.participant, action.participant)
            or found.participant == action.participant
        )
        if fits and found.start_s <= middle_s <= found.end_s:
            return found.text
    return None
