"""`run`, `extract` and `evaluate` on many videos: one process, two workers, Ray, and the floor.

Needs the `train` and `cluster` extras, and the ffmpeg command.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.run import street
from benchmarks.timing import FOREACT, cost_of

FRAMES, SIZE = 100, "320x240"
DECODE = "import av, sys\nfor path in sys.argv[1:]:\n for _ in av.open(path).decode(video=0): pass"
PYTHON = {
    "run": "run(data + '/videos', out=data + '-out')",
    "extract": "extract(data)",
    "evaluate": "evaluate(data, 'default')",
}
WAYS = {
    "one process": ["--workers", 1],
    "two workers": ["--workers", 2],
    "a local Ray": ["--workers", 2, "--cluster", "local"],
}


def write_dataset(root: Path, clip: Path, count: int) -> list[Path]:
    """Copies of `clip`, each labelled with one still box."""
    (root / "videos").mkdir(parents=True)
    boxes = [f"v{v},{f},99,60,119,110,walk" for v in range(count) for f in range(FRAMES)]
    (root / "boxes.csv").write_text("\n".join(["video,frame,x1,y1,x2,y2,label", *boxes]))
    (root / "splits.csv").write_text("video,all\n" + "".join(f"v{v},test\n" for v in range(count)))
    return [shutil.copy(clip, root / "videos" / f"v{video}.mp4") for video in range(count)]


def compare(folder: Path, job: str, count: int) -> None:
    data = folder / job
    videos = write_dataset(data, street(folder, SIZE, "500k", FRAMES), count)
    arguments = {
        "run": [data / "videos", "--out", folder / "out", "--overwrite"],
        "extract": [data],
        "evaluate": [data, "--model", "default"],
    }[job]
    if job == "extract":
        cost_of(*FOREACT, job, *arguments)  # the encoder is exported once for a data set
    floor_s = cost_of(sys.executable, "-c", DECODE, *videos).wall_s
    print(f"{job}, {count} videos of {FRAMES} frames at {SIZE}; decoding alone {floor_s:.1f} s")
    alone_s = 0.0
    commands = {way: [*FOREACT, job, *arguments, *options] for way, options in WAYS.items()}
    script = f"import foreact, sys; data = sys.argv[1]; foreact.{PYTHON[job]}"
    commands["Python, at its defaults"] = [sys.executable, "-c", script, data]
    for way, command in commands.items():
        for features in data.glob("features/*.npy"):
            features.unlink()
        cost = cost_of(*command)
        alone_s = alone_s or cost.wall_s
        rate = count * FRAMES / cost.wall_s
        print(f"  {way}: {cost.wall_s:.1f} s, {rate:.0f} frames/s, {alone_s / cost.wall_s:.2f}×")


def main(scale: int = 1) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for job, count in {"run": 12, "extract": 60, "evaluate": 12}.items():
            compare(Path(folder), job, count * scale)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
