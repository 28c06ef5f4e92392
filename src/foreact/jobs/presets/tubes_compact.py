"""A compact detector, then a recogniser on its tracks."""

from collections.abc import Sequence

from foreact.actions.config import RecogniserConfig
from foreact.actions.encoders import ENCODER, export_encoder
from foreact.actions.gathering import actions_of
from foreact.actions.training import train_recogniser
from foreact.core.errors import SettingError
from foreact.core.model_folder import Manifest, Model, Part, PartRecord, Role, shipped_model
from foreact.core.progress import log
from foreact.core.settings import Settings
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.detection.compact.config import DetectorConfig
from foreact.detection.compact.recall import share_found
from foreact.detection.compact.training import GRAPHS, train_detector
from foreact.jobs.presets import Job
from foreact.jobs.presets._recogniser import follower_of

ENOUGH_FOUND = 0.8  # of the labelled boxes; a trained detector that finds fewer is fine-tuned
FINE_TUNING = {"steps": 600, "learning_rate": 5e-4, "strict_share": 0, "validations": 6}
RUNNING = {"max_side", "rest_s", "sure"}  # the settings that need no training to take effect


class Config(Settings):
    detector: DetectorConfig = DetectorConfig()
    recogniser: RecogniserConfig = RecogniserConfig()


CONFIG = Config()


def train(job: Job, config: Config) -> dict[Role, PartRecord]:
    if job.detector:
        raise SettingError("tubes-compact has its own detector. Use --from, or --preset actions.")
    has_boxes = any(dataset.has_boxes for dataset in job.datasets)
    start = job.start or (None if has_boxes else shipped_model("jhmdb"))
    detector = start.part("detector") if start else None
    if start and not (detector and detector.record.kind == "compact-detector"):
        raise SettingError(f"{start.folder}: holds no compact detector. Use --from default.")
    recogniser = start.part("recogniser") if start else None
    if detector:
        job.borrowed.append(detector.model)
        config = _continued(job, config, detector, recogniser)

    boxed = [pair for pair in job.splits(config.detector.val_share) if pair[0].has_boxes]
    parts: dict[Role, PartRecord] = {"detector": _detector(job, boxed, config.detector, detector)}
    # The recogniser validates by folds, so it holds nothing out.
    if acted := [pair for pair in job.splits(val_share=0) if actions_of(pair[0])]:
        so_far = Manifest(preset="tubes-compact", seed=job.run.seed, data=[], parts=parts)
        so_far.save(job.folder)
        follower = follower_of(Model(job.folder, so_far), job.run.device)
        _encoder(job, config.recogniser, recogniser)
        parts["recogniser"] = train_recogniser(
            acted, config.recogniser, follower, job.run, job.folder
        )
    else:
        job.warn_unused(
            config, lambda path: path.startswith("recogniser."), "no action is labelled"
        )
    return parts


def _continued(job: Job, config: Config, detector: Part, recogniser: Part | None) -> Config:
    """The starting model's settings, with the changes that its weights allow."""
    trained = detector.config(DetectorConfig)
    config = Config(
        detector=trained.changed(FINE_TUNING),
        recogniser=recogniser.config(RecogniserConfig) if recogniser else config.recogniser,
    ).changed(job.changes)
    shape: dict[str, object] = {"detector.trunk": trained.trunk, "detector.width": trained.width}
    if len(config.detector.future_s) != len(trained.future_s):
        shape["detector.future_s"] = trained.future_s
    return job.keeping(config, shape, detector.model.name)


def _detector(
    job: Job, data: Sequence[tuple[Dataset, Split]], config: DetectorConfig, start: Part | None
) -> PartRecord:
    if start is None:
        return train_detector(data, config, job.run, job.folder)
    if data:
        found = share_found(start, data, config, job.run)
        tuned = found < ENOUGH_FOUND
        verdict = "fine-tuning it" if tuned else "keeping it as it is"
        log.info("The detector finds %.0f%% of the labelled people: %s.", 100 * found, verdict)
        if tuned:
            return train_detector(data, config, job.run, job.folder, start)
    for name in GRAPHS:
        (job.folder / name).write_bytes(start.model.read(name))
    unused = {f"detector.{name}" for name in DetectorConfig.model_fields.keys() - RUNNING}
    job.warn_unused(
        CONFIG, lambda path: path.startswith(tuple(unused)), "the detector is kept as it is"
    )
    running = config.model_dump(include=RUNNING)
    return start.record.model_copy(
        update={"settings": start.record.settings | running, "curve": [], "validation": {}}
    )


def _encoder(job: Job, config: RecogniserConfig, start: Part | None) -> None:
    """The starting model's own encoder needs no download."""
    names = {"encoder", "pretrained", "crop_side"}
    if start and start.config(RecogniserConfig).model_dump(include=names) == config.model_dump(
        include=names
    ):
        (job.folder / ENCODER).write_bytes(start.model.read(ENCODER))
    else:
        export_encoder(config, job.folder)
