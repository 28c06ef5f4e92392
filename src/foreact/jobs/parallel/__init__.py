"""Does one piece of work on each of many videos: here, in worker processes or on a Ray cluster."""

import re
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from foreact.core.cores import core_count
from foreact.core.errors import ForeactError, SettingError, VideoError, require_extra
from foreact.core.graph import wants_cuda
from foreact.core.progress import Progress, log
from foreact.jobs.parallel.worker import Outcome, Payload
from foreact.video.files import open_video

TRIES = 3  # for a video whose worker dies
USUAL_MOST = 16  # workers, unless more are asked for: each holds its own copy of the models
WORTH_FRAMES = 600  # of a stream's work, to repay the start of the workers

Note = Callable[[str], None]  # shows a few words on how far the video has come


class Pool(Protocol):
    size: int  # how many videos it takes at once
    deaths: tuple[type[Exception], ...]  # what a future raises when its worker is gone

    def submit(self, slot: int, key: object) -> Future[Outcome]: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Parallelism:
    """`--workers` and `--cluster`, with the `--device` that the work will use."""

    workers: int | None = None
    cluster: str | None = None  # "local", or the address of a running Ray cluster
    device: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise SettingError(f"--workers is {self.workers}. Give 1 or more.")
        if self.cluster is not None:
            if not re.fullmatch(r"local|auto|[^/\s]+:[0-9]{1,5}", self.cluster):
                raise SettingError(f"--cluster is {self.cluster!r}. Give local, auto or HOST:PORT.")
            require_extra("cluster", "--cluster", "ray")

    def resolved(self, videos: Iterable[Path], worth_frames: int = WORTH_FRAMES) -> Parallelism:
        """With the number of workers chosen, where that was left open."""
        if self.workers or self.cluster is not None:
            return self
        from loky import cpu_count  # knows a container's share of the cores

        paths = list(videos)
        workers = min(core_count(), cpu_count(), USUAL_MOST, len(paths))
        # On a GPU, each worker would take memory for a context of its own.
        if workers < 2 or wants_cuda(self.device) or not _have_frames(paths, worth_frames):
            workers = 1
        return Parallelism(workers, None, self.device)

    @property
    def in_process(self) -> bool:
        return self.workers == 1 and self.cluster is None

    @property
    def local_device(self) -> str | None:
        """For checks made in this process: a cluster's GPUs need not be on this machine."""
        return "cpu" if self.cluster is not None and self.device == "cuda" else self.device

    def map[K, R](
        self, work: Callable[[K, Note], R], videos: Mapping[K, Path], progress: Progress, title: str
    ) -> Generator[tuple[K, R]]:
        """Each key with its `work`'s result, as they finish. The first error ends them all.

        `work` is copied to each worker with all that it refers to. It must bear being interrupted,
        or killed and done again, and what it changes in memory is not seen here.
        """
        if not videos:
            return
        parallelism, done = self.resolved(videos.values()), 0
        with progress.task(title, len(videos)) as update:
            if parallelism.in_process:
                results = ((key, work(key, lambda words: update(done, words))) for key in videos)
            else:
                results = parallelism._on_workers(Payload.of(work), videos)
            with closing(results):
                for done, result in enumerate(results, 1):
                    update(done, "")
                    yield result

    def _on_workers[K, R](
        self, payload: Payload, videos: Mapping[K, Path]
    ) -> Generator[tuple[K, R]]:
        pool: Pool
        if self.cluster is None:
            from foreact.jobs.parallel.processes import Processes

            pool = Processes(payload, min(self.workers or 1, len(videos)))
        else:
            from foreact.jobs.parallel.cluster import Cluster

            pool = Cluster(payload, self.cluster, self.workers, self.device)
        with closing(pool):
            for key, outcome in _outcomes(pool, videos):
                yield key, outcome.unpacked()


def _outcomes[K](pool: Pool, videos: Mapping[K, Path]) -> Iterator[tuple[K, Outcome]]:
    waiting, free, deaths = deque(videos), list(range(pool.size)), Counter[K]()
    running: dict[Future[Outcome], tuple[int, K]] = {}
    while waiting or running:
        while waiting and free:
            slot, key = free.pop(), waiting.popleft()
            running[pool.submit(slot, key)] = slot, key
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            slot, key = running.pop(future)
            free.append(slot)
            if not isinstance(future.exception(), pool.deaths):
                yield key, future.result()
                continue
            deaths[key] += 1
            if deaths[key] < TRIES:
                log.warning(f"{videos[key]}: its worker died, so it is done again.")
                waiting.appendleft(key)
    if fatal := [key for key, count in deaths.items() if count == TRIES]:
        raise ForeactError(
            f"{videos[fatal[0]]}{f' and {len(fatal) - 1} more' * (len(fatal) > 1)}: the worker "
            f"died {TRIES} times, perhaps for lack of memory. Repeat with fewer --workers."
        )


def _have_frames(videos: Iterable[Path], frames: int) -> bool:
    for path in videos:
        with suppress(VideoError):  # the work itself reports it
            frames -= open_video(path).expected_frames or frames
        if frames <= 0:
            return True
    return False
