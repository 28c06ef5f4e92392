"""How many of the machine's cores a job may take."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

MAX_THREADS = 4  # small graphs and codecs gain nothing from more

_sharers = 1


def core_count() -> int:
    """`OMP_NUM_THREADS` if it is set, as for PyTorch; else this process's cores."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(asked))
    return os.process_cpu_count() or 1


def thread_count() -> int:
    """For one graph or one codec."""
    share = max(1, core_count() // _sharers)
    return share if "OMP_NUM_THREADS" in os.environ else min(share, MAX_THREADS)


@contextmanager
def sharing_cores(streams: int) -> Iterator[None]:
    """Graphs and codecs that are made in the block leave room for so many streams at once."""
    global _sharers
    before, _sharers = _sharers, streams
    try:
        yield
    finally:
        _sharers = before
