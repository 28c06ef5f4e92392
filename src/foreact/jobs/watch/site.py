"""What a site file asks for. All of it is checked here, before anything starts."""

import inspect
import itertools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args

from pydantic import Field

from foreact.core.errors import ForeactError, SettingError
from foreact.core.model_folder import MANIFEST, Model, load_model
from foreact.core.progress import log
from foreact.core.results import EventKind
from foreact.core.scene import Scene
from foreact.data.features import SUFFIXES as FEATURE_SUFFIXES
from foreact.jobs.run import run
from foreact.jobs.run.pipeline import Pipeline, check_timing
from foreact.jobs.run.sources import Origin, origin_of, videos_in
from foreact.jobs.watch.site_file import Place, SiteFile
from foreact.report.alerts import Hours, Rule, Service
from foreact.report.blur import check_blur
from foreact.report.mqtt import Broker
from foreact.stream import Stream
from foreact.video.cameras import checked_url

MAX_CAMERAS = 256
_NAME = re.compile(r"\w(?:[\w -]{0,58}\w)?")  # safe as a folder, in a topic and in a URL
_ENDLESS = {"duration": None}
_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def _keywords(*functions: Callable[..., Any]) -> dict[str, Any]:
    """Those that a file can give, each with its type if that is a plain one."""
    plain = {bool, int, float, str, type(None)}
    return {
        name: p.annotation if set(get_args(p.annotation) or [p.annotation]) <= plain else None
        for function in functions
        for name, p in inspect.signature(function).parameters.items()
        if p.kind is p.KEYWORD_ONLY and name not in ("on_event", "progress", "keep_tubes")
    }


# The keywords of `run` are taken from their definitions, so a new one needs no change here.
_STREAM_KEYS = _keywords(Stream)
_PIPELINE_KEYS = _keywords(Pipeline) | _STREAM_KEYS
_CAMERA_KEYS = (*_PIPELINE_KEYS, "model", "video", "notify", "max_fps")
_SITE_KEYS = (
    *(key for key in _keywords(run) if key not in _CAMERA_KEYS),
    *("record_days", "mqtt", "alerts", "cameras"),
)


@dataclass(frozen=True, repr=False)  # a repr would show the password
class CameraPlan:
    name: str
    source: Path | str | int
    models: tuple[Model, ...]
    options: dict[str, Any]  # of `Pipeline`
    video: bool
    max_fps: float
    scene: Scene = field(compare=False)
    actions: tuple[str, ...] = field(compare=False)  # that its models know

    def but_for_shapes(self) -> CameraPlan:
        """What a camera must restart for."""
        shapes = ("zones", "lines", "masks")
        return replace(self, options={k: v for k, v in self.options.items() if k not in shapes})

    def open(self) -> Pipeline:
        origin = origin_of(self.source)
        # A camera's duration runs on through its outages, so no single link may count it.
        return Pipeline(origin, self.models, **self.options | ({} if origin.path else _ENDLESS))


class Startup(NamedTuple):
    """What only a restart can change."""

    out: Path
    workers: int | None
    serve: bool
    host: str
    port: int | None
    token: str | None


@dataclass(frozen=True, repr=False)
class Site:
    startup: Startup
    cameras: dict[str, CameraPlan]
    rules: tuple[Rule, ...]
    broker: Broker | None
    record_days: float
    record_gb: float

    @property
    def services(self) -> list[Service]:
        return list(dict.fromkeys(service for rule in self.rules for service in rule.notify))


def read_site(path: Path, text: str | None = None) -> Site:
    """Paths in the file are relative to its folder. `text` stands in for what it holds."""
    file = SiteFile(path, text)
    file.check_keys((), (*_SITE_KEYS, *_CAMERA_KEYS))
    if file.get(("cluster",)):
        raise file.error(("cluster",), "cameras are watched in one process. Leave it out.")
    if file.get(("overwrite",), bool):
        log.warning(f"{path}: overwrite has no effect, since watch only adds to its records.")
    cameras = {name: _camera(file, name) for name in camera_names(file)}
    rules = [_rule(file, place, cameras) for place in file.items(("alerts",))]
    for name in cameras:
        if notify := _services(file, own_or_shared(file, name, "notify")):
            rules.append(Rule(notify, cameras=(name,)))
    return Site(
        _startup(file),
        cameras,
        tuple(dict.fromkeys(rules)),
        _broker(file),
        file.get(("record_days",), _Positive, 30.0),
        file.get(("record_gb",), _Positive, 10.0),
    )


def _startup(file: SiteFile) -> Startup:
    out = _beside(file, file.get(("out",), str, "records"))
    if out.exists() and not out.is_dir():
        raise file.error(("out",), f"{out} is a file. Name a folder.")
    host, port = (
        file.get(("host",), str),
        file.get(("port",), Annotated[int, Field(ge=0, lt=2**16)]),
    )
    return Startup(
        out,
        file.get(("workers",), Annotated[int, Field(gt=0)]),
        file.get(("serve",), bool, host is not None or port is not None),
        "127.0.0.1" if host is None else host,
        port,
        file.get(("token",), str),
    )


def camera_names(file: SiteFile) -> list[str]:
    tables = file.get(("cameras",))
    if not tables or not isinstance(tables, dict):
        raise file.error(("cameras",), "give each camera a table, [cameras.NAME], with a source.")
    names, seen = list(tables), set()
    if len(names) > MAX_CAMERAS:
        problem = f"there are {len(names)} cameras, and the limit is {MAX_CAMERAS}. Split the site."
        raise file.error(("cameras", names[MAX_CAMERAS]), problem)
    for name in names:
        if not _NAME.fullmatch(name):
            problem = "a camera's name is up to 60 letters, digits, spaces, - and _. Rename it."
            raise file.error(("cameras", name), problem)
        if name.casefold() in seen:
            raise file.error(("cameras", name), "another camera has this name. Rename it.")
        seen.add(name.casefold())
    return names


def _camera(file: SiteFile, name: str) -> CameraPlan:
    table = ("cameras", name)
    for key in file.get(table, dict).keys() & set(_SITE_KEYS):
        raise file.error((*table, key), "is for the whole site. Move it above the first table.")
    file.check_keys(table, ("source", *_CAMERA_KEYS))
    places = {key: own_or_shared(file, name, key) for key in _CAMERA_KEYS}
    origin = _origin(file, table)
    models = tuple(_model(file, place) for place in file.items(places["model"]))
    options = {
        key: value
        for key, kind in _PIPELINE_KEYS.items()
        if key != "blur" and (value := file.get(places[key], kind)) is not None
    }
    if file.get(places["blur"]) not in (None, False):  # so that one camera can go without
        options["blur"] = file.get(places["blur"], str).strip().lower()
    if "detections" in options:
        options["detections"] = _beside(file, file.get(places["detections"], str))
    if not origin.path and (unfit := sorted(options.keys() & {"fps", "detections"})):
        problem = "is for files. To analyse fewer of a camera's frames, set max_fps."
        raise file.error(places[unfit[0]], problem)

    def attempt(options: dict[str, Any]) -> Stream:
        check_timing(options.get("fps"), options.get("duration"))
        check_blur(options.get("blur"))
        if origin.path:
            return Pipeline(origin, models, **options).stream
        return Stream(*models, **{key: options[key] for key in options.keys() & _STREAM_KEYS})

    stream = _blaming_an_option(file, attempt, options, places, (*table, "source"))
    parts = stream.parts
    actions = [
        *(parts.recogniser.classes if parts.recogniser else ()),
        *(parts.intents.classes["now"] if parts.intents else ()),
        *(parts.chosen["anticipator"].record.classes if parts.anticipator else ()),
    ]
    video, max_fps = file.get(places["video"], bool, False), file.get(places["max_fps"], _Positive)
    return CameraPlan(
        name, origin.place, models, options, video, max_fps or 10.0, stream.scene, tuple(actions)
    )


def _blaming_an_option(
    file: SiteFile,
    attempt: Callable[[dict[str, Any]], Stream],
    options: dict[str, Any],
    places: dict[str, Place],
    otherwise: Place,
) -> Stream:
    """The library's errors know no lines. The option at fault is the one that they depend on."""

    def outcome(options: dict[str, Any]) -> Stream | str:
        try:
            return attempt(options)
        except ForeactError as error:
            return str(error)
        except TypeError, ValueError, AttributeError, LookupError, OverflowError:
            return "is not in the form that `foreact run` takes. Write texts in quotes."

    if not isinstance(problem := outcome(options), str):
        return problem
    for key, value in options.items():
        if outcome({other: options[other] for other in options if other != key}) != problem:
            counts = range(1, len(value) + 1) if isinstance(value, list) else ()
            at_fault = (n - 1 for n in counts if outcome(options | {key: value[:n]}) == problem)
            raise file.error((*places[key], *itertools.islice(at_fault, 1)), problem)
    raise file.error(otherwise, problem)


def own_or_shared(file: SiteFile, camera: str, key: str) -> Place:
    return ("cameras", camera, key) if key in file.get(("cameras", camera)) else (key,)


def _origin(file: SiteFile, table: Place) -> Origin:
    place = (*table, "source")
    if type(source := file.get(place)) not in (str, int):
        problem = 'needs a source: source = "rtsp://...", a camera\'s number or a video.'
        raise file.error(table if source is None else place, problem)
    with file.blaming(place):
        origin = origin_of(source.strip() if isinstance(source, str) else source)
        if isinstance(origin.place, str):
            checked_url(origin.place)
        elif origin.path:
            origin = origin_of(_beside(file, str(source).strip()))
            if videos_in(origin) or Path(source).suffix.lower() in FEATURE_SUFFIXES:
                raise SettingError("is not one video. Name a camera or a video.")
    return origin


def _beside(file: SiteFile, name: str) -> Path:
    return file.path.absolute().parent / Path(name).expanduser()


def _model(file: SiteFile, place: Place) -> Model:
    name = file.get(place, str)
    manifest = _beside(file, name) / MANIFEST
    with file.blaming(place):
        if manifest.is_file():
            return _loaded_once(manifest.parent.resolve(), manifest.stat().st_mtime_ns)
        return load_model(name)


@lru_cache(maxsize=MAX_CAMERAS)
def _loaded_once(folder: Path, version: int) -> Model:
    """Cameras share a model's graphs, and it stays the same model when the file is read again."""
    return load_model(folder)


def _rule(file: SiteFile, place: Place, cameras: dict[str, CameraPlan]) -> Rule:
    file.check_keys(place, Rule.__dataclass_fields__)
    names = file.texts((*place, "cameras"), cameras)
    plans = [cameras[name] for name in names or cameras]

    def among(key: str, known: Iterable[str]) -> tuple[str, ...]:
        return file.texts((*place, key), dict.fromkeys(known))

    return Rule(
        _services(file, (*place, "notify")),
        among("events", get_args(EventKind)),
        names,
        among("zones", (zone.name for plan in plans for zone in plan.scene.zones)),
        among("lines", (line.name for plan in plans for line in plan.scene.lines)),
        among("actions", (action for plan in plans for action in plan.actions)),
        _hours(file, (*place, "hours")),
        file.get((*place, "cooldown_s"), _Seconds, 0.0),
    )


def _hours(file: SiteFile, place: Place) -> tuple[Hours, ...]:
    spans = [str(file.get(item)) for item in file.items(place)]
    if len(spans) == 2 and all(re.fullmatch(r"[\d:]+", span) for span in spans):  # [22, 6]
        spans = ["-".join(spans)]
    with file.blaming(place):
        return tuple(map(Hours.parse, spans))


def _services(file: SiteFile, place: Place) -> tuple[Service, ...]:
    found = []
    for item, address in zip(file.items(place), file.texts(place), strict=True):
        with file.blaming(item):
            found.append(Service(address))
    return tuple(found)


def _broker(file: SiteFile) -> Broker | None:
    if (given := file.get(("mqtt",))) is None:
        return None
    values = {"url": given}
    if not isinstance(given, str):
        file.check_keys(("mqtt",), Broker.__dataclass_fields__)
        values = {key: file.get(("mqtt", key), str) for key in given}
    with file.blaming(("mqtt",)):
        return Broker(**{"url": ""} | values)
