"""A training's loss and validation curves."""

from pathlib import Path

from matplotlib.ticker import MaxNLocator

from foreact.core.model_folder import Manifest
from foreact.report.plots import draw_lines, figure

CURVES = "training.png"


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
