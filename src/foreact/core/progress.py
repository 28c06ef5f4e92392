"""How the library reports on long work. Only the command line prints."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

Update = Callable[[int, str], None]  # how many are done, and a few words of status

log = logging.getLogger("foreact")


class Progress:
    """Reports nothing. The command line passes a subclass that draws bars."""

    @contextmanager
    def task(self, title: str, total: int | None) -> Iterator[Update]:
        yield lambda done, status: None

    def over[T](self, items: Iterable[T], title: str, total: int | None) -> Iterator[T]:
        with self.task(title, total) as update:
            for done, item in enumerate(items, 1):
                yield item
                update(done, "")


QUIET = Progress()
