import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreact.core.errors import SettingError
from foreact.core.ground import Ground
from foreact.core.scene import Scene

FLOOR = ["100,400=0,0", "540,400=4,0", "420,200=4,8", "220,200=0,8"]


def test_every_spelling_gives_the_same_scene_which_survives_its_own_text():
    scene = Scene.of("a=0,0,9,9:people=2", "gate=1,2,30,4", "0,0,10,20", FLOOR, -90)
    pairs = dict(zip(scene.ground.pixels, scene.ground.metres, strict=True))

    assert Scene.among(scene.texts()) == scene
    for mask in ([0, 0, 10, 20], [(0, 0), (10, 20)], [[(0, 0), (10, 20)]], [" 0, 0, 10, 20"]):
        assert Scene.of(scene.zones, scene.lines, mask, pairs, 270) == scene


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lines": "gate=1,2,3"}, "line 'gate' is malformed"),
        ({"lines": "1,2,3,4"}, "is malformed"),
        ({"lines": "gate=1,2,3,4,5,6"}, "is malformed"),
        ({"lines": "gate=5,5,5,5"}, "two pixels apart"),
        ({"lines": "gate=5,5,nan,5"}, "finite ends"),
        ({"lines": ["a=0,0,9,9", "a=0,9,9,0"]}, "Two lines are named 'a'"),
        ({"lines": "gate=700,0,700,100"}, "outside the picture, which is 640×480"),
        ({"masks": "1,2,3"}, "not pairs of numbers"),
        ({"masks": "0,0,9,9,0,9,9,0"}, "edges cross"),
        ({"masks": "0,0,5,5,9,9"}, "one pixel at most"),
        ({"masks": "700,0,800,100"}, "outside the picture"),
        ({"rotate": 45}, "Give 90, 180 or 270"),
        ({"rotate": float("nan")}, "Give 90, 180 or 270"),
        ({"ground": FLOOR[:3]}, "3 of the 4 pairs"),
        ({"ground": [*FLOOR[:3], "220,200"]}, "220,200 is malformed"),
        ({"ground": [*FLOOR[:3], "220,200=inf,8"]}, "not finite"),
        ({"ground": [*FLOOR[:3], FLOOR[0]]}, "in pixels, the points coincide or lie on one line"),
        ({"ground": [*FLOOR[:3], "320,400=0,8"]}, "in pixels, the points"),
        ({"ground": [*FLOOR[:3], "220,200=2,0"]}, "in metres, the points"),
        ({"ground": [*FLOOR[:2], "420,200=0,8", "220,200=4,8"]}, "no camera could see"),
        ({"ground": [*FLOOR, "320,262=2,1", "320,400=2,0"]}, "no flat floor fits"),
    ],
)
def test_a_bad_shape_gets_a_message_that_names_the_cause(options, message):
    with pytest.raises(SettingError, match=message):
        Scene.among(options).check_fits((640, 480))


@given(st.floats(-20, 20), st.floats(0, 40), st.sampled_from([0, 5_400_000]))
def test_metres_survive_the_picture_even_on_a_maps_grid(x, y, offset):
    near = Ground.of(FLOOR)
    ground, place = Ground.of(zip(near.pixels, np.add(near.metres, offset), strict=True)), [x, y]

    pixel = ground.to_pixels(np.add(place, offset))

    assert pixel == pytest.approx(near.to_pixels(np.array(place)), abs=0.01)
    assert ground.to_metres(pixel) - offset == pytest.approx(place, abs=1e-3)


def test_the_ground_has_perspective_and_ends_at_the_horizon():
    middle, sky = Ground.of(FLOOR).to_metres(np.array([[320, 262.5], [320, 10]]))

    assert middle == pytest.approx([2, 4], abs=0.01)  # where the diagonals meet
    assert np.isnan(sky).all()


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_box_on_the_turned_picture_goes_back_onto_the_source(degrees):
    scene, image = Scene.of(rotate=degrees), np.zeros((30, 50, 3), np.uint8)
    image[4:10, 7:27] = 255

    turned = scene.turned(image)
    ys, xs, _ = turned.nonzero()
    box = np.array([[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]])

    assert (turned == np.rot90(image, -degrees // 90)).all()
    assert scene.unturned(box, turned.shape[1::-1]).tolist() == [[7, 4, 27, 10]]
