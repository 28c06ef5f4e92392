"""The report of `evaluate --out`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image as Pillow

from foreact.core.arrays import Image
from foreact.core.errors import DataError, VideoError
from foreact.data.dataset import Dataset
from foreact.evaluation import MAX_MISTAKES, Evaluation, Mistake
from foreact.report import evaluation_plots as plots
from foreact.report.colours import INK, PEOPLE
from foreact.report.html import write_html
from foreact.report.score_table import Grid, grid, headline, provenance
from foreact.report.shapes import draw_box
from foreact.report.text import chip, paste
from foreact.video.pictures import resize

PICTURE_SIDE = 480
_SHOWN_ELSEWHERE = (
    "baselines",
    "curves",
    "curves_per_class",
    "intervals",
    "models",
    "per_class",
    "provenance",
    "spread",
)


class Plot(NamedTuple):
    name: str
    title: str
    caption: str


def write_report(
    folder: Path, evaluation: Evaluation, dataset: Dataset, pages: Mapping[str, str]
) -> Path:
    """Write `index.html`, with `plots/` and `mistakes/` where there is something to show.

    `pages` are the folders of each model's or split's own report, by name.
    """
    folder.mkdir(parents=True, exist_ok=True)
    scores, mistakes = evaluation.scores, evaluation.mistakes[:MAX_MISTAKES]
    return write_html(
        folder,
        "evaluation.html",
        title=dataset.name,
        facts=provenance(scores),
        pages=pages,
        protocol=scores.get("protocol"),
        notes=scores.get("notes", ()),
        headline=headline(scores),
        breakdowns=dict(_breakdowns(scores)),
        per_class=grid(scores.get("per_class", {})),
        plots=list(_write_plots(folder / "plots", evaluation)),
        mistakes=mistakes,
        pictures=_write_pictures(folder, mistakes, dataset),
    )


def _breakdowns(scores: Mapping[str, Any]) -> Iterator[tuple[str, Grid]]:
    """Any further tables, such as the scores of each view or subset."""
    for name, values in scores.items():
        if isinstance(values, Mapping) and name not in _SHOWN_ELSEWHERE:
            columns = {key: value for key, value in values.items() if isinstance(value, Mapping)}
            if (table := grid({"": values, **columns})).rows:
                yield name.replace("_", " ").capitalize(), table


def _write_plots(folder: Path, evaluation: Evaluation) -> Iterator[Plot]:
    scores, confusion = evaluation.scores, evaluation.confusion
    kinds: list[tuple[str, str, Callable[[Path, Any], str], Any]] = [
        ("curves", "Early answers", plots.plot_curves, scores.get("curves") and scores),
        ("forecast", "Forecast error", plots.plot_forecast_error, evaluation.forecast_error),
        ("calibration", "Calibration", plots.plot_calibration, evaluation.answers),
        (
            "confusion",
            "Confusion",
            plots.plot_confusion,
            confusion and confusion.classes and confusion,
        ),
    ]
    for name, title, plot, values in kinds:
        if values:
            yield Plot(name, title, plot(folder / name, values))


def _write_pictures(folder: Path, mistakes: Sequence[Mistake], dataset: Dataset) -> dict[int, str]:
    """The picture's path in the report, for each mistake whose video is at hand."""
    by_video: dict[str, dict[int, Mistake]] = defaultdict(dict)
    for index, mistake in enumerate(mistakes):
        by_video[mistake.video][index] = mistake
    paths = {}
    for video, wanted in by_video.items():
        images = _frames(dataset, video, {mistake.frame for mistake in wanted.values()})
        for index, mistake in wanted.items():
            if mistake.frame in images:
                paths[index] = f"mistakes/{index + 1:02}.jpg"
                (folder / "mistakes").mkdir(exist_ok=True)
                picture = _marked(images[mistake.frame], mistake)
                Pillow.fromarray(picture).save(folder / paths[index], quality=88)
    return paths


def _frames(dataset: Dataset, video: str, indices: set[int]) -> dict[int, Image]:
    images = {}
    try:
        for frame in dataset.open(video):
            if frame.index in indices:
                images[frame.index] = frame.image
            if len(images) == len(indices):
                break
    except DataError, VideoError:
        pass  # tables and features can be scored without their videos
    return images


def _marked(image: Image, mistake: Mistake) -> Image:
    scale = PICTURE_SIDE / max(image.shape[:2])
    width, height = (max(1, round(side * scale)) for side in image.shape[1::-1])
    picture = resize(image, width, height).copy()
    for name, box, colour in (
        ("predicted", mistake.predicted_box, PEOPLE[1]),
        ("true", mistake.true_box, PEOPLE[0]),
    ):
        if box:
            x1, y1, x2, y2 = (round(corner * scale) for corner in box)
            draw_box(picture, (x1, y1, x2, y2), colour, 3)
            label = chip(name, 21, INK, colour)
            top = y1 - len(label) if name == "true" else min(y2, height - len(label))
            paste(picture, label, x1, top)
    return picture
