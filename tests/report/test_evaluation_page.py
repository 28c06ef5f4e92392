import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from foreact.core.model_folder import Manifest, PartRecord
from foreact.data.dataset import Dataset
from foreact.evaluation import Answer, Confusion, Evaluation, ForecastError, Mistake
from foreact.report.evaluation_page import write_report
from foreact.report.evaluation_plots import MAX_CLASSES, commonest, reliability
from foreact.report.plots import CURVES, write_training_curves
from foreact.report.score_table import headline
from tests.support.browser import MARKUP
from tests.support.videos import write_video

CURVE = {"observed": [50, 100], "accuracy": [40.0, 80.0], "p_map": [30.0, None]}
SCORES = {
    "protocol": MARKUP,
    "provenance": {"model": MARKUP, "videos": 3},
    "accuracy": 80.0,
    "curves": CURVE,
    "baselines": {"prior": {"accuracy": 50.0}, "hold still": {"curves": {"p_map": [10.0, None]}}},
    "per_class": {"ap": {MARKUP: 75.0, "run": None}},
    "views": {MARKUP: {"accuracy": 61.0}},
    "notes": [MARKUP],
}


@pytest.fixture
def dataset(tmp_path):
    images = [np.full((60, 80, 3), 50 * frame, np.uint8) for frame in range(4)]
    write_video(tmp_path / "data/videos/a.mp4", images)
    (tmp_path / "data/boxes.csv").write_text("video,frame,x1,y1,x2,y2,label\na,0,1,1,9,9,run\n")
    return Dataset(tmp_path / "data")


def test_the_headline_sets_each_score_beside_its_baselines():
    columns, rows = headline(SCORES | {"spread": {"accuracy": 1.26}})

    assert columns == ["model", "prior", "hold still"]
    assert rows == {"accuracy": ["80.0 ± 1.3", "50.0", "–"], "mean p_map": ["30.0", "–", "10.0"]}


def test_models_stand_side_by_side_with_their_counts_and_share_a_baseline():
    ends = {"accuracy": {"count": 5, "low": 37.6, "high": 96.4}}
    mine = {"accuracy": 80.0, "intervals": ends, "baselines": {"prior": {"accuracy": 50.0}}}

    columns, rows = headline({"models": {"mine": mine, "other": mine | {"intervals": {}}}})

    assert columns == ["mine", "other", "prior"]
    assert rows == {"accuracy": ["80.0\n(38–96)\nn=5", "80.0", "50.0"]}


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
    evaluation = Evaluation(
        SCORES,
        Confusion([MARKUP, "run"], [[3, 1, 0], [0, 0, 0]]),
        [Answer(0.9, True), Answer(0.6, False)],
        ForecastError("pixels", [0.5, 1.0], {"model": [1.0, 2.0], "hold still": [3.0, 6.0]}),
        [
            Mistake("a", 2, MARKUP, "run", 0.7, (5, 5, 20, 30), (10, 5, 30, 30)),
            Mistake("without video", 0, "run", None, 0.0),
        ],
    )
    report = tmp_path / "report"

    with visit(write_report(report, evaluation, dataset, {MARKUP: "one"}), width=360) as page:
        expect(page.locator(".facts li")).to_have_text([f"model: {MARKUP}", "videos: 3"])
        expect(page.locator(".protocol")).to_have_text(MARKUP)
        expect(page.locator("tbody tr", has_text="75.0")).to_have_text(f"{MARKUP}75.0")
        expect(page.locator(".card", has_text="Views")).to_contain_text("61.0")
        expect(page.locator(".gallery li").first).to_contain_text(f"{MARKUP} taken for run (70%)")
        expect(page.locator(".gallery li").last).to_contain_text("run was missed")
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 5

    for name in ("curves", "confusion", "calibration", "forecast"):
        assert (report / f"plots/{name}.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(report / "mistakes/01.jpg").getpixel((470, 350))[0] == pytest.approx(
        100, abs=5
    )


def test_bare_scores_make_a_report_without_empty_sections(visit, dataset, tmp_path):
    bare = Evaluation({"mse@1.0s": 1234.5, "baselines": {}})

    with visit(write_report(tmp_path / "report", bare, dataset, {})) as page:
        expect(page.locator(".card")).to_have_count(1)
        expect(page.locator("td")).to_have_text("1,234.5")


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
