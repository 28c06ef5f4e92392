from collections import Counter

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer, XCLIPModel

import foreact
from foreact.actions.large.encoder import XCLIP, LargeEncoder, spoken
from foreact.core.errors import ForeactError
from foreact.core.progress import QUIET
from foreact.video.pictures import resize
from tests.support.blocks import write_blocks
from tests.support.videos import street


def shown(**options):
    stream = foreact.Stream(**options)
    results = [stream.step(image, index / 10) for index, image in enumerate(street(16))]
    return Counter(actor.action for result in results[8:] for actor in result.actors)


def test_the_graphs_agree_with_x_clip_on_a_still_clip():
    encoder, crop = LargeEncoder(XCLIP, QUIET), resize(street(1)[0], 224, 224)
    network = XCLIPModel.from_pretrained(XCLIP).eval()
    for layer in network.vision_model.encoder.layers:
        layer.num_frames = 2
    pixels = (crop / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    words = AutoTokenizer.from_pretrained(XCLIP)("a dog riding a bike", return_tensors="pt")
    with torch.no_grad():
        frames = torch.tensor(pixels).float().permute(2, 0, 1).expand(2, -1, -1, -1)
        look = network.visual_projection(network.vision_model(frames).pooler_output[0]).numpy()
        phrase = network.get_text_features(**words).pooler_output[0].numpy()

    assert encoder.crops("cpu")(crop)[0] @ look / np.linalg.norm(look) > 0.98
    assert encoder.phrases("dog", ["RidingA_bike"])[0] @ phrase / np.linalg.norm(phrase) > 0.9999


def test_passers_by_get_the_name_that_fits_as_it_was_typed():
    actions = shown(actions=["playing the piano", "Walking", "walking", "", "climbing a ladder"])

    assert set(actions) - {None} == {"Walking"}


@pytest.mark.parametrize(
    ("actions", "names"),
    [("waving, falling", ["waving", "falling"]), (["sitting, asleep"], ["sitting, asleep"])],
)
def test_only_one_string_of_names_is_split_at_commas(actions, names):
    assert foreact.Stream(actions=actions).parts.recogniser.classes == names


def test_passers_by_get_no_name_when_none_fits():
    assert set(shown(actions=["playing the piano"])) == {None}


@pytest.mark.parametrize(
    ("names", "message"),
    [(["", " _ "], "There are 0 action names"), (["very " * 100], "too long to read")],
)
def test_unusable_names_are_refused(names, message):
    with pytest.raises(ForeactError, match=message):
        foreact.Stream(actions=names)


@pytest.mark.parametrize("name", ["CliffDiving", "cliff_diving", " Cliff  diving "])
def test_class_names_are_read_as_words(name):
    assert spoken(name) == "cliff diving"


def test_the_preset_learns_two_actions_on_a_hub_detectors_tracks(shared, tmp_path, monkeypatch):
    jhmdb, root = foreact.Dataset(shared / "data" / "jhmdb"), tmp_path / "two"
    table = jhmdb.box_table.select("video", "frame", "x1", "y1", "x2", "y2", "label")
    videos = {
        part: [
            video
            for action in ("golf", "pullup")
            for video in [v for v in getattr(jhmdb.split(), part) if v.startswith(action)][::20]
        ]
        for part in ("train", "test")
    }
    root.mkdir()
    (root / "videos").symlink_to(jhmdb.root / "videos")
    table.filter(table["video"].is_in([*videos["train"], *videos["test"]])).write_csv(
        root / "boxes.csv"
    )
    rows = [f"{video},{part}" for part, names in videos.items() for video in names]
    (root / "splits.csv").write_text("\n".join(["video,main", *rows]))
    settings = {"detect_every_s": 0.7, "look_every_s": 0.7, "steps": 20}

    foreact.train(root, detector="facebook/detr-resnet-50", out=tmp_path / "m", settings=settings)

    monkeypatch.setenv("FOREACT_CACHE", str(tmp_path / "empty"))  # the folder holds all it needs
    assert foreact.evaluate(root, tmp_path / "m")["video_map@0.5"] == 100
    assert not list(tmp_path.glob("empty/hub/*"))


def test_a_hub_setting_needs_a_hub_detector(tmp_path):
    blocks = write_blocks(tmp_path / "blocks", clips=3)

    with pytest.raises(ForeactError, match="detector_class is a setting of hub detectors"):
        foreact.train(
            blocks, preset="actions", out=tmp_path / "m", settings={"detector_class": "dog"}
        )
