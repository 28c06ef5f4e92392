import os
import time

from foreact.core.progress import Faults
from foreact.core.results import Event
from foreact.events.cameras import clock_time
from foreact.report import retention
from foreact.report.archive import OUTBOX, Archive
from foreact.report.clips import Clipper, Picture
from foreact.report.history import Entry, read_history
from foreact.report.outbox import Message, Outbox
from foreact.report.retention import PIECE, Calendar, new_key, remove_oldest

AT = "2031-03-30T01:30:00.000+02:00"


def test_a_clip_runs_from_five_seconds_before_to_five_after_and_overlapping_alerts_share_one():
    saved, names = {}, []
    clipper = Clipper(lambda name, pictures: saved.update({name: [p.time_s for p in pictures]}))
    for second in range(200):
        clipper.add(Picture(second, b""))
        if second in (20, 22, 50) or 100 <= second <= 130:
            names.append(clipper.keep(f"at {second}", second - 2))  # timed before it was certain

    assert names[:3] == ["at 20", "at 20", "at 50"] and set(names) == set(saved)
    assert saved["at 20"] == list(range(13, 26)) and saved["at 50"] == list(range(43, 54))
    assert len(saved) == 4 and max(map(len, saved.values())) == 31


def test_the_limits_remove_the_oldest_and_only_what_foreact_named(tmp_path):
    (folder := tmp_path / "hall").mkdir()

    def made(name, age_days):
        (folder / name).write_bytes(bytes(100))
        os.utime(folder / name, (time.time() - age_days * 86_400,) * 2)
        return name

    ours = [made(f"{new_key(AT, 'fall')}.mp4", days) for days in (40, 3, 2, 1)]
    piece = made(f"{new_key(AT, PIECE)}.mp4", 0)
    lookalike = "20310330-013000-fall-0123456789abcd.mp4"
    theirs = {made(name, 99) for name in ("notes.mp4", f"keep {ours[0]}", lookalike)}

    def left(max_bytes):
        remove_oldest(tmp_path, ["hall", "gone"], time.time() - 30 * 86_400, max_bytes)
        return {path.name for path in folder.iterdir()} ^ theirs

    assert left(400) == {*ours[1:], piece}
    assert left(350) == set(ours[1:])
    assert left(150) == {ours[3]}


def test_an_archive_keeps_its_history_pictures_and_undelivered_alerts_to_the_limit(tmp_path):
    class Dead:
        address = name = "dead"

        def send(self, message):
            return "no answer"

    (outbox := Outbox(tmp_path / OUTBOX, Faults())).use([Dead()])
    outbox.post([Dead()], Message("title", "body", picture=b"jpeg"))
    outbox.close(0)
    archive, at = Archive(tmp_path, faults := Faults()), clock_time()
    key, event = new_key(at, "fall"), Event("fall", None, 1, 0, 0.0, camera="hall", at=at)
    archive.add(Entry(key, event, "text", f"{key}.jpg"), b"jpeg")
    archive.close()

    for days, left in ((1, 1), (1e-9, 0)):
        (archive := Archive(tmp_path, faults)).tend([], days, 1)  # the camera has been removed
        archive.close()
        kept = read_history(tmp_path), tmp_path.rglob("*.jpg"), tmp_path.rglob("*.json")
        assert [len(list(each)) for each in kept] == [left] * 3 and not faults.present


def test_a_clock_that_leaps_ahead_is_reported_and_ages_nothing_for_a_day(monkeypatch):
    calendar, wall, steady = Calendar(faults := Faults()), time.time, time.monotonic
    monkeypatch.setattr(retention.time, "time", lambda: wall() + 1e8)

    assert calendar.now() < wall() + 60 and "leapt by +100,000,000 s" in faults.present[0]

    monkeypatch.setattr(retention.time, "time", lambda: wall() + 1e8 + 90_000)
    monkeypatch.setattr(retention.time, "monotonic", lambda: steady() + 90_000)
    assert calendar.now() > wall() + 1e8 and not faults.present
