"""The style that all plots share, and a training's curves."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from foreact.core.model_folder import Manifest

CURVES = "training.png"

# Okabe and Ito's colours. Each has its own marker and dashes too, for print.
LINES = (
    ("#0072b2", "o", "-"),
    ("#d55e00", "s", "--"),
    ("#009e73", "^", "-."),
    ("#cc79a7", "D", ":"),
    ("#e69f00", "v", "--"),
    ("#56b4e9", "P", "-."),
    ("#555555", "X", ":"),
)
_STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#9aa3af",
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "savefig.dpi": 180,
    "text.parse_math": False,  # a class may have dollar signs in its name
    "xtick.color": "#4b5563",
    "ytick.color": "#4b5563",
}


@contextmanager
def figure(inches: tuple[float, float], *paths: Path) -> Iterator[Figure]:
    """A figure to draw on, which is then saved to each path."""
    with matplotlib.rc_context(_STYLE):
        made = Figure(inches, layout="constrained")
        yield made
        for path in paths:
            made.savefig(path)
            made.set_layout_engine("none")  # once is enough, and it is most of the time


def draw_lines(
    axes: Axes, x: Sequence[float], lines: Mapping[str, Sequence[float | None] | None]
) -> None:
    """A line's look follows its place in `lines`, so that it is the same in every panel."""
    for index, (name, y) in enumerate(lines.items()):
        if y is not None:
            colour, marker, dashes = LINES[index % len(LINES)]
            style: Any = {"color": colour, "marker": marker, "linestyle": dashes}
            axes.plot(x, np.array(y, float), label=name, zorder=2 if index else 3, **style)


def write_training_curves(folder: Path, manifest: Manifest) -> None:
    """One row of panels for each part that was trained in steps."""
    parts = {role: part for role, part in manifest.parts.items() if part.curve}
    if not parts:
        return
    with figure((8, 2.8 * len(parts)), folder / CURVES) as canvas:
        rows = canvas.subplots(len(parts), 2, squeeze=False)
        for (role, part), (losses, validation) in zip(parts.items(), rows, strict=True):
            steps = [point["step"] for point in part.curve]
            names = dict.fromkeys(name for point in part.curve for name in point if name != "step")
            lines = {name: [point.get(name) for point in part.curve] for name in names}
            if scores := lines.pop("validation", None):
                draw_lines(validation, steps, {"validation": scores})
                validation.set_title(f"The {role}'s validation score (higher is better)")
            else:
                validation.set_visible(False)
            draw_lines(losses, steps, lines)
            losses.set_title(f"The {role}'s training loss")
            losses.legend()
            for axes in (losses, validation):
                axes.set_xlabel("Step")
                axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
