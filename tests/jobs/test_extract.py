import json
import os
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import torch

import foreact
from foreact.core.arrays import softmax
from foreact.core.errors import DataError, ForeactError, ModelError
from foreact.data.csv_text import write_csv
from foreact.data.features import FeatureStore
from foreact.jobs.extract import DEFAULT_ENCODER, extract
from foreact.learning.hub import timm_model
from foreact.video.files import open_video
from foreact.video.pictures import resize
from tests.support.videos import write_video

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}
RECIPES = {"flag": ["red", "green", "blue"], "sea": ["blue", "red", "green"]}
VIDEOS = [f"{goal}{take}" for goal in RECIPES for take in range(3)]
FRAME_RATE, RATE = 7, 2  # so that most rows fall between two frames


def film(path, actions):
    """Each action shows its colour for two seconds, after one and a half of grey."""
    images = np.full((8 * FRAME_RATE, 48, 64, 3), 128, np.uint8)
    for place, action in enumerate(actions):
        first = round((1.5 + 2 * place) * FRAME_RATE)
        images[first : first + 2 * FRAME_RATE, 8:40, 8:56] = COLOURS[action]
    for index, image in enumerate(images):
        image[:6, index : index + 6] = 0  # no two frames are alike
    return write_video(path, list(images), FRAME_RATE)


@pytest.fixture(scope="module")
def extracted(tmp_path_factory):
    root, segments = tmp_path_factory.mktemp("colours"), []
    for video in VIDEOS:
        actions = RECIPES[video[:-1]]
        film(root / f"videos/{video}.mp4", actions)
        segments += [
            (video, 1.5 + 2 * n, 3.5 + 2 * n, a, video[:-1]) for n, a in enumerate(actions)
        ]
    write_csv(root / "segments.csv", ["video", "start", "end", "action", "goal"], segments)
    parts = [(video, "test" if video.endswith("2") else "train") for video in VIDEOS]
    write_csv(root / "splits.csv", ["video", "one"], parts)
    assert extract(root, rate=RATE) == VIDEOS
    return root


@pytest.fixture
def data(extracted, tmp_path):
    return shutil.copytree(extracted, tmp_path / "data", copy_function=shutil.copyfile)


@pytest.fixture(scope="module")
def model(extracted, tmp_path_factory):
    """Trained with one video's features missing, which `train` has to make."""
    folder = tmp_path_factory.mktemp("trained")
    data = shutil.copytree(extracted, folder / "data")
    (data / "features/sea0.npy").unlink()
    settings = {"steps": 40, "folds": 2, "val_share": 0, "learning_rate": 0.03}
    return foreact.train(data, out=folder / "model", settings=settings)


def test_a_row_is_timms_encoding_of_the_newest_frame_that_is_not_later(extracted):
    network = timm_model(DEFAULT_ENCODER, pretrained=True, num_classes=0).eval()
    mean, spread = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
    frames = [frame.image for frame in open_video(extracted / "videos/flag0.mp4")]
    rows = np.load(extracted / "features/flag0.npy")

    def encoded(frame):
        image = (torch.from_numpy(resize(frames[frame], 224, 224)) / 255 - mean) / spread
        return network(image.permute(2, 0, 1)[None])[0].detach().numpy()

    assert len(rows) == 8 * RATE
    assert rows[2] == pytest.approx(encoded(7), abs=0.01)
    assert rows[3] == pytest.approx(encoded(10), abs=0.01)  # 1.5 s is frame 10.5
    assert rows[3] != pytest.approx(encoded(11), abs=0.01)


def test_only_unfinished_and_changed_videos_are_extracted_again(data, extracted):
    assert extract(data) == []  # the copy has new dates, and the same content

    (data / "features/flag0.npy").unlink()
    (data / "features/flag1.origin").unlink()
    shutil.copyfile(data / "videos/sea0.mp4", data / "videos/flag2.mp4")
    os.utime(data / "videos/sea1.mp4", (0, 0))

    assert extract(data) == ["flag0", "flag1", "flag2"]
    for ours, theirs in (("flag0", "flag0"), ("flag2", "sea0")):
        wanted = np.load(extracted / f"features/{theirs}.npy")
        assert np.load(data / f"features/{ours}.npy") == pytest.approx(wanted, abs=1e-3)


def test_edited_features_stay_and_those_of_unknown_origin_are_set_aside(data):
    path = data / "features/flag0.npy"
    np.save(path, np.load(path) * 2)
    mine = path.read_bytes()

    with pytest.raises(DataError, match=r"flag0\.npy: .* has been changed"):
        extract(data, overwrite=True)
    assert path.read_bytes() == mine

    path.with_suffix(".origin").unlink()
    assert extract(data) == ["flag0"]
    assert (data / "earlier/features/flag0.npy").read_bytes() == mine != path.read_bytes()


def test_a_broken_video_is_named_and_the_finished_ones_are_kept(data):
    (data / "videos/sea2.mp4").write_bytes(b"not a video")

    with pytest.raises(ForeactError, match=r"sea2\.mp4"):
        extract(data)

    film(data / "videos/sea2.mp4", RECIPES["flag"])
    assert extract(data) == ["sea2"]


def test_another_encoder_or_rate_replaces_features_only_when_told_to(data):
    with pytest.raises(DataError, match=f"from {DEFAULT_ENCODER} .* not resnet18"):
        extract(data, encoder="resnet18")
    with pytest.raises(ModelError, match="timm has no model 'resnet81'"):
        extract(data, encoder="resnet81", overwrite=True)
    assert extract(data) == []

    assert extract(data, rate=0.5, overwrite=True) == VIDEOS
    assert len(np.load(data / "features/sea0.npy")) == 4


def test_someone_elses_features_are_never_replaced(data):
    (data / "features.json").write_text('{"rate": 2, "encoder": "mine"}')

    with pytest.raises(DataError, match="from mine, and `extract` did not make them"):
        extract(data, overwrite=True)

    assert all(FeatureStore(data).path(video) for video in VIDEOS)


def test_a_video_runs_without_pytorch_and_gets_the_evaluated_scores(model, data, tmp_path):
    shutil.rmtree(data / "features")
    (data / "features.json").unlink()
    # The takes of one goal are all the same film.
    scores = foreact.evaluate(data, model, include_seen=True, out=tmp_path / "report")
    table = pl.read_csv(tmp_path / "report/predictions.csv").filter(video="sea2")
    script = "import sys; sys.modules['torch'] = None; from foreact.cli import main; main()"
    command = ["run", data / "videos/sea2.mp4", "--model", model.folder, "--out", tmp_path / "run"]

    subprocess.run([sys.executable, "-c", script, *command], check=True)

    lines = list(map(json.loads, (tmp_path / "run/predictions.jsonl").read_text().splitlines()))
    assert scores["action_top1"] > 80
    assert all(line["now"] and line["next"] and line["goal"] for line in lines)
    assert table["start"].n_unique() == 3
    for (start,), rows in table.drop_nulls("action").group_by("start"):
        guesses = next(line for line in lines if line["time"] >= start - 1)["next"]
        total = sum(guess["score"] for guess in guesses)
        evaluated = dict(zip(rows["action"], softmax(rows["score"].to_numpy()), strict=True))
        streamed = {guess["action"]: guess["score"] / total for guess in guesses}
        assert streamed == pytest.approx(evaluated, abs=2e-3)
