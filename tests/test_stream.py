import json
import pickle

import numpy as np
import pytest

from foreact import ForeactError, Result, Stream
from tests.support.videos import street
from tests.support.walks import GREY, person, watch

ZONE = "path=300,100,500,400"


def close_up(frames):
    """The street, cut so that a walker is large enough to be given an action."""
    return [image[110:290, 400:640] for image in street(frames)]


def class_scores(stream):
    return [tube.frame_scores.tobytes() for tube in stream.tubes(trimmed=True)]


def lines(images, stream=None):
    stream = stream or Stream(zones=ZONE)
    return [stream.step(image, index / 10).to_json() for index, image in enumerate(images)]


def test_later_frames_never_change_earlier_results():
    clip, other = street(8), street(4, start=40)

    original, spliced = lines(clip), lines(clip[:4] + other)

    assert spliced[:4] == original[:4]
    assert spliced[4:] != original[4:]


@pytest.mark.parametrize("model", ["default", "jhmdb"])
def test_later_frames_never_change_earlier_action_scores(model):
    clip, kept = close_up(10), 6
    other = clip[:kept] + [image[:, ::-1] for image in clip[kept:]]

    def scores(images):
        stream = Stream(model, keep_tubes=True)
        return [(stream.step(im, n / 10), class_scores(stream)) for n, im in enumerate(images)]

    original, spliced = scores(clip), scores(other)

    assert any(map(any, original[kept - 1][1]))  # the recogniser has woken
    assert spliced[:kept] == original[:kept]
    assert spliced[-1][1] != original[-1][1]


def test_two_streams_share_nothing():
    clip, ours, theirs = street(5), Stream(zones=ZONE), Stream(zones=ZONE)
    together = []
    for index, image in enumerate(clip):
        theirs.step(image[:, ::-1], index / 10)
        together.append(ours.step(image, index / 10).to_json())

    assert together == lines(clip)


@pytest.mark.parametrize("rate", [10, 30])
def test_actions_owe_nothing_to_another_stream_or_to_a_reused_buffer(rate):
    alone, ours, theirs = (Stream(keep_tubes=True) for _ in range(3))
    clip = close_up(10)
    buffer = np.empty_like(clip[0])
    for index, image in enumerate(clip):
        alone.step(image, index / rate)
    for index, image in enumerate(clip):
        for stream, shown in ((theirs, image[:, ::-1]), (ours, image)):
            buffer[:] = shown
            stream.step(buffer, index / rate)

    assert class_scores(ours) == class_scores(alone) != []
    assert class_scores(theirs) != class_scores(alone)


@pytest.mark.parametrize("count", [0, 1, 50])
def test_any_number_of_actors_works_and_reads_back(count):
    def boxes(time_s):
        return [
            person(30 + 60 * (i % 10) + 9 * time_s, 90 + 90 * (i // 10), 70) for i in range(count)
        ]

    for result in watch(boxes, 0.3, models=["street"], zones=ZONE):
        assert [actor.id for actor in result.actors] == list(range(1, count + 1))
        assert Result.from_dict(json.loads(result.to_json())) == result
        assert pickle.loads(pickle.dumps(result)) == result


def test_detections_pass_to_and_from_supervision():
    supervision = pytest.importorskip("supervision")
    boxes = np.array([person(100), person(300)])
    stream = Stream()

    ours = stream.step(GREY, 0, supervision.Detections(boxes, confidence=np.array([0.9, 0.5])))
    theirs = ours.to_supervision()

    assert np.array_equal(theirs.xyxy, boxes)
    assert theirs.tracker_id.tolist() == [1, 2]
    assert supervision.LabelAnnotator().annotate(GREY.copy(), theirs).std() > 0
    assert len(stream.step(GREY, 1, supervision.Detections.empty()).to_supervision()) == 0


@pytest.mark.parametrize(
    ("image", "time_s", "detections", "message"),
    [
        (GREY[..., 0], 1, None, "uint8 RGB"),
        (GREY / 255, 1, None, "float64"),
        (GREY, 0, None, "time_s is 0 after 0"),
        (GREY, np.nan, None, "time_s is nan"),
        (GREY, 1, [1, 2, 3, 4], r"shape \(4,\)"),
        (GREY, 1, "boxes.csv", "not a table of numbers"),
        (GREY, 1, [[50, 50, 20, 90]], "Detection 0 is"),
        (GREY, 1, [[1, 2, 3, 4, 87]], "a score from 0 to 1"),
    ],
)
def test_a_wrong_step_is_refused_and_leaves_the_stream_usable(image, time_s, detections, message):
    stream = Stream()
    stream.step(GREY, 0, [])

    with pytest.raises(ForeactError, match=message):
        stream.step(image, time_s, detections)

    assert stream.step(GREY, 1, []).frame == 1


@pytest.mark.parametrize(
    ("models", "added"),
    [((), {"default", "motion"}), (("motion",), {"default"}), (("street",), {"default", "motion"})],
)
def test_shipped_parts_complete_the_named_models(models, added):
    running = {part.model.folder.name for part in Stream(*models).parts.chosen.values()}

    assert running == {*models, *added}


def test_none_is_the_default_of_an_option_and_a_clear_error_for_a_time():
    stream = Stream("motion", zones=None, actions=None, on_event=None)
    with pytest.raises(ForeactError, match="time_s is None"):
        stream.step(GREY, None)
    assert stream.step(GREY, 0).to_dict() == {"frame": 0, "time": 0, "actors": [], "events": []}
