"""Pretrained networks from the hub. Only data is fetched: no code, and no pickle.

A `transformers` model becomes a model folder once. Later runs need neither the network nor PyTorch.
"""

import io
import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from foreact.core.cache import cache_folder, digest, file_stamp
from foreact.core.errors import ModelError, require_extra, suggest
from foreact.core.model_folder import Manifest, Model, PartRecord, Role, load_model
from foreact.core.progress import QUIET, Progress, log

FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
MEGABYTE = 10**6
# The commits that foreact's figures were measured on. Any other model is taken at its newest.
REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "microsoft/xclip-base-patch32": "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
    "timm/mobilenetv4_conv_small.e2400_r224_in1k": "331fb803779522b685cf942e15f914fb6741c1eb",
    "timm/vgg16.tv_in1k": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
}

Convert = Callable[[Path, Path], PartRecord]  # from the fetched files, into a folder of graphs

_loaded = cache(load_model)  # so that streams share the graphs


def timm_model(name: str, *, pretrained: bool, **options: Any) -> Any:
    import timm

    if not timm.is_model(name):
        raise ModelError(f"timm has no model {name!r}. {suggest(name, timm.list_models())}")
    logging.getLogger("timm").setLevel(logging.ERROR)  # it lists the unused classifier's weights
    if revision := REVISIONS.get(f"timm/{name}"):
        options["pretrained_cfg_overlay"] = {"hf_hub_id": f"timm/{name}@{revision}"}
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except (OSError, RuntimeError) as error:
        raise ModelError(
            f"Cannot load {name} ({str(error).splitlines()[0][:120]}). Connect to huggingface.co "
            f"once, or copy timm/{name} into this machine's Hugging Face cache."
        ) from None


def converted_model(
    hub_id: str, role: Role, convert: Convert, progress: Progress, files: Sequence[str] = FILES
) -> Model:
    """The cached model folder of `hub_id`, which may also be a folder that holds its `files`."""
    local = Path(hub_id).is_dir()
    folder = cache_folder("hub") / digest(file_stamp(Path(hub_id)) if local else hub_id, role)
    if not folder.exists():
        require_extra("train", f"The first use of {hub_id}", "torch", "transformers", "onnx")
        source = fetch(hub_id, files, progress)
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
    from transformers.utils import logging as hub_logging

    with ExitStack() as undo:
        undo.callback(hub_logging.set_verbosity, hub_logging.get_verbosity())
        if hub_logging.is_progress_bar_enabled():
            undo.callback(hub_logging.enable_progress_bar)
        hub_logging.set_verbosity_error()
        hub_logging.disable_progress_bar()
        yield


def fetch(hub_id: str, files: Sequence[str], progress: Progress) -> Path:
    """A folder with the `files` of one commit of `hub_id`, which may itself be such a folder."""
    from huggingface_hub import errors, hf_hub_download

    if Path(hub_id).is_dir():
        if missing := [name for name in files if not Path(hub_id, name).is_file()]:
            raise ModelError(f"{hub_id}: no {missing[0]} here. It needs {', '.join(files)}.")
        return Path(hub_id)
    revision = REVISIONS.get(hub_id)
    command = f"hf download {hub_id} {' '.join(files)}" + f" --revision {revision}" * bool(revision)
    for name in files:
        try:
            with ExitStack() as tasks:
                bar = _bar_class(progress, hub_id, tasks)
                folder = Path(
                    hf_hub_download(hub_id, name, revision=revision, tqdm_class=bar)
                ).parent
            revision = folder.name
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
                f"huggingface.co once, or run `{command}` on another machine and copy its Hugging "
                "Face cache to this one."
            ) from None
    return folder


def _bar_class(progress: Progress, hub_id: str, tasks: ExitStack) -> Any:
    """A real tqdm, as the hub's client needs, that reports to `progress` and draws nothing."""
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        taken = False  # Xet storage makes a second bar, of the bytes on the wire

        def __init__(self, *, total: int | None, **options: Any) -> None:
            megabytes = (total or 0) // MEGABYTE
            reporter = progress if megabytes >= 10 and not Bar.taken else QUIET
            self._show = tasks.enter_context(reporter.task(f"Downloading {hub_id}", megabytes))
            Bar.taken = True
            options |= {"file": io.StringIO(), "disable": False}
            super().__init__(total=total, **options)  # type: ignore[no-untyped-call]

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            self._show(int(self.n) // MEGABYTE, "MB")

    return Bar
