from pathlib import Path


def command(*, out: Path = Path("demo")) -> None:
    """Draw a small synthetic procedure, train on its videos and catch a skipped step.

    Parameters
    ----------
    out
        A new folder for the data set, the model and the run.
    """
    from foreact.cli.progress import Bars, console
    from foreact.evaluation import CLASS_PRIOR
    from foreact.jobs.demo import LEFT_OUT, demo
    from foreact.report.overlay import step_words
    from foreact.report.run_folder import read_results

    scores = demo(out, progress=Bars())
    prior = scores["baselines"][CLASS_PRIOR]
    console.print(
        f"On synthetic test videos, the next step was named 1 s ahead {scores['action_top1']:.0f}% "
        f"of the time (always the commonest: {prior['action_top1']:.0f}%)."
    )
    console.print(f"Watch {out / 'run' / 'annotated.mp4'}.")
    console.print(f"In {out / 'run-skipped' / 'annotated.mp4'} the {LEFT_OUT} is left out:")
    for result in read_results(out / "run-skipped"):
        for event in result.events or ():
            console.print(f"  {event.time:.1f} s: {step_words(event)}")
    console.print(f"For your own videos, lay out a folder like {out / 'data'}, and train on it.")
