"""Delivers messages, each at least once, and never on the caller's thread."""

import base64
import hashlib
import itertools
import json
import math
import threading
import time
import uuid
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from filelock import FileLock

from foreact.core.progress import Faults, log
from foreact.core.writing import write_whole

RETRY_S = (0.5, 10.0)  # the first wait, which doubles, and the longest
PLAIN_AFTER = 6  # failures; the service may be refusing only the picture
MAX_WAITING = 10_000  # for one recipient
MAX_PICTURES_HELD = 100  # in memory for one recipient, when the disk takes nothing


class Message(NamedTuple):
    title: str
    body: str
    urgent: bool = False
    picture: bytes | None = None  # a JPEG

    def to_json(self) -> bytes:
        picture = self.picture and base64.b64encode(self.picture).decode()
        return json.dumps(self._asdict() | {"picture": picture}).encode()

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        fields = json.loads(data)
        return cls(**fields | {"picture": base64.b64decode(fields["picture"] or "") or None})


class Recipient(Protocol):
    address: str  # may hold secrets
    name: str  # to show

    def send(self, message: Message) -> str | None:
        """What went wrong, if anything."""


class Outbox:
    """Each recipient has its own queue and thread, so one that is down holds up no other.

    A message is a file under `folder` until it is delivered. The address is not stored: a later
    outbox sends what is left once it is given the same address.
    """

    def __init__(self, folder: Path, faults: Faults) -> None:
        self._folder, self._faults = folder, faults
        self._queues: dict[str, _Queue] = {}

    @property
    def waiting(self) -> int:
        return sum(len(queue.letters) for queue in self._queues.values())

    @property
    def delivered(self) -> int:
        return sum(queue.delivered for queue in self._queues.values())

    def use(self, recipients: Iterable[Recipient]) -> None:
        """Deliver to these, and to no others."""
        old, wanted = self._queues, {recipient.address: recipient for recipient in recipients}
        self._queues = {
            address: old.get(address) or _Queue(recipient, self._folder, self._faults)
            for address, recipient in wanted.items()
        }
        for address, queue in old.items():
            if address in wanted:
                queue.recipient = wanted[address]
            else:
                queue.close()

    def post(self, recipients: Iterable[Recipient], message: Message) -> None:
        for address in {recipient.address for recipient in recipients}:
            if queue := self._queues.get(address):
                queue.add(message)

    def close(self, patience_s: float, longest_s: float = math.inf) -> int:
        """Waits until nothing has been delivered for `patience_s`. Returns how many are left."""
        left, give_up_at = self.waiting, time.monotonic() + patience_s
        deadline = time.monotonic() + longest_s
        while left and time.monotonic() < min(give_up_at, deadline):
            time.sleep(0.02)
            if self.waiting < left:
                left, give_up_at = self.waiting, time.monotonic() + patience_s
        self.use(())
        return left


class _Queue:
    def __init__(self, recipient: Recipient, root: Path, faults: Faults) -> None:
        key = hashlib.sha256(recipient.address.encode(errors="replace")).hexdigest()[:12]
        self.recipient, self.delivered = recipient, 0
        self.letters: deque[Path | Message] = deque()  # a message is one that the disk refused
        self._folder, self._faults, self._topic = root / key, faults, f"delivery {key}"
        self._numbers = itertools.count(time.time_ns())
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._lock = FileLock(self._folder / "lock", thread_local=False)
        with suppress(OSError):  # a time-out is one: the files are then another process's to send
            self._folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(timeout=0)
            self.letters += sorted(self._folder.glob("*.json"))
        threading.Thread(target=self._deliver, name="foreact-outbox", daemon=True).start()

    def add(self, message: Message) -> None:
        letter: Path | Message
        letter = self._folder / f"{next(self._numbers):020}-{uuid.uuid4().hex[:8]}.json"
        try:
            write_whole(letter, message.to_json())
            self._faults.clear("outbox")
        except Exception as error:  # whatever ails the disk, the alert must go out
            self._faults.report("outbox", f"Alerts are sent, but cannot be kept on disk: {error}")
            crowded = len(self.letters) >= MAX_PICTURES_HELD
            letter = message._replace(picture=None) if crowded else message
        with self._changed:
            self.letters.append(letter)
            if len(self.letters) > MAX_WAITING:
                self._faults.report(
                    f"{self._topic} full",
                    f"{MAX_WAITING:,} messages wait for {self.recipient.name}, "
                    "so the oldest are dropped.",
                )
                _discard(self.letters[1])  # the first is being sent
                del self.letters[1]
            self._changed.notify()

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify()
        self._clear_faults()
        self._lock.release()

    def _deliver(self) -> None:
        failures = 0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.letters or self._closed.is_set())
            if self._closed.is_set():
                return
            problem, name = self._send(self.letters[0], failures), self.recipient.name
            if not problem:
                _discard(self.letters[0])
                with self._changed:
                    self.letters.popleft()
                self._clear_faults(f"Messages reach {name} again.")
                failures = 0
            elif not self._closed.is_set():
                self._faults.report(
                    self._topic, f"Messages do not reach {name} ({problem}). They are retried."
                )
                self._closed.wait(min(RETRY_S[0] * 2 ** min(failures, 10), RETRY_S[1]))
                failures += 1

    def _clear_faults(self, message: str | None = None) -> None:
        self._faults.clear(self._topic, message)
        self._faults.clear(f"{self._topic} full")

    def _send(self, letter: Path | Message, failures: int) -> str | None:
        try:
            message = Message.from_json(letter.read_bytes()) if isinstance(letter, Path) else letter
        except FileNotFoundError:
            return None
        except OSError, ValueError, TypeError, KeyError:
            log.warning(f"{letter}: this waiting message is damaged, and is dropped.")
            return None
        problem = self.recipient.send(message)
        if problem and message.picture and failures >= PLAIN_AFTER:
            problem = self.recipient.send(message._replace(picture=None))
        self.delivered += not problem
        return problem


def discard_older(folder: Path, before: float) -> None:
    """What waits for an address that is dead or no longer in use holds pictures too."""
    for letter in folder.glob(f"*/{'[0-9]' * 20}-*.json"):
        with suppress(OSError):
            if letter.stat().st_mtime < before:
                letter.unlink()


def _discard(letter: Path | Message) -> None:
    if isinstance(letter, Path):
        with suppress(OSError):
            letter.unlink()
