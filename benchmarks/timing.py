"""How the benchmarks time a call and a command.

Nothing heavy is imported here, since a child's peak memory starts from its parent's.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

FOREACT = [sys.executable, "-m", "foreact"]
NEEDS_DATA = 77  # the exit status of a benchmark that was skipped


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float  # with the processes that it started and waited for
    megabytes: float  # the peak of its largest process


def cost_of(*command: object) -> Cost:
    """Of a whole command, from start-up to exit."""
    started_at = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            raise RuntimeError(output.read().decode())
    wall_s = time.perf_counter() - started_at
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def times_s(
    work: Callable[[], object], repeats: int, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Of each of several calls. Take their least, their median or their mean."""
    spent_s = []
    for _ in range(repeats):
        started_at = clock()
        work()
        spent_s.append(clock() - started_at)
    return spent_s


def real_data(name: str) -> Path:
    """A data set's folder. Without it, the benchmark ends as skipped."""
    folder = Path(os.environ.get("FOREACT_SHARED", ""), "data", name)
    if not folder.is_dir():
        print(f"Skipped: needs {name} under $FOREACT_SHARED/data.")
        sys.exit(NEEDS_DATA)
    return folder
