"""What the review page shows for one bout, and the clips that it plays."""

from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from foreact.core.errors import VideoError
from foreact.jobs.review.bouts import ReviewBout
from foreact.jobs.review.footage import SCENE, Footage
from foreact.jobs.review.session import Session
from foreact.video.pictures import shrink_to
from foreact.video.writer import write_video

AROUND_S = 2.0  # played on either side of a bout, which may be stretched that far at once
CLIP_SIDE = 854
LISTED_BEFORE, LISTED_AFTER = 3, 7


class Clip(NamedTuple):
    video: str
    start: int
    stop: int


class Clips:
    """Cuts each once, in a thread, so that the next is ready when it is asked for."""

    def __init__(self, session: Session, folder: Path, pool: ThreadPoolExecutor) -> None:
        self._session, self._folder, self._pool = session, folder, pool
        self._numbers: dict[Clip, int] = {}
        self.files: list[Future[Path]] = []

    def number(self, clip: Clip) -> int:
        """Its place in `files`."""
        if clip not in self._numbers:
            number = self._numbers[clip] = len(self.files)
            self.files.append(self._pool.submit(self._cut, clip, self._folder / f"{number}.mp4"))
        return self._numbers[clip]

    def _cut(self, clip: Clip, path: Path) -> Path:
        footage = self._session.footage[clip.video]
        images = (shrink_to(image, CLIP_SIDE) for image in footage.images(clip.start, clip.stop))
        if (first := next(images, None)) is None:
            raise VideoError(f"{footage.path}: is shorter than when it was run. Run it again.")
        write_video(path, chain([first], images), footage.rate)
        return path


def view(session: Session, clips: Clips, at: ReviewBout | None, *, onward: bool) -> dict[str, Any]:
    """Of the bout that `at` starts in, or with `onward` of the next that is not judged yet."""
    queue = session.queue()
    here = next((n for n, bout in enumerate(queue) if at and _holds(bout, at)), 0)
    waiting = [n for n, bout in enumerate(queue) if bout.verdict == "open"]
    waiting = [n for n in waiting if n >= here] + [n for n in waiting if n < here]
    if onward and waiting:
        here = waiting[0]
    bout, footage = queue[here], session.footage[queue[here].video]
    clip = _clip(footage, bout)
    number = clips.number(clip)
    for following in [queue[n] for n in waiting[:2] if n != here]:
        clips.number(_clip(session.footage[following.video], following))
    people = {track: each.during(clip.start, clip.stop) for track, each in footage.people.items()}
    own = session.bouts[bout.video]
    first = max(0, here - LISTED_BEFORE)
    return {
        "version": session.version,
        "bout": bout.model_dump(),
        "queue": [each.model_dump() for each in queue[first : here + LISTED_AFTER + 1]],
        "place": here - first,
        "nearby": [b.model_dump() for b in own if b.start < clip.stop and b.stop > clip.start],
        "clip": {
            **clip._asdict(),
            "number": number,
            "rate": float(footage.rate),
            "size": footage.record.size,
            "startTime": footage.times_s[clip.start],
        },
        "people": {
            track: dict(zip(frames.tolist(), boxes.tolist(), strict=True))
            for track, (frames, boxes) in people.items()
            if len(frames)
        },
        "actions": session.actions,
        "examples": list(Counter(b.action for b in queue if b.verdict == "labelled").items()),
        "judged": len(queue) - len(waiting),
        "total": len(queue),
        "stepsLeft": sum(b.track == SCENE and b.verdict == "open" for b in own),
        "canUndo": bool(session.edits),
    }


def _holds(bout: ReviewBout, at: ReviewBout) -> bool:
    return (bout.video, bout.track) == (at.video, at.track) and bout.start <= at.start < bout.stop


def _clip(footage: Footage, bout: ReviewBout) -> Clip:
    around = footage.frames_in(AROUND_S)
    return Clip(bout.video, max(0, bout.start - around), min(footage.frames, bout.stop + around))
