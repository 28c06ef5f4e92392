"""What the action presets share: a detector's tracks, made by a stream as they will be in use."""

from collections.abc import Iterable, Iterator, Sequence

from foreact.actions.gathering import Follower
from foreact.core.cache import digest
from foreact.core.frame import Frame
from foreact.core.model_folder import Model
from foreact.stream import Stream
from foreact.tracking.track import Track

RECOGNISER_FILES = ("crop_encoder.onnx", "action_head.onnx")


def follower_of(model: Model, device: str | None) -> Follower:
    """Follows people with the model's detector alone."""
    record = model.manifest.parts["detector"]
    alone = Model(model.folder, model.manifest.model_copy(update={"parts": {"detector": record}}))

    def follow(frames: Iterable[Frame]) -> Iterator[tuple[Frame, Sequence[Track]]]:
        stream = Stream(alone, device=device)
        for frame in frames:
            stream.step(frame.image, frame.time_s)
            yield frame, stream.tracks

    graphs = [model.manifest.files[name] for name in detector_files(model)]
    return Follower(digest(record.settings, graphs), follow)


def detector_files(model: Model) -> list[str]:
    """A detector shares its folder with a recogniser at most."""
    return [name for name in model.manifest.files if name not in RECOGNISER_FILES]
