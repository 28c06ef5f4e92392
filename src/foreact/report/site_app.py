"""The addresses of `watch`: one page for all cameras, their health and their metrics."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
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
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response

from foreact.report.alerts import is_urgent
from foreact.report.history import Entry
from foreact.report.html import render
from foreact.report.live_app import Answers
from foreact.report.status import CameraStatus, SiteStatus


class Watched(Protocol):
    def status(self) -> SiteStatus: ...

    def picture(self, camera: str) -> bytes | None: ...

    def recent(self) -> Sequence[Entry]: ...


def site_answers(title: str, out: Path, site: Watched) -> Answers:
    registry = CollectorRegistry()
    registry.register(_Metrics(site))
    ProcessCollector(registry=registry)

    def evidence(entry: Entry) -> dict[str, Path]:
        """Those that are there: a clip comes seconds later, and retention takes both away."""
        names = {"thumbnail": entry.thumbnail, "clip": entry.clip}
        paths = {kind: out / str(entry.event.camera) / n for kind, n in names.items() if n}
        return {kind: path for kind, path in paths.items() if path.is_file()}

    def health(request: Request) -> Response:
        status = site.status()
        return JSONResponse(status.to_dict(), 503 if status.verdict == "stalled" else 200)

    def view(request: Request) -> Response:
        events = [
            entry.to_dict() | {"urgent": is_urgent(entry.event), "kept": list(evidence(entry))}
            for entry in reversed(site.recent())
        ]
        return JSONResponse(site.status().to_dict() | {"events": events})

    def picture(request: Request) -> Response:
        jpeg = site.picture(request.path_params["camera"])
        return Response(jpeg, 200 if jpeg else 404, media_type="image/jpeg")

    def record(request: Request) -> Response:
        entries = (entry for entry in site.recent() if entry.key == request.path_params["key"])
        paths = (evidence(entry).get(request.path_params["kind"]) for entry in entries)
        return FileResponse(path) if (path := next(paths, None)) else Response(status_code=404)

    return {
        "/": lambda _: HTMLResponse(render("site.html", title=title)),
        "/health": health,
        "/metrics": lambda _: Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST),
        "/view": view,
        "/cameras/{camera}.jpg": picture,
        "/events/{key}/{kind}": record,
    }


class _Metrics(Collector):
    def __init__(self, site: Watched) -> None:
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
