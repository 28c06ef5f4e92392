"""The report of `evaluate --out`: of one model, of several splits, or of models side by side."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from foreact.data.csv_text import write_csv
from foreact.data.dataset import Dataset
from foreact.evaluation import Evaluation
from foreact.evaluation.cases import Case, differing, mistakes
from foreact.evaluation.measures import measure
from foreact.report import evaluation_plots as plots
from foreact.report.case_clips import CaseClips
from foreact.report.html import clock, write_html
from foreact.report.score_table import Grid, grid, provenance, score_sheet, short_names, verdicts

ANSWERS = "answers.csv"
MAX_CLIPS = 200  # that play
MAX_ROWS = 2000  # in the table of answers. The file has all
_SHOWN_ELSEWHERE = (
    *("baselines", "curves", "curves_per_class", "differences", "intervals", "models"),
    *("per_class", "provenance", "splits", "spread"),
)


class Plot(NamedTuple):
    name: str
    title: str
    caption: str


class Shown(NamedTuple):
    cases: Sequence[Case]  # each model's
    stem: str | None  # of its video and its picture, in the report


def write_report(
    folder: Path, evaluation: Evaluation, dataset: Dataset, pages: Mapping[str, str]
) -> Path:
    """Write `index.html`, with `plots/` and `clips/` where there is something to show.

    `pages` are the folders of each model's or split's own report, by name.
    """
    folder.mkdir(parents=True, exist_ok=True)
    scores, cases, models = evaluation.scores, evaluation.cases, evaluation.models
    if cases:
        header = ["video", "when", "truth", "answer", "score", "verdict"]
        rows = ((c.video, when(c), c.truth, c.answer, round(c.score, 4), c.verdict) for c in cases)
        write_csv(folder / ANSWERS, header, rows)
    names = list(short_names(models).values())
    notable = _differing(evaluation) if models else [(case,) for case in mistakes(cases)]
    clips = CaseClips(dataset, names or ["Answer"])
    return write_html(
        folder,
        "evaluation.html",
        title=dataset.name,
        facts=provenance(scores),
        pages=pages,
        protocol=scores.get("protocol"),
        notes=scores.get("notes", ()),
        main=scores.get("main"),
        sheet=score_sheet(scores),
        verdicts=verdicts(scores),
        splits=_by_split(evaluation),
        breakdowns=dict(_breakdowns(scores)),
        per_class=_by_class(evaluation),
        plots=list(_write_plots(folder / "plots", evaluation)),
        models=names,
        has_cases=bool(cases or any(map(_class_counts, models.values()))),
        notable=len(notable),
        shown=[_shown(clips, folder, n, each) for n, each in enumerate(notable[:MAX_CLIPS], 1)],
        tally=Counter(case.verdict for case in cases),
        cases=cases[:MAX_ROWS],
        answers_file=ANSWERS,
        when=when,
    )


def when(case: Case) -> str:
    if isinstance(case.span, range):
        return f"frames {case.span.start} to {case.span.stop - 1}"
    return " to ".join(map(clock, case.span))


def _shown(clips: CaseClips, folder: Path, number: int, cases: Sequence[Case]) -> Shown:
    stem = f"clips/{number:03}"
    return Shown(cases, stem if clips.write(folder / stem, cases) else None)


def _differing(evaluation: Evaluation) -> list[tuple[Case, ...]]:
    by_model = [list(model.splits.values()) or [model] for model in evaluation.models.values()]
    splits = zip(*by_model, strict=True)
    return [row for split in splits for row in differing([each.cases for each in split])]


def _by_split(evaluation: Evaluation) -> Grid:
    """The main measure, of each model on each split."""
    main, models = evaluation.scores.get("main"), evaluation.models or {"model": evaluation}
    sheets = [
        {name: score_sheet(split.scores) for name, split in model.splits.items()}
        for model in models.values()
    ]
    rows = {
        name: [str(each[name].rows[main].cells[0]) for each in sheets]
        for name in sheets[0]
        if main and all(main in each[name].rows for each in sheets)
    }
    return Grid(list(short_names(models).values()), rows)


def _by_class(evaluation: Evaluation) -> Grid:
    if not evaluation.models:
        columns = evaluation.scores.get("per_class", {})
        columns = {measure(key).title: values for key, values in columns.items()}
    else:
        columns, main = {}, evaluation.scores.get("main")
        for label, name in short_names(evaluation.models).items():
            if own := evaluation.models[label].scores.get("per_class"):
                key = main if main and main in own else next(iter(own))
                columns[f"{name}: {measure(key).title}"] = own[key]
    counts = _class_counts(next(iter(evaluation.models.values()), evaluation))
    return grid({"Count": counts, **columns}) if columns else Grid([], {})


def _class_counts(evaluation: Evaluation) -> Counter[str]:
    if evaluation.splits:
        return sum(map(_class_counts, evaluation.splits.values()), Counter())
    if evaluation.cases or not (confusion := evaluation.confusion):
        return Counter(sorted(case.truth for case in evaluation.cases if case.truth))
    return +Counter(dict(zip(confusion.classes, map(sum, confusion.counts), strict=True)))


def _breakdowns(scores: Mapping[str, Any]) -> Iterator[tuple[str, Grid]]:
    """Any further tables, such as the scores of each view or subset."""
    for name, values in scores.items():
        if isinstance(values, Mapping) and name not in _SHOWN_ELSEWHERE:
            columns = {key: value for key, value in values.items() if isinstance(value, Mapping)}
            if (table := grid({"": values, **columns})).rows:
                yield name.replace("_", " ").capitalize(), table


def _write_plots(folder: Path, evaluation: Evaluation) -> Iterator[Plot]:
    scores, confusion = evaluation.scores, evaluation.confusion
    kinds: list[tuple[str, str, Callable[[Path, Any], str], Any]] = [
        ("curves", "Early answers", plots.plot_curves, scores.get("curves") and scores),
        ("forecast", "Forecast error", plots.plot_forecast_error, evaluation.forecast_error),
        ("calibration", "Calibration", plots.plot_calibration, evaluation.answers),
        (
            "confusion",
            "Confusion",
            plots.plot_confusion,
            confusion and confusion.classes and confusion,
        ),
    ]
    for name, title, plot, values in kinds:
        if values:
            yield Plot(name, title, plot(folder / name, values))
