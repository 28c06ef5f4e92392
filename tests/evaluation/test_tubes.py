import json
import os
from dataclasses import replace

import polars as pl
import pytest

import foreact
from foreact import ForeactError
from foreact.evaluation.tubes import score
from foreact.evaluation.tubes.predictions import read_predictions
from foreact.evaluation.tubes.truth import read_truth
from tests.support.oracles import Oracle
from tests.support.tubes import sliding, write_dataset, write_tubes

TEN_FRAMES = {"frames": 10, "size": [200, 100]}
TRUTH = [("a", sliding("run", 0, 10, speed=10)), ("b", sliding("sit", 0, 10))]


@pytest.fixture
def dataset(tmp_path):
    return write_dataset(tmp_path / "data", TRUTH, facts=dict.fromkeys("ab", TEN_FRAMES))


def scored(dataset, tubes, observed=None, **options):
    path = write_tubes(dataset.parent / "predictions.csv", tubes, observed)
    return foreact.evaluate(dataset, predictions=path, **options)


@pytest.mark.parametrize("name", ["trimmed", "untrimmed"])
def test_the_command_gives_the_reference_scores_without_video_or_torch(shared, cli, tmp_path, name):
    oracle = Oracle(shared, name)
    facts = {v: {"frames": int(n)} for v, n in zip(oracle.videos, oracle.lengths, strict=True)}
    data = write_dataset(tmp_path / "data", oracle.tubes("gt_tubes"), facts=facts)
    path = write_tubes(tmp_path / "tubes.csv", oracle.tubes("pred_tubes"))

    listing_imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = cli("evaluate", data, "--predictions", path, "--json", env=listing_imports)

    scores, imported = json.loads(done.stdout), done.stderr.split()
    assert "numpy" in imported
    assert "torch" not in imported

    def percent(entry, key="mean"):
        return pytest.approx(100 * entry[key], abs=1e-3)

    video_ap, curves = oracle.expected["video_ap"], scores["curves"]
    for ours, theirs in {"0.2": "0.20", "0.75": "0.75", "0.5:0.95": "0.50:0.95"}.items():
        assert scores[f"video_map@{ours}"] == percent(video_ap[theirs])
    for ours, theirs in {"online_map": "video_ap_observed", "p_map": "video_ap_future"}.items():
        for share, entry in oracle.expected[theirs].items():
            assert curves[ours][curves["observed"].index(int(share))] == percent(entry)
    assert curves["online_map"][-1] == curves["c_map"][-1] == scores["video_map@0.5"]
    assert curves["p_map"][-1] is None
    assert scores == foreact.evaluate(data, predictions=path)
    other = foreact.evaluate(data, predictions=path, settings={"envelope": True, "iou": 0.6})
    assert other["video_map@0.6"] == percent(video_ap["0.60"], "mean_envelope")
    assert "envelope" in other["protocol"]


def test_futures_are_scored_beside_holding_still_and_a_straight_line(dataset):
    unfinished = [(video, replace(tube, boxes=tube.boxes[:5])) for video, tube in TRUTH]

    scores = scored(dataset, [*unfinished, *TRUTH], observed=[0.5, 0.5, 1, 1])

    at_half = {
        name: entry["curves"]["p_map"][4]
        for name, entry in scores["baselines"].items()
        if "curves" in entry
    }
    assert at_half == {"hold_still": 50, "constant_velocity": 100}
    assert scores["curves"]["p_map"][3:5] == [None, 0]
    assert scores["curves"]["online_map"][4] == scores["curves"]["accuracy"][4] == 100
    assert scores["baselines"]["class_prior"]["accuracy"] == 50


def test_a_guess_where_nobody_is_counts_against_it(tmp_path):
    data = write_dataset(
        tmp_path / "data", TRUTH, {video: ["test"] for video in ("a", "b", "empty")}
    )

    scores = scored(data, [("empty", sliding("run", 0, 10, score=2)), *TRUTH])

    assert scores["per_class"]["video_map@0.5"] == {"run": 25, "sit": 100}
    assert scores["per_class"]["frame_map@0.5"]["run"] < 50
    assert scores["accuracy"] == 100
    assert "curves" not in scores


def cases_of(dataset, guesses):
    data, path = foreact.Dataset(dataset), write_tubes(dataset.parent / "predictions.csv", guesses)
    truth = read_truth(data, data.split(), "test")
    cases = score(read_predictions(path, truth), truth).cases
    return [(case.video, case.truth, case.answer, case.verdict) for case in cases]


def test_a_runner_up_is_no_mistake_and_a_clip_without_an_answer_is_one(tmp_path):
    truth = [*TRUTH, ("c", sliding("sit", 0, 10)), ("d", sliding("sit", 0, 10))]
    data = write_dataset(tmp_path / "data", truth, facts=dict.fromkeys("abcdef", TEN_FRAMES))
    guesses = [
        TRUTH[0],
        ("a", sliding("sit", 0, 10, score=0.8)),
        ("b", sliding("run", 0, 10, score=0.3)),
        ("d", sliding("sit", 0, 10, x=22)),
        ("e", sliding("run", 0, 10, score=0.9)),
        ("f", sliding("run", 0, 10, score=0.1)),
    ]

    assert cases_of(data, guesses) == [
        ("a", "run", "run", "right"),
        ("b", "sit", "run", "wrong"),
        ("c", "sit", None, "missed"),
        ("d", "sit", "sit", "loose"),
        ("e", None, "run", "invented"),
        ("f", None, None, "right"),
    ]
    assert scored(data, guesses)["accuracy"] == 50


def test_among_several_actors_each_gets_the_answer_that_lies_on_them(tmp_path):
    truth = [sliding("run", 0, 5), sliding("sit", 5, 5), sliding("sit", 0, 10, x=100)]
    data = write_dataset(tmp_path / "data", [("a", t) for t in truth], facts={"a": TEN_FRAMES})
    guesses = [sliding("run", 0, 10, score=0.9), sliding("sit", 0, 10, score=0.2)]

    assert sorted(cases_of(data, [("a", tube) for tube in guesses]), key=str) == [
        ("a", "run", "run", "right"),
        ("a", "sit", "run", "wrong"),
        ("a", "sit", None, "missed"),
    ]


def test_frames_that_nobody_labelled_are_not_scored(tmp_path):
    facts = {"a": {"labelled": [[0, 4, 1]]}}
    data = write_dataset(tmp_path / "data", [("a", sliding("run", 0, 4))], facts=facts)

    scores = scored(data, [("a", sliding("run", 20, 5, score=2)), ("a", sliding("run", 0, 19))])

    assert scores["frame_map@0.5"] == scores["video_map@0.5"] == 100


def test_exact_predictions_score_100_on_a_table_of_every_tenth_frame(tmp_path):
    tubes = [("a", sliding("run", 0, 41, speed=2)), ("b", sliding("sit", 0, 41))]
    data = write_dataset(tmp_path / "data", tubes)
    table = pl.read_csv(data / "boxes.csv")
    table.filter(pl.col("frame") % 10 == 0).write_csv(data / "boxes.csv")

    scores = scored(data, tubes)

    assert scores["frame_map@0.5"] == scores["video_map@0.5"] == 100


def test_the_class_prior_is_the_mean_over_ties_and_not_one_draw(tmp_path):
    tubes = [(f"v{n}", sliding(f"class{n}", 0, 3)) for n in range(6)]

    scores = scored(write_dataset(tmp_path / "data", tubes), tubes)

    prior = scores["baselines"]["class_prior"]
    assert prior["accuracy"] == pytest.approx(100 / 6)
    # A class's one true video is as likely at any rank, and the trapezoid halves all but the first.
    expected = 100 * (1 + sum(0.5 / rank for rank in range(2, 7))) / 6
    assert prior["video_map@0.5"] == pytest.approx(expected, abs=2.5)
    assert scores["intervals"]["accuracy"]["count"] == 6


def test_a_video_that_the_predictions_lack_is_named(dataset):
    assert "no box in 1 of the 2 scored videos, such as b" in scored(dataset, TRUTH[:1])["notes"][0]


def test_several_splits_give_mean_and_spread_and_list_classes_without_truth(tmp_path):
    splits = {"a": ["test", "train"], "b": ["train", "test"]}
    data = write_dataset(tmp_path / "data", TRUTH, splits, dict.fromkeys("ab", TEN_FRAMES))
    write_tubes(tmp_path / "split1.csv", TRUTH)
    write_tubes(tmp_path / "split2.csv", [("b", sliding("run", 0, 10))])

    scores = foreact.evaluate(
        data, predictions=tmp_path / "{split}.csv", split=["split1", "split2"]
    )

    assert scores["video_map@0.5"] == scores["curves"]["c_map"][0] == 50
    assert scores["spread"]["video_map@0.5"] == pytest.approx(70.71, abs=0.01)
    assert scores["splits"]["split1"]["classes_without_truth"] == ["sit"]


def test_no_detections_score_zero_and_say_so(dataset):
    scores = scored(dataset, [])

    assert scores["video_map@0.5"] == scores["accuracy"] == scores["person_ap@0.5"] == 0
    assert any("no detections" in note for note in scores["notes"])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c,0,1,1,5,5,run,7,0.5", "no video 'c'"),
        ("a,0,1,1,5,5,runn,7,0.5", "no label 'runn'. Did you mean 'run'"),
        ("a,2,1,1,5,5,run,0,0.5", "gap: frame 2 follows frame 0"),
        ("a,0,1,1,6,6,run,0,0.5", "second box on frame 0"),
        ("a,1,5,1,1,5,run,0,0.5", "reversed"),
        ("a,1,1,1,5,5,run,0,", "score"),
        ("a,10,1,1,5,5,run,7,0.5", "Count frames from 0"),
    ],
)
def test_a_wrong_row_is_named_and_nothing_is_written(dataset, tmp_path, row, cause):
    path = tmp_path / "predictions.csv"
    path.write_text(f"video,frame,x1,y1,x2,y2,label,track,score\na,0,1,1,5,5,run,0,0.5\n{row}\n")

    with pytest.raises(ForeactError, match=f"predictions.csv:3: .*{cause}"):
        foreact.evaluate(dataset, predictions=path, out=tmp_path / "report")
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["data", "predictions.csv"]


def test_an_earlier_report_is_not_overwritten(dataset):
    with pytest.raises(ForeactError, match="already exists"):
        scored(dataset, TRUTH, out=dataset)
