"""A live RTSP run through three server restarts and a change of size, with a slow model.

Needs `mediamtx` on PATH. `python -m benchmarks.live 1800` is the 30-minute run.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

from foreact.core.arrays import Image
from foreact.core.results import Result
from foreact.jobs.run import run
from foreact.report.run_folder import read_record, read_results
from foreact.stream import Stream
from tests.support.cameras import RtspCamera, age_s
from tests.support.videos import street

STEP_S = 0.5
RATE = 10
SIZES = [(256, 160), (256, 160), (320, 192), (320, 192)]  # between the restarts
DOWN_S = 2.0


def watch(url: str, folder: Path, duration_s: float) -> None:
    """The real run, in a process of its own. Notes each result's delay and the memory by then."""
    step = Stream.step

    def slow_step(stream: Stream, image: Image, time_s: float, detections: None) -> Result:
        done_at = time.monotonic() + STEP_S
        result = step(stream, image, time_s, detections)
        time.sleep(max(0, done_at - time.monotonic()))
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        print(time_s, age_s(image), pages * os.sysconf("SC_PAGE_SIZE") / 1e6, file=notes)
        return result

    with (folder / "notes.txt").open("w") as notes, mock.patch.object(Stream, "step", slow_step):
        run(url, out=folder / "run", duration=duration_s)


def main(duration_s: float = 32) -> None:
    walkers = [picture[120:360, 280:660].copy() for picture in street(100)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with RtspCamera(folder, SIZES[0], RATE, walkers) as camera:
            watcher = multiprocessing.get_context("spawn").Process(
                target=watch, args=(camera.url, folder, duration_s)
            )
            watcher.start()
            for camera.size in SIZES[1:]:
                watcher.join(duration_s / len(SIZES) - DOWN_S)
                camera.stop()
                time.sleep(DOWN_S)
                camera.start()
            watcher.join()
        record = read_record(folder / "run")
        people = {actor.id for result in read_results(folder / "run") for actor in result.actors}
        times_s, delays_s, megabytes = np.loadtxt(folder / "notes.txt").T
    settled = megabytes[times_s > duration_s / 10]
    print(
        f"{record.duration_s:.0f} s of RTSP at {RATE} frames a second, {STEP_S} s a step: "
        f"{record.frames} results, {record.dropped} dropped, {len(people)} tracks, "
        f"complete: {record.complete}"
    )
    gaps = ", ".join(f"{end - start:.1f} s" for start, end in record.gaps)
    print(f"gaps, for {len(SIZES) - 1} restarts of {DOWN_S:g} s: {gaps}")
    print(
        f"delay from capture to result: median {np.median(delays_s):.2f} s, "
        f"worst {delays_s.max():.2f} s (floor {STEP_S} s, limit {1 + STEP_S} s)"
    )
    print(
        f"memory after the first tenth: {settled.min():.0f} to {settled.max():.0f} MB, "
        f"{settled.max() / settled.min() - 1:+.1%} (limit +10%)"
    )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
