"""Which videos `evaluate` scores, for which models, and what it says of both."""

import json
import shutil
from pathlib import Path

import av
import numpy as np
import polars as pl
import pytest

import foreact
from foreact.data.seen import data_record, without_seen
from foreact.data.splits import Span, Split
from foreact.evaluation.summary import headline
from tests.support.blocks import write_blocks
from tests.support.procedures import QUICK, RECIPES, write_procedure

OLD = Path(__file__).parents[1] / "fixtures/format1"
BRIEF = QUICK["steps-compact"] | {"steps": 2}


def takes(root, count, part=None):
    """More takes leave the earlier ones as they were."""
    videos = {f"{g}{n}": (g, RECIPES[g], part) for n in range(count) for g in RECIPES}
    return write_procedure(root, videos, columns=["goal"])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return takes(tmp_path_factory.mktemp("takes"), 5)


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    return foreact.train(data, out=tmp_path_factory.mktemp("mine"), settings=BRIEF)


def test_more_data_only_adds_test_videos(model, tmp_path):
    scores = foreact.evaluate(takes(tmp_path, 10), model)

    assert (scores["provenance"]["videos"], scores["notes"]) == (4, [])


def test_training_videos_are_left_out_under_any_name(model, tmp_path):
    data = takes(tmp_path, 6, "test")
    for path in (data / "features").iterdir():
        path.rename(path.with_name(f"new {path.name}"))
    for path in data.glob("*.csv"):
        pl.read_csv(path).with_columns(video="new " + pl.col("video")).write_csv(path)

    unseen, every = (foreact.evaluate(data, model, include_seen=both) for both in (False, True))

    assert (unseen["samples"], every["samples"]) == (4 * 4, 12 * 4)
    assert "learnt from 8 of the 12 test videos" in unseen["notes"][0]
    assert "too high" in every["notes"][0]


def test_new_videos_with_the_names_of_training_videos_are_scored(model, tmp_path):
    videos = {f"tea{n}": ("tea", RECIPES["tea"], "test") for n in range(5)}

    scores = foreact.evaluate(write_procedure(tmp_path, videos, columns=["goal"], seed=9), model)

    assert scores["samples"] == 5 * 4


@pytest.mark.parametrize("part", ["val", "test"])
def test_a_part_of_nothing_but_training_videos_is_refused(data, model, cli, tmp_path, part):
    copy = shutil.copytree(data, tmp_path / "copy")
    trained = foreact.Dataset(data).split(val_share=0.15).train[0]
    (copy / "splits.csv").write_text(f"video,mine\n{trained},{part}\n")

    done = cli("evaluate", copy, "--model", model.folder, "--part", part, ok=False)

    assert "--include-seen" in done.stderr


def test_a_video_is_known_in_another_container_and_only_its_seen_start_is_left_out(tmp_path):
    first = foreact.Dataset(write_blocks(tmp_path / "first", clips=3))
    split = Split("s", ["take1"], [], [], {("train", "take1"): Span(end_s=0.2)})
    seen = [data_record(first, ["take0"], split).trained]
    copy = shutil.copytree(first.root, tmp_path / "copy")
    with av.open(copy / "videos/take0.mp4") as old, av.open(copy / "videos/moved.mkv", "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in (packet for packet in old.demux() if packet.size):
            packet.stream = stream
            new.mux(packet)

    test = Split("s", [], [], ["moved", "take1", "take2"])
    left = without_seen(foreact.Dataset(copy), test, "test", seen)

    assert left.test == ["take1", "take2"]
    assert left.span("test", "take1").start_s > 0.2
    assert left.span("test", "take2") == Span()


def test_a_model_keeps_the_record_of_the_one_it_started_from(tmp_path):
    old, new = (write_blocks(tmp_path / name, clips=6) for name in ("old", "new"))
    rows = pl.read_csv(new / "boxes.csv")
    shutil.rmtree(new / "videos")
    rows.with_columns(pl.col("x1", "x2") + 7).write_csv(new / "boxes.csv")
    quick = {"steps": 1, "width": 8, "val_share": 0}
    first = foreact.train(old, preset="motion", out=tmp_path / "1", settings=quick)
    second = foreact.train(new, start=first, out=tmp_path / "2", settings=quick)
    (old / "splits.csv").write_text("video,other\ntake1,test\ntake2,test\n")

    with pytest.raises(foreact.ForeactError, match="learnt from 2 of the 2 test videos"):
        foreact.evaluate(old, second)


def test_a_model_without_a_record_is_scored_and_said_to_be_unchecked():
    scores = foreact.evaluate(OLD / "data", OLD / "model")

    assert scores["samples"] == 8
    assert "cannot check" in scores["notes"][0]


def test_rival_models_are_each_scored_on_the_videos_that_none_has_seen(model, cli, tmp_path):
    data = takes(tmp_path / "data", 7, "test")
    better = foreact.train(
        takes(tmp_path / "more", 6), out=tmp_path / "better", settings=QUICK["steps-compact"]
    )
    names = [str(model.folder), str(better.folder)]

    done = cli("evaluate", data, *(f"--model={name}" for name in names), "--out", tmp_path / "out")

    scores = json.loads((tmp_path / "out/scores.json").read_text())["models"]
    alone = foreact.evaluate(data, better)
    assert [scores[name]["provenance"]["model"] for name in names] == names
    assert {each["samples"] for each in scores.values()} == {alone["samples"]}
    assert scores[names[0]]["now_frame_accuracy"] < scores[names[1]]["now_frame_accuracy"]
    assert headline(scores[names[1]]) == headline(alone)
    assert "action_top1" in done.stdout
    assert "Next step: " in done.stdout
    assert 'href="./2-better/index.html"' in (tmp_path / "out/index.html").read_text()
    assert (tmp_path / "out/2-better/predictions.csv").is_file()


def test_a_model_or_an_option_that_has_no_effect_is_named(data, model):
    scores = foreact.evaluate(data, [model, "default"], max_side=320)

    assert scores["provenance"]["model"] == model.name
    assert scores["notes"] == ["No effect on these scores from --model default, --max-side."]


def test_scores_say_what_they_are_of_and_how_sure(data, model, tmp_path):
    copy = shutil.copytree(data, tmp_path / "copy")
    table = pl.read_csv(copy / "segments.csv")
    table.write_csv(copy / "segments.csv", separator=";", line_terminator="\r\n")
    scores, resaved = (foreact.evaluate(root, model) for root in (data, copy))
    table.with_columns(end=pl.col("end") + 0.25).write_csv(copy / "segments.csv")
    edited = foreact.evaluate(copy, model, settings={"gap_s": 2})

    checksums = [each["provenance"]["labels_checksum"] for each in (scores, resaved, edited)]
    assert checksums[0] == checksums[1] != checksums[2]
    assert (scores["provenance"]["split"], scores["provenance"]["part"]) == ("held-out", "test")
    assert edited["provenance"]["options"] == {"gap_s": "2"}
    ends = scores["intervals"]["action_top1"]
    assert ends["count"] == 8
    assert np.all(np.diff([ends["low"], scores["action_top1"], ends["high"]]) >= 0)
