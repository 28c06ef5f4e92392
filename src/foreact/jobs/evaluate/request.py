"""What one evaluation is asked to score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from foreact.core.errors import SettingError
from foreact.core.model_folder import Model, Part, Role
from foreact.core.progress import Progress
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.jobs.parallel import Parallelism


@dataclass(frozen=True)
class Request:
    """One model, or several that run together, or a predictions file, on one split."""

    dataset: Dataset
    split: Split
    part: str
    models: Sequence[Model]
    predictions: Path | None
    settings: Mapping[str, object]  # --set
    detector: str | None
    actions: Sequence[str]
    max_side: int | None
    device: str | None
    parallelism: Parallelism
    progress: Progress
    out: Path | None = None  # an existing folder, for the report and the model's predictions

    @property
    def parts(self) -> dict[Role, Part]:
        """Those of the named models."""
        return {
            role: Part(model, record)
            for model in self.models
            for role, record in model.manifest.parts.items()
        }

    def refuse_settings(self) -> None:
        if self.settings:
            raise SettingError("These scores have one fixed protocol. Leave out --set.")
