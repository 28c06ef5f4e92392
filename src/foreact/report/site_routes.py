"""What `watch` gives to programs: its health, its metrics and each camera's picture."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from foreact.report.live_app import Answers
from foreact.report.status import CameraStatus, SiteStatus


class Site(Protocol):
    def status(self) -> SiteStatus: ...

    def picture(self, camera: str) -> bytes | None: ...


def site_answers(site: Site) -> Answers:
    registry = CollectorRegistry()
    registry.register(_Metrics(site))
    ProcessCollector(registry=registry)

    def health(request: Request) -> Response:
        status = site.status()
        return JSONResponse(status.to_dict(), 503 if status.verdict == "stalled" else 200)

    def picture(request: Request) -> Response:
        jpeg = site.picture(request.path_params["camera"])
        return Response(jpeg, 200 if jpeg else 404, media_type="image/jpeg")

    return {
        "/health": health,
        "/metrics": lambda _: Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST),
        "/cameras/{camera}.jpg": picture,
    }


class _Metrics(Collector):
    def __init__(self, site: Site) -> None:
        self._site = site

    def collect(self) -> Iterator[Metric]:
        site, gauge, counter = self._site.status(), GaugeMetricFamily, CounterMetricFamily
        readings: list[tuple[Any, str, str, Callable[[CameraStatus], float]]] = [
            (gauge, "camera_online", "1 while it sends pictures", lambda c: c.status == "online"),
            (gauge, "people", "People in view", lambda c: c.presence.people),
            (gauge, "someone_down", "1 from a fall until they are up", lambda c: c.presence.down),
            (gauge, "delay_seconds", "From a frame's arrival to its result", lambda c: c.delay),
            (gauge, "camera_load", "The share of time that frames take", lambda c: c.load),
            (counter, "frames", "Frames looked at", lambda c: c.frames),
            (counter, "frames_analysed", "Frames that the models ran on", lambda c: c.analysed),
            (counter, "frames_dropped", "Frames not looked at", lambda c: c.dropped),
        ]
        for kind, name, meaning, read in readings:
            family = kind(f"foreact_{name}", meaning, labels=["camera"])
            for camera in site.cameras:
                family.add_metric([camera.name], read(camera))
            yield family
        events = counter("foreact_events", "Events", labels=["camera", "kind"])
        for labels, count in site.events.items():
            events.add_metric(labels, count)
        yield events
        yield gauge("foreact_messages_waiting", "Alerts and MQTT events not yet sent", site.waiting)
        yield counter("foreact_messages_delivered", "Alerts and MQTT events sent", site.delivered)
        yield gauge("foreact_faults", "Faults that /health lists", len(site.faults))
