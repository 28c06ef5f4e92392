from pathlib import Path


def command(*, out: Path = Path("demo")) -> None:
    """Draw a small synthetic procedure, train on its videos and run on a new one.

    Parameters
    ----------
    out
        A new folder for the data set, the model and the run.
    """
    from foreact.cli.progress import Bars, console
    from foreact.evaluation import CLASS_PRIOR
    from foreact.jobs.demo import demo

    scores = demo(out, progress=Bars())
    prior = scores["baselines"][CLASS_PRIOR]
    console.print(
        f"On synthetic test videos, the next step was named 1 s ahead {scores['action_top1']:.0f}% "
        f"of the time (always the commonest: {prior['action_top1']:.0f}%)."
    )
    console.print(f"Watch {out / 'run' / 'annotated.mp4'}.")
    console.print(f"For your own videos, lay out a folder like {out / 'data'}, and train on it.")
