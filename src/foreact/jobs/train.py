"""Data sets in, a model folder out: whole, or not at all."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from foreact.core.errors import SettingError, TrainingError, require_extra
from foreact.core.graph import wants_cuda
from foreact.core.model_folder import Model, ModelLike, load_model
from foreact.core.progress import QUIET, Progress, log
from foreact.core.writing import check_unused, publish, reserving, sweep_drafts, write_whole
from foreact.data.dataset import Dataset
from foreact.data.metadata import METADATA
from foreact.jobs.presets import Job, Preset, choose_preset, load_preset, preset_name


def train(
    *datasets: str | Path,
    out: str | Path,
    preset: str | Preset | None = None,
    split: str | Sequence[str] = (),
    seed: int = 0,
    start: ModelLike | None = None,
    detector: str | None = None,
    settings: Mapping[str, object] | None = None,
    device: str | None = None,
    progress: Progress = QUIET,
) -> Model:
    """Train `preset`, by default the one that fits `start` or the labels, into the folder `out`.

    Unfinished work is kept in `out`.partial, and the same call goes on from it. `split` names a
    column of each data set's `splits.csv`, `start` is a model to go on from, and `settings`
    changes the preset's settings by name. A preset is a name, or a module like those of `presets`.
    """
    asked = None if preset is None else preset_name(preset)
    out, data = Path(out), [Dataset(root) for root in datasets]
    split_names = _one_split_each(split, len(data))
    start_model = load_model(start) if start is not None else None
    own_module = preset if isinstance(preset, Preset) else None
    name = asked if asked and own_module else choose_preset(asked, data, detector, start_model)
    if asked is None and name == "tubes-compact" and start is None:
        log.info("Starting from the shipped model.")
        start_model = load_model("default")
    check_unused(out)
    if seed < 0:
        raise SettingError(f"The seed is {seed}. Give 0 or more.")
    require_extra("train", "Training", "torch", "timm", "onnx", "safetensors")
    from foreact.learning import distributed, hardware
    from foreact.learning.task import Run
    from foreact.report.plots import write_training_curves

    chosen_device = hardware.device_for(device)
    if chosen_device.type == "cuda" and not wants_cuda(None):
        log.info("Training on CUDA. Frozen encoders stay on the CPU without onnxruntime-gpu.")
        device = None
    recipe = own_module or load_preset(name)
    config = recipe.CONFIG.changed(settings or {})
    workdir = out.resolve().with_name(f"{out.resolve().name}.partial")
    identity = {
        "preset": name,
        "settings": config.model_dump(mode="json"),
        "data": [_table_digests(dataset) for dataset in data],
        "splits": split_names,
        "seed": seed,
        "from": start_model and start_model.manifest.files,
        "detector": detector,
    }
    run = Run(workdir, seed, device, progress)
    job = Job(data, split_names, run, workdir / "model", start_model, detector, settings or {})

    @reserving(out)
    def lead() -> None:
        _claim(workdir, json.dumps(identity, indent=1))
        job.folder.mkdir(exist_ok=True)
        try:
            parts = recipe.train(job, config)
        except Exception:
            if not _has_checkpoints(workdir):
                _discard(workdir)
            raise
        manifest = job.manifest(name, parts)
        manifest.save(job.folder)
        write_training_curves(job.folder, manifest)
        publish(job.folder, out)
        _discard(workdir)

    def follow() -> None:
        with tempfile.TemporaryDirectory() as own:
            recipe.train(replace(job, run=replace(run, progress=QUIET), folder=Path(own)), config)

    distributed.launch(lead, follow, chosen_device)
    return load_model(out)


def _one_split_each(split: str | Sequence[str], count: int) -> list[str | None]:
    names: list[str | None] = [split] if isinstance(split, str) else list(split)
    if not count:
        raise SettingError("There is nothing to train on. Name a data set folder.")
    if len(names) not in (0, count):
        raise SettingError(
            f"{len(names)} splits for {count} data sets. Give one --split for each, or none."
        )
    return names or [None] * count


def _table_digests(dataset: Dataset) -> dict[str, str]:
    tables = sorted([*dataset.root.glob("*.csv"), *dataset.root.glob(METADATA)])
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in tables}


def _has_checkpoints(workdir: Path) -> bool:
    return any(workdir.glob("*.safetensors"))


def _claim(workdir: Path, identity: str) -> None:
    """Make the work folder, or check that what it holds is this same job's."""
    note = workdir / "job.json"
    sweep_drafts(workdir)
    if workdir.exists() and not note.is_file() and any(workdir.iterdir()):
        raise TrainingError(f"{workdir}: is in the way. Move it, or choose another --out.")
    if note.is_file() and note.read_text(encoding="utf-8") != identity:
        if _has_checkpoints(workdir):
            raise TrainingError(
                f"{workdir}: holds unfinished training with other settings or data. "
                "Repeat that command to resume it, delete the folder, or choose another --out."
            )
        _discard(workdir)
    write_whole(note, identity.encode())


def _discard(workdir: Path) -> None:
    """Delete what training wrote. Anything else keeps the folder."""
    shutil.rmtree(workdir / "model", ignore_errors=True)
    for path in (*workdir.glob("*.safetensors"), workdir / "job.json"):
        path.unlink()
    with suppress(OSError):
        workdir.rmdir()
