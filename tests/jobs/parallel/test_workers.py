import ipaddress
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import loky
import pytest

from foreact.core.errors import DataError, ForeactError, SettingError
from foreact.core.progress import QUIET, log
from foreact.jobs.parallel import Parallelism
from tests.support.videos import SAMPLE


def spread(options, work, names):
    return Parallelism(**options).map(work, {name: Path(name) for name in names}, QUIET, "")


def test_a_killed_workers_video_is_redone_and_no_other(two, tmp_path, caplog):
    def work(name, note):
        with (tmp_path / name).open("a") as tries:
            tries.write("x")
        if name == "fatal" or (name == "b" and (tmp_path / name).read_text() == "x"):
            os.kill(os.getpid(), signal.SIGKILL)
        return os.getpid()

    done = {}
    with pytest.raises(ForeactError, match="fatal: the worker died 3 times"):
        done.update(spread(two, work, ["a", "b", "fatal", "c"]))

    tries = {path.name: len(path.read_text()) for path in tmp_path.iterdir()}
    assert tries == {"a": 1, "b": 2, "fatal": 3, "c": 1}
    assert set(done) == {"a", "b", "c"}
    assert os.getpid() not in done.values()
    assert "b: its worker died" in caplog.text


def test_two_work_at_once_and_their_warnings_and_errors_arrive(two, tmp_path, caplog, monkeypatch):
    def work(name, note):
        Path(name).touch()
        for _ in range(6000):
            if Path("a").exists() and Path("b").exists():
                log.warning("Both are here.")
                raise DataError("A row is wrong.")
            time.sleep(0.05)

    monkeypatch.chdir(tmp_path)
    with pytest.raises(DataError, match=r"^A row is wrong\.$"):
        list(spread(two, work, ["a", "b"]))

    assert "Both are here." in caplog.text


def test_a_local_ray_listens_on_loopback_alone_and_has_no_usage_reporter(ray_address):
    import psutil  # Ray brings its own

    processes = psutil.Process().children(recursive=True)
    commands, hosts = "", []
    for process in processes:
        try:
            commands += " ".join(process.cmdline())
            hosts += [c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"]
        except psutil.NoSuchProcess:
            continue

    assert "raylet" in commands
    assert "dashboard.py" not in commands
    assert hosts
    assert all(ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts)


def test_a_cluster_that_is_not_there_is_one_clear_error(cli, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        done = cli("run", "--cluster", address, "--out", tmp_path / "out", ok=False)

    assert f"--cluster {address}: cannot join it" in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("address", ["", "head", "ray://head:10001"])
def test_a_malformed_address_is_refused_before_ray_can_start_a_cluster_of_its_own(address):
    with pytest.raises(SettingError, match="Give local, auto or HOST:PORT"):
        Parallelism(cluster=address)


def test_a_script_is_not_rerun_and_its_workers_end_when_it_is_killed(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import time\n"
        "from foreact.core.progress import QUIET\n"
        "from foreact.jobs.parallel import Parallelism\n"
        "print('script', flush=True)\n"
        "def work(key, note): print('work', flush=True); time.sleep(600)\n"
        "list(Parallelism(2).map(work, {1: None}, QUIET, ''))\n"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == ["script\n", "work\n"]
        parent.kill()
        parent.communicate(timeout=120)  # the pipe stays open for as long as a worker lives


@pytest.mark.skipif(loky.cpu_count() < 2, reason="needs two cores")
def test_workers_start_by_default_only_when_there_is_enough_to_share(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")

    assert Parallelism().resolved([SAMPLE] * 10).workers == 2
    assert Parallelism().resolved([SAMPLE] * 2).in_process
    assert Parallelism().resolved([SAMPLE], worth_frames=1).in_process
    with pytest.raises(SettingError, match="Give 1 or more"):
        Parallelism(0)
