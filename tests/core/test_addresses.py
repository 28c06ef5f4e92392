from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreact.core.addresses import is_address, masked, public_name
from foreact.core.errors import ModelError
from foreact.core.progress import log

FORMS = [
    "rtsp://admin:{}@camera:554/live",
    "rtsp://{}@camera",
    "https://camera/video?token={}",
    "https://camera?token={}",
    "rtsps://camera:7441/{}",
    "rtsp://camera/user=admin&password={}&channel=1.sdp",
    "rtsp:/admin:{}@camera",
    "admin:{}@camera/live",
    "//admin:{}@camera/live",
    "rtsp//admin:{}@camera/live",
    " rtsp://admin:{}@camera",
    "camera/video.cgi?user=admin&pwd={}",
    "camera:554/user=admin&password={}&channel=1.sdp",
]


@given(st.sampled_from(FORMS), st.lists(st.sampled_from([*"@:/?#%[] ", "QQ", "77"]), max_size=6))
def test_no_part_of_a_secret_is_shown_whatever_it_holds(form, pieces):
    address = form.format("".join(pieces) + "QQ")
    assert is_address(address)
    assert "QQ" not in public_name(address)
    assert "77" not in public_name(address)
    assert "admin" not in public_name(address)


def test_the_host_is_kept_so_that_cameras_can_be_told_apart():
    assert public_name("rtsp://admin:p@ss@10.0.0.5:554/live") == "rtsp://10.0.0.5:554/***"
    assert public_name("http://[::1]:80/") == "http://[::1]:80"
    assert masked("Unused: ['rtsp://a:b@cam/x', 'y'].") == "Unused: ['rtsp://cam/***', 'y']."


@pytest.mark.parametrize(
    "path", ["clip.mp4", "C:\\me@home\\a.mp4", "a/b:c@d.mp4", "12:30.mp4", "a//b"]
)
def test_a_path_is_no_address(path):
    assert not is_address(path)


@pytest.mark.parametrize("form", FORMS)
def test_no_error_holds_a_secret_even_if_the_address_was_taken_for_a_path(form):
    address = form.format("QQ:7@QQ")
    for shown in address, repr(address), Path(address).absolute():
        message = str(ModelError(f"{shown}: no such model. Check the name."))
        assert "QQ" not in message
        assert message.endswith(": no such model. Check the name.")


@pytest.mark.parametrize(
    "message",
    [
        "rtsp://cam:554/***: the link was lost. Write to a@b.",
        "Start it with rtsp://, http:// or https://",
        "a.csv:12: 'video-mAP@0.5' at 1:23.5 in C:\\me@home",
    ],
)
def test_a_message_without_a_secret_is_unchanged(message):
    assert str(ModelError(message)) == message


def test_the_log_hides_passwords_but_not_the_live_page(caplog):
    log.warning("%s and %s", "rtsp://admin:QQ@cam/a?password=QQ", "http://host:80/?token=77")
    assert caplog.messages == ["rtsp://***@cam/a?password=*** and http://host:80/?token=77"]


@pytest.mark.parametrize(
    "words",
    [
        "run {}",
        "run --zone {}",
        "run --model={}",
        "run --actions {}",
        "run --out {}",
        "run --fps={}",
        "info {}",
        "import a.csv --videos {} --out data",
        "{}",
    ],
)
def test_no_command_echoes_or_stores_a_password(cli, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cli(*(word.format("admin:QQ=1, QQ@127.0.0.1/live") for word in words.split()), ok=False)
    assert done.stderr.startswith("foreact: ")
    assert "QQ" not in done.stdout + done.stderr
    assert not list(tmp_path.iterdir())
