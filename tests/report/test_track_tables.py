import csv

import numpy as np

from foreact.report.track_tables import TrackTables
from foreact.tracking.detection_file import read_detections
from tests.support.walks import person, watch


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_tables_hold_the_results_and_read_back_as_detections(tmp_path):
    results = watch(lambda t: [person(200 + 80 * t), person(50)], 2, zones="@door=300,250,400,350")

    with TrackTables(tmp_path, events=True) as tables:
        for result in results:
            tables.add(result)
        events = rows(tmp_path / "events.csv")  # readable while the run goes on

    assert [(e["kind"], e["zone"]) for e in events] == [("warning", "'@door"), ("entry", "'@door")]
    walker = rows(tmp_path / "actors.csv")[-2]
    assert (walker["id"], walker["inside"], walker["future_time"]) == ("1", "'@door", "3.0")
    for name in ("tracks.txt", "actors.csv"):
        given = read_detections(tmp_path / name, "video.mp4")
        for result in results:
            assert np.allclose(given.on(result.frame).boxes, [a.box for a in result.actors])
