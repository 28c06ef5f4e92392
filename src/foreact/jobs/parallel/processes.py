"""Workers on this machine. Loky's, unlike the standard library's, do not rerun a user's script."""

import _thread
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from loky import BrokenProcessPool, ProcessPoolExecutor

from foreact.core.cores import core_count
from foreact.core.signals import STOP_SIGNALS, interrupt, uninterrupted
from foreact.jobs.parallel.worker import Outcome, Payload, run_work


class Processes:
    """An executor for each worker, since a death fails all that its executor holds."""

    deaths: tuple[type[Exception], ...] = (BrokenProcessPool,)

    def __init__(self, payload: Payload, size: int) -> None:
        self.size, self._payload = size, payload
        self._executors: dict[int, ProcessPoolExecutor] = {}
        self._futures: dict[int, Future[Outcome]] = {}
        self._pipes = [Pipe(duplex=False) for _ in range(size)]

    def submit(self, slot: int, key: object) -> Future[Outcome]:
        with uninterrupted(), _hangups_blocked():  # `close` must know of all work that has begun
            try:
                self._futures[slot] = self._executors[slot].submit(_Worker.run, key)
            except KeyError, BrokenProcessPool:
                threads = str(max(1, core_count() // self.size))
                self._executors[slot] = ProcessPoolExecutor(
                    1,
                    initializer=_Worker.begin,
                    initargs=(self._payload, self._pipes[slot][0]),
                    env={"OMP_NUM_THREADS": threads, "POLARS_MAX_THREADS": threads},
                )
                self._futures[slot] = self._executors[slot].submit(_Worker.run, key)
        return self._futures[slot]

    def close(self) -> None:
        """Work that is under way is interrupted, and given the time to close its files."""
        with uninterrupted():
            for _, to_worker in self._pipes:
                to_worker.send_bytes(b"stop")
            wait(self._futures.values())
            for executor in self._executors.values():
                executor.shutdown(kill_workers=True)


@contextmanager
def _hangups_blocked() -> Iterator[None]:
    """New processes inherit this. Loky's resource tracker would die with a closed terminal."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _Worker:
    """What a worker process holds. It stops when its parent says so, or dies."""

    payload: Payload
    busy, stopping = threading.Lock(), threading.Event()

    @classmethod
    def begin(cls, payload: Payload, parent: Connection) -> None:
        cls.payload = payload
        for number in STOP_SIGNALS:
            signal.signal(number, cls._on_signal)
        threading.Thread(target=cls._listen, args=[parent], daemon=True).start()

    @classmethod
    def run(cls, key: object) -> Outcome:
        with cls.busy:
            if cls.stopping.is_set():
                raise KeyboardInterrupt
            return run_work(cls.payload, key)

    @classmethod
    def _on_signal(cls, *_: object) -> None:
        """A signal to the whole process group is the parent's to answer."""
        if cls.stopping.is_set() and cls.busy.locked():
            interrupt()

    @classmethod
    def _listen(cls, parent: Connection) -> None:
        with suppress(EOFError, OSError):  # on every system, the parent's death closes the pipe
            while parent.recv_bytes():
                cls._stop()
        cls._stop()
        with cls.busy:
            os._exit(1)

    @classmethod
    def _stop(cls) -> None:
        cls.stopping.set()
        if sys.platform == "win32":
            _thread.interrupt_main()
        else:  # a real signal ends a blocking call too
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
