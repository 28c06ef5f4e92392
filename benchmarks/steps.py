"""`steps-compact` on CaptainCook4D: its training, and a streamed prediction early and late."""

import tempfile
import time
from pathlib import Path

import numpy as np

import foreact
from benchmarks.timing import real_data
from foreact.data.features import read_features

ROWS, TIMED = 20_000, 1000


def main() -> None:
    data = real_data("captaincook4d")
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        model = foreact.train(data, preset="steps-compact", out=Path(folder, "model"))
        trained = time.perf_counter()
        foreact.evaluate(data, model)
        print(f"training: {trained - start:.1f} s; scoring: {time.perf_counter() - trained:.1f} s")
        stream, times_ms = foreact.Stream(model), []
        rows = read_features(min((data / "features").iterdir())).rows
        for place in range(ROWS):
            start = time.perf_counter()
            stream.step_features(rows[place % len(rows)], place)
            times_ms.append(1e3 * (time.perf_counter() - start))
    early, late = np.median(times_ms[:TIMED]), np.median(times_ms[-TIMED:])
    print(f"a prediction: {early:.2f} ms, 99% within {np.percentile(times_ms, 99):.2f} ms")
    print(f"after {ROWS} rows: {late:.2f} ms, {late / early:.2f}x")


if __name__ == "__main__":
    main()
