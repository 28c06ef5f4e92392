import os
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from foreact.cli.options import Cluster, Device, Flag, Points, Repeated, Workers


def command(
    *sources: str,
    model: Repeated = (),
    out: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    overwrite: Flag = False,
    no_video: Flag = False,
    horizon: float = 1.0,
    zone: Repeated = (),
    line: Points = (),
    mask: Points = (),
    ground: Points = (),
    rotate: float = 0,
    actions: str | None = None,
    detections: Path | None = None,
    detector: str | None = None,
    detector_class: str = "person",
    max_side: int | None = None,
    fps: float | None = None,
    duration: float | None = None,
    record_gb: float = 2.0,
    blur: str | None = None,
    notify: Repeated = (),
    serve: Flag = False,
    host: str = "127.0.0.1",
    port: int | None = None,
    device: Device = None,
    workers: Workers = None,
    cluster: Cluster = None,
) -> None:
    """Watch videos or a camera, and write what is seen and foreseen.

    Parameters
    ----------
    sources
        Videos, folders of videos or of frames, a camera's number, a URL or feature files.
        Without one, the sample clip.
    model
        A model folder or a shipped model's name. Repeat it for several.
    out
        The folder for the results, or - for JSON lines on standard output.
        By default a new folder under runs/.
    overwrite
        Replace an earlier run's results in --out.
    no_video
        Leave out annotated.mp4, which is faster.
    horizon
        How many seconds ahead to forecast.
    zone
        NAME=x,y,x,y,... in pixels: two corners of a rectangle, or a polygon. Add :action=NAME,
        :stay=SECONDS, :people=COUNT or :point=centre; by default the feet count. Repeat it for
        several.
    line
        NAME=x,y,x,y in pixels. Feet that cross it give an event: forward is from its left to its
        right, looking from its first point to its second. Repeat it for several.
    mask
        x,y,x,y,... in pixels: two corners of a rectangle, or a polygon. Nobody is reported whose
        box's centre lies in it. Repeat it for several.
    ground
        x,y=X,Y: a point of the floor in pixels, then in metres. Four or more give everyone a
        place and a speed.
    rotate
        Turn the picture clockwise by 90, 180 or 270 degrees, before anything else.
    actions
        Names with commas between them, to recognise from their words alone.
    detections
        Your own boxes in place of the detector's: MOT text or a boxes.csv.
    detector
        A hub model in place of the shipped detector.
    detector_class
        What the hub detector is to find.
    max_side
        The longest side of the picture that the detector sees. Raise it for small people.
    fps
        Frames a second, for a folder of frames or a video whose timestamps are wrong.
    duration
        Stop after this many seconds of the source.
    record_gb
        The size at which a live source's annotated.mp4 ends.
    blur
        faces or people: cover them in the video, on the live page and in alerts.
    notify
        An address of Apprise's, such as ntfy://TOPIC, that gets an alert with a picture for each
        event. Repeat it for several.
    serve
        Show the run on a live page. A file then plays at its own pace.
    host
        The live page's address. Any other needs a token: FOREACT_TOKEN, or one that is made.
    port
        The live page's port. By default 8765, or any that is free.
    """
    import cv2

    from foreact.cli.progress import Bars, console
    from foreact.jobs.run import run

    cv2.setNumThreads(1)  # decoding, the model and encoding already share out the cores
    folder = run(
        *sources,
        model=model,
        out=out,
        overwrite=overwrite,
        video=not no_video,
        record_gb=record_gb,
        blur=blur,
        notify=notify,
        serve=serve,
        host=host,
        port=port,
        token=os.getenv("FOREACT_TOKEN"),
        progress=Bars(),
        horizon=horizon,
        zones=zone,
        lines=line,
        masks=mask,
        ground=ground,
        rotate=rotate,
        actions=actions,
        detections=detections,
        detector=detector,
        detector_class=detector_class,
        max_side=max_side,
        fps=fps,
        duration=duration,
        device=device,
        workers=workers,
        cluster=cluster,
    )
    if folder:
        console.print(f"To look through the results, open {folder / 'index.html'}")
        console.print(f"Wrote {_written(folder)}")


def _written(folder: Path) -> str:
    from foreact.report.run_folder import ANNOTATED, PREDICTIONS

    if (folder / PREDICTIONS).is_file():
        paths = (folder / name for name in (ANNOTATED, PREDICTIONS))
        return " and ".join(str(path) for path in paths if path.is_file())
    names = (name for name in (ANNOTATED, PREDICTIONS) if any(folder.glob(f"*/{name}")))
    return f"{' and '.join(names)} for each source under {folder}"
