"""A summary's table, and its page of charts and heat maps."""

import base64
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from foreact.core.arrays import Floats
from foreact.core.errors import VideoError
from foreact.data.csv_text import write_csv
from foreact.report.colours import SLATE
from foreact.report.html import write_html
from foreact.report.tally import CROSSINGS, HOUR_S, Figures, Hour, Key
from foreact.video.files import open_video
from foreact.video.pictures import shrink_to, to_jpeg

TABLE = "summary.csv"
ALL, TOTAL = "all", "total"
MAX_HEAT_MAPS, MAX_CHARTS = 12, 40
HEAT_SIDE = 640
CHARTED = {
    "people": "People",
    "mean_occupancy": "Mean occupancy",
    "entries": "Entries",
    "mean_dwell_s": "Mean dwell in seconds",
    "crossings_forward": "Crossings forward",
    "crossings_backward": "Crossings backward",
    "events": "Events",
    "action_s": "Seconds in an action",
}


@dataclass
class Source:
    """A video or a camera, over all its runs."""

    hours: dict[Hour, Figures] = field(default_factory=lambda: defaultdict(Figures))
    heat: dict[tuple[int, ...], Floats] = field(default_factory=dict)  # by shape
    videos: dict[tuple[int, ...], Path] = field(default_factory=dict)  # to draw each of those on

    def add(self, hours: Mapping[Hour, Figures]) -> None:
        for hour, figures in hours.items():
            self.hours[hour].add(figures)

    def total(self) -> dict[Key, float]:
        whole = Figures()
        for figures in self.hours.values():
            whole.add(figures)
        return whole.measures()


class _Chart(NamedTuple):
    title: str
    hours: float  # from the first bar's start to the last one's end
    bars: list[tuple[float, str, float]]  # hours from the first, which hour, and the value


def write_summary(folder: Path, sources: Mapping[str, Source], notes: Sequence[str]) -> None:
    everything = Source()
    for source in sources.values():
        everything.add(source.hours)
    rows = (row for named in [(ALL, everything), *sources.items()] for row in _rows(*named))
    write_csv(folder / TABLE, ["source", "hour", "measure", "name", "value"], rows)
    total, names = everything.total(), defaultdict(list)
    for measure, name in sorted(total):
        names[measure].append(name)
    heats = [(name, s, heat) for name, s in sources.items() for heat in s.heat.values()]
    heats = sorted((each for each in heats if each[2].any()), key=lambda each: -each[2].sum())
    write_html(
        folder,
        "summary.html",
        title=next(iter(sources)) if len(sources) == 1 else f"{len(sources):,} sources",
        notes=notes,
        total=total,
        zones=names["entries"],
        lines=names[CROSSINGS[0]],
        names=names,
        sources={name: source.total() for name, source in sources.items()},
        charts=list(_charts(everything.hours, names))[:MAX_CHARTS],
        heat_maps=[_heat_map(*each) for each in heats[:MAX_HEAT_MAPS]],
        table=TABLE,
    )


def _rows(name: str, source: Source) -> Iterator[Sequence[object]]:
    hours = sorted(source.hours, key=lambda hour: (isinstance(hour, int), _hours(hour)))
    yield from ([name, TOTAL, *key, value] for key, value in sorted(source.total().items()))
    for hour in hours:
        label = hour if isinstance(hour, int) else hour.isoformat(timespec="minutes")
        measures = source.hours[hour].measures()
        yield from ([name, label, *key, value] for key, value in sorted(measures.items()))


def _hours(hour: Hour) -> float:
    return hour if isinstance(hour, int) else hour.timestamp() / HOUR_S


def _charts(hours: Mapping[Hour, Figures], names: Mapping[str, list[str]]) -> Iterator[_Chart]:
    """Cameras and videos share no time axis, so each kind gets charts of its own."""
    for kind, label in ((datetime, "{:%a %d %b, %H:%M}"), (int, "hour {} of the video")):
        own = sorted((hour for hour in hours if isinstance(hour, kind)), key=_hours)
        measures = [hours[hour].measures() for hour in own]
        for measure, title in CHARTED.items():
            for name in names.get(measure, ()):
                bars = [
                    (
                        _hours(hour) - _hours(own[0]),
                        label.format(hour),
                        each.get((measure, name), 0),
                    )
                    for hour, each in zip(own, measures, strict=True)
                ]
                if len(bars) > 1 and any(value for *_, value in bars):
                    yield _Chart(f"{title}: {name}" if name else title, bars[-1][0] + 1, bars)


def _heat_map(name: str, source: Source, heat: Floats) -> dict[str, Any]:
    height, width = np.multiply(heat.shape, HEAT_SIDE // max(heat.shape))
    picture = np.full((height, width, 3), SLATE, np.uint8)
    if video := source.videos.get(heat.shape):  # the annotated one, which has any --blur
        with suppress(VideoError, StopIteration):
            grey = shrink_to(next(iter(open_video(video))).image, HEAT_SIDE).mean(2, keepdims=True)
            picture = (0.7 * grey).repeat(3, 2).astype(np.uint8)
    smooth = cv2.resize(cv2.GaussianBlur(heat, (0, 0), 0.7), picture.shape[1::-1])
    # By the root, or one person who waits would outshine every path.
    level = np.sqrt(smooth / smooth.max())
    colours = cv2.applyColorMap((90 + 165 * level).astype(np.uint8), cv2.COLORMAP_INFERNO)
    cover = np.minimum(3 * level, 0.85)[..., None]
    blend = (picture * (1 - cover) + colours[..., ::-1] * cover).astype(np.uint8)
    return {"name": name, "jpeg": base64.b64encode(to_jpeg(blend)).decode(), "seconds": heat.sum()}
