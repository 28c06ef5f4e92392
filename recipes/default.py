"""Trains the shipped `default`: `python -m recipes.default DATA MOVENET.tflite WORK`.

DATA holds `people` and `skeletons`. The model is WORK/default.
It takes about 40 minutes of one core. Run it again to go on after a stop, or name the parts to
train after WORK. Needs the `recipes` extra.
"""

import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from foreact.actions.everyday.config import EverydayConfig
from foreact.actions.everyday.training import train_everyday
from foreact.cli.progress import Bars
from foreact.core.boxes import iou_matrix, sizes
from foreact.core.frame import Frame
from foreact.core.model_folder import Manifest, Part, PartRecord, Role, shipped_model
from foreact.data.dataset import Dataset
from foreact.data.figures.body import Motion
from foreact.data.figures.recordings import read_recordings
from foreact.data.footage import Footage, load_footage
from foreact.data.keypoints import read_poses
from foreact.data.seen import data_record
from foreact.data.splits import Split
from foreact.detection.compact.config import DetectorConfig
from foreact.detection.compact.detector import CompactDetector
from foreact.detection.compact.training import GRAPHS
from foreact.learning.task import Run
from foreact.pose.config import PoseConfig
from foreact.pose.samples import Proposal
from foreact.pose.training import train_pose
from foreact.report.plots import write_training_curves
from recipes.movenet import from_movenet

RUNNING = {"pyramid": True, "idle_s": 1.0}
PROPOSAL_SCORE = 0.2
VAL_PEOPLE, TEST_PEOPLE = ("_s08",), ("_s09", "_s10")  # of the recorded skeletons
LONG_WEIGHT = 5  # recordings that hold several actions are drawn this much more often


@dataclass
class Recipe:
    data: Path
    movenet: Path
    run: Run

    @property
    def folder(self) -> Path:
        return self.run.workdir / "default"

    @property
    def start(self) -> Part:
        part = shipped_model("jhmdb").part("detector")
        assert part
        return part

    @cached_property
    def people(self) -> tuple[Dataset, Split]:
        dataset = Dataset(self.data / "people")
        return dataset, dataset.split("all", val_share=PoseConfig().val_share)

    def detector(self) -> PartRecord:
        """That of `jhmdb`, run at more scales."""
        for name in GRAPHS:
            (self.folder / name).write_bytes(self.start.model.read(name))
        record = self.start.record
        return record.model_copy(update={"settings": record.settings | RUNNING})

    def pose(self) -> PartRecord:
        dataset, split = self.people
        train, val = (
            load_footage(dataset, names, DetectorConfig().max_side, self.run.progress)
            for names in (split.train, split.val)
        )
        poses = read_poses(dataset, train), read_poses(dataset, val)
        proposals = [each for photo in train for each in self._proposals(photo)]
        network = from_movenet(self.movenet)
        return train_pose(network, *poses, proposals, PoseConfig(), self.run, self.folder)

    def recogniser(self) -> PartRecord:
        train: list[Motion] = []
        val: list[Motion] = []
        for name, motion in read_recordings(self.data / "skeletons"):
            if any(person in name for person in VAL_PEOPLE):
                val.append(motion)
            elif not any(person in name for person in TEST_PEOPLE):
                train += [motion] * (1 if name.startswith("ucla") else LONG_WEIGHT)
        return train_everyday(train, val, EverydayConfig(), self.run, self.folder)

    def _proposals(self, photo: Footage) -> Iterator[Proposal]:
        found = CompactDetector(self.start, None, None).step(Frame(0, 0.0, photo.image(0)))
        large = sizes(found.boxes).max(1) >= PoseConfig().min_side
        boxes = found.boxes[large & (found.scores >= PROPOSAL_SCORE)]
        overlaps = iou_matrix(boxes, photo.labels.boxes * photo.scale).max(1, initial=0)
        return (Proposal(photo, box, iou) for box, iou in zip(boxes, overlaps, strict=True))


def main(data: Path, movenet: Path, work: Path, *roles: str) -> None:
    recipe = Recipe(data, movenet, Run(work, progress=Bars()))
    if not recipe.folder.exists():  # parts that are not named stay as they are shipped
        shutil.copytree(shipped_model("default").folder, recipe.folder)
    trainers: dict[Role, Callable[[], PartRecord]] = {
        "detector": recipe.detector,
        "pose": recipe.pose,
        "recogniser": recipe.recogniser,
    }
    parts = dict(shipped_model("default").manifest.parts)
    for role, train in trainers.items():
        record = work / f"{role}.json"
        if not record.exists() and role in (roles or trainers):
            record.write_text(train().model_dump_json())
        if record.exists():
            parts[role] = PartRecord.model_validate_json(record.read_text())
    records = [data_record(*recipe.people)]
    inherited = recipe.start.model.manifest.all_data
    manifest = Manifest(preset="everyday", seed=0, data=records, inherited=inherited, parts=parts)
    manifest.save(recipe.folder)
    write_training_curves(recipe.folder, manifest)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), *sys.argv[4:])
