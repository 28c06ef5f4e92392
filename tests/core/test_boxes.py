import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foreact.core.boxes import iou, iou_matrix, suppress

corner, side = st.integers(0, 12), st.integers(1, 8)
boxes = st.builds(
    lambda x, y, w, h: np.array([x, y, x + w, y + h], float), corner, corner, side, side
)


def pixels(box):
    x1, y1, x2, y2 = box.astype(int)
    return {(x, y) for x in range(x1, x2) for y in range(y1, y2)}


@given(boxes, boxes)
def test_iou_is_the_share_of_pixels_in_common(a, b):
    assert iou(a, b) == len(pixels(a) & pixels(b)) / len(pixels(a) | pixels(b))


@given(st.lists(boxes, max_size=12))
def test_suppression_drops_just_those_that_clash_with_a_better_kept_box(listed):
    every = np.array(listed).reshape(-1, 4)
    overlaps = iou_matrix(every, every)

    kept = suppress(overlaps, -np.arange(len(every)), 0.3)

    for index in range(len(every)):
        assert (index in kept) != (overlaps[index, kept[kept < index]] > 0.3).any()
