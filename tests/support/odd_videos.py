"""Video as it really arrives, made by the ffmpeg command."""

import shutil
import subprocess
from itertools import pairwise

import pytest

H264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -g 10"


def ffmpeg(*arguments):
    """Strings are split at spaces, and paths are not. The last argument is the file to make."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg command")
    words = [word for a in arguments for word in (a.split() if isinstance(a, str) else [a])]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *words], check=True)
    return arguments[-1]


def pattern(path, options=H264, *, frames=50, size="96x64", rate="25"):
    source = f"testsrc2=size={size}:rate={rate},trim=end_frame={frames}"
    return ffmpeg(f"-f lavfi -i {source}", options, "-threads 1", path)


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def ts_frames(path, stamps=None):
    """The bytes of each frame of an MPEG-TS without B-frames. `stamps` replaces some of theirs."""
    data, starts = bytearray(path.read_bytes()), []
    for at in range(0, len(data), 188):
        if data[at + 1] & 0x40 and (header := data.find(b"\0\0\1\xe0", at, at + 188)) > 0:
            if (stamp := (stamps or {}).get(len(starts))) is not None:
                bits = (stamp >> 15) << 17 | (stamp & 0x7FFF) << 1 | 0x10001
                data[header + 10 : header + 14] = bits.to_bytes(4)
            starts.append(at)
    return [bytes(data[a:b]) for a, b in pairwise([0, *starts[1:], len(data)])]


def cut(path, share=0.6):
    data = path.read_bytes()
    path.write_bytes(data[: round(len(data) * share)])
    return path
