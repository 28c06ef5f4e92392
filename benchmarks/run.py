"""`foreact run` from start-up to exit, beside decoding and encoding alone.

Needs the ffmpeg command.
"""

import compileall
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path
from statistics import median

from benchmarks.timing import FOREACT, Cost, cost_of

PACKAGE = Path(str(files("foreact")))
FFMPEG = ["ffmpeg", "-v", "error", "-y"]
PREDICT = "import foreact, sys\nfor result in foreact.predict(sys.argv[1]): pass"
RATE = 30


def street(folder: Path, size: str, bit_rate: str, frames: int) -> Path:
    """The sample clip's people, scaled, played at 30 frames a second and repeated."""
    once, path = folder / f"{size}.mp4", folder / f"{size}-{frames}.mp4"
    if not once.exists():
        coding = ["-s", size, "-b:v", bit_rate, "-preset", "superfast", "-bf", "0"]
        cost_of(*FFMPEG, "-r", RATE, "-i", PACKAGE / "builtin/sample.mp4", *coding, once)
    cost_of(*FFMPEG, "-stream_loop", -1, "-i", once, "-frames:v", frames, "-c", "copy", path)
    return path


def run_cost(video: Path, *options: object) -> Cost:
    return cost_of(*FOREACT, "run", video, "--out", video.parent / "out", "--overwrite", *options)


def first_result_s() -> float:
    started_at = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*FOREACT, "run", "--out", "-"], **pipes) as process:
        if not process.stdout.readline():
            raise RuntimeError("foreact run gave no result")
        return time.perf_counter() - started_at


def start_up() -> None:
    compileall.compile_dir(PACKAGE, quiet=2)  # as installing does
    python_s = min(cost_of(sys.executable, "-c", "").wall_s for _ in range(3))
    help_s = min(cost_of(*FOREACT, "--help").wall_s for _ in range(3))
    first_s = min(first_result_s() for _ in range(3))
    print(f"--help {help_s:.2f} s; first result {first_s:.2f} s; Python alone {python_s:.2f} s")


def speeds(title: str, video: Path, frames: int) -> None:
    decode, nowhere = [*FFMPEG, "-i", video], ["-f", "null", "-"]
    costs = {
        "run": run_cost(video),
        "run --no-video": run_cost(video, "--no-video"),
        "foreact.predict": cost_of(sys.executable, "-c", PREDICT, video),
        "floor: ffmpeg recodes": cost_of(
            *decode, "-c:v", "libx264", "-preset", "ultrafast", *nowhere
        ),
        "floor: ffmpeg decodes": cost_of(*decode, *nowhere),
    }
    print(f"{title}, {frames / RATE:.0f} s at {RATE} frames a second")
    for name, cost in costs.items():
        print(f"  {name:22}{frames / RATE / cost.wall_s:7.2f}× real time{cost.megabytes:6.0f} MB")


def growth(shorter: Path, longer: Path, frames: int) -> None:
    """Start-up, taken from runs of one frame, is left out. The long run lies amid short ones."""
    before = [run_cost(shorter) for _ in range(2)]
    long, after = run_cost(longer), [run_cost(shorter) for _ in range(2)]
    start_s = median(run_cost(shorter, "--duration", 0.01).wall_s for _ in range(3))
    short = Cost(*map(median, zip(*before, *after, strict=True)))
    short_ms = 1000 * (short.wall_s - start_s) / frames
    long_ms = 1000 * (long.wall_s - start_s) / (10 * frames)
    print(
        f"  ten times as long: {long_ms:.1f} ms a frame against {short_ms:.1f}, "
        f"{long.megabytes:.0f} MB ({long.megabytes / short.megabytes - 1:+.1%})"
    )


def main() -> None:
    start_up()
    with tempfile.TemporaryDirectory() as name:
        for title, size, bit_rate, frames, lengthened in [
            ("240p", "320x240", "500k", 300, True),
            ("1080p", "1920x1080", "10M", 300, True),
            ("4K", "3840x2160", "40M", 150, False),
        ]:
            speeds(title, video := street(Path(name), size, bit_rate, frames), frames)
            if lengthened:
                growth(video, street(Path(name), size, bit_rate, 10 * frames), frames)


if __name__ == "__main__":
    main()
