"""Real video files for tests."""

import itertools

import av

from foreact.core.model_folder import BUILTIN
from foreact.video.files import open_video

SAMPLE = BUILTIN / "sample.mp4"


def write_video(path, images, rate=30):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate, {"crf": "18", "preset": "ultrafast"})
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return path


def street(frames, start=0):
    """Pictures of the sample clip: people who walk, at 10 frames a second."""
    return [frame.image for frame in itertools.islice(open_video(SAMPLE), start, start + frames)]
