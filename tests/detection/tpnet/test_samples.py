import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreact.core.errors import DataError
from foreact.core.progress import QUIET
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.detection.tpnet.augmentation import View, centres_inside, random_view
from foreact.detection.tpnet.config import VARIANTS, TpnetConfig
from foreact.detection.tpnet.flow_images import STILL, FlowImages
from foreact.detection.tpnet.priors import priors_of
from foreact.detection.tpnet.samples import Sampler, load_clips, pairs_of
from tests.support.tubes import sliding, write_dataset
from tests.support.videos import street, write_video

SPLIT = Split("all", ["a"], [], [])
CONFIG = TpnetConfig(trunk="resnet18", side=64, streams="flow", flow="published")


@pytest.fixture
def dataset(tmp_path):
    """Thirty frames, with an actor on 5 to 24."""
    write_video(tmp_path / "videos" / "a.mp4", [np.zeros((64, 64, 3), np.uint8)] * 30)
    return Dataset(write_dataset(tmp_path, [("a", sliding("run", 5, 20, speed=1))]))


@given(st.integers(0, 2**32 - 1))
def test_a_view_moves_boxes_as_it_moves_pixels(seed):
    image = np.zeros((120, 160, 3), np.uint8)
    image[30:90, 40:80] = 255
    tube = np.array([[[0.25, 0.25, 0.5, 0.75]]])

    view = random_view(tube, 4 / 3, np.random.default_rng(seed))

    x, y, width, height = cv2.boundingRect(np.uint8(view.picture(image, 200, (0,))[..., 0] > 127))
    wanted = 200 * view.boxes(tube).clip(0, 1).ravel()
    assert [x, y, x + width, y + height] == pytest.approx(wanted, abs=1)
    assert centres_inside(tube, view.window).all()


def test_flow_is_coded_as_published_and_a_mirror_turns_it_round():
    picture = street(1)[0]
    flow = FlowImages().between(picture[:240, 2:322], picture[:240, :320])
    mirrored = View(np.array([0, 0, 1, 1.0]), mirrored=True).flow(flow, 64)

    assert np.median(flow, (0, 1)) - STILL == pytest.approx([32, 0, 32], abs=2)
    assert np.median(mirrored, (0, 1)) - STILL == pytest.approx([-32, 0, 32], abs=2)


def test_masking_keeps_the_pairs_that_dropping_loses(dataset):
    (clip,) = load_clips(dataset, SPLIT, "train", CONFIG.changed({"streams": "rgb"}), QUIET)

    masked, dropped = (pairs_of(clip, ["run"], VARIANTS["451"], drop) for drop in (False, True))

    nobody = [*range(4), *range(25, 29)]
    assert [pair.frame for pair in masked] == sorted([*nobody, *range(5, 24)])
    assert [pair.frame for pair in dropped] == sorted([*nobody, *range(9, 20)])
    assert masked[4].boxes[0, :, 0] == pytest.approx([15, 16, np.nan, 20], nan_ok=True)


def test_a_stack_of_published_flow_never_reaches_past_its_frame(dataset):
    with pytest.raises(DataError, match="no flow images"):
        load_clips(dataset, SPLIT, "train", CONFIG, QUIET)
    (folder := dataset.root / "flow" / "a").mkdir(parents=True)
    for first in range(29):  # the level tells the frame on which the flow ends
        cv2.imwrite(folder / f"{first + 1:05}.png", np.full((64, 64, 3), first + 1, np.uint8))
    (clip,) = load_clips(dataset, SPLIT, "train", CONFIG, QUIET)
    pairs = [p for p in pairs_of(clip, ["run"], CONFIG.timing, False) if p.frame in (2, 9)]

    (stacks,) = Sampler(CONFIG, priors_of((8, 4, 2, 1, 1, 1))).batch(pairs, None).images

    assert stacks[:, 0, 9, 9, ::3].tolist() == [[1, 1, 1, 1, 2], [1, 1, 1, 2, 3]]
    assert stacks[:, 1, 9, 9, ::3].tolist() == [[5, 6, 7, 8, 9], [6, 7, 8, 9, 10]]
