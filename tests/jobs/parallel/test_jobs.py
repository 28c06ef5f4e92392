import json
import shutil
from contextlib import contextmanager

import numpy as np
import pytest

import foreact
from foreact.core.errors import ForeactError, SettingError
from foreact.core.progress import Progress
from foreact.data.csv_text import write_csv
from foreact.data.features import FeatureInfo, FeatureStore
from foreact.jobs.extract import ENCODER, extract
from foreact.video.pictures import resize
from tests.support.videos import street, write_video

VIDEOS, FRAMES = ["a", "b", "c"], 8


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Three clips of the street, with the shipped model's own boxes as labels."""
    root, rows = tmp_path_factory.mktemp("street"), []
    pictures = [resize(image, 384, 288) for image in street(FRAMES * len(VIDEOS))]
    action = foreact.Stream().parts.recogniser.classes[0]
    for index, video in enumerate(VIDEOS):
        path = write_video(root / f"videos/{video}.mp4", pictures[index * FRAMES :][:FRAMES], 10)
        for result in foreact.predict(path):
            rows += [(video, result.frame, *a.box, action, a.id) for a in result.actors]
    header = ["video", "frame", "x1", "y1", "x2", "y2", "label", "track"]
    write_csv(root / "boxes.csv", header, rows)
    write_csv(root / "splits.csv", ["video", "all"], [(video, "test") for video in VIDEOS])
    return root


@pytest.fixture(scope="module")
def run_alone(data, tmp_path_factory):
    return foreact.run(data / "videos", out=tmp_path_factory.mktemp("run"), video=False, workers=1)


@pytest.fixture(scope="module")
def scored_alone(data):
    return foreact.evaluate(data, "default", workers=1)


def predictions(out):
    return {video: (out / video / "predictions.jsonl").read_text() for video in VIDEOS}


def dates(out):
    return {video: (out / video / "predictions.jsonl").stat().st_mtime_ns for video in VIDEOS}


def test_run_gives_one_processs_results_and_goes_on_past_a_bad_file(two, data, run_alone, tmp_path):
    videos, out = shutil.copytree(data / "videos", tmp_path / "videos"), tmp_path / "out"
    (videos / "bad.mp4").write_text("not a video")

    with pytest.raises(ForeactError, match=r"1 of 4 sources failed: bad\.mp4"):
        foreact.run(videos, out=out, video=False, **two)

    assert predictions(out) == predictions(run_alone)
    assert len(set(predictions(out).values())) == len(VIDEOS)
    assert all(f"{video}/index.html" in (out / "index.html").read_text() for video in VIDEOS)


def test_the_command_joins_a_named_cluster(cli, ray_address, data, run_alone, tmp_path):
    cli(
        "run", data / "videos", "--out", "out", "--no-video", "--cluster", ray_address, cwd=tmp_path
    )

    assert predictions(tmp_path / "out") == predictions(run_alone)


def test_a_repeated_run_skips_the_finished_and_redoes_the_unfinished(data, run_alone, tmp_path):
    out = shutil.copytree(run_alone, tmp_path / "out")
    record = json.loads((out / "b/run.json").read_text())
    (out / "b/run.json").write_text(json.dumps(record | {"complete": False}))
    (out / "b/predictions.jsonl").write_text("{")
    before = dates(out)

    foreact.run(data / "videos", out=out, video=False)

    assert [video for video, date in dates(out).items() if date != before[video]] == ["b"]
    assert predictions(out) == predictions(run_alone)
    assert all(f"{video}/index.html" in (out / "index.html").read_text() for video in VIDEOS)


@pytest.mark.parametrize("change", [{"horizon": 2}, {"video": True}, {"model": "motion"}])
def test_another_commands_results_are_neither_taken_nor_replaced(data, run_alone, change):
    with pytest.raises(SettingError, match="holds an earlier run"):
        foreact.run(data / "videos", out=run_alone, **{"video": False} | change)


def test_events_cannot_be_heard_from_workers(data, tmp_path):
    with pytest.raises(SettingError, match="one process"):
        foreact.run(data / "videos", out=tmp_path, workers=2, on_event=print)


def test_evaluate_gives_one_processs_scores(two, data, scored_alone):
    assert foreact.evaluate(data, "default", **two) == scored_alone
    assert scored_alone["person_ap@0.5"] > 50


def test_cuda_is_asked_of_the_cluster_and_not_of_this_machine(ray_address, data, tmp_path):
    options = {"cluster": ray_address, "device": "cuda"}
    with pytest.raises(SettingError, match=r"The cluster .* has no GPU"):
        foreact.run(data / "videos", out=tmp_path, **options)
    with pytest.raises(SettingError, match=r"The cluster .* has no GPU"):
        foreact.evaluate(data, "default", **options)


class StopAfterOne(Progress):
    @contextmanager
    def task(self, title, total):
        def update(done, status):
            if done and status:
                raise KeyboardInterrupt

        yield update


@pytest.mark.parametrize(("max_side", "skips"), [(None, True), (64, False)])
def test_a_repeated_evaluate_skips_what_it_watched(
    data, scored_alone, caplog, monkeypatch, tmp_path, max_side, skips
):
    monkeypatch.setenv("FOREACT_CACHE", str(tmp_path))
    caplog.set_level("INFO", "foreact")
    with pytest.raises(KeyboardInterrupt):
        foreact.evaluate(data, "default", max_side=max_side, progress=StopAfterOne())

    assert foreact.evaluate(data, "default") == scored_alone
    assert ("Skipping the 1 " in caplog.text) == skips
    assert len(list(tmp_path.rglob("*.npz"))) == (not skips)


def test_extract_gives_one_processs_features(two, data, tmp_path):
    """The shipped crop encoder stands in for a `timm` one, which would take long to export."""
    model, roots = foreact.load_model("jhmdb"), [tmp_path / "alone", tmp_path / "spread"]
    side = model.part("recogniser").record.settings["crop_side"]
    for root, options in zip(roots, ({"workers": 1}, two), strict=True):
        store = FeatureStore(shutil.copytree(data, root))
        store.write_info(FeatureInfo(rate=5, encoder="shipped", side=side))
        store.folder.mkdir()
        (store.folder / ENCODER).write_bytes(model.read("crop_encoder.onnx"))
        assert extract(root, **options) == VIDEOS
        assert extract(root, **options) == []

    for video in VIDEOS:
        alone, spread = (np.load(root / f"features/{video}.npy") for root in roots)
        np.testing.assert_allclose(spread, alone, atol=1e-3)
        assert alone.std(0).max() > 0.01
