from pathlib import Path


def command(*folders: Path, out: Path | None = None) -> None:
    """Count people, entries, crossings and time, by the hour, over many runs.

    Parameters
    ----------
    folders
        Folders that `foreact run` or `foreact watch` wrote, or folders above them.
    out
        A new folder for summary.csv and its page. By default one under runs/.
    """
    from foreact.cli.progress import Bars, console
    from foreact.jobs.summary import summary
    from foreact.report.summary_page import TABLE

    folder = summary(*folders, out=out, progress=Bars())
    console.print(f"To see the charts, open {folder / 'index.html'}")
    console.print(f"Wrote {folder / TABLE}")
