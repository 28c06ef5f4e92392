"""Small stand-ins for the files and folders that the docs' examples name."""

import shutil
import zipfile

import numpy as np
import polars as pl

from foreact import import_labels
from foreact.core.model_folder import BUILTIN
from foreact.data.csv_text import write_csv
from foreact.data.synthetic_procedure import draw_video, plan
from tests.support import blocks
from tests.support.labels import cvat, cvat_box, cvat_task, cvat_track
from tests.support.videos import street, write_video
from tests.support.walks import SIZE, person, write_tracks

SPLITS = ("split1", "split2", "split3")
CLIPS = {f"take{n}": ("slide", "hop")[n % 2] for n in range(5)}


def video(path):
    write_video(path, street(12), rate=10)


def _clip(name):
    return blocks.block_clip(CLIPS[name], np.random.default_rng(list(CLIPS).index(name)))


def clips(path):
    for name in CLIPS:
        write_video(path / f"{name}.mp4", _clip(name)[0])


def clip_labels(path):
    size, tasks, tracks = (blocks.SIDE,) * 2, [], []
    for n, (name, action) in enumerate(CLIPS.items()):
        tasks.append(cvat_task(f"{name}.mp4", blocks.FRAMES, f"<id>{n}</id>", size))
        boxes = map(cvat_box, range(n * blocks.FRAMES, 10**6), _clip(name)[1], strict=False)
        tracks.append(cvat_track(action, *boxes, more=f'task_id="{n}"'))
    path.write_text(cvat(*tracks, meta=f"<project><tasks>{''.join(tasks)}</tasks></project>"))


def corrections(path):
    track = cvat_track("slide", *(cvat_box(frame, (240, 210, 290, 310)) for frame in range(12)))
    with zipfile.ZipFile(path, "w") as archive:
        meta = cvat_task("new.mp4", 12, size=(768, 576))
        archive.writestr("annotations.xml", cvat(track, meta=meta))


def actions(path):
    splits = blocks.write_blocks(path, 6) / "splits.csv"
    pl.read_csv(splits).select("video", **dict.fromkeys(SPLITS, "main")).write_csv(splits)


def predictions(path):
    rows = (f"take0,{frame},30,25,55,65,slide,1,0.9\n" for frame in range(blocks.FRAMES))
    path.write_text("video,frame,x1,y1,x2,y2,label,track,score\n" + "".join(rows))


def jaad(path):
    for folder in ("annotations", "split_ids/default"):
        (path / folder).mkdir(parents=True)
    for number, part in enumerate(["train", "val", "test"]):
        x = 100 + 10 * number
        tracks = [
            cvat_track(
                "pedestrian",
                *(
                    cvat_box(f, person(x + speed * f), id=who, action="walking", cross=crossing)
                    for f in range(70)
                ),
            )
            for who, speed, crossing in (("1b", 3, "crossing"), ("2b", 0, "not-crossing"))
        ]
        meta = cvat_task(frames=70, size=SIZE)
        (path / "annotations" / f"video_{number}.xml").write_text(cvat(*tracks, meta=meta))
        (path / "split_ids/default" / f"{part}.txt").write_text(f"video_{number}\n")


def imported_jaad(path):
    jaad(path.with_name("published"))
    import_labels(path.with_name("published"), out=path)


def kitchen(path):
    rng, rows = np.random.default_rng(0), []
    (path / "videos").mkdir(parents=True)
    for day in ("monday", "tuesday", "friday", "sunday"):
        steps = plan("tea", rng)[:3]
        draw_video(path / "videos" / f"{day}.mp4", steps, rng)
        rows += [(day, step.start, step.end, step.action, "make tea") for step in steps]
    write_csv(path / "segments.csv", ["video", "start", "end", "action", "goal"], rows)


def model(path):
    shutil.copytree(BUILTIN / "default", path)


MAKERS = {
    "clips": clips,
    "labels.xml": clip_labels,
    "corrected.zip": corrections,
    **dict.fromkeys(["data", "my-data", "jhmdb"], actions),
    "tubes.csv": predictions,
    "JAAD": jaad,
    "jaad": imported_jaad,
    "my-camera": lambda path: write_tracks(path, [[person(99 + 5 * f) for f in range(30)]] * 5),
    "kitchen": kitchen,
    "det.txt": lambda path: path.write_text("1,-1,241,211,50,100,0.9\n"),
    **dict.fromkeys(["mine", "my-model"], model),
    "models/{split}": lambda path: [model(path.with_name(split)) for split in SPLITS],
}


def provide(folder, names):
    """Makes those of `names` that are inputs of the docs, unless an earlier command has."""
    for name in (name.rstrip("/") for name in names):
        make = video if name.endswith((".mp4", ".avi")) else MAKERS.get(name)
        if make and not (folder / name).exists():
            make(folder / name)
