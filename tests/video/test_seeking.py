from itertools import islice

import av
import numpy as np
import pytest

from foreact.video.files import frames_among, open_video


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_reading_from_a_frame_on_gives_what_playing_gives(tmp_path, name):
    options = {"x264-params": "keyint=20:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream("libx264", 30, options, width=64, height=48)
        for shade in range(200):
            image = np.full((48, 64, 3), shade, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    source = open_video(tmp_path / name)

    def facts(frames):
        return [(frame.index, frame.time_s, frame.image.tobytes()) for frame in frames]

    played = facts(source)
    for first in (0, 17, 39, 40, 41, 58, 199, 200, 300):
        assert facts(islice(source.since(first), 3)) == played[first : first + 3]
    wanted = [3, 5, 150, 151, 199]
    assert facts(frames_among(source, np.array(wanted))) == [played[n] for n in wanted]
