import json
import shutil
import subprocess
import sys
import time

import pytest

import foreact
from foreact.core.errors import ForeactError
from tests.support.blocks import TINY, set_options, write_blocks


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    return write_blocks(tmp_path_factory.mktemp("blocks"))


@pytest.fixture(scope="module")
def model(blocks, cli, tmp_path_factory):
    """Trained by the real command, which is killed at its first checkpoint and then repeated."""
    out = tmp_path_factory.mktemp("models") / "blocks"
    arguments = ["train", blocks, "--preset", "tubes-compact", "--out", out, *set_options(TINY)]
    checkpoint = out.with_name("blocks.partial") / "detector.safetensors"
    with subprocess.Popen([sys.executable, "-m", "foreact", *map(str, arguments)]) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert not out.exists()
    with pytest.raises(ForeactError, match="unfinished training with other settings"):
        foreact.train(blocks, preset="tubes-compact", out=out, settings=TINY, seed=1)

    assert "Resuming the detector" in cli(*arguments).stderr
    assert [path.name for path in out.parent.iterdir()] == ["blocks"]
    return out


def test_a_made_up_data_set_trains_to_a_high_score(blocks, model, cli):
    scores = json.loads(cli("evaluate", blocks, "--model", model, "--json").stdout)

    assert scores["video_map@0.5"] > 90
    assert scores["accuracy"] == 100


def test_a_trained_detector_is_kept_for_new_class_names(blocks, model, tmp_path):
    renamed = shutil.copytree(blocks, tmp_path / "renamed")
    table = renamed / "boxes.csv"
    table.write_text(table.read_text().replace("slide", "gleiten").replace("hop", "hüpfen"))

    taught = foreact.train(renamed, start=model, out=tmp_path / "taught")

    assert taught.manifest.parts["recogniser"].classes == ["gleiten", "hüpfen"]
    assert taught.read("finder.onnx") == (model / "finder.onnx").read_bytes()
    assert foreact.evaluate(renamed, model=taught)["accuracy"] == 100


def test_a_kept_detector_takes_its_running_settings_and_names_the_others(
    blocks, model, tmp_path, caplog
):
    settings = {"rest_s": 0, "detector.steps": 3}

    taught = foreact.train(blocks, start=model, out=tmp_path / "taught", settings=settings)

    assert taught.manifest.parts["detector"].settings["rest_s"] == 0
    assert "No effect from --set detector.schedule.steps" in caplog.text


@pytest.mark.parametrize("change", [{"trunk": "resnet18"}, {"width": 8}, {"future_s": "0.1"}])
def test_the_shape_of_the_starting_model_cannot_change(blocks, tmp_path, change):
    with pytest.raises(ForeactError, match=f"detector.{next(iter(change))} is .* cannot change"):
        foreact.train(blocks, out=tmp_path / "model", settings=change)


def test_a_detector_that_misses_the_labelled_boxes_is_fine_tuned(blocks, model, tmp_path):
    # No score reaches this bar, so the detector counts as finding nobody.
    settings = {"sure": 0.99, "detector.steps": 2, "detector.learning_rate": 1e-6}

    tuned = foreact.train(blocks, start=model, out=tmp_path / "tuned", settings=settings)

    detector = tuned.manifest.parts["detector"]
    assert detector.curve[-1]["step"] == 2
    assert detector.validation["ap@0.5"] > 90  # two steps from scratch would find nothing


def test_clips_with_a_class_and_no_boxes_train(blocks, model, tmp_path):
    clips = shutil.copytree(blocks, tmp_path / "clips")
    (clips / "boxes.csv").unlink()
    rows = [f"take{index},0.05,1,{('slide', 'hop')[index % 2]}\n" for index in range(24)]
    (clips / "segments.csv").write_text("video,start,end,action\n" + "".join(rows))

    taught = foreact.train(clips, start=model, out=tmp_path / "taught")

    assert taught.manifest.parts["recogniser"].facts["model_labelled_videos"] == 16
    assert foreact.evaluate(blocks, model=taught)["accuracy"] == 100


def test_sparse_labels_and_two_actions_at_once_train(blocks, model, tmp_path):
    sparse = write_blocks(tmp_path / "sparse", every=15)
    table = sparse / "boxes.csv"
    hops = [row for row in table.read_text().splitlines(keepends=True) if row.endswith("hop\n")]
    table.write_text(table.read_text() + "".join(hops).replace("hop", "leave the ground"))
    (sparse / "dataset.json").write_text('{"every_video": {"labelled": [[0, 16, 15]]}}')

    taught = foreact.train(sparse, start=model, out=tmp_path / "taught")

    stream = foreact.Stream(taught, keep_tubes=True)
    for frame in foreact.Dataset(blocks).open("take3"):
        stream.step(frame.image, frame.time_s)
    assert {tube.label for tube in stream.tubes(trimmed=True)[:2]} == {"hop", "leave the ground"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "tubes-compakt"}, "Did you mean 'tubes-compact'"),
        ({"settings": {"widht": 8}}, "Unknown setting 'widht'. Did you mean 'width'"),
        ({"settings": {"width": "wide"}}, "detector.width: Input should be a valid integer"),
        ({"settings": {"future_s": ""}}, "detector.future_s: Tuple should have at least 1 item"),
        ({"settings": {"steps": 5}}, "detector.schedule.steps or recogniser.schedule.steps"),
        ({"settings": {"trunk": "mobilenet"}}, "timm has no model 'mobilenet'"),
        ({"split": "man"}, "no split named 'man'. Did you mean 'main'"),
        ({"split": ["main", "main"]}, "2 splits for 1 data sets"),
        ({"start": "nothing"}, "nothing: no such model"),
        ({"device": "tpu"}, "Unknown device 'tpu'"),
    ],
)
def test_a_wrong_option_says_what_to_do_and_leaves_nothing(blocks, tmp_path, options, message):
    usual = {"preset": "tubes-compact", "settings": TINY}
    with pytest.raises(ForeactError, match=message):
        foreact.train(blocks, out=tmp_path / "model", **usual | options)

    assert not list(tmp_path.iterdir())


def test_an_existing_folder_is_not_overwritten(blocks, model):
    with pytest.raises(ForeactError, match="already exists"):
        foreact.train(blocks, preset="tubes-compact", out=model)


def test_a_box_past_the_end_of_its_video_is_named(blocks, tmp_path):
    longer = shutil.copytree(blocks, tmp_path / "longer")
    with (longer / "boxes.csv").open("a") as table:
        table.write("take1,16,1,1,20,40,hop\n")

    with pytest.raises(ForeactError, match="take1 has a box on frame 16, but its last frame is 15"):
        foreact.train(longer, preset="tubes-compact", out=tmp_path / "model", settings=TINY)
