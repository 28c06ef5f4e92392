import gc
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from foreact.core.results import Actor, Event, FutureBox, Outlook, Result
from foreact.report.colours import ALERT, INK, PAPER, PEOPLE, SLATE, person_colour
from foreact.report.overlay import Overlay
from foreact.report.text import _warn_of_missing_letters, chip, font_file
from foreact.stream import Stream
from tests.support.made_runs import guesses, walker
from tests.support.videos import street

GREY = 100
DOOR = "door=200,100,300,200"


def blank(width=320, height=240):
    return np.full((height, width, 3), GREY, np.uint8)


def where(image, colour):
    """The rows and the columns that hold `colour`."""
    return np.nonzero((image == colour).all(axis=2))


def holds(image, patch):
    windows = np.lib.stride_tricks.sliding_window_view(image, patch.shape)[:, :, 0]
    rows, columns = where(image[: len(windows), : windows.shape[1]], patch[0, 0])
    return any((windows[at] == patch).all() for at in zip(rows, columns, strict=True))


def test_a_person_gets_a_box_a_label_and_a_path_on_a_copy():
    image = blank()

    drawn = Overlay().draw(image, Result(0, 0.0, (walker(3, 0, speed=100),)))

    assert (image == GREY).all()
    assert (drawn[70:130, 20] == person_colour(3)).all()
    assert (drawn[100, 30] == GREY).all()
    assert holds(drawn, chip("person 3", 10, INK, person_colour(3)))
    assert where(drawn[130:], person_colour(3))[1].max() == pytest.approx(135, abs=3)


def test_someone_who_stays_put_has_no_path():
    drawn = Overlay().draw(blank(), Result(0, 0.0, (walker(1, 0, speed=0),)))

    assert (drawn[140:] == GREY).all()


def test_labels_of_people_side_by_side_can_all_be_read():
    actors = tuple(walker(n, 0, x=100 + 10 * n, action="walk") for n in (1, 2, 3, 4))

    drawn = Overlay().draw(blank(), Result(0, 0.0, actors))

    for number, text in enumerate(["1 · walk", "2 · walk", "3 · walk", "4"], 1):
        assert holds(drawn, chip(text, 10, INK, person_colour(number)))


@pytest.mark.parametrize(("width", "height", "least"), [(320, 240, 14), (3840, 2160, 60)])
def test_lettering_grows_with_the_picture(width, height, least):
    drawn = Overlay().draw(blank(width, height), Result(0, 0.0, (walker(1, 0, y=100),)))

    assert 100 - where(drawn[:100, :400], person_colour(1))[0].min() >= least


def test_a_warning_marks_the_person_and_the_zone_and_its_event_lingers():
    overlay = Overlay([DOOR])
    warned = walker(1, 0, zones={"door": Outlook(False, 0.8, 0.6, True)})
    line = chip("person 1 is heading for door", 10, PAPER, ALERT)

    first = overlay.draw(
        blank(), Result(0, 0.0, (warned,), events=(Event("warning", "door", 1, 0, 0.0),))
    )
    soon, late = (overlay.draw(blank(), Result(1, time_s, ())) for time_s in (1.5, 2.5))

    assert holds(first, chip("→ door in 0.6 s", 10, PAPER, ALERT))
    assert holds(first, chip("door", 10, PAPER, ALERT))
    assert holds(soon, line)
    assert holds(late, chip("door", 10, INK, PAPER))
    assert not len(where(late, ALERT)[0])


def test_a_zone_follows_a_change_of_size():
    overlay, nobody = Overlay([DOOR]), Result(0, 0.0, ())
    overlay.draw(blank(), nobody)

    drawn = overlay.draw(blank(640, 480), nobody)

    assert np.array_equal(drawn, Overlay(["door=400,200,600,400"]).draw(blank(640, 480), nobody))


def test_the_scene_and_each_person_show_their_own_intent():
    own = walker(1, 0, y=150, now=guesses("walking"), next=guesses("crossing"), goal=guesses("go"))
    result = Result(0, 0.0, (own,), guesses("boil"), guesses("pour"), guesses("tea"))

    drawn = Overlay().draw(blank(), result)

    for text in ("boil", "pour", "tea", "next: crossing", "goal: go"):
        assert holds(drawn, chip(text, 10, PAPER, INK)), text


@given(
    size=st.tuples(st.integers(1, 200), st.integers(1, 200)),
    corners=st.lists(st.floats(-1e7, 1e7), min_size=8, max_size=8),
    name=st.text(st.characters(max_codepoint=0x17F), max_size=200),
)
def test_any_box_and_name_can_be_drawn_on_any_picture(size, corners, name):
    actor = Actor(1, tuple(corners[:4]), 0.5, name, 0.5, (FutureBox(1.0, tuple(corners[4:])),))

    drawn = Overlay([DOOR]).draw(blank(*size), Result(0, 0.0, (actor,), next=guesses(name)))

    assert drawn.shape == (*size[::-1], 3)


@pytest.mark.parametrize("words", [("бег", "шаг"), ("مشي", "ركض"), ("走路", "跑步")])
def test_other_scripts_are_letters_and_not_empty_squares(words):
    if words[0] == "走路" and font_file(words[0]) == font_file("a"):
        from matplotlib.font_manager import findSystemFonts

        assert not any("wqy" in path for path in findSystemFonts())
        pytest.skip("needs a Chinese font, such as Debian's fonts-wqy-microhei")

    one, other = (chip(word, 20, INK, PAPER) for word in words)

    assert not np.array_equal(one, other)


def test_letters_that_no_font_has_get_one_warning(caplog):
    _warn_of_missing_letters.cache_clear()

    for number in range(3):
        chip(f"{number} \U000e0fff", 20, INK, PAPER)  # not assigned to any script

    assert caplog.text.count("No installed font") == 1


def test_dark_text_has_strong_contrast_on_every_colour_of_a_person():
    def luminance(colour):
        return ((np.array(colour) / 255 + 0.055) / 1.055) ** 2.4 @ (0.2126, 0.7152, 0.0722) + 0.05

    assert min(map(luminance, PEOPLE)) / luminance(INK) > 7


def test_a_notebook_shows_a_result_on_its_frame_or_else_on_a_plain_ground():
    image = street(1)[0]
    result = Stream().step(image, 0.0)

    def shown():
        return np.asarray(Image.open(io.BytesIO(result._repr_png_())))

    assert np.array_equal(shown(), Overlay().draw(image, result))
    del image
    gc.collect()
    assert tuple(shown()[-1, -1]) == SLATE
