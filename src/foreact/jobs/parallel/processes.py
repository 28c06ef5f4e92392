"""Workers on this machine. Loky's, unlike the standard library's, do not rerun a user's script."""

import os
import signal
import threading
import time
from concurrent.futures import Future

from loky import BrokenProcessPool, ProcessPoolExecutor

from foreact.core.cores import core_count
from foreact.jobs.parallel.worker import Outcome, Parcel, do

_parcel: Parcel  # in a worker


class Processes:
    """An executor for each worker, since a death fails all that its executor holds."""

    deaths: tuple[type[Exception], ...] = (BrokenProcessPool,)

    def __init__(self, parcel: Parcel, size: int) -> None:
        self.size, self._parcel = size, parcel
        self._executors: dict[int, ProcessPoolExecutor] = {}

    def submit(self, slot: int, key: object) -> Future[Outcome]:
        try:
            future: Future[Outcome] = self._executors[slot].submit(_do, key)
        except KeyError, BrokenProcessPool:
            threads = str(max(1, core_count() // self.size))
            self._executors[slot] = ProcessPoolExecutor(
                1,
                initializer=_begin,
                initargs=(self._parcel, os.getpid()),
                env={"OMP_NUM_THREADS": threads, "POLARS_MAX_THREADS": threads},
            )
            future = self._executors[slot].submit(_do, key)
        return future

    def close(self) -> None:
        for executor in self._executors.values():
            executor.shutdown(kill_workers=True)


def _begin(parcel: Parcel, parent: int) -> None:
    global _parcel
    _parcel = parcel
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()


def _end_with(parent: int) -> None:
    """An orphan would go on writing into the folder of the repeated command."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _do(key: object) -> Outcome:
    return do(_parcel, key)
