"""What travels to a worker and back, and what the worker does with it."""

import logging
import os
import secrets
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from foreact.core.errors import ForeactError
from foreact.core.progress import log


class Payload(NamedTuple):
    """The work. It is pickled between our own processes, and never to or from a file."""

    name: str  # tells one job's work from another's, on a worker that outlives both
    work: bytes
    folder: Path  # where relative paths start

    @classmethod
    def of(cls, work: Callable[..., object]) -> Self:
        import cloudpickle

        return cls(secrets.token_hex(8), cloudpickle.dumps(work), Path.cwd())


class Outcome(NamedTuple):
    result: Any
    error: Exception | None
    messages: list[tuple[int, str]]  # what the work logged, with each level

    def unpacked(self) -> Any:
        """Logs, raises and returns here as the work did there."""
        for level, text in self.messages:
            log.log(level, text)
        if self.error:
            raise self.error
        return self.result


class _LogCollector(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append((record.levelno, record.getMessage()))


def run_work(payload: Payload, key: object) -> Outcome:
    collector = _LogCollector()
    log.handlers, log.propagate = [collector], False
    log.setLevel(logging.INFO)
    try:
        return Outcome(_load_work(payload)(key, lambda words: None), None, collector.messages)
    except (ForeactError, OSError) as error:
        return Outcome(None, error, collector.messages)


@lru_cache(1)  # so that the models are loaded once in each worker
def _load_work(payload: Payload) -> Any:
    import cloudpickle
    import cv2

    if not payload.folder.is_dir():
        raise ForeactError(
            f"{payload.folder}: a worker cannot see this folder. "
            "Run from a disk that every machine of the cluster has at the same path."
        )
    os.chdir(payload.folder)
    cv2.setNumThreads(1)
    return cloudpickle.loads(payload.work)
