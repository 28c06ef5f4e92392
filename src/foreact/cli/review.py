from pathlib import Path


def command(
    folder: Path, /, *, out: Path | None = None, host: str = "127.0.0.1", port: int | None = None
) -> None:
    """Correct a run's bouts in the browser, into a data set that `train` takes.

    Parameters
    ----------
    folder
        A folder that `foreact run` wrote, for one video or many.
    out
        The data set's folder. By default `reviewed` in the run's. An earlier review there goes on.
    host
        The page's address.
    port
        The page's port. By default 8765, or any that is free.
    """
    from foreact.cli.progress import Bars
    from foreact.jobs.review import review

    review(folder, out=out, host=host, port=port, progress=Bars())
