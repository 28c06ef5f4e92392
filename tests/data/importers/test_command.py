import os
import shlex

import numpy as np
import pytest
from PIL import Image

from foreact.core.errors import SettingError
from foreact.data.importers.probe import probe
from foreact.data.importers.summary import similar_names
from tests.support.labels import WITH_BOXES
from tests.support.videos import write_video


def test_import_ends_with_a_summary_and_changes_nothing_of_the_users(cli, write, videos, tmp_path):
    path, out = write("labels.xml", WITH_BOXES["cvat.xml"]), tmp_path / "my data"
    said = cli("import", path, "--videos", videos, "--out", out, "--rename", "pour=stirr").stdout

    assert "Videos: 1 (1 with their files), 0.00 hours (3 s)" in said
    assert "20  stir\n" in said
    assert "--rename stirr=stir" in said
    assert shlex.split(said.splitlines()[-1])[1:6] == [
        "foreact",
        "train",
        str(out),
        "--from",
        "default",
    ]
    assert (out / "videos/kitchen.mp4").readlink() == videos / "kitchen.mp4"
    assert path.read_text() == WITH_BOXES["cvat.xml"]
    assert [each.name for each in videos.iterdir()] == ["kitchen.mp4"]


def test_an_existing_folder_and_unknown_names_are_refused(write, imported, tmp_path):
    path = write("labels.xml", WITH_BOXES["cvat.xml"])
    with pytest.raises(SettingError, match="Did you mean 'pour'"):
        imported(path, drop=["por"])
    with pytest.raises(SettingError, match="Did you mean 'cvat'"):
        imported(path, format="cvt")
    (tmp_path / "data2").mkdir()
    (tmp_path / "data2/mine.txt").write_text("mine")
    with pytest.raises(SettingError, match="already exists"):
        imported(path)


def test_the_sheet_draws_the_box_on_its_own_frame(write, imported):
    made = imported(write("t.csv", "frame,x1,y1,x2,y2\n20,40,40,120,80"))
    tile = np.asarray(Image.open(made.summary.sheet), int)[8:, 8:]  # at 2.5 times the size

    assert abs(tile[150, 200] - 160).max() <= 3
    assert np.ptp(tile[150, 100]) > 50
    assert np.ptp(tile[150, 90]) < 5


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_late_frame_is_the_right_one(tmp_path, suffix):
    images = [np.full((32, 32, 3), n % 25 * 10, np.uint8) for n in range(300)]
    found = probe(write_video(tmp_path / f"long{suffix}", images), None)
    assert found.picture(287).mean() == pytest.approx(120, abs=3)


def test_lookalikes_are_slips_and_not_other_words():
    counts = {"stir": 9, "Stir": 1, "pour water": 9, "pour_water": 2, "chop": 9, "cohp": 1}
    counts |= {"sit": 9, "hit": 1, "walk": 9, "talk": 8, "step 1": 9, "step 2": 1}
    assert similar_names(counts) == [
        ("Stir", "stir"),
        ("cohp", "chop"),
        ("pour_water", "pour water"),
    ]


def test_labels_in_any_script_reach_a_pipe_whatever_the_locale(cli, write, tmp_path):
    path = write("steps.csv", "video,start,end,action\nkitchen,0,1,倒水\n")
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}

    assert "倒水" in cli("import", path, "--out", tmp_path / "data", env=env).stdout
