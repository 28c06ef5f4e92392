"""The training loop of every preset."""

import copy
import time
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from foreact.core.errors import TrainingError
from foreact.core.progress import log
from foreact.learning import distributed, hardware
from foreact.learning.checkpoint import Checkpoint, History
from foreact.learning.task import NamedBatch, Run, Task

CHECKPOINT_EVERY_S = 30.0


@hardware.tuned_cpu()
def fit(task: Task[Any, Any], run: Run) -> History:
    """Train `task.network` in place, going on from a checkpoint in the work folder if there is one.

    The network ends on the CPU, in eval mode, with the weights that validated best.
    """
    distributed.release_workers()
    trainer = _Trainer(task, run, hardware.device_for(run.device))
    history = trainer.checkpoint.history
    steps, validations = task.schedule.steps, task.schedule.validations
    validate_at = {-(-steps * (i + 1) // validations) for i in range(validations)}
    saved_at = time.monotonic()
    with run.progress.task(f"Training the {task.name}", steps) as update:
        while history.step < steps:
            trainer.step()
            if history.step in validate_at:
                trainer.validate()
            if history.step in validate_at or time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
                trainer.save()
                saved_at = time.monotonic()
            update(history.step, trainer.status())
    trainer.finish()
    distributed.wait_for_rank_zero()
    return history


class _Loss(nn.Module):
    """Puts the whole loss in one forward call, which distributed training needs to see."""

    def __init__(self, task: Task[Any, Any]) -> None:
        super().__init__()
        self.network, self._task = task.network, task

    def forward(self, batch: NamedBatch, step: int) -> dict[str, Tensor]:
        return self._task.loss(batch, step)


class _Trainer:
    def __init__(self, task: Task[Any, Any], run: Run, device: torch.device) -> None:
        self._task, self._seed, self._device = task, run.seed, device
        network = task.network.to(device)
        self._kept = copy.deepcopy(network) if task.schedule.averaging else network
        self._half = task.half_precision and hardware.has_bfloat16(device)
        if self._half and device.type == "cpu":
            hardware.run_slow_layers_in_float32(network)
        self._optimizer = task.optimizer()
        self._rates = [group["lr"] for group in self._optimizer.param_groups]
        self._terms: dict[str, list[float]] = defaultdict(list)  # since the last validation
        networks = {"network": network} | ({"average": self._kept} if self._averages else {})
        path = run.workdir / f"{task.name}.safetensors"
        self.checkpoint = Checkpoint(path, networks, self._optimizer)
        if path.exists():
            self.checkpoint.restore()
            log.info("Resuming the %s from step %d.", task.name, self.checkpoint.history.step)
        self._loss = distributed.data_parallel(_Loss(task))
        network.train()

    @property
    def _averages(self) -> bool:
        return self._kept is not self._task.network

    def step(self) -> None:
        task, device, step = self._task, self._device, self.checkpoint.history.step
        index = step * distributed.world_size() + distributed.rank()
        rng = np.random.default_rng([self._seed, index])
        torch.default_generator.manual_seed(int(rng.integers(2**62)))
        if device.type == "cuda":
            torch.cuda.manual_seed(torch.initial_seed())
        batch = hardware.send_to_device(task.batch(index, rng), device)
        with torch.autocast(device.type, torch.bfloat16, enabled=self._half):
            terms = self._loss(batch, step)
        own = torch.stack([term.sum() for term in terms.values()])
        totals = distributed.mean(own)
        if not own.isfinite().all():
            raise _not_finite(terms, batch, step)
        if not totals.isfinite().all():
            raise TrainingError("Another process's loss is not finite. See its message.")
        own.sum().backward()
        if task.schedule.clip_norm:
            nn.utils.clip_grad_norm_(task.network.parameters(), task.schedule.clip_norm)
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * task.rate_factor(step)
        self._optimizer.step()
        self._optimizer.zero_grad()
        if self._averages:
            self._average(min(task.schedule.averaging, step / (step + 9)))
        for name, total in zip(terms, totals.tolist(), strict=True):
            self._terms[name].append(total)
        self.checkpoint.history.step += 1

    def validate(self) -> None:
        history = self.checkpoint.history
        point = {name: float(np.mean(values)) for name, values in self._terms.items()}
        self._terms.clear()
        with torch.no_grad():
            # Each process has normalised by its own batches. Then all score the whole set, as
            # mAP and mean recall do not add up from shares.
            distributed.broadcast_tensors(self._kept.state_dict().values())
            score = distributed.broadcast_object(self._task.validate(self._kept.eval()))
        self._task.network.train()
        if score is not None:
            point["validation"] = score
            if history.best_score is None or score >= history.best_score:
                history.best_score = score
                self.checkpoint.best = copy.deepcopy(self._kept.state_dict())
        history.curve.append({"step": history.step} | point)

    def save(self) -> None:
        if distributed.rank() == 0:
            self.checkpoint.save()

    def status(self) -> str:
        recent = {name: values[-50:] for name, values in self._terms.items()}
        words = [f"{name} {sum(values) / len(values):.3f}" for name, values in recent.items()]
        if (best := self.checkpoint.history.best_score) is not None:
            words.append(f"validation {best:.4g}")
        return "  ".join(words)

    def finish(self) -> None:
        network = self._task.network
        network.load_state_dict(self.checkpoint.best or self._kept.state_dict())
        network.cpu().eval()
        for layer in network.modules():
            vars(layer).pop("forward", None)  # undoes run_slow_layers_in_float32

    @torch.no_grad()
    def _average(self, decay: float) -> None:
        kept, new = (
            [t for t in (*network.parameters(), *network.buffers()) if t.is_floating_point()]
            for network in (self._kept, self._task.network)
        )
        torch._foreach_lerp_(kept, new, 1 - decay)


def _not_finite(terms: dict[str, Tensor], batch: NamedBatch, step: int) -> TrainingError:
    name, term = next((name, term) for name, term in terms.items() if not term.sum().isfinite())
    wrong = (~term.isfinite()).expand(len(batch.names)).tolist()
    samples = list(dict.fromkeys(s for s, bad in zip(batch.names, wrong, strict=True) if bad))
    others = f" and {len(samples) - 3} more" if len(samples) > 3 else ""
    return TrainingError(
        f"The {name} loss is not finite at step {step}, on {'; '.join(samples[:3])}{others}. "
        "Check those labels, or lower learning_rate."
    )
