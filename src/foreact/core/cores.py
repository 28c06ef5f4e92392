"""How many of the machine's cores a job may take."""

import os

MAX_THREADS = 4  # small graphs and codecs gain nothing from more


def core_count() -> int:
    """`OMP_NUM_THREADS` if it is set, as for PyTorch; else this process's cores."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(asked))
    return os.process_cpu_count() or 1


def thread_count() -> int:
    """For one graph or one codec."""
    return core_count() if "OMP_NUM_THREADS" in os.environ else min(core_count(), MAX_THREADS)
