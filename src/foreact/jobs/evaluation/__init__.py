"""Scores a model, or someone's predictions, on a data set.

Each kind of model has one module here, with `score(request) -> Evaluation`.
"""

import importlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from foreact.core.errors import DataError, SettingError
from foreact.core.evaluation import Evaluation
from foreact.core.model_folder import Model, ModelLike, load_model
from foreact.core.progress import QUIET, Progress
from foreact.core.writing import whole_folder
from foreact.data.dataset import Dataset
from foreact.data.splits import PARTS, Split
from foreact.data.tables import read_table
from foreact.jobs.evaluation.summary import over_splits
from foreact.jobs.parallel import Parallelism

SPLIT_MARK = "{split}"


@dataclass(frozen=True)
class Request:
    """One split of one `evaluate` command. It has `predictions`, or else something to run."""

    dataset: Dataset
    split: str | None = None
    models: Sequence[Model] = ()
    predictions: Path | None = None
    settings: Mapping[str, object] = field(default_factory=dict)  # --set
    out: Path | None = None  # an existing folder, for the model's predictions
    device: str | None = None
    progress: Progress = QUIET
    part: str = "test"
    detector: str | None = None
    actions: Sequence[str] = ()
    max_side: int | None = None
    workers: int | None = None
    cluster: str | None = None

    @property
    def parallelism(self) -> Parallelism:
        return Parallelism(self.workers, self.cluster, self.device)

    @cached_property
    def chosen_split(self) -> Split:
        """Holding out may open every video."""
        return self.dataset.split(
            self.split, seed=self.models[-1].manifest.seed if self.models else 0
        )

    def videos(self) -> list[str]:
        split = self.chosen_split
        videos: list[str] = getattr(split, self.part)
        if not videos:
            raise DataError(
                f"{self.dataset.root / 'splits.csv'}: {split.name} has no {self.part} videos. "
                "Mark some, or choose another --split."
            )
        return videos


def evaluate(
    dataset: str | Path,
    model: ModelLike | Sequence[ModelLike] = (),
    *,
    predictions: str | Path | None = None,
    split: str | Sequence[str] = (),
    part: str = "test",
    out: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    detector: str | None = None,
    actions: Sequence[str] = (),
    max_side: int | None = None,
    device: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = QUIET,
) -> dict[str, Any]:
    """The scores that `foreact evaluate --json` prints.

    Several splits give their mean and spread; "{split}" in the path of a model or of the
    predictions stands for each one's name. `out` is a new folder for the report, the scores and
    the model's predictions. `workers` and `cluster` are as for `run`.
    """
    models = [model] if isinstance(model, ModelLike) else list(model)
    if bool(models or detector or actions) == (predictions is not None):
        raise SettingError("Name what to score: either --model or --predictions.")
    if part not in PARTS:
        raise SettingError(f"Unknown part {part!r}. Choose train, val or test.")
    common = Request(
        Dataset(dataset),
        settings=settings or {},
        device=device,
        progress=progress,
        part=part,
        detector=detector,
        actions=actions,
        max_side=max_side,
        workers=workers,
        cluster=cluster,
    )
    names = [split] if isinstance(split, str) else list(dict.fromkeys(split))
    wanted: list[str | None] = [*names] or [None]
    requests = [_for_split(common, name, models, predictions) for name in wanted]
    with nullcontext() if out is None else whole_folder(Path(out)) as folder:
        if len(requests) == 1:
            return _scores(replace(requests[0], out=folder))
        each = {
            name: _scores(replace(request, out=folder and folder / name.replace("/", "_")))
            for name, request in zip(names, requests, strict=True)
        }
        return _saved(over_splits(each), folder)


def _for_split(
    common: Request, name: str | None, models: Sequence[ModelLike], predictions: str | Path | None
) -> Request:
    def filled(path: str | Path) -> str:
        return str(path).replace(SPLIT_MARK, name or SPLIT_MARK)

    if name is not None:
        common.dataset.split(name)  # a mistyped third split must not wait for the first two
    return replace(
        common,
        split=name,
        models=[m if isinstance(m, Model) else load_model(filled(m)) for m in models],
        predictions=None if predictions is None else Path(filled(predictions)),
    )


def _scores(request: Request) -> dict[str, Any]:
    if request.out:
        request.out.mkdir(exist_ok=True)
    evaluation: Evaluation = importlib.import_module(f"{__name__}.{_kind(request)}").score(request)
    if leaks := list(_leaks(request)):
        evaluation.scores["notes"] = leaks + evaluation.scores.get("notes", [])
    if request.out:
        from foreact.report.evaluation_page import write_report

        write_report(request.out, evaluation, request.dataset, _described(request))
    return _saved(evaluation.scores, request.out)


def _described(request: Request) -> dict[str, str | None]:
    models = [model.folder.resolve().name for model in request.models]
    return {
        "model": ", ".join(models),
        "predictions": request.predictions.name if request.predictions else None,
        "detector": request.detector,
        "split": request.split,
        "part": request.part,
    }


def _kind(request: Request) -> str:
    if request.predictions:
        if not request.dataset.has_segments:
            return "tubes"
        table = read_table(request.predictions, {"video": pl.String})
        return "tubes" if "x1" in table.columns else "steps"
    roles = {role for model in request.models for role in model.manifest.parts}
    if "intent" in roles:
        return "intent"
    if "anticipator" in roles:
        return "steps"
    if roles == {"forecaster"} and not (request.detector or request.actions):
        return "motion"
    return "tubes" if request.dataset.has_boxes or not request.dataset.has_segments else "clips"


def _leaks(request: Request) -> Iterator[str]:
    """Says so when a model was trained on another split, which holds videos of this test."""
    dataset = request.dataset
    for model in request.models if request.part == "test" else ():
        for record in model.manifest.data:
            if record.name != dataset.name or record.split == request.chosen_split.name:
                continue
            try:
                trained = dataset.split(record.split)
            except DataError:
                continue
            if seen := len({*trained.train, *trained.val} & set(request.videos())):
                yield (
                    f"These scores are too high: {model.folder.name} was trained on {seen} of the "
                    f"test videos. Score it with --split {record.split}."
                )


def _saved(scores: dict[str, Any], folder: Path | None) -> dict[str, Any]:
    if folder:
        text = json.dumps(scores, ensure_ascii=False, indent=1)
        (folder / "scores.json").write_text(text + "\n", encoding="utf-8")
    return scores
