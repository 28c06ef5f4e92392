from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

from foreact.core.progress import QUIET, Progress
from foreact.learning.hub import REVISIONS, fetch


class Recorder(Progress):
    def __init__(self):
        self.totals, self.done = [], []

    @contextmanager
    def task(self, title, total):
        self.totals.append(total)
        yield lambda done, status: self.done.append(done)


def test_a_download_from_xet_storage_reports_its_progress(monkeypatch, capsys):
    """With the client's own reporter, since a mirror of the hub has no Xet storage."""

    def download(hub_id, name, revision, tqdm_class):
        with XetDownloadProgressReporter(
            reconstruction_desc=name, total=size, log_level=30, tqdm_class=tqdm_class
        ) as reporter:
            for done in size // 2, size:
                report = SimpleNamespace(
                    total_bytes=size,
                    total_bytes_completed=done,
                    total_bytes_completion_rate=1.0,
                    total_transfer_bytes_completed=done // 2,
                    total_transfer_bytes_completion_rate=1.0,
                )
                reporter.update_progress(report)
        return f"snapshots/abc/{name}"

    size, progress = 88 * 10**6, Recorder()
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)

    assert fetch("owner/name", ["model.safetensors"], progress) == Path("snapshots/abc")
    assert progress.totals == [88]
    assert progress.done[-1] == 88
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("hub_id", ["facebook/dinov2-small", "owner/name"])
def test_all_files_come_from_one_commit(monkeypatch, hub_id):
    asked = []

    def download(hub_id, name, revision, tqdm_class):
        asked.append(revision)
        return f"snapshots/{revision or 'newest'}/{name}"

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    fetch(hub_id, ["config.json", "model.safetensors"], QUIET)

    assert asked == [REVISIONS.get(hub_id), REVISIONS.get(hub_id, "newest")]
