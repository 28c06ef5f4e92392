"""Events and retained states for an MQTT broker, announced in Home Assistant's way."""

import hashlib
import json
import queue
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, get_args
from urllib.parse import unquote, urlsplit

from foreact.core.addresses import public_name
from foreact.core.errors import SettingError, require_extra
from foreact.core.progress import Faults
from foreact.core.results import EventKind
from foreact.report.history import Entry
from foreact.report.outbox import Message
from foreact.report.status import CameraStatus

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessage

PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEP_ALIVE_S = 20
ANSWER_S = 5.0
_TOPIC = re.compile(r"[\w.-]+(?:/[\w.-]+)*")
_NO_ANSWER = "no answer"


@dataclass(frozen=True)
class Broker:
    url: str = field(repr=False)
    topic: str = "foreact"
    discovery: str = "homeassistant"  # Home Assistant's prefix; empty for no discovery

    def __post_init__(self) -> None:
        require_extra("serve", "MQTT", "paho")
        is_address = False
        with suppress(ValueError):
            parts = urlsplit(self.url)
            is_address = bool(parts.scheme in PORTS and parts.hostname and parts.port != 0)
            is_address &= not (parts.path.strip("/") or parts.query or parts.fragment)
        if not is_address:
            raise SettingError(
                "its url is not a broker's address. Write the scheme mqtt or mqtts, then any user "
                "and password, the host and any port."
            )
        if not _TOPIC.fullmatch(self.topic) or not _TOPIC.fullmatch(self.discovery or "none"):
            raise SettingError("a topic is words with / between them, and no spaces, + or #.")

    @property
    def name(self) -> str:
        return public_name(self.url)

    def client(self, client_id: str = "") -> Client:
        """It connects once its loop is started, and again whenever the link is lost."""
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        client, parts = Client(CallbackAPIVersion.VERSION2, client_id), urlsplit(self.url)
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if parts.scheme == "mqtts":
            client.tls_set()
        client.reconnect_delay_set(1, 5)
        client.connect_async(parts.hostname or "", parts.port or PORTS[parts.scheme], KEEP_ALIVE_S)
        return client

    def check(self) -> str | None:
        """What is wrong, if anything. It publishes nothing, so a running site is not disturbed."""
        client, answers = self.client(), queue.SimpleQueue[str | None]()
        client.on_connect = lambda *said: answers.put(_refusal(said[3]))
        client.on_connect_fail = lambda *_: answers.put(_NO_ANSWER)
        client.loop_start()
        try:
            return answers.get(timeout=2 * ANSWER_S)
        except queue.Empty:
            return _NO_ANSWER
        finally:
            client.disconnect()


class Publisher:
    """A recipient of the outbox, whose messages are events, and the keeper of retained topics."""

    def __init__(self, broker: Broker, faults: Faults) -> None:
        self.broker, self.address, self.name = broker, f"{broker.url} {broker.topic}", broker.name
        self._faults, self._status = faults, f"{broker.topic}/status"
        self._held: dict[str, str] = {}  # what the broker is known to retain
        self._lock, self._connected = threading.Lock(), threading.Event()
        self._client = client = broker.client(f"foreact-{_slug(broker.topic)}")
        client.will_set(self._status, "offline", qos=1, retain=True)
        client.on_connect = lambda *said: self._on_connect(_refusal(said[3]))
        client.on_connect_fail = client.on_disconnect = lambda *_: self._on_connect(_NO_ANSWER)
        client.on_message = lambda *said: self._on_discovery(said[2])
        client.loop_start()

    def message(self, entry: Entry) -> Message:
        fields = {"event_type": entry.event.kind} | entry.to_dict()
        return Message(f"{self.broker.topic}/{entry.event.camera}/events", json.dumps(fields))

    def send(self, message: Message) -> str | None:
        if not self._connected.wait(ANSWER_S):
            return "not connected"
        return None if self._is_taken(message.title, message.body, retain=False) else _NO_ANSWER

    def update(self, cameras: Iterable[CameraStatus]) -> None:
        """Publishes what has changed, and clears what no longer exists."""
        if not self._connected.is_set():
            return
        wanted = {topic: text for camera in cameras for topic, text in self._retained(camera)}
        wanted[self._status] = "online"
        with self._lock:
            held, self._held = self._held, wanted.copy()
        for topic, text in (dict.fromkeys(held, "") | wanted).items():
            if held.get(topic) != text:
                self._client.publish(topic, text, retain=True)

    def close(self) -> None:
        self._client.on_connect_fail = self._client.on_disconnect = None
        if self._connected.is_set():  # a broker drops the will of a client that takes its leave
            self._is_taken(self._status, "offline", retain=True)
        self._client.disconnect()
        self._faults.clear("broker")

    def _is_taken(self, topic: str, text: str, *, retain: bool) -> bool:
        with suppress(RuntimeError, ValueError):  # the link has just been lost
            sent = self._client.publish(topic, text, qos=1, retain=retain)
            sent.wait_for_publish(ANSWER_S)
            return sent.is_published()
        return False

    def _on_connect(self, problem: str | None) -> None:
        if problem:
            self._connected.clear()
            self._faults.report("broker", f"{self.name}: cannot connect ({problem}). Retrying.")
            return
        with self._lock:
            self._held = dict.fromkeys(self._held, "?")  # it may have forgotten them
        if self.broker.discovery:
            self._client.subscribe(f"{self.broker.discovery}/+/{_slug(self.broker.topic)}/+/config")
        self._connected.set()
        self._faults.clear("broker", f"{self.name}: connected.")

    def _on_discovery(self, message: MQTTMessage) -> None:
        """An earlier start may have announced a camera or a zone that has since been removed."""
        with suppress(ValueError, LookupError, TypeError), self._lock:
            config = json.loads(message.payload)
            if message.retain and config["origin"]["name"] == "foreact":
                self._held.setdefault(message.topic, "?")
                if config["state_topic"].endswith(("/state", "/status")):
                    self._held.setdefault(config["state_topic"], "?")

    def _retained(self, camera: CameraStatus) -> Iterator[tuple[str, str]]:
        base = f"{self.broker.topic}/{camera.name}"
        yield f"{base}/state", json.dumps(asdict(camera.presence))
        for zone, presence in camera.zones.items():
            yield f"{base}/zones/{_slug(zone)}/state", json.dumps(asdict(presence))
        if camera.status != "starting":
            yield f"{base}/status", "online" if camera.status == "online" else "offline"
        if self.broker.discovery:
            yield from _discovery(self.broker, camera.name, tuple(camera.zones)).items()


@lru_cache(maxsize=512)
def _discovery(broker: Broker, camera: str, zones: tuple[str, ...]) -> dict[str, str]:
    """A device for the camera. Its counts are unavailable, not 0, while it cannot see."""
    node, base = _slug(broker.topic), f"{broker.topic}/{camera}"
    service = [{"topic": f"{broker.topic}/status"}]
    seeing = {"availability": [*service, {"topic": f"{base}/status"}], "availability_mode": "all"}
    entities: dict[tuple[str, str], dict[str, Any]] = {
        ("binary_sensor", "online"): {
            "name": "Online",
            "state_topic": f"{base}/status",
            "device_class": "connectivity",
            "payload_on": "online",
            "payload_off": "offline",
        },
        ("event", "events"): {
            "name": "Events",
            "state_topic": f"{base}/events",
            "event_types": get_args(EventKind),
            "qos": 1,
        },
    }
    for zone in (None, *zones):
        suffix, where = (f"_{_slug(zone)}", f" in {zone}") if zone else ("", "")
        state = seeing | {
            "state_topic": base + f"/zones/{_slug(zone or '')}" * bool(zone) + "/state"
        }
        entities["sensor", f"people{suffix}"] = state | {
            "name": f"People{where}",
            "value_template": "{{ value_json.people }}",
            "state_class": "measurement",
        }
        entities["binary_sensor", f"down{suffix}"] = state | {
            "name": f"Someone down{where}",
            "value_template": "{{ 'ON' if value_json.down else 'OFF' }}",
            "device_class": "safety",
        }
    device = {"identifiers": [f"{node}_{_slug(camera)}"], "name": camera, "model": "foreact"}
    shared = {"device": device, "origin": {"name": "foreact"}, "availability": service}
    return {
        f"{broker.discovery}/{component}/{node}/{_slug(camera)}_{name}/config": json.dumps(
            shared | {"unique_id": f"{node}_{_slug(camera)}_{name}"} | entity
        )
        for (component, name), entity in entities.items()
    }


def _slug(name: str) -> str:
    """Home Assistant takes only ASCII letters, digits, - and _. Different names stay different."""
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    return plain if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def _refusal(reason: Any) -> str | None:
    return str(reason) if reason.is_failure else None
