"""What each score means, in words, and which one to go by."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple


class Measure(NamedTuple):
    title: str
    meaning: str
    of: str = ""  # what its count counts
    unit: str = "%"
    better: int = 1  # -1 where lower is better, and 0 where neither is


_AP = "100 if all are found, and rank above every false one."
_MEASURES = {
    r"video_map@0\.5:0\.95": Measure(
        "Video-mAP, strict",
        "Video-mAP averaged over IoU 0.5 to 0.95, which rewards tight boxes.",
        "videos",
    ),
    r"video_map@(.+)": Measure(
        "Video-mAP at IoU {0}",
        f"Whole actions found with the right class, place and time. {_AP}",
        "videos",
    ),
    r"frame_map@(.+)": Measure(
        "Frame-mAP at IoU {0}", f"Single boxes found with the right class. {_AP}", "videos"
    ),
    r"person_ap@(.+)": Measure(
        "Person AP at IoU {0}", f"Labelled people found, whatever they do. {_AP}", "videos"
    ),
    "accuracy": Measure("Accuracy", "Clips whose best answer is a true action.", "clips"),
    "shown_precision": Measure(
        "Displayed actions right",
        "Of the actions that a run displays, those that are true.",
        "boxes",
    ),
    "shown_coverage": Measure(
        "Actors with an action", "Labelled actors for whom a run displays any action.", "boxes"
    ),
    "action_top1": Measure("Next step", "The first guess at the next step is right.", "answers"),
    "now_top1": Measure("Current step", "The step under way is named rightly.", "answers"),
    r"(goal\d*|verb|noun)_top1": Measure("Right {0}", "The first guess is right.", "answers"),
    r"(action|verb|noun)_recall@5": Measure(
        "Next {0}, top 5",
        "The truth is among five guesses, averaged over classes so that rare ones count alike.",
        "answers",
    ),
    "now_frame_accuracy": Measure(
        "Current step, by time", "Of the time within steps, the share named rightly.", "moments"
    ),
    "now_idle_accuracy": Measure(
        "Pauses", "Of the time between steps, the share in which none is named.", "moments"
    ),
    "now_edit": Measure(
        "Order of steps",
        "How alike the named order is to the true one, by edit distance.",
        "videos",
    ),
    "now_f1@50": Measure(
        "Steps found",
        "F1 of the named steps that overlap a true one by half.",
        "named and true steps",
    ),
    r"mse@(.+)s": Measure(
        "Forecast error to {0} s",
        "The mean squared error of a box's corners. Lower is better.",
        "windows",
        " px²",
        -1,
    ),
    "spread_coverage": Measure(
        "Within the spread",
        "True centres inside the forecast's ellipse. Aim: 80.",
        "windows",
        "%",
        0,
    ),
    r"onset_(accuracy|f1)": Measure("Onset {0}", "Whether a step is foreseen 1 to 2 s ahead."),
    "mean p_map": Measure(
        "Prediction mAP", "Video-mAP on the unseen rest of a video, averaged over tenths.", "videos"
    ),
    "mean c_map": Measure(
        "Completion mAP",
        "Video-mAP on the seen part with its forecast, averaged likewise.",
        "videos",
    ),
}
_SUBSETS = {"multi_view_": "views together", "tail_": "rare classes", "unseen_": "unseen scenes"}
_MAIN = (
    *("video_map@0.5", "frame_map@0.5", "accuracy", "person_ap@0.5"),
    *("action_top1", "mse@1.5s", "mse@1.0s", "mse@0.5s"),
)


def measure(key: str) -> Measure:
    for prefix, words in _SUBSETS.items():
        if key.startswith(prefix):
            whole = measure(key.removeprefix(prefix))
            return whole._replace(title=f"{whole.title}, {words}")
    for pattern, found in _MEASURES.items():
        if match := re.fullmatch(pattern, key):
            return found._replace(title=found.title.format(*match.groups()))
    return Measure(key, "")


def main_measure(scores: Mapping[str, Any]) -> str | None:
    return next((key for key in _MAIN if scores.get(key) is not None), None)
