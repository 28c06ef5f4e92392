"""A detector's tracks on training videos, made by a stream as they will be in use."""

from collections.abc import Iterable, Iterator, Sequence

from foreact.actions.gathering import Follower
from foreact.core.cache import digest
from foreact.core.frame import Frame
from foreact.core.model_folder import Model
from foreact.stream import Stream
from foreact.tracking.track import Track


def follower_of(model: Model, device: str | None) -> Follower:
    """Follows people with the model's detector alone."""
    record = model.manifest.parts["detector"]
    alone = Model(model.folder, model.manifest.model_copy(update={"parts": {"detector": record}}))

    def follow(frames: Iterable[Frame]) -> Iterator[tuple[Frame, Sequence[Track]]]:
        stream = Stream(alone, device=device)
        for frame in frames:
            stream.step(frame.image, frame.time_s)
            yield frame, stream.tracks

    graphs = [model.manifest.files.get(name) for name in ("finder.onnx", "mover.onnx")]
    return Follower(
        digest(record.settings, graphs if all(graphs) else model.manifest.files), follow
    )
