import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreact.video.addresses import is_address, masked, public_name

FORMS = [
    "rtsp://admin:{}@camera:554/live",
    "rtsp://{}@camera",
    "https://camera/video?token={}",
    "https://camera?token={}",
    "rtsps://camera:7441/{}",
    "rtsp://camera/user=admin&password={}&channel=1.sdp",
    "rtsp:/admin:{}@camera",
    "admin:{}@camera/live",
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


@pytest.mark.parametrize("path", ["clip.mp4", "C:\\me@home\\a.mp4", "a/b:c@d.mp4", "12:30.mp4"])
def test_a_path_is_no_address(path):
    assert not is_address(path)
