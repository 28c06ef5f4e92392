import pytest

from foreact.core.errors import DataError
from tests.support.labels import aligned, boris, boris_edges, elan, referring, tier


@pytest.fixture
def read(write, imported):
    return lambda text, name="kitchen.txt", **options: imported(write(name, text), **options)


def spans(made):
    return [row[1:4] for row in made.segments]


def test_the_videos_own_origin_is_added(read):
    assert spans(read(elan(tier("hands", aligned("a", 1, 2, "pour")), origin=500))) == [
        (1.5, 2.5, "pour")
    ]


def test_references_inherit_through_a_chain_but_siblings_and_unaligned_slots_have_no_times(read):
    made = read(
        elan(
            tier(
                "action",
                referring("c", "b", "pour"),
                referring("d", "e", "x"),
                referring("f", "e", "y"),
            ),
            tier("gloss", referring("b", "a", ""), referring("loop", "loop", "z")),
            tier(
                "phase", aligned("a", 0, 1, ""), aligned("e", 1, 2, ""), aligned("u", 2, "X", "u")
            ),
        )
    )

    assert spans(made) == [(0, 1, "pour")]
    assert made.dropped["annotations with no times of their own"] == 4


def test_what_tiers_mean_is_asked(read):
    text = elan(
        tier("hands", aligned("a", 0, 1, "pour")),
        tier("dish", aligned("b", 0, 3, "tea")),
        tier("speech", aligned("c", 0, 2, "hello")),
    )
    with pytest.raises(DataError, match=r"hands, dish, speech.*--action"):
        read(text)
    made = read(text, action=["hands"], goal="dish")

    assert made.data.segment_table.select("action", "goal").rows() == [("pour", "tea")]
    assert list(made.dropped) == ["annotations on the tier 'speech' (--action takes it)"]


def test_other_time_units_are_refused(read):
    with pytest.raises(DataError, match="PAL-frames"):
        read(elan(units="PAL-frames"))


@pytest.mark.parametrize(
    "text",
    [
        "hands\t\t1.200\t2.000\t0.800\tpour",
        "hands\t1200\t2000\t800\tpour",
        '"#file:///x/kitchen.eaf -- today"\n\n'
        "hands\t\t00:00:01.200\t1.2\t00:00:02.000\t2.0\t00:00:00.800\t0.8\tpour",
        "hands\t00:00:01:05\t1200\t00:00:02:00\t2000\t00:00:00:20\t800\tpour\tkitchen.eaf",
        "Anfangszeit - ss.msek\tEndzeit - ss.msek\tDauer - ss.msek\thands\n1.2\t2.0\t0.8\tpour",
    ],
)
def test_the_tab_exports_columns_are_found(read, text):
    assert read(text).segments == [("kitchen", 1.2, 2, "pour", None)]


def test_a_duration_that_disagrees_is_refused(read):
    with pytest.raises(DataError, match=":2: begin, end and duration"):
        read("hands\t1.2\t2.0\t0.8\tpour\nhands\t2.0\t2.5\t0.8\tstir")


def test_points_stay_and_a_millisecond_is_no_gap(read):
    nobody = "No focal subject"
    made = read(
        boris((nobody, "sip", 2.5, 2.5), (nobody, "pour", 1, 2), (nobody, "stir", 0, 0.999))
    )

    assert [row[1:] for row in made.segments] == [
        (0, 1, "stir", None),
        (1, 2, "pour", None),
        (2.5, 2.5, "sip", None),
    ]


def test_times_include_the_offset_and_run_on_across_a_playlist(read):
    playlist = {"source": "player #1:a.mp4;b.mp4|player #2:c.mp4", "lengths": "60.0;30.0|90.0"}
    made = read(
        boris(("x", "sip", 70, 71), ("x", "stir", 63, 67), offset=5, **playlist), videos=None
    )

    assert [row[:4] for row in made.segments] == [
        ("a", 58, 60, "stir"),
        ("b", 0, 2, "stir"),
        ("b", 5, 6, "sip"),
    ]


def test_a_playlist_of_unknown_lengths_is_asked_about(read):
    with pytest.raises(DataError, match="--videos"):
        read(boris(("x", "sip", 70, 71), source="player #1:a.mp4;b.mp4", lengths="NA"), videos=None)


def test_calendar_times_need_their_offset(read):
    events = ("x", "sip", 1_700_000_001, 1_700_000_002)
    with pytest.raises(DataError, match=r"is a date.*--offset"):
        read(boris(events))
    assert spans(read(boris(events, offset=1_700_000_000))) == [(1, 2, "sip")]


def test_edges_pair_by_modifier_and_lone_ones_are_reported(read):
    edges = [(0, "l", "START"), (0.5, "r", "START"), (1, "l", "STOP"), (2, "r", "STOP")]
    edges += [(2.5, "l", "START"), (2.75, "", "POINT")]
    made = read(boris_edges(*((time, "x", "hold", hand, edge) for time, hand, edge in edges)))

    assert spans(made) == [(0, 1, "hold"), (0.5, 2, "hold"), (2.75, 2.75, "hold")]
    assert made.dropped == {"STARTs and STOPs that have no partner": 1}


@pytest.mark.parametrize("text", ["moving", ""])
def test_a_tiers_name_can_be_the_class(write, imported, text):
    tiers = tier("hands@ann", aligned("a", 0, 1, text)), tier("head", aligned("b", 2, 3, text))
    path = write("a.eaf", elan(*tiers, tier("goal", aligned("c", 0, 3, "tea"))))
    table = imported(path, tier_as_class=True).data.segment_table

    assert table.select("action", "goal").rows() == [("hands", "tea"), ("head", "tea")]
    if text:
        assert "--tier-as-class" in " ".join(imported(path, action=["h*"]).summary.notes)


@pytest.mark.parametrize("files", [1, 2])
def test_a_second_coder_is_not_added_to_the_first(write, imported, files):
    head = "Observation id,Media file,Subject,Behavior,Start (s),Stop (s)\n"
    first, others = "a,kitchen,,sit,0.2,1.2\n", "b,kitchen,,sit,0.1,1.3\nc,kitchen,,talk,0,1\n"
    texts = [first + others] if files == 1 else [first, others]
    made = imported(*(write(f"{n}.csv", head + text) for n, text in enumerate(texts)))

    assert [row[1:4] for row in made.segments] == [(0, 1, "talk"), (0.2, 1.2, "sit")]
    assert made.dropped == {"events of a second observation of the same scene": 1}
    assert "'a' and 'b' both label kitchen" in " ".join(made.summary.notes)
