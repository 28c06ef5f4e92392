"""Runs decoding and encoding beside the model, each on one thread, a few frames apart."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

DEPTH = 2  # more gains 4% of speed at 1080p, and each one costs two whole pictures of memory


def prefetch[T](items: Iterable[T]) -> Generator[T]:
    """The same items and the same error, made on another thread before they are asked for."""
    iterator = iter(items)
    worker = ThreadPoolExecutor(1, "foreact-read")
    try:
        waiting = deque(worker.submit(next, iterator, None) for _ in range(DEPTH - 1))
        while (item := waiting.popleft().result()) is not None:
            waiting.append(worker.submit(next, iterator, None))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)


@contextmanager
def in_background[**P](work: Callable[P, object]) -> Iterator[Callable[P, None]]:
    """`work`, done in order on another thread. A later call, or the end, raises its error."""
    waiting: deque[Future[object]] = deque()

    def submit(*args: P.args, **kwargs: P.kwargs) -> None:
        waiting.append(worker.submit(work, *args, **kwargs))
        if len(waiting) >= DEPTH:
            waiting.popleft().result()

    with ThreadPoolExecutor(1, "foreact-write") as worker:
        yield submit
    for call in waiting:
        call.result()
