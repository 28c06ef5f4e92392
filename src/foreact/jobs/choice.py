"""Picks the preset that fits a data set's labels."""

from foreact.data.dataset import Dataset


def fitting_preset(dataset: Dataset) -> tuple[str, str]:
    """The preset, and what about the data set decided it."""
    if dataset.is_clips:
        return "tubes-compact", "clips with a class each"
    if dataset.has_boxes and dataset.actions and any(map(dataset.has_video, dataset.videos)):
        return "tubes-compact", "boxes with actions"
    if dataset.has_segments or not dataset.has_boxes:
        return "steps-compact", "a table of steps"
    if any(map(dataset.has_video, dataset.videos)):
        return "tubes-compact", "boxes of people"
    return "motion", "tracks without videos"
