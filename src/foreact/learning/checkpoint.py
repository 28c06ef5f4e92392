"""Everything that a killed run needs to go on, in one safetensors file."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from foreact.core.errors import TrainingError
from foreact.core.model_folder import PartRecord
from foreact.core.settings import Settings
from foreact.core.writing import whole_file

Weights = dict[str, Tensor]


@dataclass
class History:
    """How far training has come."""

    step: int = 0
    best_score: float | None = None
    curve: list[dict[str, float]] = field(default_factory=list)  # step, loss terms, validation

    def record(self, kind: str, config: Settings, score_name: str) -> PartRecord:
        """The trained part's entry in `model.json`, to which a part adds its classes and facts."""
        validation = {} if self.best_score is None else {score_name: self.best_score}
        settings = config.model_dump(mode="json")
        return PartRecord(kind=kind, settings=settings, validation=validation, curve=self.curve)


@dataclass
class Checkpoint:
    path: Path
    networks: dict[str, nn.Module]
    optimizer: torch.optim.Optimizer
    history: History = field(default_factory=History)
    best: Weights = field(default_factory=dict)

    def save(self) -> None:
        groups = {name: network.state_dict() for name, network in self.networks.items()}
        groups |= {f"optimizer{i}": s for i, s in self.optimizer.state_dict()["state"].items()}
        groups["best"] = self.best
        tensors = {
            f"{group}/{name}": tensor.detach().contiguous()
            for group, weights in groups.items()
            for name, tensor in weights.items()
        }
        with whole_file(self.path) as draft:
            save_file(tensors, draft, {"history": json.dumps(asdict(self.history))})

    def restore(self) -> None:
        groups: dict[str, Weights] = defaultdict(dict)
        try:
            with safe_open(self.path, "pt") as file:
                self.history = History(**json.loads(file.metadata()["history"]))
                for key in file.keys():  # noqa: SIM118 (not a dict)
                    group, name = key.split("/", 1)
                    groups[group][name] = file.get_tensor(key).clone()
        except SafetensorError as error:
            raise TrainingError(
                f"{self.path}: damaged ({error}). Delete it to start over."
            ) from None
        for name, network in self.networks.items():
            network.load_state_dict(groups.pop(name))
        self.best = groups.pop("best", {})
        saved = self.optimizer.state_dict()
        saved["state"] = {int(name.removeprefix("optimizer")): s for name, s in groups.items()}
        self.optimizer.load_state_dict(saved)
        # The file holds contiguous tensors, and fused optimizers need each parameter's own layout.
        for parameter, state in self.optimizer.state.items():
            for name, value in state.items():
                if value.shape == parameter.shape:
                    state[name] = torch.empty_like(parameter).copy_(value)
