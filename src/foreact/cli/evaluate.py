from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from foreact.cli.options import Cluster, Device, Workers, settings_of


def command(
    dataset: Path,
    /,
    *,
    model: tuple[str, ...] = (),
    predictions: str | None = None,
    split: tuple[str, ...] = (),
    part: str = "test",
    include_seen: Annotated[bool, Parameter(negative=())] = False,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
    out: Path | None = None,
    changes: Annotated[tuple[str, ...], Parameter(name="--set")] = (),
    detector: str | None = None,
    actions: str | None = None,
    max_side: int | None = None,
    device: Device = None,
    workers: Workers = None,
    cluster: Cluster = None,
) -> None:
    """Score a model, or someone's predictions, on a data set. Scores are in percent.

    Parameters
    ----------
    dataset
        A data set folder.
    model
        A model folder or a shipped model's name. Several are scored side by side, on the same
        videos. Those with no part in common run together, as in `run`.
    predictions
        A table of predicted tubes, or of scores for each segment.
    split
        A column of splits.csv; by default the first. Several give their mean and spread, and
        "{split}" in --model or --predictions then stands for each one's name.
    part
        Which videos of the split to score: test, val or train.
    include_seen
        Score the videos that a model learnt from too. By default they are left out.
    as_json
        Print every score as one JSON object.
    out
        A new folder for a report that plays the wrong clips, the scores and the predictions.
    changes
        KEY=VALUE changes the protocol. For tubes: iou=0.2, envelope=true.
    detector
        A hub detector to run in place of the model's.
    actions
        Names, with commas between, to recognise from their words alone.
    max_side
        The longest side of the picture that the detector sees.
    """
    import json

    from rich.console import Console

    from foreact.cli.progress import Bars, console
    from foreact.jobs.evaluate import evaluate
    from foreact.report.score_table import provenance, score_table, verdicts

    scores = evaluate(
        dataset,
        model,
        predictions=predictions,
        split=split,
        part=part,
        include_seen=include_seen,
        out=out,
        settings=settings_of(changes),
        detector=detector,
        actions=actions,
        max_side=max_side,
        device=device,
        workers=workers,
        cluster=cluster,
        progress=Bars(),
    )
    if as_json:
        print(json.dumps(scores, ensure_ascii=False))
    else:
        Console(markup=False, highlight=False).print(score_table(scores))
        for verdict in verdicts(scores):
            print(verdict)
        print("; ".join(f"{name}: {value}" for name, value in provenance(scores).items()))
        print(scores.get("protocol", ""))
    for note in scores.get("notes", ()):
        console.print(note)
    if out:
        console.print(f"Wrote {out}.")
