import json
import shutil

import pytest

import foreact
from foreact.core.errors import ModelError
from foreact.core.model_folder import BUILTIN, shipped_models


def edit_manifest(change):
    def edit(folder):
        content = json.loads((folder / "model.json").read_text())
        change(content)
        (folder / "model.json").write_text(json.dumps(content))

    return edit


def flip_a_bit(folder):
    data = bytearray((folder / "finder.onnx").read_bytes())
    data[len(data) // 2] ^= 1
    (folder / "finder.onnx").write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "model.json").unlink(), "no model.json here"),
        (lambda folder: (folder / "model.json").write_text('{"format'), "not readable JSON"),
        (lambda folder: (folder / "model.json").write_text("[]"), "model.json: Input should be"),
        (lambda folder: (folder / "mover.onnx").unlink(), "mover.onnx: the file is missing"),
        (flip_a_bit, "finder.onnx: the file is damaged"),
        (edit_manifest(lambda content: content.pop("parts")), "parts: Field required"),
        (edit_manifest(lambda content: content.update(format=99)), "format 99.*Upgrade foreact"),
        (
            edit_manifest(lambda c: c["parts"]["detector"]["settings"].update(max_side="big")),
            "model.json: max_side: Input should be",
        ),
    ],
)
def test_a_damaged_model_folder_is_refused_by_name(tmp_path, damage, message):
    folder = shutil.copytree(BUILTIN / "default", tmp_path / "copy")
    foreact.Stream(folder)
    damage(folder)

    with pytest.raises(ModelError, match=message):
        foreact.Stream(folder)


def test_an_unknown_model_lists_the_shipped_ones():
    with pytest.raises(ModelError, match=r"defualt: no such model.*default"):
        foreact.Stream("defualt")


def test_shipped_models_have_cards_and_fit_the_package():
    for name in shipped_models():
        assert (BUILTIN / name / "README.md").is_file()
    assert sum(path.stat().st_size for path in BUILTIN.rglob("*")) < 58e6  # of a package of 60 MB
