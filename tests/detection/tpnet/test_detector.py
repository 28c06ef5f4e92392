"""A tiny two-stream TPnet, trained on made-up clips, through the stream and `evaluate`."""

import json
import shutil

import cv2
import numpy as np
import pytest

import foreact
from foreact.core.graph import Graph
from foreact.detection.tpnet.flow_images import STILL
from tests.support.blocks import FRAMES, SIDE, block_clip, write_blocks

TINY = {
    "trunk": "test_resnet",
    "pretrained": False,
    "side": 64,
    "width": 32,
    "optimizer": "adamw",
    "learning_rate": 0.003,
    "steps": 70,
    "augment": False,
    "warm_heads": True,
    "validations": 1,
    "min_score": 0.05,
}


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    return write_blocks(tmp_path_factory.mktemp("blocks"))


@pytest.fixture(scope="module")
def model(blocks, tmp_path_factory):
    out = tmp_path_factory.mktemp("tpnet") / "model"
    return foreact.train(blocks, preset="tpnet", out=out, settings=TINY)


@pytest.fixture(scope="module")
def report(blocks, model, tmp_path_factory):
    out = tmp_path_factory.mktemp("scored") / "report"
    foreact.evaluate(blocks, model, out=out)
    return out, json.loads((out / "scores.json").read_text())


def altered(model, folder, **settings):
    """The same weights under other settings."""
    manifest = json.loads((shutil.copytree(model.folder, folder) / "model.json").read_text())
    manifest["parts"]["detector"]["settings"] |= settings
    (folder / "model.json").write_text(json.dumps(manifest))
    return folder


def test_it_learns_to_find_and_name_the_blocks(report):
    _, scores = report

    assert scores["video_map@0.5"] > 80 > scores["baselines"]["class_prior"]["video_map@0.5"]
    assert scores["person_ap@0.5"] > 80
    assert scores["shown_precision"] > 80


def test_the_saved_predictions_score_as_the_model_did(blocks, report):
    out, scores = report

    again = foreact.evaluate(blocks, predictions=out / "predictions.csv")

    assert {"curves", "baselines", "frame_map@0.5", "person_ap@0.5"} < set(again)
    assert again.pop("provenance")["labels_checksum"] == scores["provenance"]["labels_checksum"]
    intervals = again.pop("intervals")  # the table does not say which actions were shown
    assert intervals == {k: v for k, v in scores["intervals"].items() if not k.startswith("shown")}
    assert again == {key: scores[key] for key in again}
    assert (out / "index.html").is_file()


def test_clips_without_boxes_get_an_accuracy(blocks, model, report, tmp_path):
    (tmp_path / "videos").symlink_to(blocks / "videos")
    shutil.copy(blocks / "splits.csv", tmp_path)
    rows = [f"take{index},0,1,{('Slide', 'Hop')[index % 2]}\n" for index in range(24)]
    (tmp_path / "segments.csv").write_text("video,start,end,action\n" + "".join(rows))

    scores = foreact.evaluate(tmp_path, model)

    assert scores["accuracy"] == report[1]["accuracy"]
    assert scores["baselines"]["class_prior"]["accuracy"] == 50


@pytest.mark.parametrize("gap", [1, 3])
def test_neither_later_frames_nor_asking_for_tubes_change_a_result(model, tmp_path, gap):
    folder = altered(model, tmp_path / "model", gap=gap)
    clip, other = (block_clip(name, np.random.default_rng(1))[0] for name in ("slide", "hop"))

    def watched(images, asking):
        stream, lines = foreact.Stream(folder, keep_tubes=True), []
        for index, image in enumerate(images):
            line = stream.step(image, index / 30).to_json()
            lines.append((line, stream.detections.boxes.tolist()))  # also those too weak to show
            if asking:
                best = stream.tubes(trimmed=True, ahead_s=[0.1, 0.2])[0]
                assert (best.start, best.stop, len(best.future)) == (0, index + 1, 2)
        return lines, [(tube.score, tube.boxes.tolist()) for tube in stream.tubes(trimmed=True)]

    plain, spliced = watched(clip, False), watched(clip[:8] + other[8:], False)

    assert watched(clip, True) == plain
    assert spliced[0][:8] == plain[0][:8]
    assert spliced[0][8:] != plain[0][8:]


@pytest.mark.parametrize(("gap", "encoded"), [(1, 13), (4, 4)])
def test_each_frame_of_a_pair_is_encoded_once(model, tmp_path, monkeypatch, gap, encoded):
    loaded = foreact.load_model(altered(model, tmp_path / "model", gap=gap))
    stream, calls, run = foreact.Stream(loaded, keep_tubes=True), [], Graph.__call__
    monkeypatch.setattr(Graph, "__call__", lambda g, *x: calls.append(g) or run(g, *x))

    for index, image in enumerate(block_clip("hop", np.random.default_rng(0))[0][:13]):
        stream.step(image, index / 30)

    assert calls.count(loaded.graph("encoder", None)) == encoded


def test_evaluation_reads_published_flow_for_a_model_that_was_trained_on_it(
    blocks, model, report, tmp_path
):
    data = shutil.copytree(blocks, tmp_path / "data")
    for index in range(0, 24, 3):
        (folder := data / "flow" / f"take{index}").mkdir(parents=True)
        for frame in range(1, FRAMES):
            cv2.imwrite(folder / f"{frame:05}.png", np.full((SIDE, SIDE, 3), STILL, np.uint8))

    still = foreact.evaluate(data, altered(model, tmp_path / "model", flow="published"))

    assert still["frame_map@0.5"] < report[1]["frame_map@0.5"] - 10


def test_training_goes_on_from_a_model_with_other_streams(blocks, model, tmp_path):
    settings = TINY | {"streams": "late", "steps": 2, "val_share": 0.2}

    late = foreact.train(blocks, preset="tpnet", out=tmp_path / "m", start=model, settings=settings)

    assert late.manifest.parts["detector"].validation["negated loss"] < 0
    assert foreact.Stream(late).step(np.zeros((8, 8, 3), np.uint8), 0).frame == 0
