import json
import os
import shutil
import subprocess
import sys
from itertools import groupby

import cv2
import numpy as np
import polars as pl
import pytest
import torch

import foreact
from foreact.core.arrays import softmax
from foreact.core.errors import DataError, ForeactError, ModelError, SettingError
from foreact.core.frame import Frame
from foreact.core.graph import Graph
from foreact.data.csv_text import write_csv
from foreact.data.features import FeatureStore
from foreact.jobs.extract import DEFAULT_ENCODER, extract
from foreact.learning.hub import timm_model
from foreact.steps.encoder import FLOW_SIDE, FrameEncoder
from foreact.video.files import open_video
from foreact.video.pictures import resize
from tests.support.videos import write_video

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}
RECIPES = {"flag": ["red", "green", "blue"], "sea": ["blue", "red", "green"]}
VIDEOS = [f"{goal}{take}" for goal in RECIPES for take in range(3)]
FRAME_RATE, RATE = 7, 2  # so that most rows fall between two frames
QUICK = {"steps": 40, "batch": 4, "window": 12, "val_share": 0, "learning_rate": 0.01}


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
    settings = QUICK
    return foreact.train(data, out=folder / "model", settings=settings)


def test_a_row_is_timms_encoding_of_the_newest_frame_that_is_not_later(extracted):
    network = timm_model(DEFAULT_ENCODER, pretrained=True, num_classes=0).eval()
    mean, spread = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
    frames = [frame.image for frame in open_video(extracted / "videos/flag0.mp4")]
    rows = np.load(extracted / "features/flag0.npy")[:, : -FeatureStore(extracted).info().grid.size]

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
    assert all(line["next"] and line["goal"] for line in lines)
    shown = [line["now"][0]["action"] if line["now"] else None for line in lines]
    assert [step for step, _ in groupby(shown)] == [None, *RECIPES["sea"], None]
    assert table["start"].n_unique() == 3
    for (start,), rows in table.drop_nulls("action").group_by("start"):
        guesses = next(line for line in lines if line["time"] >= start - 1)["next"]
        total = sum(guess["score"] for guess in guesses)
        evaluated = dict(zip(rows["action"], softmax(rows["score"].to_numpy()), strict=True))
        streamed = {guess["action"]: guess["score"] / total for guess in guesses}
        assert streamed == pytest.approx(evaluated, abs=2e-3)


def test_a_row_says_where_the_picture_moves(extracted):
    info = FeatureStore(extracted).info()
    encoder = FrameEncoder(Graph(extracted / "features/encoder.onnx"), info)
    noise = np.random.default_rng(0).integers(256, size=(28, 28, 3), dtype=np.uint8)
    still = cv2.resize(noise, (224, 224), interpolation=cv2.INTER_CUBIC)
    moved = np.concatenate([np.roll(still[:112], 6, axis=1), still[112:]])

    encoder.step(Frame(0, 0.0, still))
    [(row, _)] = encoder.step(Frame(1, 1 / RATE, moved))

    flow = row[-info.grid.size :].reshape(info.grid.shape)[..., info.grid.channels :]
    assert np.median(flow[:5, :, 0::2]) == pytest.approx(6 * FLOW_SIDE / 224, abs=0.3)
    assert np.abs(flow[9:]).max() < 0.3


def test_features_of_still_pictures_gain_motion_and_their_models_still_read_them(data, tmp_path):
    store = FeatureStore(data)
    store.write_info(store.info().model_copy(update={"grid": None, "format": 1}))
    for video in VIDEOS:
        store.path(video).unlink()
    settings = {
        "spanning_snippets": (1,),
        "recent_s": (0.5,),
        "latent": 2,
        "hidden": 4,
        "epochs": 1,
    }
    stills = foreact.train(data, preset="tempagg", out=tmp_path / "stills", settings=settings)
    before = list(foreact.predict(data / "features/sea0.npy", stills))
    assert store.info().grid is None

    moving = foreact.train(data, out=tmp_path / "moving", settings=QUICK | {"steps": 1})

    assert moving.manifest.parts["anticipator"].kind == "temporal-anticipator"
    after = list(foreact.predict(data / "features/sea0.npy", stills))
    for old, new in zip(before, after, strict=True):
        assert dict(new.next) == pytest.approx(dict(old.next), abs=0.005)
    assert foreact.evaluate(data, stills, include_seen=True)["samples"] == 6


def test_a_zone_limits_the_model_to_one_bench(model, extracted):
    ours, other = (list(open_video(extracted / f"videos/{name}0.mp4")) for name in RECIPES)
    alone, bench, whole = (
        foreact.Stream(model, zones=zones) for zones in (None, "b=64,0,128,48:watch=steps", None)
    )
    said = []
    for frame, beside in zip(ours, other, strict=True):
        both = np.concatenate([beside.image, frame.image], axis=1)
        images = {alone: frame.image, bench: both, whole: both}
        said.append(
            [stream.step(image, frame.time_s).to_dict() for stream, image in images.items()]
        )

    assert all(own == limited for own, limited, _ in said)
    assert any(own != unlimited for own, _, unlimited in said)
    with pytest.raises(SettingError, match="is for a whole-scene steps model"):
        foreact.Stream(zones="b=64,0,128,48:watch=steps")


def test_a_zone_counts_people_only_during_its_step(model, extracted):
    stream = foreact.Stream(model, zones="all=0,0,64,48:action=green")

    results = [
        stream.step(frame.image, frame.time_s, detections=[[20, 5, 36, 40]])
        for frame in open_video(extracted / "videos/flag0.mp4")
    ]

    entries = [r for r in results if any(event.kind == "entry" for event in r.events)]
    assert {result.now[0].name for result in entries} == {"green"}
