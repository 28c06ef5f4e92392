"""A compact detector, then a recogniser on its tracks."""

from collections.abc import Sequence
from statistics import median

from foreact.actions.config import RecogniserConfig
from foreact.actions.samples import actions_of
from foreact.core.errors import SettingError
from foreact.core.model_folder import Part, PartRecord, Role, shipped_model
from foreact.core.progress import log
from foreact.core.settings import Settings
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.detection.compact.config import DetectorConfig
from foreact.detection.compact.recall import sampled_boxes, share_found
from foreact.detection.compact.training import GRAPHS, train_detector
from foreact.jobs.presets import Job
from foreact.jobs.presets._recogniser import add_joints, add_recogniser, copied, own_recogniser
from foreact.pose.estimator import PoseEstimator
from foreact.tracking.track import Track

ENOUGH_FOUND = 0.8  # of the labelled boxes; a trained detector that finds fewer is fine-tuned
PERSON_OPINION = 0.2  # the pose network's median on the labelled boxes, from which they are people
FINE_TUNING = {"steps": 600, "learning_rate": 5e-4, "strict_share": 0, "validations": 6}
RUNNING = {"max_side", "pyramid", "rest_s", "idle_s", "sure"}  # these take effect with no training


class Config(Settings):
    detector: DetectorConfig = DetectorConfig()
    recogniser: RecogniserConfig = RecogniserConfig()


CONFIG = Config()


def train(job: Job, config: Config) -> dict[Role, PartRecord]:
    if job.detector:
        raise SettingError("tubes-compact has its own detector. Use --from, or --preset actions.")
    has_boxes = any(dataset.has_boxes for dataset in job.datasets)
    start = job.start or (None if has_boxes else shipped_model("default"))
    detector = start.part("detector") if start else None
    if start and not (detector and detector.record.kind == "compact-detector"):
        raise SettingError(f"{start.folder}: holds no compact detector. Use --from default.")
    if detector:
        job.borrowed.append(detector.model)
        config = _continued(job, config, detector, own_recogniser(start))

    boxed = [pair for pair in job.splits(config.detector.val_share) if pair[0].has_boxes]
    parts: dict[Role, PartRecord] = {"detector": _detector(job, boxed, config.detector, detector)}
    pose, tuned = start.part("pose") if start else None, bool(parts["detector"].curve)
    if pose and tuned and not _labels_people(job, boxed, pose):
        log.info("The labelled boxes do not look like people: leaving out joints and falls.")
        start = None
    parts |= add_joints(job, start, config.recogniser)
    # The recogniser validates by folds, so it holds nothing out.
    if acted := [pair for pair in job.splits(val_share=0) if actions_of(pair[0])]:
        return parts | {"recogniser": add_recogniser(job, acted, parts, config.recogniser, CONFIG)}
    job.warn_unused(config, lambda path: path.startswith("recogniser."), "no action is labelled")
    if "everyday" in parts:  # with no actions of its own, the model goes on naming those
        parts["recogniser"] = parts.pop("everyday")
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
    unused = {f"detector.{name}" for name in DetectorConfig.model_fields.keys() - RUNNING}
    job.warn_unused(
        CONFIG, lambda path: path.startswith(tuple(unused)), "the detector is kept as it is"
    )
    record = copied(job, start, GRAPHS)
    record.settings = record.settings | config.model_dump(include=RUNNING)
    return record


def _labels_people(job: Job, data: Sequence[tuple[Dataset, Split]], pose: Part) -> bool:
    """The tracker doubts what the pose network takes for no person, such as a user's mice."""
    opinions = []
    for frame, boxes in sampled_boxes(data, job.run, "Trying the pose network"):
        tracks = [Track(key, key + 1, box=box) for key, box in enumerate(boxes)]
        found = PoseEstimator(pose, job.run.device)(frame, tracks, tracks)
        opinions += [opinion for _, opinion in found.values()]
    return not opinions or median(opinions) >= PERSON_OPINION
