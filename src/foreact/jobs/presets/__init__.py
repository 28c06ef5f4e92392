"""The presets of `foreact train`. Each is a module, with `CONFIG` and `train(job, config)`."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

from foreact.core.errors import DataError, SettingError, suggest
from foreact.core.model_folder import Manifest, Model, PartRecord, Role
from foreact.core.progress import log
from foreact.core.settings import Settings
from foreact.data.dataset import Dataset
from foreact.data.seen import data_record
from foreact.data.splits import Split
from foreact.steps.per_track.labels import has_tracks

if TYPE_CHECKING:
    from foreact.learning.task import Run


@dataclass(frozen=True)
class Job:
    """One `train` command, as a preset sees it."""

    datasets: list[Dataset]
    split_names: list[str | None]
    run: Run
    folder: Path  # where the graphs go; it becomes the model folder
    start: Model | None  # --from
    detector: str | None  # --detector
    changes: Mapping[str, object]  # --set, already applied to the preset's settings
    borrowed: list[Model] = field(default_factory=list)  # a preset adds any other model it uses
    _used: dict[int, list[Split]] = field(default_factory=dict)  # by the data set's place

    def splits(self, val_share: float) -> list[tuple[Dataset, Split]]:
        """Each data set with its split, which is noted for `model.json`."""
        data = []
        for place, (dataset, name) in enumerate(zip(self.datasets, self.split_names, strict=True)):
            split = dataset.split(name, val_share=val_share, seed=self.run.seed)
            if not split.train:
                raise DataError(
                    f"{dataset.root / 'splits.csv'}: {split.name} has no training videos. "
                    "Mark some as train, or choose another --split."
                )
            self._used.setdefault(place, []).append(split)
            data.append((dataset, split))
        return data

    def manifest(self, preset: str, parts: dict[Role, PartRecord]) -> Manifest:
        """With every video that the parts have seen, here or in a model that they came from."""
        from_boxes = parts.keys() <= {"forecaster", "intent"}
        data = [
            data_record(self.datasets[place], *splits, from_boxes=from_boxes)
            for place, splits in self._used.items()
        ]
        earlier = {
            record.model_dump_json(): record
            for model in filter(None, [self.start, *self.borrowed])
            for record in model.manifest.all_data
        }
        return Manifest(
            preset=preset, seed=self.run.seed, data=data, inherited=[*earlier.values()], parts=parts
        )

    def keeping[S: Settings](self, config: S, fixed: Mapping[str, object], by: str) -> S:
        """`config` with the values that `by` leaves no choice of. They are by whole path."""
        kept = config.changed(fixed)
        for path in config.paths_of(self.changes):
            if attrgetter(path)(kept) != attrgetter(path)(config):
                raise SettingError(
                    f"{path} is {fixed[path]} in {by}, and cannot change. Leave out that --set, "
                    "or train afresh: name a --preset, and no --from."
                )
        return kept

    def warn_unused(self, config: Settings, unused: Callable[[str], bool], why: str) -> None:
        """Name each `--set` whose whole path is `unused`."""
        if paths := list(filter(unused, config.paths_of(self.changes))):
            log.warning("No effect from --set %s: %s.", ", ".join(paths), why)


@runtime_checkable
class Preset(Protocol):
    __name__: str
    CONFIG: Settings

    def train(self, job: Job, config: Any) -> dict[Role, PartRecord]: ...


def preset_name(preset: str | Preset) -> str:
    """A name as it is, once checked, or that of a preset's module."""
    if isinstance(preset, Preset):
        return preset.__name__.rpartition(".")[2].replace("_", "-")
    if not isinstance(preset, str):
        raise SettingError(
            f"{preset!r} is no preset. Give a name, or a module with CONFIG and train."
        )
    if preset not in _names():
        raise SettingError(f"Unknown preset {preset!r}. {suggest(preset, _names())}")
    return preset


def choose_preset(
    asked: str | None, datasets: Sequence[Dataset], detector: str | None, start: Model | None
) -> str:
    """With steps that belong to tracks, `steps-compact` stands for `intent`."""
    preset, reason = (asked, None) if asked else _fitting(datasets[0], detector, start)
    if preset == "steps-compact" and any(map(has_tracks, datasets)):
        preset, reason = "intent", "steps of each person"
    if reason:
        log.info("For %s, training %s.", reason, preset)
    return preset


def _fitting(dataset: Dataset, detector: str | None, start: Model | None) -> tuple[str, str]:
    """The preset, and what decided it."""
    if detector:
        return "actions", "a detector"
    if start and start.manifest.preset in _names():
        return start.manifest.preset, f"a start from {start.name}"
    if start and start.part("pose"):  # `default`, which a recipe trains
        return "tubes-compact", f"a start from {start.name}"
    has_videos = any(map(dataset.has_video, dataset.videos))
    if dataset.is_clips:
        return "tubes-compact", "clips with a class each"
    if dataset.has_boxes and dataset.actions and has_videos:
        return "tubes-compact", "boxes with actions"
    if dataset.has_segments or not dataset.has_boxes:
        return "steps-compact", "a table of steps"
    if has_videos:
        return "tubes-compact", "boxes of people"
    return "motion", "tracks without videos"


def _names() -> list[str]:
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return [name.replace("_", "-") for name in modules if not name.startswith("_")]


def load_preset(name: str) -> Preset:
    return cast(Preset, importlib.import_module(f"{__name__}.{name.replace('-', '_')}"))
