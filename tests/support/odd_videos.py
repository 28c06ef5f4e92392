"""Video as it really arrives, made by the ffmpeg command."""

import shutil
import subprocess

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


def cut(path, share=0.6):
    data = path.read_bytes()
    path.write_bytes(data[: round(len(data) * share)])
    return path
