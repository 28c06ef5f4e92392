"""The presets of `foreact train`. Each is a module, with `CONFIG` and `train(job, config)`."""

import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from foreact.core.errors import DataError, SettingError, suggest
from foreact.core.model_folder import DataRecord, Model, PartRecord, Role
from foreact.core.settings import Settings
from foreact.data.dataset import Dataset
from foreact.data.splits import Split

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
    used: dict[Path, DataRecord] = field(default_factory=dict)

    def splits(self, val_share: float) -> list[tuple[Dataset, Split]]:
        """Each data set with its split, which is noted for `model.json`."""
        data = []
        for dataset, name in zip(self.datasets, self.split_names, strict=True):
            split = dataset.split(name, val_share=val_share, seed=self.run.seed)
            if not split.train:
                raise DataError(
                    f"{dataset.root / 'splits.csv'}: {split.name} has no training videos. "
                    "Mark some as train, or choose another --split."
                )
            self.used[dataset.root] = DataRecord(
                name=dataset.name,
                split=split.name,
                train_videos=len(split.train),
                val_videos=len(split.val),
            )
            data.append((dataset, split))
        return data


class Preset(Protocol):
    CONFIG: Settings

    def train(self, job: Job, config: Any) -> dict[Role, PartRecord]: ...


def check_preset(name: str) -> None:
    names = [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]
    if name not in names:
        raise SettingError(f"Unknown preset {name!r}. {suggest(name, names)}")


def load_preset(name: str) -> Preset:
    return cast(Preset, importlib.import_module(f"{__name__}.{name.replace('-', '_')}"))
