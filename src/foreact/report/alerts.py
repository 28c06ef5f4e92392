"""Which events are worth an alert, what it says, and the services that carry it."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from foreact.core.errors import SettingError, require_extra
from foreact.core.results import Actor, Event, Result
from foreact.core.tube import PERSON
from foreact.report.html import clock
from foreact.report.outbox import Message
from foreact.report.overlay import EVENT_WORDS, URGENT, step_words

_TIME = r"([01]?\d|2[0-4])(?:[:.]([0-5]\d))?"
_CAMERA_WORDS = {"offline": "The camera is offline", "online": "The camera is back online"}


@dataclass(frozen=True)
class Hours:
    """In minutes of the local day. They may run past midnight."""

    start: int
    end: int

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(rf"\s*{_TIME}\s*(?:[-–]|to)\s*{_TIME}\s*", text)
        parts = [int(part or 0) for part in found.groups()] if found else [0] * 4
        start, end = 60 * parts[0] + parts[1], 60 * parts[2] + parts[3]
        if start == end or max(start, end) > 24 * 60:
            raise SettingError(f'{text!r} is no span of hours. Write it as "22:00-06:30".')
        return cls(start, end)

    def __contains__(self, moment: datetime) -> bool:
        minute = 60 * moment.hour + moment.minute
        if self.start < self.end:
            return self.start <= minute < self.end
        return not self.end <= minute < self.start


@dataclass(unsafe_hash=True)
class Service:
    """An address of Apprise's. Any part of it but the scheme may be a secret, the host too."""

    address: str = field(repr=False)
    name: str = field(init=False)

    def __post_init__(self) -> None:
        require_extra("serve", "Sending alerts", "apprise")
        import apprise

        scheme = re.match(r"\w{1,20}://", self.address)
        self.name = f"{scheme[0] if scheme else ''}***"
        if (plugin := apprise.Apprise.instantiate(self.address)) is None:
            raise SettingError(
                f"{self.name} is not an address that Apprise can notify. Write it as Apprise does, "
                "with its scheme first: json or jsons for a webhook, ntfy, tgram, mailto or slack."
            )
        self._takes_pictures, self._apprise = plugin.attachment_support, apprise.Apprise(plugin)

    def send(self, message: Message) -> str | None:
        """What went wrong, if anything. Never Apprise's own words, which may quote the address."""
        from apprise.attachment.memory import AttachMemory

        picture = None
        if message.picture and self._takes_pictures:
            picture = AttachMemory(message.picture, "alert.jpg", "image/jpeg")
        kind = "warning" if message.urgent else "info"
        with self._apprise.notify(
            message.body, message.title, kind, "text", attach=picture
        ) as sent:
            if sent:
                return None
            status = re.search(r"error=(\d{3})\b", " ".join(map(str, sent.logs())))
        return f"it answered {status[1]}" if status else "it refused, or did not answer"


def services(addresses: str | Iterable[str] | None) -> tuple[Service, ...]:
    return tuple(map(Service, [addresses] if isinstance(addresses, str) else addresses or ()))


@dataclass(frozen=True)
class Rule:
    """An event must pass every test that is given."""

    notify: tuple[Service, ...] = ()
    events: tuple[str, ...] = ()
    cameras: tuple[str, ...] = ()
    zones: tuple[str, ...] = ()  # the event's zone; if it has none, where its person is
    lines: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()  # the event's step, or what its person is doing
    hours: tuple[Hours, ...] = ()
    cooldown_s: float = 0.0

    def matches(self, event: Event, actor: Actor | None) -> bool:
        doing = [actor.action, actor.now and actor.now[0].name] if actor else []
        tests: list[tuple[Sequence[str], Sequence[object]]] = [
            (self.events, [event.kind]),
            (self.cameras, [event.camera]),
            (self.zones, [event.zone] if event.zone else zones_of(actor)),
            (self.lines, [event.line]),
            (self.actions, [event.action, *doing]),
        ]
        if any(wanted and not any(name in found for name in wanted) for wanted, found in tests):
            return False
        return not self.hours or any(
            datetime.fromisoformat(event.at or "") in hours for hours in self.hours
        )


class Rules:
    """A cooldown holds for one kind of event at one place, so a `fall` never mutes its `down`."""

    def __init__(self) -> None:
        self.rules: Sequence[Rule] = ()
        self._fired_s: dict[tuple[object, ...], float] = {}

    def fired_by(self, event: Event, actor: Actor | None, now_s: float) -> list[Rule]:
        fired = []
        for rule in self.rules:
            key = rule, event.camera, event.kind, event.zone, event.line, event.action
            rested = now_s - self._fired_s.get(key, -math.inf) >= rule.cooldown_s
            if rested and rule.matches(event, actor):
                self._fired_s[key] = now_s
                fired.append(rule)
        return fired


def actor_of(event: Event, result: Result | None) -> Actor | None:
    return next((a for a in result.actors if a.id == event.id), None) if result else None


def zones_of(actor: Actor | None) -> list[str]:
    return [name for name, outlook in actor.zones.items() if outlook.inside] if actor else []


def describe(event: Event, actor: Actor | None = None, category: str = PERSON) -> str:
    """ "Person 3 has fallen in bathroom"."""
    if event.kind in _CAMERA_WORDS:
        return _CAMERA_WORDS[event.kind]
    if event.id is None:
        return step_words(event)
    words = EVENT_WORDS[event.kind]
    place = f"{event.line} {event.direction}" if event.line else event.zone or ""
    if not place and (zones := zones_of(actor)):
        place = f"in {' and '.join(zones)}"
    return f"{category.capitalize()} {event.id} {words} {place}".strip()


def alert(event: Event, text: str, picture: bytes | None) -> Message:
    """Some services show only the body, so it repeats the title."""
    when = f"{clock(event.time)} into the video"
    if event.at:
        when = datetime.fromisoformat(event.at).isoformat(" ", "seconds")
    title = f"{event.camera}: {text}"
    return Message(title, f"{title} ({event.kind})\n{when}", is_urgent(event), picture)


def is_urgent(event: Event) -> bool:
    return event.kind in (*URGENT, "offline")
