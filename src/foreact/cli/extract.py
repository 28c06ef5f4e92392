from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def command(
    dataset: Path,
    /,
    *,
    encoder: str | None = None,
    rate: float | None = None,
    overwrite: Annotated[bool, Parameter(negative=())] = False,
    device: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> None:
    """Turn a data set's videos into features. Finished videos are skipped unless they changed.

    Parameters
    ----------
    dataset
        A data set folder.
    encoder
        Any timm name. By default that of the features already there, or else MobileNetV4.
    rate
        Rows a second. By default that of the features already there, or else 5.
    overwrite
        Discard the features that an earlier extract made.
    device
        cpu or cuda.
    workers
        How many videos to work on at once. By default one for each core, when that pays.
    cluster
        Work on Ray: local, or the HOST:PORT of a running cluster.
    """
    from foreact.cli.progress import Bars, console
    from foreact.jobs.extract import extract

    made = extract(
        dataset,
        encoder=encoder,
        rate=rate,
        overwrite=overwrite,
        device=device,
        workers=workers,
        cluster=cluster,
        progress=Bars(),
    )
    console.print(f"{dataset / 'features'} is up to date. Videos extracted now: {len(made)}.")
