from collections import Counter

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from foreact.core.model_folder import Manifest, PartRecord
from foreact.data.dataset import Dataset
from foreact.evaluation import Answer, Confusion, Evaluation, ForecastError
from foreact.evaluation.cases import Boxes, Case
from foreact.evaluation.clips import Clip, ClipAnswer, Truth, score
from foreact.evaluation.summary import over_splits, side_by_side
from foreact.report.evaluation_page import write_report
from foreact.report.evaluation_plots import MAX_CLASSES, commonest, reliability
from foreact.report.plots import CURVES, write_training_curves
from foreact.report.score_table import score_sheet
from foreact.video.files import open_video
from tests.support.browser import MARKUP
from tests.support.videos import write_video

CURVE = {"observed": [50, 100], "accuracy": [40.0, 80.0], "p_map": [30.0, None]}
SCORES = {
    "protocol": MARKUP,
    "provenance": {"model": MARKUP, "videos": 3},
    "accuracy": 80.0,
    "main": "accuracy",
    "intervals": {"accuracy": {"count": 5, "low": 37.6, "high": 96.4}},
    "curves": CURVE,
    "baselines": {"prior": {"accuracy": 50.0}, "hold still": {"curves": {"p_map": [10.0, None]}}},
    "per_class": {"ap": {MARKUP: 75.0, "run": None, "sit": 9.0}},
    "views": {MARKUP: {"accuracy": 61.0}},
    "notes": [MARKUP],
}


@pytest.fixture
def dataset(tmp_path):
    images = [np.full((60, 80, 3), 4 * frame, np.uint8) for frame in range(60)]
    write_video(tmp_path / "data/videos/a.mp4", images)
    (tmp_path / "data/boxes.csv").write_text("video,frame,x1,y1,x2,y2,label\na,0,1,1,9,9,run\n")
    return Dataset(tmp_path / "data")


def answered(right, count=20):
    """Of clips with one class, the first `right` of which are named rightly."""
    clips = [Clip("a" if n == 9 else f"v{n}", 1, 1.5, "run") for n in range(count)]
    answers = [ClipAnswer("run" if n < right else MARKUP, 0.7) for n in range(count)]
    found = score(answers, Truth(clips, ["run", MARKUP], Counter())).explained()
    found.scores["provenance"] = {}
    return found


def test_each_score_stands_beside_its_baselines_with_its_count():
    sheet = score_sheet(SCORES | {"spread": {"accuracy": 1.26}})

    assert (sheet.models, sheet.baselines) == (["model"], ["prior", "hold still"])
    assert {key: [row.size, *map(str, row.cells)] for key, row in sheet.rows.items()} == {
        "accuracy": [5, "80.0 ± 1.3 (38–96)", "50.0", "–"],
        "mean p_map": [None, "30.0", "–", "10.0"],
    }


def test_calibration_error_weighs_each_bin_by_its_answers():
    bins = reliability([Answer(1.0, True), Answer(0.9, False), Answer(0.2, False)])

    assert bins.right.tolist() == [0, 0.5]
    assert bins.error == pytest.approx((0.2 + 2 * 0.45) / 3)


def test_a_large_confusion_keeps_the_commonest_classes_and_all_their_counts():
    counts = np.arange(1, 41)[:, None] * np.ones(41, int)

    rows, columns, kept = commonest(Confusion([f"c{n}" for n in range(40)], counts.tolist()))

    assert (len(rows), rows[-1]) == (MAX_CLASSES, "c39")
    assert columns[-2:] == ["(another class)", "(no answer)"]
    assert kept.sum(axis=1).tolist() == counts[-MAX_CLASSES:].sum(axis=1).tolist()


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_report_shows_everything_and_names_stay_text(visit, dataset, tmp_path):
    box = Boxes(np.array([40]), np.array([[5.0, 5, 20, 30]]))
    evaluation = Evaluation(
        SCORES,
        Confusion([MARKUP, "run"], [[3, 1, 0], [0, 0, 0]]),
        [Answer(0.9, True), Answer(0.6, False)],
        ForecastError("pixels", [0.5, 1.0], {"model": [1.0, 2.0], "hold still": [3.0, 6.0]}),
        [
            Case("a", range(40, 45), MARKUP, "run", 0.7, "wrong", box, None),
            Case("without video", (0.0, 2.0), "run", None, 0.0, "missed"),
            Case("a", range(5), "run", "run", 0.9, "right"),
        ],
    )
    report = tmp_path / "report"

    with visit(write_report(report, evaluation, dataset, {MARKUP: "one"}), width=360) as page:
        expect(page.locator(".facts li")).to_have_text([f"model: {MARKUP}", "videos: 3"])
        expect(page.locator(".protocol")).to_have_text(MARKUP)
        expect(page.locator("#main")).to_contain_text("Accuracy 5 clips")
        expect(page.locator("#main")).to_contain_text("95% interval 38–96")
        expect(page.locator("#measures")).to_contain_text("best answer is a true action")
        expect(page.locator(".card", has_text="Views")).to_contain_text("61.0")
        expect(page.locator(".gallery li p:not(.note)")).to_have_text(
            [f"Truth: {MARKUP} · Answer: run (70%)", "Truth: run · Answer: no answer"]
        )
        expect(page.locator("#answers td:last-child")).to_have_text(["wrong", "missed", "right"])
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 4
        page.locator("video").evaluate("video => video.play()")
        page.wait_for_function("() => document.querySelector('video').currentTime > 0")

        page.locator("#classes").get_by_role("button", name="ap").press("Enter")
        rows = page.locator("#classes tbody tr")
        expect(rows).to_have_text(["sit–9.0", f"{MARKUP}175.0", "run2–"])

    for name in ("curves", "confusion", "calibration", "forecast"):
        assert (report / f"plots/{name}.pdf").read_bytes().startswith(b"%PDF")
    frames = [frame.image.astype(int) for frame in open_video(report / "clips/001.mp4")]
    assert [frames[n][200, 300, 0] for n in (0, 15, -1)] == pytest.approx([100, 160, 236], abs=5)
    boxed = [n for n, frame in enumerate(frames) if np.ptp(frame[100, 20:30]) > 60]
    assert boxed == [15]
    assert np.ptp(frames[15][100, 375:420]) < 20
    assert len((report / "answers.csv").read_text().splitlines()) == 4


def test_models_stand_side_by_side_with_the_clips_on_which_they_differ(visit, dataset, tmp_path):
    models = {"models/old": answered(8), MARKUP: answered(16), "models/new": answered(9)}
    compared = side_by_side(models)

    with visit(write_report(tmp_path / "report", compared, dataset, {})) as page:
        expect(page.locator("#main dd b")).to_have_text(["40.0", "80.0", "45.0", "100.0"])
        expect(page.locator(".verdict").first).to_contain_text("is better than old")
        expect(page.locator(".verdict").last).to_contain_text("new and old may be chance")
        expect(page.locator(".gallery li")).to_have_count(8)
        expect(page.locator(".gallery li:has(video)")).to_contain_text(f"old: {MARKUP}")

    # The two models' own intervals overlap. Only pairing tells them apart.
    ours, theirs = (models[name].scores["intervals"]["accuracy"] for name in list(models)[:2])
    assert ours["high"] > theirs["low"]
    paired = compared.scores["differences"][MARKUP]["accuracy"]
    assert paired == pytest.approx({"difference": 40, "count": 20, "low": 20, "high": 60}, abs=5)


def test_splits_get_one_summary_of_one_model_or_of_two(visit, dataset, tmp_path):
    old, new = (over_splits({MARKUP: answered(n), "s2": answered(n + 2)}) for n in (8, 16))

    with visit(write_report(tmp_path / "one", old, dataset, {"s2": "s2"})) as page:
        expect(page.locator("#main dd b").first).to_have_text("45.0 ± 7.1")
        rows = page.locator("#splits tbody tr")
        expect(rows).to_have_text([f"{MARKUP}40.0 (22–61)", "s250.0 (30–70)"])
        expect(page.locator("#classes tbody tr")).to_have_text("run4045.0")
    both = side_by_side({"old": old, "new": new})
    with visit(write_report(tmp_path / "two", both, dataset, {})) as page:
        expect(page.locator(".verdict")).to_contain_text("new is better than old")
        expect(page.locator("#splits td")).to_have_count(4)
        expect(page.locator(".gallery li")).to_have_count(16)


def test_bare_scores_make_a_report_without_empty_sections(visit, dataset, tmp_path):
    bare = Evaluation({"mse@1.0s": 1234.5, "baselines": {}})

    with visit(write_report(tmp_path / "report", bare, dataset, {})) as page:
        expect(page.locator(".card")).to_have_count(1)
        expect(page.locator("td.ours")).to_have_text("1,234.5")


def test_training_curves_have_a_row_for_each_part_with_a_history(tmp_path):
    def manifest(**curves):
        parts = {role: PartRecord(kind="x", settings={}, curve=c) for role, c in curves.items()}
        return Manifest(preset="x", seed=0, data=[], parts=parts)

    write_training_curves(tmp_path, manifest(detector=[]))
    assert not (tmp_path / CURVES).exists()

    scored = [{"step": 1, "box": 2.0, "validation": 10.0}, {"step": 2, "box": 1.0}]
    write_training_curves(
        tmp_path, manifest(detector=scored, recogniser=[{"step": 1, "class": 1.0}], intent=[])
    )
    width, height = Image.open(tmp_path / CURVES).size
    assert height / width == pytest.approx(2 * 2.8 / 8, abs=0.01)
