import os
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from foreact.cli.options import settings_of


def command(
    *datasets: Path,
    out: Path,
    preset: str | None = None,
    split: tuple[str, ...] = (),
    seed: int = 0,
    start: Annotated[str | None, Parameter(name="--from")] = None,
    detector: str | None = None,
    changes: Annotated[tuple[str, ...], Parameter(name="--set")] = (),
    device: str | None = None,
) -> None:
    """Train a model on data sets. After a kill, the same command goes on where it stopped.

    Parameters
    ----------
    datasets
        Data set folders.
    preset
        What to train: tubes-compact, actions, motion, steps-compact, intent, tpnet or tempagg.
        By default, that of --from, or else the one that fits the labels.
    out
        The model folder to make.
    split
        A column of splits.csv, once for each data set. By default the first.
    seed
        For the weights, the batches and the validation videos.
    start
        A model to go on from.
    detector
        For the actions preset: the model or hub detector whose tracks it learns from.
    changes
        KEY=VALUE changes one of the preset's settings.
    device
        cpu or cuda. By default CUDA when it is there.
    """
    from foreact.cli.progress import Bars, console
    from foreact.jobs.train import train

    model = train(
        *datasets,
        preset=preset,
        out=out,
        split=split,
        seed=seed,
        start=start,
        detector=detector,
        settings=settings_of(changes),
        device=device,
        progress=Bars(),
    )
    if os.environ.get("RANK", "0") != "0":  # under torchrun, the first process speaks for all
        return
    for role, part in model.manifest.parts.items():
        for name, score in part.validation.items():
            console.print(f"The {role}'s validation {name}: {score:.1f}")
    console.print(f"Wrote {out}. Try it: foreact run VIDEO --model {out}")
