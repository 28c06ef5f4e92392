"""Progress bars on standard error; plain lines, now and then, when that is not a terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

from foreact.core.progress import Progress, Update

LOG_EVERY_S = 30.0

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


class Bars(Progress):
    @contextmanager
    def task(self, title: str, total: int | None) -> Iterator[Update]:
        display = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(20),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(elapsed_when_finished=True),
            bars.TextColumn("{task.fields[status]}", markup=False),
            console=console,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        key = display.add_task(title, total=total, status="")
        logged_at = time.monotonic()

        def update(done: int, status: str) -> None:
            nonlocal logged_at
            display.update(key, completed=done, status=status)
            if not console.is_terminal and time.monotonic() - logged_at > LOG_EVERY_S:
                logged_at, left_s = time.monotonic(), display.tasks[0].time_remaining
                left = "" if left_s is None else f", {timedelta(seconds=left_s)} left"
                console.print(f"{title}: {done}/{total or '?'}{left}  {status}")

        with display:
            yield update
            if done := display.tasks[0].completed:
                display.update(key, total=done)  # a video's header may have been wrong
