import struct
import subprocess
import sys
import zlib
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreact.core.errors import VideoError
from foreact.core.model_folder import BUILTIN
from foreact.video.files import open_video, survey
from tests.support.odd_videos import H264, cut, ffmpeg, joined, pattern, ts_frames

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning")


def times(path):
    """Each frame's time, which the quick survey must agree with."""
    frames = list(open_video(path))
    assert [frame.index for frame in frames] == list(range(len(frames)))
    assert survey(path) == ([frame.time_s for frame in frames], frames[0].size)
    return np.array([frame.time_s for frame in frames])


def first(path):
    return next(iter(open_video(path))).image


def difference(one, other):
    return np.abs(one.astype(int) - other).mean()


def until_error(path, match):
    frames = []
    with pytest.raises(VideoError, match=match):
        frames.extend(open_video(path))
    return frames


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", H264),
        ("a.mkv", H264),  # states no count
        ("a.ts", H264),  # begins at 1.48 s
        ("a.avi", H264),  # B-frames, and only decoding times
        ("a.flv", H264),
        ("a.mp4", f"{H264} -movflags frag_keyframe+empty_moov"),
        ("a.mkv", f"{H264} -output_ts_offset 100"),
        ("a.mp4", f"{H264} -output_ts_offset 100"),
        ("a.avi", "-c:v mpeg4 -bf 2"),
        ("a.mpg", "-c:v mpeg2video -bf 2"),
        ("a.wmv", ""),
        ("a.webm", "-c:v libvpx-vp9 -deadline realtime"),
        ("a.gif", ""),
        ("動画 кино فيلم: 100%d?.mp4", H264),
    ],
)
def test_every_container_gives_all_frames_on_a_clock_from_zero(tmp_path, name, options):
    path = pattern(tmp_path / name, options)
    assert times(path) == pytest.approx(np.arange(50) / 25, abs=1e-3)


def test_the_ntsc_rate_stays_exact(tmp_path):
    path = pattern(tmp_path / "a.mp4", rate="30000/1001")
    assert open_video(path).rate == Fraction(30000, 1001)
    assert times(path)[-1] == 49 * 1001 / 30000


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_rate_gives_each_frame_its_own_time(tmp_path, name):
    path = pattern(tmp_path / name, f"-vf select=lt(n\\,10)+not(mod(n\\,7)) -fps_mode vfr {H264}")
    assert times(path) == pytest.approx(np.array([*range(10), *range(14, 50, 7)]) / 25)


def test_without_timestamps_the_assumed_rate_is_told_and_can_be_replaced(tmp_path, caplog):
    path = pattern(tmp_path / "a.h264")
    assert times(path) == pytest.approx(np.arange(50) / 25)
    assert "25 frames a second are assumed" in caplog.text
    assert list(open_video(path, Fraction(10)))[-1].time_s == 4.9


@pytest.mark.parametrize("first_starts_s", [0, 5000])
def test_time_runs_on_through_joined_files(tmp_path, first_starts_s):
    earlier = pattern(tmp_path / "a.ts", f"{H264} -output_ts_offset {first_starts_s}")
    path = joined(tmp_path / "both.ts", earlier, pattern(tmp_path / "b.ts"))
    assert times(path) == pytest.approx(np.arange(100) / 25)


@pytest.mark.parametrize("gap_s", [3, 30, 5000])
@pytest.mark.parametrize("name", ["a.ts", "a.mp4"])
def test_a_gap_keeps_its_length_in_any_container(tmp_path, caplog, name, gap_s):
    path = pattern(tmp_path / name, f"-vf setpts=PTS+gte(N\\,10)*{gap_s}/TB -fps_mode vfr {H264}")
    assert times(path) == pytest.approx(np.arange(50) / 25 + gap_s * (np.arange(50) >= 10))
    assert ("has no frames from 0.4" in caplog.text) == (name == "a.ts" and gap_s > 10)


@pytest.mark.parametrize(("frames", "stamp"), [([20], 0), ([20], 2**24), (range(20, 35), 0)])
def test_stray_timestamps_do_not_shift_the_later_ones(tmp_path, frames, stamp):
    path = pattern(tmp_path / "a.ts", f"{H264} -bf 0")
    path.write_bytes(b"".join(ts_frames(path, dict.fromkeys(frames, stamp))))
    assert times(path) == pytest.approx(np.arange(50) / 25, abs=1e-3)  # FFmpeg guesses the rate


@pytest.mark.parametrize(
    ("name", "codec", "bytes_cut"),
    [("a.ts", H264, 188), ("a.ts", H264, 250), ("a.m2ts", H264, 250), ("a.ts", "-c:v libx265", 99)],
)
def test_a_transport_stream_that_is_cut_within_a_frame_says_so(tmp_path, name, codec, bytes_cut):
    path = pattern(tmp_path / name, f"{codec} -g 1 -crf 5", frames=10)
    assert len(times(path)) == 10
    with av.open(path) as container:
        last = [packet for packet in container.demux() if packet.size][-1]
    path.write_bytes(path.read_bytes()[: last.pos + 5 * 188 - bytes_cut])
    assert len(until_error(path, "cut short in the middle of a frame")) >= 9


@pytest.mark.parametrize("lost", [[17, 18, 19], [20], [48, 49]])
@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", f"{H264} -bf 0"), ("a.mp4", H264), ("a.avi", "-c:v mjpeg")]
)
def test_frames_keep_their_numbers_after_damage(tmp_path, name, options, lost):
    path = pattern(tmp_path / name, options)
    whole, data = list(open_video(path)), path.read_bytes()
    with av.open(path) as container:
        for place, packet in enumerate(container.demux()):
            if place in lost:
                data = data[: packet.pos] + bytes(packet.size) + data[packet.pos + packet.size :]
    path.write_bytes(data)
    frames = until_error(path, "damaged frames were lost")
    assert [frame.time_s for frame in frames] == [frame.time_s for frame in whole]
    assert np.array_equal(frames[42].image, whole[42].image)
    if name == "a.mp4":
        assert survey(path)[0] == [frame.time_s for frame in frames]


@pytest.mark.parametrize(
    ("size", "matrix"), [("1280x720", "bt709"), ("720x1280", "bt709"), ("720x576", "bt601")]
)
def test_untagged_video_gets_the_colours_that_players_give_it(tmp_path, size, matrix):
    source = f"-f lavfi -i color=0xD03C28:s={size}:d=0.04,format=rgb24"
    coding = f"scale=out_color_matrix={matrix},format=yuv420p,setparams=colorspace=unknown"
    image = first(ffmpeg(source, f"-vf {coding} {H264}", tmp_path / "a.mp4"))
    assert np.abs(image[32, 32] - np.array([0xD0, 0x3C, 0x28])).max() <= 4


def test_a_repeated_timestamp_does_not_shift_the_later_ones(tmp_path):
    path = pattern(tmp_path / "a.mkv", "-c:v mjpeg -bsf:v setts=ts=if(eq(N\\,5)\\,160\\,TS)")
    seconds = times(path)
    assert (np.diff(seconds) > 0).all()
    assert seconds[6:] == pytest.approx(np.arange(6, 50) / 25)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_turned_video_comes_upright(tmp_path, degrees, mirrored):
    plain, path = first(pattern(tmp_path / "a.mp4", frames=1)), tmp_path / "turned.mp4"
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "10"}, width=96, height=64)
        stream.set_display_rotation(degrees, hflip=mirrored)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(plain, "rgb24")) + stream.encode())
    as_ffmpeg_shows_it = first(ffmpeg("-i", path, tmp_path / "shown.png"))
    assert first(path).shape == np.rot90(plain, degrees // 90).shape
    assert difference(first(path), as_ffmpeg_shows_it) < 8


def test_an_edit_list_numbers_the_shown_frames_only(tmp_path):
    whole = pattern(tmp_path / "a.mp4", "-c:v libx264 -g 200 -sc_threshold 0", frames=100)
    path = ffmpeg("-ss 1 -i", whole, "-c copy", tmp_path / "trimmed.mp4")
    assert open_video(path).expected_frames == 100
    assert times(path) == pytest.approx(np.arange(75) / 25)
    assert np.array_equal(first(path), list(open_video(whole))[25].image)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_that_outlasts_the_picture_is_no_truncation(tmp_path, name):
    assert len(times(pattern(tmp_path / name, f"-f lavfi -i sine=d=5 {H264} -c:a aac"))) == 50


def test_the_last_frames_are_drained_when_the_sound_is_the_first_stream(tmp_path):
    options = f"-f lavfi -i sine=d=2 -map 1:a -map 0:v {H264} -bf 3 -c:a aac"
    assert len(times(pattern(tmp_path / "a.mkv", options))) == 50


@pytest.mark.parametrize("share", [0.6, 0.93])
@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", "-movflags faststart"), ("a.mkv", ""), ("a.avi", ""), ("a.flv", "")],
)
def test_a_cut_file_gives_its_frames_and_then_says_so(tmp_path, name, options, share):
    path = cut(pattern(tmp_path / name, f"{H264} {options}", frames=200), share)
    frames = until_error(path, "cut short|damaged")
    assert 100 < len(frames) <= 200
    with pytest.raises(VideoError):
        survey(path)


def test_a_cut_mp4_without_its_index_is_refused(tmp_path):
    with pytest.raises(VideoError, match="not a readable video"):
        open_video(cut(pattern(tmp_path / "a.mp4")))


def test_frames_after_a_damaged_stretch_still_come_at_their_times(tmp_path):
    path = pattern(tmp_path / "a.mp4", frames=100)
    whole, data = list(open_video(path)), bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 1500] = b"\xff" * 1500
    path.write_bytes(data)
    frames = until_error(path, "damaged frames were lost")
    assert len(frames) == 100
    assert frames[-1].time_s == whole[-1].time_s
    assert np.array_equal(frames[-1].image, whole[-1].image)


@pytest.mark.parametrize(
    "options",
    [
        "-c:v libx264 -pix_fmt yuv420p10le",
        "-c:v libx264 -pix_fmt yuvj420p",
        "-c:v libx264 -vf scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv420p",
        "-c:v libvpx-vp9 -vf scale=out_range=pc -color_range pc -pix_fmt yuv420p",
        "-c:v ffv1 -pix_fmt gbrp16le",
    ],
)
def test_any_depth_range_and_matrix_gives_the_true_colour(tmp_path, options):
    source = "-f lavfi -i color=0xD03C28:s=64x64:d=0.04,format=rgb24"
    image = first(ffmpeg(source, options, tmp_path / "a.mkv"))
    assert image.dtype == np.uint8
    assert np.abs(image[32, 32] - np.array([0xD0, 0x3C, 0x28])).max() <= 4


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_gives_the_colours_of_the_same_scene_in_sdr(tmp_path, transfer):
    coding = f"zscale=tin=bt709:pin=bt709:min=gbr:t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203"
    options = f"-frames:v 1 -vf format=gbrp,{coding},format=yuv420p10le -c:v ffv1"
    sample = BUILTIN / "sample.mp4"

    hdr = first(ffmpeg(f"-i {sample}", options, tmp_path / "a.mkv"))

    assert np.abs(hdr - first(sample).astype(int)).mean() < 6  # 15 and 28 if it is not mapped


def test_an_odd_size_is_kept(tmp_path):
    path = pattern(tmp_path / "a.mkv", "-vf scale=161:121,setsar=1 -c:v ffv1", frames=2)
    assert first(path).shape == (121, 161, 3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_pixels_that_are_not_square_are_stretched(tmp_path, name):
    path = pattern(tmp_path / name, f"-vf setsar=4/3 {H264}", frames=2)
    assert first(path).shape == (64, 128, 3)


def test_each_frame_has_its_own_size(tmp_path):
    parts = pattern(tmp_path / "a.ts"), pattern(tmp_path / "b.ts", size="128x128")
    sizes = [frame.size for frame in open_video(joined(tmp_path / "both.ts", *parts))]
    assert sizes == [(96, 64)] * 50 + [(128, 128)] * 50


def test_sound_with_or_without_cover_art_and_text_are_refused(tmp_path):
    sound = ffmpeg("-f lavfi -i sine=d=1", tmp_path / "a.m4a")
    cover = pattern(tmp_path / "cover.png", "", frames=1)
    options = "-map 0 -map 1 -c copy -disposition:v attached_pic"
    with_art = ffmpeg("-i", sound, "-i", cover, options, tmp_path / "b.m4a")
    (tmp_path / "notes.txt").write_text("Not a video, though FFmpeg would draw it.\n" * 200)
    for path in sound, with_art, tmp_path / "notes.txt":
        with pytest.raises(VideoError, match="holds no video"):
            open_video(path)


def test_a_folder_of_frames_is_read_in_natural_order(tmp_path):
    for number in (10, 2, 1):
        PIL.Image.new("L", (8, 6), number).save(tmp_path / f"кадр {number}.PNG")
    (tmp_path / "._кадр 1.PNG").write_bytes(b"a Mac's notes")
    assert [frame.image[0, 0, 0] for frame in open_video(tmp_path)] == [1, 2, 10]
    assert times(tmp_path) == pytest.approx(np.arange(3) / 30)


def test_a_photograph_is_turned_upright_and_a_stack_is_refused(tmp_path):
    picture, exif = PIL.Image.new("RGB", (8, 6)), PIL.Image.Exif()
    exif[274] = 6
    picture.save(tmp_path / "a.jpg", exif=exif)
    assert first(tmp_path / "a.jpg").shape == (8, 6, 3)
    picture.save(tmp_path / "a.tif", save_all=True, append_images=[picture])
    until_error(tmp_path / "a.tif", "many pictures")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize("side", [10_000, 16_000])
@pytest.mark.parametrize("name", ["a.png", "a.mkv", "a.y4m"])
def test_a_huge_picture_is_refused_within_little_memory(tmp_path, name, side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress(bytes((side // 8 + 1) * side), 1))
    png, path = b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b""), tmp_path / name
    y4m = f"YUV4MPEG2 W{side} H{side} F25:1 C420\nFRAME\n".encode()
    path.write_bytes(y4m if name == "a.y4m" else png)  # the .mkv is a PNG by its content
    script = (
        "import resource as r, sys; from pathlib import Path\n"
        "from foreact.video.files import open_video\n"
        "used = int(open('/proc/self/statm').read().split()[5]) * r.getpagesize()\n"
        "r.setrlimit(r.RLIMIT_DATA, (used + 10**8,) * 2); list(open_video(Path(sys.argv[1])))"
    )
    errors = subprocess.run([sys.executable, "-c", script, path], capture_output=True).stderr
    assert b"VideoError" in errors.splitlines()[-1]
    assert b"too large" in errors.splitlines()[-1]
    assert b"Warning" not in errors


@pytest.fixture(scope="module", params=["a.mp4", "a.mkv", "a.ts", "a.avi"])
def tiny(request, tmp_path_factory):
    return pattern(tmp_path_factory.mktemp("tiny") / request.param, frames=12, size="32x32")


@given(changes=st.lists(st.tuples(st.floats(0, 0.999), st.binary(min_size=1)), max_size=8))
def test_any_damage_gives_rising_times_or_our_own_error(tiny, changes):
    data, path = bytearray(tiny.read_bytes()), tiny.with_stem("damaged")
    for share, noise in changes:
        start = int(share * len(data))
        data[start : start + len(noise)] = noise
    path.write_bytes(data)
    seconds = []
    with suppress(VideoError):
        seconds.extend(frame.time_s for frame in open_video(path))
    with suppress(VideoError):
        survey(path)
    assert (np.diff(seconds) > 0).all()
    assert changes or len(seconds) == 12
