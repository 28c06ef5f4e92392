"""Picks the preset that fits a data set's labels."""

from collections.abc import Sequence

from foreact.core.progress import log
from foreact.data.dataset import Dataset
from foreact.steps.per_track.labels import has_tracks


def choose_preset(asked: str | None, datasets: Sequence[Dataset], detector: str | None) -> str:
    """With steps that belong to tracks, `steps-compact` stands for `intent`."""
    preset, reason = (asked, None) if asked else _fitting(datasets[0], detector)
    if preset == "steps-compact" and any(map(has_tracks, datasets)):
        preset, reason = "intent", "steps of each person"
    if reason:
        log.info("For %s, training %s.", reason, preset)
    return preset


def _fitting(dataset: Dataset, detector: str | None) -> tuple[str, str]:
    """The preset, and what decided it."""
    if detector:
        return "actions", "a detector"
    has_videos = any(map(dataset.has_video, dataset.videos))
    if dataset.is_clips:
        return "tubes-compact", "clips with a class each"
    if dataset.has_boxes and dataset.actions and has_videos:
        return "tubes-compact", "boxes with actions"
    if dataset.has_segments or not dataset.has_boxes:
        return "steps-compact", "a table of steps"
    if has_videos:
        return "tubes-compact", "boxes of people"
    return "motion", "tracks without videos"
