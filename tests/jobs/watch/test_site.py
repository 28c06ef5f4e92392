import inspect
import re
from pathlib import Path

import pytest

import foreact
from foreact.jobs.run.pipeline import Pipeline
from foreact.jobs.watch.site import read_site
from foreact.report.alerts import Hours

SECRET = "p@ss/w#rd 100%"
HALL = '[cameras.hall]\nsource = "rtsp://user:${HALL_PASSWORD}@127.0.0.1:9/stream"\n'


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("HALL_PASSWORD", SECRET)

    def read(text, encoding="utf-8"):
        (tmp_path / "site.toml").write_bytes(text.encode(encoding))
        return read_site(tmp_path / "site.toml")

    return read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('blur = "face"  # here\n' + HALL, "Did you mean 'faces'"),
        ("Horizon = 2  # here\n" + HALL, "Did you mean 'horizon'"),
        (HALL + 'horizon = "2"  # here', "valid number"),
        (HALL + "horizon = 600  # here", "up to 60"),
        (HALL + 'zones = [\n"a=0,0,9,9",\n"b=0,0,9",  # here\n"c=0,0,9,9"\n]', "is malformed"),
        (HALL + 'model = "jhmdb"\nzones = "a=0,0,9,9:action=fall"  # here', "no model knows"),
        (HALL + "zones = 5  # here", "not in the form"),
        (HALL + "rotate = 45  # here\nmax_side = 320", "90, 180 or 270"),
        (HALL + 'model = ["nope"]  # here', "no such model"),
        (HALL + "fps = 5  # here", "set max_fps"),
        (HALL + 'out = "x"  # here', "for the whole site"),
        (HALL + "source = 1  # here", "is not TOML"),
        (HALL + "[cameras.Hall]  # here\nsource = 0", "another camera has this name"),
        (HALL + '[cameras."../up"]  # here\nsource = 0', "name is up to 60 letters"),
        (HALL + "[cameras.yard]  # here\nrotate = 90", "needs a source"),
        ('[cameras.a]\nsource = "gone.mp4"  # here', "gone.mp4"),
        ('[cameras.a]\nsource = "${HALL_PASSWORD}"  # here', r"\*\*\*"),
        ('[cameras.a]\nsource = "rstp://u:${HALL_PASSWORD}@host/"  # here', "not a known address"),
        ('[cameras.a]\nsource = "${NOT_SET}"  # here', "NOT_SET is not set"),
        (HALL + '[[alerts]]\n[[alerts]]\nevents = ["fal"]  # here', "Did you mean 'fall'"),
        (HALL + '[[alerts]]\ncameras = "hal"  # here', "Did you mean 'hall'"),
        (HALL + '[[alerts]]\nzones = "door"  # here', "No camera of this rule"),
        (HALL + '[[alerts]]\nactions = "running"  # here', "Did you mean 'run'"),
        (HALL + '[[alerts]]\nhours = "10pm"  # here', "no span of hours"),
        (HALL + '[[alerts]]\nnotify = "x://${HALL_PASSWORD}"  # here', "Apprise"),
        (HALL + '[mqtt]  # here\nurl = "${HALL_PASSWORD}"', "not a broker's address"),
        (
            "".join(f"[cameras.c{n}]{'  # here' * (n == 256)}\nsource = 0\n" for n in range(257)),
            "the limit is 256",
        ),
    ],
    ids=lambda value: value[-24:],
)
def test_a_mistake_is_reported_with_its_line(read, text, message):
    line = 1 + text[: text.index("# here")].count("\n")

    with pytest.raises(foreact.ForeactError, match=rf"site.toml:{line}: .*{message}") as error:
        read(text)

    assert "w#rd" not in str(error.value) and "w%23rd" not in str(error.value)


def test_a_file_over_a_megabyte_is_refused(read):
    with pytest.raises(foreact.ForeactError, match="1,000,000"):
        read(HALL + "#" * 10**6)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_cameras_own_value_wins_however_the_file_was_saved(read, encoding, tmp_path):
    text = 'blur = "Faces"\nhorizon = 2\n[alerts]\nevents = "Fall"\nhours = [22, 6]\n' + HALL
    text += '[cameras."entrée"]\nsource = 0\nblur = false\nmax_fps = 2\n'

    site = read(text.replace("\n", "\r\n"), encoding)

    hall, other = site.cameras["hall"], site.cameras["entrée"]
    assert (hall.options, other.options) == ({"blur": "faces", "horizon": 2}, {"horizon": 2})
    assert hall.source == "rtsp://user:p%40ss%2Fw%23rd%20100%25@127.0.0.1:9/stream"
    assert [(rule.events, rule.hours) for rule in site.rules] == [(("fall",), (Hours(1320, 360),))]
    assert site.startup.out == tmp_path / "records" and "w%23rd" not in repr(site) + repr(hall)


def test_every_keyword_of_run_is_a_known_key(read):
    functions = foreact.run, Pipeline, foreact.Stream
    parameters = [p for f in functions for p in inspect.signature(f).parameters.values()]
    names = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY}

    for name in names - {"on_event", "progress", "keep_tubes"}:  # those need a program
        with pytest.raises(foreact.ForeactError, match=f"site.toml:1: {name}: (?!unknown key)"):
            read(f"{name} = 1979-05-27\n{HALL}")


def test_the_guides_site_files_are_right(read, monkeypatch):
    guide = (Path(__file__).parents[3] / "docs/cameras.md").read_text()
    for name in re.findall(r"\$\{(\w+)\}", guide):
        monkeypatch.setenv(name, "secret")

    site = read("\n".join(re.findall(r"```toml\n(.*?)```", guide, re.S)))

    assert site.cameras and site.services and site.broker
