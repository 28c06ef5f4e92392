import re
from pathlib import Path

from foreact.core.errors import SettingError


def command(
    *paths: Path,
    out: Path,
    videos: Path | None = None,
    format: str | None = None,
    action: tuple[str, ...] = (),
    tier_as_class: bool = False,
    goal: str | None = None,
    fps: float | None = None,
    size: str | None = None,
    offset: float | None = None,
    first_frame: int = 0,
    rename: tuple[str, ...] = (),
    drop: tuple[str, ...] = (),
    keep: Path | None = None,
    features: Path | None = None,
    feature_rate: float | None = None,
    skip_missing: bool = False,
) -> None:
    """Turn label files into a data set. Your files are not changed, and videos are only linked.

    Parameters
    ----------
    paths
        Label files, archives or folders.
    out
        The data set folder to make.
    videos
        The folder that holds the videos, or the one video. By default they are looked for beside
        the labels.
    format
        By default the content tells. Yours: cvat, label-studio, mot, ava, elan, elan-table,
        boris, clips, table, run. Published: jaad, act, jhmdb, yowo, assembly101, coin,
        epic-kitchens, frame-lists.
    action
        The CVAT attribute, ELAN tier or table column that holds the action. Repeat it for several.
    tier_as_class
        Take each ELAN tier's name as the action, whatever its annotations say.
    goal
        The ELAN tier or table column that holds the goal.
    fps
        The frames a second that a table's frames or timecodes count in, if not the video's own,
        or the rate where no video file tells.
    size
        WIDTHxHEIGHT that a table's boxes were drawn on, or the size where no video file tells.
    offset
        The labels' time, in seconds, at each video's first frame: 900 for AVA's usual clips.
    first_frame
        1 if a table counts frames from 1.
    rename
        OLD=NEW renames a class, or joins it to another.
    drop
        A class to leave out.
    keep
        A text file of the only classes to keep, one a line.
    features
        A folder of published features: LMDB stores, or one .npy for each video.
    feature_rate
        Rows a second of those features. By default, the frame rate.
    skip_missing
        Drop the labels of videos that are not there, and go on.
    """
    from foreact.cli.progress import Bars
    from foreact.jobs.import_ import import_labels

    if malformed := [change for change in rename if not re.fullmatch(r".+=.*\S.*", change)]:
        raise SettingError(f"--rename {malformed[0]} lacks a name. Write OLD=NEW.")
    if size is not None and not re.fullmatch(r"\d+[xX×]\d+", size):
        raise SettingError(f"--size is {size!r}. Write WIDTHxHEIGHT, such as 1920x1080.")
    summary = import_labels(
        *paths,
        out=out,
        format=format,
        progress=Bars(),
        videos=videos,
        action=action,
        tier_as_class=tier_as_class,
        goal=goal,
        fps=fps,
        size=size and re.split("[xX×]", size),
        offset=offset,
        first_frame=first_frame,
        rename=dict(change.rsplit("=", 1) for change in rename),
        drop=drop,
        keep=keep,
        features=features,
        feature_rate=feature_rate,
        skip_missing=skip_missing,
    )
    print(summary)
