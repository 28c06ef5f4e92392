import json

import pytest

import foreact
from foreact.core.errors import DataError
from foreact.data.features import FeatureInfo

SEGMENTS = """video,start,end,action,view,tail
seen,2,3,cut,,
seen,4,5,cut,,
seen,6,7,fry,,
kept,2,3,cut,,
day/left,0.5,1,cut,left,0
day/left,2,3,cut,left,0
day/left,4,5,fry,left,1
day/right,2,3,cut,right,0
day/right,4,5,fry,right,1
"""
WIDE = """video,start,cut,fry
day/left,2,0.9,0.1
day/left,4,0.6,0.4
day/right,2.004,0.8,0.2
day/right,4,0.1,0.9
"""


@pytest.fixture
def scored(tmp_path):
    (tmp_path / "segments.csv").write_text(SEGMENTS)
    splits = "video,one\nseen,train\nkept,val\nday/left,test\nday/right,test\n"
    (tmp_path / "splits.csv").write_text(splits)

    def score(table, **settings):
        (tmp_path / "theirs.csv").write_text(table)
        return foreact.evaluate(tmp_path, predictions=tmp_path / "theirs.csv", settings=settings)

    return score


def test_someone_elses_table_is_scored_for_each_view_and_for_them_together(scored):
    scores = scored(WIDE)

    assert (scores["action_top1"], scores["multi_view_action_top1"]) == (75, 100)
    assert (scores["samples"], scores["too_early"], scores["tail_action_recall@5"]) == (4, 1, 100)
    assert scores["baselines"]["class_prior"]["action_top1"] == 50


@pytest.mark.parametrize("above", ["sep=,\n", "My scores\n\n"])
def test_lines_above_the_header_change_nothing(scored, above):
    assert scored(above + WIDE) == scored(WIDE)


def test_a_misspelt_action_is_named(scored, caplog):
    scored("video,start,action,score\nday/left,2,Cut,3\nday/left,4,fry,-2\n")

    assert "lacks 1 of the scored actions, such as 'Cut'" in caplog.text


def test_too_early_segments_can_count_as_misses(scored):
    assert scored(WIDE + "day/left,0.5,1,0\n", too_early="miss")["action_top1"] == 60
    assert scored(WIDE, gap_s=2.5)["too_early"] == 3


def test_a_segment_without_scores_is_a_miss_with_a_note(scored):
    scores = scored("video,start,action,score\nday/left,2,cut,3\nday/left,4,fry,-2\n")

    assert (scores["action_top1"], scores["action_recall@5"]) == (50, 50)
    assert scores["notes"] == ["2 segments got no scores, and count as misses."]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (WIDE + "day/left,120,1,0\n", r"theirs\.csv:6: no segment of day/left starts at 120 s"),
        ("video,start,guess\nday/left,2,cut\n", "no scores"),
        ("video,start,action,score\nday/left,2,7,1\n", "no row scores an action"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(scored, table, message):
    with pytest.raises(DataError, match=message):
        scored(table)


def test_the_written_predictions_score_as_the_model_did(cli, trained, recipes, tmp_path):
    ours = foreact.evaluate(recipes, trained("steps-compact"), out=tmp_path / "report")

    done = cli("evaluate", recipes, "--predictions", tmp_path / "report/predictions.csv", "--json")

    keys = ["action_top1", "action_recall@5", "goal_top1", "goal2_top1", "now_top1", "baselines"]
    assert [json.loads(done.stdout)[key] for key in keys] == [ours[key] for key in keys]


def test_the_last_visible_frame_is_a_whole_second_before_every_onset():
    info = FeatureInfo(rate=30)
    onsets = range(30, 20_000)

    for digits in (3, 12):
        last = info.last_row([round(onset / 30, digits) - 1 for onset in onsets])
        assert last.tolist() == [onset - 30 for onset in onsets]


@pytest.mark.parametrize(
    ("split", "samples", "prior", "successor"),
    [("recordings", 431, (2.6, 4.3), (34.6, 67.7)), ("person", 400, (1.0, 4.3), (34.5, 67.8))],
)
def test_the_baselines_of_captaincook4d(shared, tmp_path, split, samples, prior, successor):
    data = foreact.Dataset(shared / "data/captaincook4d")
    truth = data.segment_table.select("video", "start", "action", score=1)
    truth.write_csv(tmp_path / "truth.csv")

    scores = foreact.evaluate(data.root, predictions=tmp_path / "truth.csv", split=split)

    assert (scores["samples"], scores["action_recall@5"]) == (samples, 100)
    for found, wanted in zip(scores["baselines"].values(), (prior, successor), strict=True):
        assert (found["action_top1"], found["action_recall@5"]) == pytest.approx(wanted, abs=0.06)
