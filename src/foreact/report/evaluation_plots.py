"""The plots of an evaluation. Each is saved as PNG and PDF, and returns its caption."""

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from foreact.core.arrays import Floats, Ints
from foreact.evaluation import Answer, Confusion, ForecastError
from foreact.report.plots import LINES, draw_lines, figure
from foreact.report.text import font_file, shortened

CURVE_TITLES = {
    "accuracy": "Accuracy",
    "online_map": "Online mAP",
    "p_map": "Prediction mAP",
    "c_map": "Completion mAP",
}
MAX_CLASSES = 30  # more cannot be read in a matrix
BINS = 10


class Reliability(NamedTuple):
    """Answers in bins of score. Empty bins are left out."""

    scores: Floats  # each bin's mean
    right: Floats  # the share
    counts: Ints

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(abs(self.scores - self.right), weights=self.counts))


def reliability(answers: Sequence[Answer]) -> Reliability:
    scores, right = np.array(answers, float).T
    bins = np.clip(scores * BINS, 0, BINS - 1).astype(int)
    counts = np.bincount(bins)
    used = counts > 0
    means = (np.bincount(bins, values)[used] / counts[used] for values in (scores, right))
    return Reliability(next(means), next(means), counts[used])


def commonest(confusion: Confusion) -> tuple[list[str], list[str], Ints]:
    """Row names, column names and counts, with the rarer true classes folded into one column."""
    counts, classes = np.array(confusion.counts, np.int64), confusion.classes
    kept = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MAX_CLASSES])
    names, rows = [classes[index] for index in kept], counts[kept]
    extras = {
        "another class": rows[:, : len(classes)].sum(axis=1) - rows[:, kept].sum(axis=1),
        "no answer": rows[:, len(classes) :].sum(axis=1),
    }
    extras = {f"({name})": column for name, column in extras.items() if column.any()}
    return names, [*names, *extras], np.column_stack([rows[:, kept], *extras.values()])


def plot_curves(stem: Path, scores: Mapping[str, Any]) -> str:
    methods = {"model": scores, **scores.get("baselines", {})}
    curves = {name: values["curves"] for name, values in methods.items() if values.get("curves")}
    keys = [key for key in scores["curves"] if key != "observed"]
    with _saved(stem, 7.5, 2.7 * math.ceil(len(keys) / 2) + 0.3) as canvas:
        legend: dict[str, Any] = {}
        for index, key in enumerate(keys, 1):
            axes = canvas.add_subplot(math.ceil(len(keys) / 2), 2, index)
            lines = {name: values.get(key) for name, values in curves.items()}
            draw_lines(axes, scores["curves"]["observed"], lines)
            axes.set(title=CURVE_TITLES.get(key, key), xlabel="Observed (%)", ylabel="%")
            axes.set(xlim=(5, 105), ylim=(0, 103))
            legend |= {str(line.get_label()): line for line in axes.lines}
        canvas.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=4)
    return "Each score after only the first part of every video has been seen."


def plot_confusion(stem: Path, confusion: Confusion) -> str:
    rows, columns, counts = commonest(confusion)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    margin = 0.7 + 0.065 * max(len(shortened(name)) for name in columns)
    side = max(2.4, 0.25 * len(columns)) + margin
    with _saved(stem, side + 0.7, side) as canvas:
        axes = canvas.add_subplot(xlabel="Predicted", ylabel="True")
        cells = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        canvas.colorbar(cells, label="Share of the true class (%)", shrink=0.6, aspect=30)
        axes.grid(visible=False)
        axes.set_yticks(range(len(rows)), map(shortened, rows))
        axes.set_xticks(range(len(columns)), map(shortened, columns), rotation=90)
        for label in axes.get_xticklabels() + axes.get_yticklabels():
            label.set_fontproperties(FontProperties(fname=font_file(label.get_text()), size=8))
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 55 else "#11151c"
            style: Any = {"ha": "center", "va": "center", "size": 7, "in_layout": False}
            axes.text(column, row, str(counts[row, column]), color=colour, **style)
    caption = "How often each true class was taken for each class."
    if len(rows) < len(confusion.classes):
        caption += f" These are the {len(rows)} commonest of {len(confusion.classes):,} classes."
    return caption


def plot_calibration(stem: Path, answers: Sequence[Answer]) -> str:
    bins = reliability(answers)
    with _saved(stem, 4.6, 3.6) as canvas:
        top, bottom = canvas.subplots(2, sharex=True, height_ratios=[4, 1])
        top.plot([0, 100], [0, 100], ":", color="#9aa3af", label="perfect")
        draw_lines(top, (100 * bins.scores).tolist(), {"model": (100 * bins.right).tolist()})
        top.set(xlim=(0, 102), ylim=(-2, 103), ylabel="Right (%)")
        top.legend()
        bottom.bar(100 * bins.scores, bins.counts, 3, color=LINES[0][0], alpha=0.5)
        bottom.set(xlabel="Score (%)", ylabel="Answers")
    return (
        "A point below the diagonal is too sure, and one above it too modest. "
        "The expected calibration error is "
        f"{100 * bins.error:.1f} points, over {len(answers):,} answers in {BINS} bins."
    )


def plot_forecast_error(stem: Path, errors: ForecastError) -> str:
    with _saved(stem, 4.6, 3.6) as canvas:
        axes = canvas.add_subplot(xlabel="Seconds ahead", ylabel=f"Error ({errors.unit})")
        draw_lines(axes, errors.ahead_s, errors.by_method)
        axes.set(xlim=(0, None), ylim=(0, None))
        axes.legend()
    return "How far the forecast box is from the true one. Lower is better."


def _saved(stem: Path, width: float, height: float) -> AbstractContextManager[Figure]:
    stem.parent.mkdir(exist_ok=True)
    return figure((width, height), stem.with_suffix(".png"), stem.with_suffix(".pdf"))
