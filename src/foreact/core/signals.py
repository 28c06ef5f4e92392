"""Ctrl-C, SIGTERM and a closed terminal all raise `KeyboardInterrupt`, so that files get closed."""

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

STOP_SIGNALS = [
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGBREAK if sys.platform == "win32" else signal.SIGHUP,  # type: ignore[attr-defined, unused-ignore]
]


def is_stopping() -> bool:
    """Whether this thread is cleaning up after a stop signal."""
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def interrupt(*_: object) -> None:
    """A signal handler. A second signal must not cut short the clean-up after the first."""
    if not is_stopping():
        raise KeyboardInterrupt


def interrupt_on_stop_signals() -> None:
    """For a process of our own. What `nohup` has ignored stays ignored."""
    for number in _handled_by(signal.SIG_DFL, signal.default_int_handler):
        signal.signal(number, interrupt)


@contextmanager
def orderly_stop() -> Iterator[None]:
    """In someone else's program: a signal that would kill it does so after the block's clean-up."""
    with _postponed(_handled_by(signal.SIG_DFL), meanwhile=interrupt):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A stop signal takes effect when the block is done."""
    left_alone = _handled_by(signal.SIG_IGN, None)
    with _postponed(set(STOP_SIGNALS) - set(left_alone), meanwhile=lambda: None):
        yield


@contextmanager
def _postponed(numbers: Iterable[signal.Signals], meanwhile: Callable[[], None]) -> Iterator[None]:
    received: list[int] = []

    def note(number: int, _: object) -> None:
        received.append(number)
        meanwhile()

    in_main = threading.current_thread() is threading.main_thread()  # no other hears signals
    handlers = {number: signal.signal(number, note) for number in numbers if in_main}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])


def _handled_by(*handlers: Any) -> list[signal.Signals]:
    return [number for number in STOP_SIGNALS if signal.getsignal(number) in handlers]
