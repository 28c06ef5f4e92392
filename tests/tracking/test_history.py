import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foreact.tracking.history import LAGS_S, histories_of
from foreact.tracking.labelled import LabelledTrack
from foreact.tracking.simulation import Roughness, TrackPool
from foreact.tracking.track import Track

SIZE = (640, 480)


def followed(times_s, boxes):
    track = Track(0)
    for time_s, box in zip(times_s, boxes, strict=True):
        track.see(time_s, box)
    return track


@given(st.lists(st.lists(st.floats(0.01, 0.35), min_size=1, max_size=40), min_size=1, max_size=4))
def test_a_straight_walk_is_resampled_exactly_from_any_times(gaps):
    times = [np.cumsum(own) for own in gaps]
    tracks = [followed(t, np.outer(t, [10, 20, 10, 20])) for t in times]

    boxes, context = histories_of(tracks, SIZE)

    for own, row, known_s in zip(times, boxes, context[:, 0], strict=True):
        assert np.allclose(row[:, 0], 10 * np.maximum(own[-1] - LAGS_S, own[0]), atol=1e-3)
        assert np.isclose(known_s, min(own[-1] - own[0], LAGS_S[-1]))


def test_training_scoring_and_a_stream_see_the_same_history():
    rng = np.random.default_rng(0)
    track = LabelledTrack("v", "a", np.arange(90), rng.uniform(0, 400, (90, 4)), 30, SIZE)
    rows, exact = np.array([0, 1, 20, 89]), Roughness(noisy_share=0, slow_share=0, whole_share=1)

    streamed = histories_of(
        [followed(track.times_s[: r + 1], track.boxes[: r + 1]) for r in rows], SIZE
    )

    for other in track.histories_at(rows), TrackPool([track]).seen(rows, np.ones(4), exact, rng):
        assert np.allclose(other.boxes, streamed.boxes, atol=0.01)
        assert np.allclose(other.context, streamed.context, atol=1e-4)
