"""What a model or a data set holds."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foreact.core.errors import ForeactError
from foreact.core.model_folder import MANIFEST, Model, load_model, shipped_model, shipped_models

if TYPE_CHECKING:
    from foreact.data.dataset import Dataset

Facts = dict[str, Any]


def info(target: str | Path | None = None) -> Facts:
    """The facts of a model or a data set, by name. Without `target`, the shipped models."""
    if target is None:
        return {name: _overview(shipped_model(name)) for name in shipped_models()}
    path, shipped = Path(target), shipped_models()
    if (path / MANIFEST).is_file() or (str(target) in shipped and not any(path.glob("*.csv"))):
        return _model_facts(load_model(target))
    if not path.is_dir():
        raise ForeactError(
            f"{target}: no such folder. Name a model folder, a data set folder, "
            f"or a shipped model: {', '.join(shipped)}."
        )
    from foreact.data.dataset import Dataset

    return _dataset_facts(Dataset(path))


def _overview(model: Model) -> Facts:
    manifest = model.manifest
    return _present(
        {
            "preset": manifest.preset,
            "parts": list(manifest.parts),
            "megabytes": round(sum(len(model.read(name)) for name in manifest.files) / 1e6, 2),
            "trained on": [
                f"{data.name} (split {data.split}: {data.train_videos:,} train, "
                f"{data.val_videos:,} val)"
                for data in manifest.all_data
            ],
            "test scores": manifest.scores,
        }
    )


def _model_facts(model: Model) -> Facts:
    facts = {"model": str(model.folder), **_overview(model), "seed": model.manifest.seed}
    for role, part in model.manifest.parts.items():
        facts[role] = _present(part.model_dump(exclude={"curve", "facts"}))
    return facts


def _dataset_facts(dataset: Dataset) -> Facts:
    videos = dataset.videos
    return _present(
        {
            "data set": str(dataset.root),
            "imported from": dataset.source,
            "videos": len(videos),
            "with pictures": sum(map(dataset.has_video, videos)),
            "boxes": _box_facts(dataset) if dataset.has_boxes else None,
            "segments": _segment_facts(dataset) if dataset.has_segments else None,
            "features": _feature_facts(dataset),
            "splits": _split_facts(dataset),
        }
    )


def _box_facts(dataset: Dataset) -> Facts:
    from foreact.data.boxes import NO_TRACK

    table = dataset.box_table
    return {
        "rows": len(table),
        "frames": table.n_unique(["video", "frame"]),
        "tracks": sum(
            len({*dataset.boxes(v).tracks.tolist()} - {NO_TRACK}) for v in dataset.videos
        ),
        "labels": dict(table["label"].value_counts(sort=True).iter_rows()),
    }


def _segment_facts(dataset: Dataset) -> Facts:
    from foreact.data.segments import goal_levels

    table = dataset.segment_table
    facts: Facts = {
        "rows": len(table),
        "hours": round(float((table["end"] - table["start"]).sum()) / 3600, 2),
    }
    for column in ("action", "verb", "noun", *goal_levels(table), "view"):
        facts[column] = dict(Counter(table[column].drop_nulls()).most_common())
    return _present(facts)


def _feature_facts(dataset: Dataset) -> Facts:
    from foreact.data.features import FeatureStore, read_features

    store = FeatureStore(dataset.root)
    if not store.info_path.is_file():
        return {}
    paths, about = [path for video in dataset.videos if (path := store.path(video))], store.info()
    facts = {"videos": len(paths), "encoder": about.encoder, "rows a second": about.rate}
    return facts | ({"width": read_features(paths[0]).rows.shape[1]} if paths else {})


def _split_facts(dataset: Dataset) -> Facts:
    """As `splits.csv` states them, before any missing part is held out."""
    from foreact.data.splits import PARTS, read_splits

    path = dataset.root / "splits.csv"
    return {
        name: {part: len(getattr(split, part)) for part in PARTS}
        for name, split in (read_splits(path) if path.is_file() else {}).items()
    }


def _present(facts: Facts) -> Facts:
    return {name: value for name, value in facts.items() if value not in (None, [], {})}
