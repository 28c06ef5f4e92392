"""Gets results from models or from someone's predictions, and hands them to `evaluation`."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import polars as pl

from foreact.core.errors import DataError, SettingError
from foreact.core.model_folder import Model, ModelLike, load_model
from foreact.core.progress import QUIET, Progress
from foreact.core.writing import whole_folder
from foreact.data.dataset import Dataset
from foreact.data.splits import PARTS, Split
from foreact.data.tables import read_table
from foreact.evaluation import Evaluation, tubes
from foreact.evaluation.summary import over_splits, side_by_side
from foreact.evaluation.tubes.predictions import read_predictions
from foreact.evaluation.tubes.truth import read_truth
from foreact.jobs.evaluate.leakage import is_from_0_1, unseen_split
from foreact.jobs.evaluate.request import Request
from foreact.jobs.parallel import Parallelism
from foreact.stream.parts import action_names

SPLIT_MARK = "{split}"

type Task = Literal["tubes", "clips", "forecasts", "steps", "intent"]
type Noted = tuple[Request, list[str]]  # with the notes on which videos it scores


def evaluate(
    dataset: str | Path,
    model: ModelLike | Sequence[ModelLike] = (),
    *,
    predictions: str | Path | None = None,
    split: str | Sequence[str] = (),
    part: str = "test",
    include_seen: bool = False,
    out: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    detector: str | None = None,
    actions: str | Iterable[str] | None = None,
    max_side: int | None = None,
    device: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = QUIET,
) -> dict[str, Any]:
    """The scores that `foreact evaluate --json` prints.

    Videos that a model learnt from are left out, unless `include_seen`. Models that do the same
    job are each scored on the same videos, under `models`. Several splits give their mean and
    spread; "{split}" in the path of a model or of the predictions stands for each one's name.
    `out` is a new folder for the report, the scores and the model's predictions. `workers` and
    `cluster` are as for `run`.
    """
    given = [model] if isinstance(model, ModelLike) else list(model)
    named = {each.name if isinstance(each, Model) else str(each): each for each in given}
    actions = action_names(actions)
    if bool(named or detector or actions) == (predictions is not None):
        raise SettingError("Name what to score: either --model or --predictions.")
    if part not in PARTS:
        raise SettingError(f"Unknown part {part!r}. Choose train, val or test.")
    data, parallelism = Dataset(dataset), Parallelism(workers, cluster, device)
    split_names: list[str | None] = [split] if isinstance(split, str) else [*dict.fromkeys(split)]

    # All are checked first: a mistyped third split must not wait for the first two.
    by_model: dict[str, list[Noted]] = {}
    for name in split_names or [None]:
        models = {
            label: each if isinstance(each, Model) else load_model(_filled(each, name))
            for label, each in named.items()
        }
        whole = _split(data, name, part, [*models.values()])
        table = None if predictions is None else Path(_filled(predictions, name))
        options = settings or {}, detector, actions, max_side, device, parallelism, progress
        requests = {
            label: Request(data, whole, part, together, table, *options)
            for label, together in _lineups(models).items()
        }
        used = {m.name: m for request in requests.values() for m in _scored_models(request)}
        unseen, notes = unseen_split(data, whole, part, [*used.values()], include_seen=include_seen)
        for label, request in requests.items():
            by_model.setdefault(label, []).append((replace(request, split=unseen), notes))

    with nullcontext() if out is None else whole_folder(Path(out)) as folder:
        if len(by_model) == 1:
            return _on_splits(by_model.popitem()[1], folder).scores
        pages = {
            label: f"{n}-{_file_name(Path(label).name)}" for n, label in enumerate(by_model, 1)
        }
        each = {
            label: _on_splits(by_model[label], folder and folder / page)
            for label, page in pages.items()
        }
        return _saved(side_by_side(each), data, folder, pages).scores


def _filled(path: str | Path, split: str | None) -> str:
    return str(path).replace(SPLIT_MARK, split or SPLIT_MARK)


def _file_name(name: str) -> str:
    return re.sub(r'[<>:"/\\|?*]|^\.+$', "_", name)


def _split(dataset: Dataset, name: str | None, part: str, models: Sequence[Model]) -> Split:
    seed = models[-1].manifest.seed if models else 0
    split = dataset.split(name, seed=seed, as_in_0_1=any(map(is_from_0_1, models)))
    if not getattr(split, part):
        raise DataError(
            f"{dataset.root / 'splits.csv'}: {split.name} has no {part} videos. "
            "Mark some, or choose another --split."
        )
    return split


def _lineups(models: Mapping[str, Model]) -> dict[str, list[Model]]:
    """Models with no part in common run together. Else each runs apart, with a lone forecaster."""
    roles = Counter(role for model in models.values() for role in model.manifest.parts)
    if max(roles.values(), default=0) <= 1:
        return {"": [*models.values()]}
    forecasters = [m for m in models.values() if [*m.manifest.parts] == ["forecaster"]]
    shared = forecasters if roles["forecaster"] == 1 else []
    return {label: [model, *shared] for label, model in models.items() if model not in shared}


def _task(request: Request) -> Task:
    dataset, roles = request.dataset, request.parts.keys()
    if request.predictions:
        if not dataset.has_segments:
            return "tubes"
        table = read_table(request.predictions, {"video": pl.String})
        return "tubes" if "x1" in table.columns else "steps"
    if "intent" in roles:
        return "intent"
    if "anticipator" in roles:
        return "steps"
    if roles == {"forecaster"} and not (request.detector or request.actions):
        return "forecasts"
    return "tubes" if dataset.has_boxes or not dataset.has_segments else "clips"


def _scored_models(request: Request) -> list[Model]:
    """The named models whose answers are scored, and a shipped one that finds or names for them."""
    if request.predictions:
        return []
    match _task(request):
        case "intent":
            return [request.parts["intent"].model]
        case "steps":
            return [request.parts["anticipator"].model]
        case "forecasts":
            return [*request.models]
    from foreact.jobs.evaluate.streaming import local_stream

    chosen = local_stream(request).parts.chosen
    shipped = [p.model for role, p in chosen.items() if p.model.is_shipped and role != "forecaster"]
    return [*dict.fromkeys([*request.models, *shipped])]


def _on_splits(requests: Sequence[Noted], folder: Path | None) -> Evaluation:
    if len(requests) == 1:
        return _on_split(*requests[0], folder)
    pages = {request.split.name: _file_name(request.split.name) for request, _ in requests}
    each = {
        name: _on_split(request, notes, folder and folder / page)
        for (name, page), (request, notes) in zip(pages.items(), requests, strict=True)
    }
    return _saved(over_splits(each), requests[0][0].dataset, folder, pages)


def _on_split(request: Request, notes: list[str], folder: Path | None) -> Evaluation:
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    task, models = _task(request), _scored_models(request)
    found = _evaluation(replace(request, out=folder), task)
    found = found.noting([*notes, *_unused(request, task, models)]).explained()
    found.scores["provenance"] = _provenance(request, models)
    return _saved(found, request.dataset, folder, {})


def _evaluation(request: Request, task: Task) -> Evaluation:
    """Each task imports only the parts that it runs."""
    if task == "tubes" and request.predictions:
        return _of_tube_file(request, request.predictions)
    if task in ("tubes", "clips"):
        from foreact.jobs.evaluate.streaming import evaluate_clips, evaluate_tubes

        return evaluate_tubes(request) if task == "tubes" else evaluate_clips(request)
    if task == "steps":
        from foreact.jobs.evaluate.steps import evaluate_steps

        return evaluate_steps(request)
    from foreact.jobs.evaluate.tracks import evaluate_forecasts, evaluate_intent

    return evaluate_intent(request) if task == "intent" else evaluate_forecasts(request)


def _of_tube_file(request: Request, path: Path) -> Evaluation:
    protocol = tubes.Protocol().changed(request.settings)
    truth = read_truth(request.dataset, request.split, request.part)
    results, notes = read_predictions(path, truth), []
    if results.people and (absent := {*truth.people.videos} - {*results.people.videos}):
        notes.append(
            f"{path.name} has no box in {len(absent)} of the {len(truth.videos)} scored videos, "
            f"such as {truth.videos[min(absent)]}. Everyone there counts as missed."
        )
    if truth.tubes and truth.lengths_known and len(results.by_share) == 1 and results.final:
        notes.append(
            "The predictions have no shares in a column observed, so the curves cut the finished "
            "tubes. Those may have seen the whole video, and then p_map and c_map are no forecast."
        )
    return tubes.score(results, truth, protocol).noting(notes)


def _unused(request: Request, task: Task, scored: Sequence[Model]) -> Iterator[str]:
    unused = [f"--model {model.name}" for model in request.models if model not in scored]
    if request.predictions or task not in ("tubes", "clips"):
        unused += [f"--{name.replace('_', '-')}" for name in _stream_options(request)]
    if unused:
        yield f"No effect on these scores from {', '.join(unused)}."


def _stream_options(request: Request) -> dict[str, object]:
    options = {
        "detector": request.detector,
        "actions": [*request.actions],
        "max_side": request.max_side,
    }
    return {name: value for name, value in options.items() if value}


def _provenance(request: Request, models: Sequence[Model]) -> dict[str, Any]:
    """What the scores are of."""
    facts: dict[str, Any] = {}
    if request.predictions:
        facts = {"predictions": str(request.predictions)}
    elif models:
        manifests = "".join(model.manifest.model_dump_json() for model in models)
        checksum = hashlib.sha256(manifests.encode()).hexdigest()[:16]
        facts = {"model": ", ".join(model.name for model in models), "model_checksum": checksum}
    return facts | {
        "options": _stream_options(request) | {k: str(v) for k, v in request.settings.items()},
        "dataset": request.dataset.name,
        "labels_checksum": request.dataset.checksum,
        "split": request.split.name,
        "part": request.part,
        "videos": len(getattr(request.split, request.part)),
        "foreact": version("foreact"),
    }


def _saved(
    evaluation: Evaluation, dataset: Dataset, folder: Path | None, pages: Mapping[str, str]
) -> Evaluation:
    if folder:
        from foreact.report.evaluation_page import write_report

        write_report(folder, evaluation, dataset, pages)
        text = json.dumps(evaluation.scores, ensure_ascii=False, indent=1)
        (folder / "scores.json").write_text(text + "\n", encoding="utf-8")
    return evaluation
