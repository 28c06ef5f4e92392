from pathlib import Path

from foreact.cli.options import Flag


def command(site: Path, /, *, check: Flag = False) -> None:
    """Watch many cameras as a service, with alerts, clips and a history.

    Parameters
    ----------
    site
        A TOML file with a table for each camera. It is read again when it changes.
    check
        Open each camera once, send a test alert to each address, and end.
    """
    import cv2

    from foreact.core.progress import log
    from foreact.jobs.watch import watch

    cv2.setNumThreads(1)  # the cameras already share out the cores
    try:
        watch(site, check=check)
    except KeyboardInterrupt:
        if check:
            raise
        log.info("Stopped.")  # which is how a service ends well
