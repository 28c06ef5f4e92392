"""`foreact run` from start-up to exit, beside decoding alone. Needs the ffmpeg command.

`python -m benchmarks.run long` also runs 100 s of 1080p.
"""

import os
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

# Nothing heavy is imported here, since a child's peak memory starts from its parent's.
SAMPLE = files("foreact") / "builtin" / "sample.mp4"
FOREACT = [sys.executable, "-m", "foreact"]
DECODE = "import av, sys\nfor frame in av.open(sys.argv[1]).decode(video=0): pass"
RATE = 30


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    megabytes: float


def cost_of(*command: object) -> Cost:
    started_at = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            raise RuntimeError(output.read().decode())
    wall_s = time.perf_counter() - started_at
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def street(folder: Path, size: str, bit_rate: str, frames: int) -> Path:
    """The sample clip's people, scaled, played at 30 frames a second and repeated."""
    once, path = folder / f"{size}.mp4", folder / f"{size}-{frames}.mp4"
    ffmpeg = ["ffmpeg", "-v", "error", "-y"]
    if not once.exists():
        coding = ["-s", size, "-b:v", bit_rate, "-preset", "superfast", "-bf", "0"]
        cost_of(*ffmpeg, "-r", RATE, "-i", SAMPLE, "-frames:v", frames, *coding, once)
    cost_of(*ffmpeg, "-stream_loop", -1, "-i", once, "-frames:v", frames, "-c", "copy", path)
    return path


def report(title: str, video: Path, frames: int, *options: str) -> None:
    cost = cost_of(*FOREACT, "run", video, "--out", video.parent / "out", "--overwrite", *options)
    print(
        f"{title}, {frames / RATE:.0f} s: {frames / RATE / cost.wall_s:.2f}× real time, "
        f"{cost.wall_s / frames * 1000:.1f} ms a frame ({cost.cpu_s / frames * 1000:.1f} of CPU), "
        f"{cost.megabytes:.0f} MB"
    )


def first_result_s() -> float:
    started_at = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*FOREACT, "run", "--out", "-"], **pipes) as process:
        if not process.stdout.readline():
            raise RuntimeError("foreact run gave no result")
        return time.perf_counter() - started_at


def main(length: str = "short") -> None:
    python_s = min(cost_of(sys.executable, "-c", "").wall_s for _ in range(3))
    help_s = min(cost_of(*FOREACT, "--help").wall_s for _ in range(3))
    first_s = min(first_result_s() for _ in range(3))
    print(f"--help {help_s:.2f} s; first result {first_s:.2f} s; Python alone {python_s:.2f} s")
    with tempfile.TemporaryDirectory() as name:
        for title, size, bit_rate, lengths in [
            ("240p", "320x240", "500k", [100, 1000]),
            ("1080p", "1920x1080", "10M", [300, 3000] if length == "long" else [300]),
            ("4K", "3840x2160", "40M", [60]),
        ]:
            for frames in lengths:
                video = street(Path(name), size, bit_rate, frames)
                report(f"{title} with the video", video, frames)
            video, frames = street(Path(name), size, bit_rate, lengths[0]), lengths[0]
            report(f"{title} without it", video, frames, "--no-video")
            floor_s = cost_of(sys.executable, "-c", DECODE, video).wall_s
            print(f"{title} decoding alone: {frames / RATE / floor_s:.1f}× real time")


if __name__ == "__main__":
    main(*sys.argv[1:])
