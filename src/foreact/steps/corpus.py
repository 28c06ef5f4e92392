"""Joins a data set's segments to its features, and checks one against the other."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from foreact.core.arrays import Ints
from foreact.core.errors import DataError
from foreact.core.progress import Progress, log
from foreact.data.dataset import Dataset
from foreact.data.features import FeatureInfo, Features, FeatureStore, read_features
from foreact.data.importers.summary import similar_names
from foreact.data.segments import goal_levels
from foreact.data.splits import Split
from foreact.data.steps import NO_LABEL, PARTS, cutoffs_of, numbered, segments_of
from foreact.data.tables import LINE, refuse_rows
from foreact.steps.config import Names, StepsConfig, StepsFacts
from foreact.steps.feature_file import check_same_features
from foreact.steps.timeline import Corpus, Timeline, onsets

END_SLACK_S = 1.0  # people round the end of the last step up


def load_corpus(
    data: Sequence[tuple[Dataset, Split]], config: StepsConfig, progress: Progress
) -> Corpus:
    """The training and validation timelines. Classes come from the training labels alone."""
    trained = pl.concat([segments_of(d, split, "train") for d, split in data], how="diagonal")
    if trained.is_empty():
        raise DataError(
            f"{data[0][0].root / 'segments.csv'}: no step belongs to a training video. "
            "Spell the videos' names as splits.csv does."
        )
    names = _names(trained, config)
    _warn_of_similar_names(names, data[0][0].root / "segments.csv")
    first = FeatureStore(data[0][0].root)
    info = first.info() if config.reads_grid else first.info().model_copy(update={"grid": None})
    facts = None
    lines: dict[str, list[Timeline]] = {"train": [], "val": []}
    for dataset, split in data:
        store = FeatureStore(dataset.root)
        check_same_features(store.info_path, info, str(first.info_path))
        for part, found in lines.items():
            videos = segments_of(dataset, split, part).partition_by("video")
            for table in progress.over(videos, f"Reading {dataset.name} ({part})", len(videos)):
                features = features_of(dataset, table, info)
                facts = facts or StepsFacts(
                    features=info, width=features.rows.shape[1], names=names
                )
                features.check(facts.width, "the first video's rows")
                span = split.span(part, table["video"][0])
                line = _timeline(features, table, facts, config)
                bounds = facts.features.time_of([0, line.length]).clip(span.start_s, span.end_s)
                found.append(line.cut(*facts.features.first_row(bounds).tolist()))
    assert facts is not None
    if not onsets(lines["train"]):
        raise DataError(
            f"{data[0][0].root / 'segments.csv'}: every training step starts within "
            f"{config.gap_s + config.least_seen_s:g} s of its video's start, so none can be "
            "foreseen. Lower gap_s, or label later steps."
        )
    if early := sum(int((line.cutoffs < 0).sum()) for line in lines["train"]):
        log.info("%d of %d training steps start too early to be foreseen.", early, len(trained))
    return Corpus(facts, lines["train"], lines["val"])


def features_of(dataset: Dataset, table: pl.DataFrame, wanted: FeatureInfo) -> Features:
    """The features of the one video in `table`, whose segments must lie inside them."""
    store, labels = FeatureStore(dataset.root), dataset.root / "segments.csv"
    video, line = table["video"][0], table[LINE].min()
    if (path := store.path(video)) is None:
        raise DataError(
            f"{labels}:{line!s}: {video} has no features ({store.folder / video}.npy is missing). "
            "Add the file or the video, or remove its rows."
        )
    features = read_features(path).narrowed(store.info(), wanted)
    lasts_s = float(store.info().time_of(len(features.rows)))
    refuse_rows(
        table,
        labels,
        pl.col("end") > lasts_s + END_SLACK_S,
        f"{{action!r}} ends at {{end:g}} s, but {{video}} lasts {lasts_s:g} s. "
        "Shorten the step, or convert frame numbers to seconds.",
    )
    return features


def _warn_of_similar_names(names: Names, path: Path) -> None:
    for classes in (names.actions, *names.parts.values(), *names.goals.values()):
        for name, other in similar_names(Counter(classes)):
            log.warning(f"{path}: {other!r} and {name!r} are two classes. If one, spell it alike.")


def _timeline(
    features: Features, table: pl.DataFrame, facts: StepsFacts, config: StepsConfig
) -> Timeline:
    def columns(classes: dict[str, tuple[str, ...]]) -> Iterator[Ints]:
        yield np.zeros((len(table), 0), np.int64)
        for name, known in classes.items():
            yield numbered(table[name], known)[0]

    info, length = facts.features, len(features.rows)
    starts = info.first_row(table["start"].to_numpy()).clip(max=length)
    stops = info.first_row(table["end"].to_numpy()).clip(starts + 1, length)
    return Timeline(
        table["video"][0],
        table["recording"][0],
        features if features.path.suffix == ".npz" else features.path,
        0,
        length,
        starts,
        stops,
        cutoffs_of(table, info, config.gap_s, config.least_seen_s).clip(max=length - 1),
        numbered(table["action"], facts.names.actions)[0],
        np.column_stack(list(columns(facts.names.parts))),
        np.column_stack(list(columns(facts.names.goals))),
        facts.width,
    )


def _names(table: pl.DataFrame, config: StepsConfig) -> Names:
    def classes(columns: Sequence[str]) -> dict[str, tuple[str, ...]]:
        found = {name: tuple(sorted(table[name].drop_nulls().unique())) for name in columns}
        return {name: names for name, names in found.items() if names}

    actions, parts = classes(["action"])["action"], classes(PARTS)
    part_of_action = {}
    for part, names in parts.items():
        counts: dict[str, Counter[int]] = defaultdict(Counter)
        for action, label in zip(table["action"], numbered(table[part], names)[0], strict=True):
            counts[action][int(label)] += int(label != NO_LABEL)
        part_of_action[part] = tuple(counts[action].most_common(1)[0][0] for action in actions)
    goals = classes(goal_levels(table)[: config.goals.levels] if config.goals.uses_goals else [])
    return Names(actions=actions, parts=parts, goals=goals, part_of_action=part_of_action)
