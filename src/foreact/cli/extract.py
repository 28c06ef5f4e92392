from pathlib import Path

from foreact.cli.options import Cluster, Device, Flag, Workers


def command(
    dataset: Path,
    /,
    *,
    encoder: str | None = None,
    rate: float | None = None,
    overwrite: Flag = False,
    device: Device = None,
    workers: Workers = None,
    cluster: Cluster = None,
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
