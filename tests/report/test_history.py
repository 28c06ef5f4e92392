import sqlite3
from contextlib import closing

import pytest

from foreact.core.errors import DataError
from foreact.core.progress import Faults
from foreact.core.results import Event
from foreact.report.history import HISTORY, Entry, History, Search, has_history, read_history


def entry(number, camera="hall", kind="entry", at="2031-03-30T01:30:00.000+02:00"):
    return Entry(f"key{number}", Event(kind, "door", number, 7, 0.7, camera=camera, at=at), "text")


def ids(folder):
    return [event.id for event in read_history(folder)]


def test_a_site_or_one_camera_is_read_back_with_each_event_once(tmp_path):
    entries = [entry(1), entry(2, "yard", "offline"), entry(3, kind="offline")]
    entries.append(entry(4, kind="online"))
    (tmp_path / "yard").mkdir()
    assert not has_history(tmp_path)

    History(tmp_path, Faults()).save(*entries[:2])
    (history := History(tmp_path, Faults())).save(*entries)

    assert list(read_history(tmp_path)) == [entry.event for entry in entries]
    assert has_history(tmp_path / "yard") and ids(tmp_path / "yard") == [2]
    assert history.search(Search()) == entries[::-1]
    assert history.offline_cameras() == {"yard"}


def test_every_field_of_an_event_has_a_column(tmp_path):
    History(tmp_path, Faults()).save(entry(1))

    with closing(sqlite3.connect(tmp_path / HISTORY)) as database:
        assert database.execute(f"SELECT {', '.join(Event._fields)} FROM events").fetchone()


def test_events_wait_while_another_program_locks_the_file(tmp_path):
    history = History(tmp_path, faults := Faults())
    with closing(sqlite3.connect(tmp_path / HISTORY)) as other:
        other.execute("BEGIN EXCLUSIVE")
        history.save(entry(1))
    assert "locked" in faults.present[0]

    history.save()

    assert ids(tmp_path) == [1] and not faults.present


@pytest.mark.parametrize("offset", [0, 8192])
def test_a_damaged_file_is_kept_aside_and_a_new_one_begun(tmp_path, offset):
    History(tmp_path, Faults()).save(*map(entry, range(500)))
    with (tmp_path / HISTORY).open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 8192)
    damaged = (tmp_path / HISTORY).read_bytes()
    with pytest.raises(DataError, match="cannot be read"):
        ids(tmp_path)

    History(tmp_path, faults := Faults()).save(entry(1000))

    assert ids(tmp_path) == [1000] and "is damaged" in faults.present[0]
    assert (tmp_path / "events-damaged-1.sqlite").read_bytes() == damaged


def test_trimming_removes_the_oldest(tmp_path):
    history = History(tmp_path, Faults())
    history.save(entry(-1, at="2001-01-01T00:00:00+00:00"), *map(entry, range(20_000)))

    assert history.trim(1.5e9, 1e9) > 1.5e6 and ids(tmp_path) == list(range(20_000))
    assert history.trim(1.5e9, 1.5e6) < 1.5e6
    assert (left := ids(tmp_path)) == list(range(left[0], 20_000)) and left[0] < 12_000
