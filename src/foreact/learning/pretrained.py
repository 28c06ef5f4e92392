"""Fetches a `transformers` model and turns it into a model folder, once. Later runs need neither
the network nor PyTorch. Only data is fetched: no code, and no pickle.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from foreact.core.cache import cache_folder, digest, file_stamp
from foreact.core.errors import ModelError, require_extra
from foreact.core.model_folder import Manifest, Model, PartRecord, Role, load_model
from foreact.core.progress import Progress, log

FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
MEGABYTE = 10**6

Convert = Callable[[Path, Path], PartRecord]  # from the fetched files, into a folder of graphs

_loaded = cache(load_model)  # so that streams share the graphs


def converted(
    hub_id: str, role: Role, convert: Convert, progress: Progress, files: Sequence[str] = FILES
) -> Model:
    """The cached model folder of `hub_id`, which may also be a folder that holds its `files`."""
    local = Path(hub_id).is_dir()
    folder = cache_folder("hub") / digest(file_stamp(Path(hub_id)) if local else hub_id, role)
    if not folder.exists():
        require_extra("train", f"The first use of {hub_id}", "torch", "transformers", "onnx")
        if local and (missing := [name for name in files if not Path(hub_id, name).is_file()]):
            raise ModelError(f"{hub_id}: no {missing[0]} here. It needs {', '.join(files)}.")
        source = Path(hub_id) if local else _fetch(hub_id, files, progress)
        log.info("Converting %s to ONNX. This is done once.", hub_id)
        with tempfile.TemporaryDirectory(dir=folder.parent) as work:
            (made := Path(work, "model")).mkdir()
            Manifest(preset="hub", seed=0, data=[], parts={role: convert(source, made)}).save(made)
            with suppress(OSError):  # another process was quicker
                made.rename(folder)
    return _loaded(folder)


def load_network(kind: Any, source: Path, hub_id: str, wanted: str) -> Any:
    """The network in `source`, with every weight from the file. `wanted` is for the message."""
    from safetensors import SafetensorError

    try:
        with _quiet():
            network, report = kind.from_pretrained(
                source,
                use_safetensors=True,
                trust_remote_code=False,
                attn_implementation="eager",
                output_loading_info=True,
            )
    except (ValueError, OSError, RuntimeError, SafetensorError) as error:
        cause = str(error).splitlines()[0][:100]
    else:
        if not report["missing_keys"]:
            return network.float().eval()
        cause = f"its weights lack {min(report['missing_keys'])}"
    raise ModelError(f"{hub_id}: does not load as {wanted} ({cause}). Name one that does.")


@contextmanager
def _quiet() -> Iterator[None]:
    from transformers.utils import logging

    with ExitStack() as undo:
        undo.callback(logging.set_verbosity, logging.get_verbosity())
        if logging.is_progress_bar_enabled():
            undo.callback(logging.enable_progress_bar)
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        yield


def _fetch(hub_id: str, files: Sequence[str], progress: Progress) -> Path:
    from huggingface_hub import errors, hf_hub_download

    bar: Any = lambda total, initial, **_: _bar(progress, hub_id, total, initial)  # noqa: E731
    for name in files:
        try:
            path = hf_hub_download(hub_id, name, tqdm_class=bar)
        except errors.HFValidationError, errors.RepositoryNotFoundError:
            raise ModelError(
                f"{hub_id}: no such folder, and no public model of that name on huggingface.co. "
                "Write it as OWNER/NAME."
            ) from None
        except errors.RemoteEntryNotFoundError:
            raise ModelError(
                f"{hub_id}: has no {name}. Name a model with {', '.join(files)}."
            ) from None
        except Exception as error:  # its HTTP library changes, and those errors come through bare
            cause = str(error.__cause__ or error).strip().partition("\n")[0][:60]
            raise ModelError(
                f"Cannot download {name} of {hub_id} ({cause}). Check the name and connect to "
                f"huggingface.co once, or run `hf download {hub_id} {' '.join(files)}` on another "
                "machine and copy its Hugging Face cache to this one."
            ) from None
    return Path(path).parent


class _Count:
    """What the hub's client needs of a progress bar."""

    def __init__(self, show: Callable[[int, str], None], done: int) -> None:
        self._show, self._done = show, done

    def update(self, size: int) -> None:
        self._done += size
        self._show(self._done // MEGABYTE, "MB")


@contextmanager
def _bar(progress: Progress, hub_id: str, total: int | None, done: int) -> Iterator[_Count]:
    megabytes = (total or 0) // MEGABYTE
    reporter = progress if megabytes >= 10 else Progress()
    with reporter.task(f"Downloading {hub_id}", megabytes) as show:
        yield _Count(show, done)
