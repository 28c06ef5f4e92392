import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:  # the other worker has the other core
    os.environ["OMP_NUM_THREADS"] = "1"

# Under `nohup` or in the background these are ignored, which commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data sets and reference outputs."""
    folder = os.environ.get("FOREACT_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the real data: set FOREACT_SHARED to its folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cli():
    """Runs the real command in its own process, and checks that it ends as `ok` says."""

    def run(*arguments, ok=True, **options):
        command = [sys.executable, "-m", "foreact", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert (done.returncode == 0) == ok, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps tests out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOREACT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
