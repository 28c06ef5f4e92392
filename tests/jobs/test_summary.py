import csv
import tracemalloc
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

import foreact
from foreact.core.errors import ForeactError
from foreact.core.progress import Faults
from foreact.core.results import Event, Result
from foreact.report.history import Entry, History
from foreact.report.run_folder import read_record
from foreact.report.tally import tally_run
from tests.support import browser
from tests.support.made_runs import walker, write_run

START = datetime.fromisoformat("2026-03-02T09:59:30+01:00")
NINE, TEN = "2026-03-02T09:00+01:00", "2026-03-02T10:00+01:00"
DOOR = "=door"  # a formula, to a spreadsheet
EVENTS = {  # by the second at which each is told
    10: Event("entry", DOOR, 1, 10, 10),
    21: Event("cross", None, 1, 20, 20, line="gate", direction="forward"),
    25: Event("entry", DOOR, 2, 25, 25),
    41: Event("entry", DOOR, 3, 41, 41),
    42: Event("exit", DOOR, 1, 40, 40),
    47: Event("lost", DOOR, 2, 45, 45),
    50: Event("fall", None, 3, 50, 50),
}


def minute():
    """One person throughout, who sits down after 15 s; a second from 20 to 45; a third from 40."""
    for second in range(60):
        spans = {1: range(60), 2: range(20, 45), 3: range(40, 60)}
        actions = {1: "walk" if second < 15 else browser.MARKUP}
        actors = (walker(n, 0, action=actions.get(n)) for n in spans if second in spans[n])
        yield Result(
            second, second, tuple(actors), events=(EVENTS[second],) if second in EVENTS else ()
        )


def table_of(folder):
    with (folder / "summary.csv").open(encoding="utf-8-sig") as file:
        _, *rows = csv.reader(file)
    assert not any(cell.startswith("=") for row in rows for cell in row)
    return {(*row[:3], row[3].lstrip("'")): float(row[4]) for row in rows}


def test_a_live_run_is_counted_by_the_hour_of_the_clock(tmp_path):
    run = write_run(tmp_path / "run", minute(), rate=1, started=START, lines=["back=0,0,9,9"])

    table = table_of(foreact.summary(run, out=tmp_path / "out"))

    def of(measure, name=""):
        return [table.get(("walk.mp4", hour, measure, name)) for hour in (NINE, TEN, "total")]

    assert of("people") == [2, 1, 3]
    assert of("mean_occupancy") == [1.333, 2.167, 1.75]
    assert of("peak_occupancy") == [2, 3, 3]
    assert of("action_s", "walk") == [15, None, 15]
    assert of("entries", DOOR) == [2, 1, 3]
    assert of("person_s", DOOR) == [25, 44, 69]
    assert of("peak_occupancy", DOOR) == [
        2,
        2,
        2,
    ]  # 1 had left when 3 came, though it was told later
    assert of("mean_dwell_s", DOOR) == [25, 19, 23]
    assert of("longest_dwell_s", DOOR) == [30, 19, 30]
    assert of("crossings_forward", "gate") == [1, 0, 1]
    assert of("crossings_backward", "back") == [0, 0, 0]
    assert of("events", "fall") == [None, 1, 1]


def test_a_site_is_counted_from_its_events_across_a_restart_and_an_outage(tmp_path):
    def entry(second, kind, who=None, time_s=0):
        at = (START + timedelta(seconds=second)).isoformat()
        event = Event(kind, who and "bed", who, 0, time_s, camera="hall", at=at)
        return Entry(str(second), event, "")

    (tmp_path / "site/hall").mkdir(parents=True)
    History(tmp_path / "site", Faults()).save(
        *(entry(0, "entry", 1, 5), entry(40, "entry", 2, 45), entry(50, "exit", 2, 55)),
        *(entry(1010, "entry", 1, 10), entry(1030, "offline")),  # restarted at 1000
        *(entry(2000, "online"), entry(2010, "entry", 2, 1010), entry(2020, "exit", 2, 1020)),
    )

    table = table_of(foreact.summary(tmp_path / "site/hall", tmp_path, out=tmp_path / "out"))

    assert table["hall", "total", "entries", "bed"] == 4
    assert table["hall", "total", "person_s", "bed"] == 50 + 10 + 20 + 10
    assert table["hall", "total", "watched_s", "bed"] == 50 + 30 + 20
    assert table["hall", NINE, "mean_occupancy", "bed"] == 1


def test_the_command_adds_up_the_runs_below_a_folder_once_each_and_draws_them(cli, tmp_path):
    write_run(tmp_path / "all/a", minute(), rate=1, source=browser.MARKUP)
    write_run(tmp_path / "all/b/c", minute(), rate=1, started=START)

    cli("summary", "all", "all/a", cwd=tmp_path)

    table = table_of(tmp_path / "runs/summary")
    assert [table["all", hour, "people", ""] for hour in ("total", "0", TEN)] == [6, 3, 1]
    with (
        browser.chromium() as chromium,
        browser.visit(chromium, tmp_path / "runs/summary/index.html", width=390) as page,
    ):
        expect(page.get_by_role("row", name="gate 2 0")).to_be_visible()
        expect(page.locator(".heat img")).to_have_count(2)
        expect(page.get_by_role("img", name="People").first.locator("path")).to_have_count(2)


def test_memory_does_not_grow_with_the_run(tmp_path):
    def peak_bytes(seconds):
        results = (
            Result(
                n,
                n,
                (walker(n, 0),),
                events=(Event("entry", "z", n, n, n), Event("exit", "z", n, n, n)),
            )
            for n in range(seconds)
        )
        run = write_run(tmp_path / str(seconds), results, rate=1)
        tracemalloc.start()
        hours = tally_run(run, read_record(run)).hours
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert sum(figures.sums["people", ""] for figures in hours.values()) == seconds
        return peak

    assert peak_bytes(1500) * 1.2 > peak_bytes(6000)


def test_bad_input_is_named_and_nothing_is_written(tmp_path):
    run = write_run(tmp_path / "run", minute(), rate=1)
    (tmp_path / "empty").mkdir()
    with pytest.raises(ForeactError, match="run: already exists"):
        foreact.summary(run, out=run)
    (run / "predictions.jsonl").write_text('{"time": "noon"}\n')

    for folder, message in {
        "run": "jsonl:1: not a result",
        "empty": "holds no run.json",
        "missing": "no such folder",
    }.items():
        with pytest.raises(ForeactError, match=message):
            foreact.summary(tmp_path / folder, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
