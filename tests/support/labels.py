"""One scene, labelled in every format: person 1 stirs for 2 s, and person 2 pours from 1 s on."""

import json
import pickle

import numpy as np
import xlsxwriter

WIDTH, HEIGHT, RATE, FRAMES = 160, 100, 10, 30
TRACKS = {"1": ("stir", range(20)), "2": ("pour", range(10, 30))}
SEGMENTS = [("kitchen", 0.0, 2.0, "stir", "1"), ("kitchen", 1.0, 3.0, "pour", "2")]


def corners(track, frame):
    return (10 + 2 * frame, 20, 40 + 2 * frame, 80) if track == "1" else (100, 10, 140, 90)


BOXES = sorted(
    (("kitchen", f, *corners(t, f), action, t) for t, (action, fs) in TRACKS.items() for f in fs),
    key=lambda row: (row[1], row[-1]),
)


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def cvat_box(frame, box=(10, 20, 40, 80), *, outside=0, keyframe=1, more="", **attributes):
    x1, y1, x2, y2 = box
    inner = "".join(f'<attribute name="{k}">{v}</attribute>' for k, v in attributes.items())
    return (
        f'<box frame="{frame}" keyframe="{keyframe}" outside="{outside}" xtl="{x1}" ytl="{y1}" '
        f'xbr="{x2}" ybr="{y2}" {more}>{inner}</box>\n'
    )


def cvat_track(label, *boxes, more=""):
    return f'<track id="0" label="{label}" {more}>{"".join(boxes)}</track>\n'


def cvat_task(source="kitchen.mp4", frames=FRAMES, more="", size=(WIDTH, HEIGHT)):
    return (
        f"<task><name>my task</name><size>{frames}</size><source>{source}</source>{more}"
        f"<original_size><width>{size[0]}</width><height>{size[1]}</height></original_size></task>"
    )


def cvat(*tracks, meta=None):
    head = '<?xml version="1.0" encoding="utf-8"?>\n<annotations><version>1.1</version>'
    return f"{head}<meta>{meta or cvat_task()}</meta>\n{''.join(tracks)}</annotations>"


def key(frame, box=(16, 20, 48, 80), *, rate=RATE, enabled=True, **more):
    x1, y1, x2, y2 = np.array(box) * 100 / ([WIDTH, HEIGHT] * 2)
    sides = {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1}
    return {"frame": frame, "time": frame / rate, **sides, "enabled": enabled, **more}


def rectangle(*keys, **value):
    return {"type": "videorectangle", "value": {"sequence": keys, **value}}


def timeline(action, start, end):
    value = {"ranges": [{"start": start, "end": end}], "timelinelabels": [action]}
    return {"type": "timelinelabels", "value": value}


def label_studio(*results, video="/data/upload/3/1a2b3c4d-kitchen.mp4", **task):
    return json.dumps([{"data": {"clip": video}, "annotations": [{"result": results}], **task}])


def aligned(name, first, last, text):
    return (
        f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{name}" TIME_SLOT_REF1="t{first}" '
        f'TIME_SLOT_REF2="t{last}"><ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>'
        "</ALIGNABLE_ANNOTATION></ANNOTATION>"
    )


def referring(name, parent, text):
    return (
        f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{name}" ANNOTATION_REF="{parent}">'
        f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
    )


def tier(name, *annotations, who=""):
    return f'<TIER TIER_ID="{name}" PARTICIPANT="{who}">{"".join(annotations)}</TIER>'


def elan(*tiers, origin=0, units="milliseconds"):
    """Slot tN is at N seconds, and tX is unaligned. They are listed out of order."""
    slots = [f'<TIME_SLOT TIME_SLOT_ID="t{n}" TIME_VALUE="{n}000"/>' for n in (2, 0, 3, 1)]
    return (
        f'<ANNOTATION_DOCUMENT><HEADER TIME_UNITS="{units}">'
        '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/x/sound.wav" MIME_TYPE="audio/x-wav" '
        'TIME_ORIGIN="7000"/><MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/my%20films/kitchen.mp4" '
        f'MIME_TYPE="video/mp4" TIME_ORIGIN="{origin}"/></HEADER><TIME_ORDER>{"".join(slots)}'
        f'<TIME_SLOT TIME_SLOT_ID="tX"/></TIME_ORDER>{"".join(tiers)}</ANNOTATION_DOCUMENT>'
    )


def boris(*events, source="player #1:/v/kitchen.mp4", lengths="3.000", offset=0):
    """`events` are subject, behaviour, start and stop."""
    head = "Observation id,Source,Time offset (s),Media duration (s),Subject,Behavior,Behavior type"
    rows = [
        [
            *("obs", source, offset, lengths, who, what, "STATE" if stop > start else "POINT"),
            *(start, stop, round(stop - start, 3) or "NA"),
        ]
        for who, what, start, stop in events
    ]
    return lines([[*head.split(","), "Start (s)", "Stop (s)", "Duration (s)"], *rows], "\t")


def boris_edges(*edges):
    """The older tabular export. `edges` are time, subject, behaviour, modifier and status."""
    preamble = [["Observation id", "obs"], [], ["Player #1", "kitchen.mp4"], ["Time offset (s)", 5]]
    head = ["Time", "Media file path", "Subject", "Behavior", "Modifier 1", "Status"]
    rows = [[time + 5, "kitchen.mp4", *rest] for time, *rest in edges]
    return lines([*preamble, [], head, *rows], "\t")


def workbook(path, *sheets):
    with xlsxwriter.Workbook(path) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def act(protocol=2):
    tubes = {
        number: [np.array([(f + 1, *corners(t, f)) for f in frames], "f4") - [0, 0, 0, 1, 1]]
        for number, (t, (_, frames)) in enumerate(TRACKS.items())
    }
    truth = {"labels": ["stir", "pour"], "train_videos": [[]], "test_videos": [["kitchen"]]}
    truth |= {"nframes": {"kitchen": np.int64(FRAMES)}, "resolution": {"kitchen": (HEIGHT, WIDTH)}}
    return pickle.dumps(truth | {"gttubes": {"kitchen": tubes}}, protocol)


BOX_HEADER = ("video", "frame", "x1", "y1", "x2", "y2", "label", "track")
SEGMENT_HEADER = ("video", "start", "end", "action", "track")
WITH_BOXES = {
    "cvat.xml": cvat(
        *(
            cvat_track("person", *(cvat_box(f, corners(t, f), action=action) for f in frames))
            for t, (action, frames) in TRACKS.items()
        )
    ),
    "studio.json": label_studio(
        rectangle(
            key(1, corners("1", 0)), key(20, corners("1", 19), enabled=False), labels=["stir"]
        ),
        rectangle(key(11, corners("2", 10)), labels=["pour"]),
    ),
    "boxes.csv": lines([BOX_HEADER, *BOXES]),
    "truth.pkl": act(),
}
MOT = lines(
    (f + 1, t, x1 + 1, y1 + 1, x2 - x1, y2 - y1, 1, 1, 1) for _, f, x1, y1, x2, y2, _, t in BOXES
)
AVA = lines(
    (video, f"{f // RATE:04}", x1 / WIDTH, y1 / HEIGHT, x2 / WIDTH, y2 / HEIGHT, int(t) * 2, t)
    for video, f, x1, y1, x2, y2, _, t in BOXES
    if f % RATE == 0
)
AVA_NAMES = 'item { name: "stir" id: 2 }\nlabel {\n name: "pour"\n label_id: 4\n}\n'
WITH_SEGMENTS = {
    "elan.eaf": elan(
        tier("action@1", aligned("a", 0, 2, "stir"), who="1"),
        tier("action@2", aligned("b", 1, 3, "pour"), who="2"),
    ),
    "kitchen.txt": "action\t1\t0.000\t2.000\t2.000\tstir\naction\t2\t1.000\t3.000\t2.000\tpour\n",
    "aggregated.tsv": boris(("2", "pour", 1, 3), ("1", "stir", 0, 2)),
    "tabular.tsv": boris_edges(
        (0, 1, "stir", "", "START"),
        (1, 2, "pour", "", "START"),
        (2, 1, "stir", "", "STOP"),
        (3, 2, "pour", "", "STOP"),
    ),
    "steps.csv": lines([SEGMENT_HEADER, *SEGMENTS]),
}
COIN = json.dumps(
    {
        "database": {
            "kitchen": {
                "class": "MakeTea",
                "subset": "testing",
                "annotation": [{"id": "1", "label": s[3], "segment": s[1:3]} for s in SEGMENTS],
            }
        }
    }
)
