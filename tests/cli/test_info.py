import json
import shutil

import numpy as np
import pytest

from foreact.core.errors import ModelError
from foreact.core.model_folder import BUILTIN, shipped_models
from foreact.jobs.info import info


def test_with_no_argument_it_lists_the_shipped_models(cli):
    lines = cli("info").stdout.splitlines()

    assert [line.strip() for line in lines if not line.startswith(" ")] == shipped_models()


def test_a_model_shows_its_parts_and_a_damaged_one_is_refused(tmp_path):
    copy = shutil.copytree(BUILTIN / "jhmdb", tmp_path / "copy")
    assert info(copy)["detector"] == info("jhmdb")["detector"]
    assert info(copy)["preset"] == "tubes-compact"

    next(copy.glob("*.onnx")).write_bytes(b"")
    with pytest.raises(ModelError, match="damaged"):
        info(copy)


def test_a_data_set_shows_its_counts_and_names_stay_text(cli, tmp_path):
    label = "[bold]:smile:"
    (tmp_path / "boxes.csv").write_text(
        "video,frame,x1,y1,x2,y2,label,track\n"
        f"a,0,1,1,9,9,{label},1\na,0,2,2,9,9,run,2\na,1,2,2,9,9,run,2\nb,0,1,1,9,9,run,2\n"
    )
    (tmp_path / "segments.csv").write_text("video,start,end,action,goal\na,0,1800,boil,tea\n")
    (tmp_path / "splits.csv").write_text("video,mine\na,train\nb,test\n")
    (tmp_path / "features.json").write_text('{"rate": 2, "encoder": "mine"}')
    (tmp_path / "features").mkdir()
    np.save(tmp_path / "features/a.npy", np.zeros((4, 6)))

    assert json.loads(cli("info", tmp_path, "--json").stdout) == {
        "data set": str(tmp_path),
        "videos": 2,
        "with pictures": 0,
        "boxes": {"rows": 4, "frames": 3, "tracks": 3, "labels": {"run": 3, label: 1}},
        "segments": {"rows": 1, "hours": 0.5, "action": {"boil": 1}, "goal": {"tea": 1}},
        "features": {"videos": 1, "encoder": "mine", "rows a second": 2, "width": 6},
        "splits": {"mine": {"train": 1, "val": 0, "test": 1}},
    }
    assert f"run: 3, {label}: 1" in cli("info", tmp_path).stdout


def test_an_unknown_name_gets_one_line_with_the_choices(cli):
    (line,) = cli("info", "defualt", ok=False).stderr.splitlines()

    assert "defualt" in line and "default" in line
