"""Made-up results with known answers, and run folders that hold them."""

from foreact.core.results import Actor, FutureBox, Guess
from foreact.report.run_folder import PREDICTIONS, RunRecord


def walker(number, time_s, *, x=20.0, y=60.0, speed=40.0, forecast_speed=None, action=None, **more):
    """Walks to the right at `speed` pixels a second, and is forecast to go at `forecast_speed`."""

    def box(ahead_s):
        left = round(x + speed * time_s + (forecast_speed or speed) * ahead_s, 1)
        return left, y, left + 30, y + 80

    future = tuple(FutureBox(round(time_s + s, 6), box(s), (8, 4)) for s in (0.5, 1.0))
    return Actor(number, box(0), 0.9, action, action and 0.8, future, **more)


def guesses(*names):
    return tuple(Guess(name, 0.6 / rank) for rank, name in enumerate(names, 1))


def write_run(folder, results, **record):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / PREDICTIONS).open("w", encoding="utf-8") as file:
        file.writelines(result.to_json() + "\n" for result in results)
    usual = {"source": "walk.mp4", "size": (320, 240), "rate": 10, "complete": True}
    RunRecord(**usual | record).save(folder)
    return folder
