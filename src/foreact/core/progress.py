"""How the library reports on long work. Only the command line prints."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from foreact.core.addresses import masked, without_passwords

Update = Callable[[int, str], None]  # how many are done, and a few words of status

log = logging.getLogger("foreact")


def _hide_passwords(record: logging.LogRecord) -> bool:
    record.msg, record.args = without_passwords(record.getMessage()), None
    return True


log.addFilter(_hide_passwords)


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


class Faults:
    """What is wrong at present in work that goes on regardless. Each is logged once."""

    def __init__(self) -> None:
        self._by_topic: dict[str, str] = {}

    def __contains__(self, topic: str) -> bool:
        return topic in self._by_topic

    @property
    def present(self) -> list[str]:
        return list(self._by_topic.copy().values())

    def report(self, topic: str, message: str) -> None:
        if topic not in self._by_topic:
            log.warning(message)
        self._by_topic[topic] = masked(message)

    def clear(self, topic: str, message: str | None = None) -> None:
        if self._by_topic.pop(topic, None) and message:
            log.info(message)

    @contextmanager
    def guard(self, topic: str, consequence: str) -> Iterator[None]:
        """Any error in the block is reported in place of being raised, and success clears it."""
        try:
            yield
        except Exception as error:
            self.report(topic, f"{consequence}: {masked(str(error) or repr(error))}")
        else:
            self.clear(topic)
