"""Keeps what a model learnt from out of its scores."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from foreact.core.errors import DataError
from foreact.core.model_folder import Model
from foreact.data.dataset import Dataset
from foreact.data.seen import without_seen
from foreact.data.splits import Split


def unseen_split(
    dataset: Dataset, whole: Split, part: str, models: Sequence[Model], *, include_seen: bool
) -> tuple[Split, list[str]]:
    """`whole` less what any of `models` has seen of `part`, and notes that say so.

    Asking for the validation part is asking for what the weights were chosen on, and asking for
    the training part is asking for everything.
    """
    videos = getattr(whole, part)
    if part == "train":
        return whole, []
    split, culprits = whole, []
    notes = [note for model in models for note in _unchecked(dataset, whole, part, model)]
    for model in models:
        records = model.manifest.all_data
        seen = [r.trained for r in records] + [r.validated for r in records if part == "test"]
        unseen = without_seen(dataset, split, part, filter(None, seen))
        if unseen != split:
            culprits.append(model.name)
        split = unseen
    if split == whole:
        return whole, notes
    who, kept = " or ".join(culprits), getattr(split, part)
    shortened = sum(split.span(part, video) != whole.span(part, video) for video in kept)
    counts = {"": len(videos) - len(kept), "the start of ": shortened}
    what = " and ".join(f"{words}{count}" for words, count in counts.items() if count)
    learnt = f"{who} learnt from {what} of the {len(videos)} {part} videos"
    if include_seen:
        return whole, [f"These scores are too high: {learnt}.", *notes]
    if not kept:
        raise DataError(
            f"{dataset.root}: {learnt} of {whole.name}, so nothing is left to score. Add new "
            "videos, choose another --split or --part, or score them anyway with --include-seen."
        )
    return split, [f"Left out of the scores: {learnt}.", *notes]


def is_from_0_1(model: Model) -> bool:
    """Whether a user trained it with foreact 0.1.0, which held out other videos."""
    return not model.is_shipped and any(record.trained is None for record in model.manifest.data)


def _unchecked(dataset: Dataset, split: Split, part: str, model: Model) -> Iterator[str]:
    """Without fingerprints, only the names of the data set and its split can be compared."""
    records = [record for record in model.manifest.all_data if record.trained is None]
    if any(record in model.manifest.data for record in records):
        yield (
            f"{model.name} does not record which videos it learnt from, so foreact cannot check "
            "that these are new to it."
        )
    elif records:
        yield (
            f"{model.name} started from a model that does not record its videos of "
            f"{', '.join(dict.fromkeys(r.name for r in records))}. Any of those would be scored."
        )
    for record in (record for record in records if record.name == dataset.name):
        with suppress(DataError):
            name = record.split if record.split != split.name else None
            used = split if name is None else dataset.split(name, as_in_0_1=True)
            validated = used.val if part == "test" or not record.val_videos else []
            spared = {video for each, video in used.spans if each == part}  # cut by time
            if seen := len({*used.train, *validated} & {*getattr(split, part)} - spared):
                yield (
                    f"These scores are too high: {model.name} was trained on {seen} of the {part} "
                    f"videos. Score it with --split {record.split} --part test."
                )
