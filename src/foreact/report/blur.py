"""Makes faces or whole people unrecognisable. In doubt it covers more, and for longer."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import cast

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.boxes import iou_matrix
from foreact.core.errors import SettingError, suggest
from foreact.core.model_folder import shipped_model
from foreact.core.skeleton import SEEN_SCORE, SHOULDERS
from foreact.stream import Stream
from foreact.tracking.association import FOLLOW
from foreact.tracking.track import Track
from foreact.tracking.tracker import KEEP_LOST_S
from foreact.video.pictures import shrink_to

MODES = ("faces", "people")
CELLS = 16  # of colour along the whole picture, so that even a face that fills it is lost
MARGIN = 0.1  # of a box's longer side
HOLD_S = 0.5  # what was covered stays so, since a detector misses frames
HEAD = slice(0, 5)
HEAD_RADIUS = 0.15  # at least, of a box's longer side
FRESH_POSE_S = 0.3
SMALL_SIDE = 48  # pixels; the joints of someone smaller are too rough to trust
UPRIGHT, HEAD_SHARE = 2.0, 0.3  # a box this many times as tall as wide has its head this high up
SAME_PERSON_IOU = 0.7


def check_blur(mode: str | None) -> None:
    if mode is not None and mode not in MODES:
        raise SettingError(f"Cannot blur {mode!r}. {suggest(str(mode), MODES)}")


class Blur:
    """Covers the people on one stream's pictures. Call `cover` after each of its steps.

    A stream with masks, boxes that are `given` or another detector may leave people out on
    purpose. The shipped detector then looks at each picture too.
    """

    def __init__(self, mode: str, stream: Stream, *, given: bool = False) -> None:
        check_blur(mode)
        detector = stream.parts.chosen.get("detector")
        is_shipped = detector and detector.model is shipped_model("default")
        self._stream, self._faces_only = stream, mode == "faces"
        self._finder = stream if is_shipped and not (given or stream.scene.masks) else Stream()
        self._held: deque[tuple[float, list[Floats]]] = deque()  # as shares of the picture
        self._last_seen: dict[int, tuple[float, Floats]] = {}  # by the track's key

    def cover(self, image: Image, time_s: float) -> Image:
        """A copy of `image`."""
        smear = cv2.resize(shrink_to(image, CELLS), image.shape[1::-1])
        return cast(Image, cv2.copyTo(smear, self.mask(image, time_s), image.copy()))

    def mask(self, image: Image, time_s: float) -> Image:
        """(H, W) 1 on what is to be covered, which includes boxes too unsure to be reported."""
        if self._finder is self._stream and self._stream.scene.masks:  # drawn since the start
            self._finder = Stream()
        if self._finder is not self._stream:
            self._finder.step(image, time_s)
        size, tracks = np.array(image.shape[1::-1] * 2), self._finder.tracks
        areas = [area / size for area in self._areas(time_s, tracks)]
        self._held.append((time_s, areas))
        while len(self._held) > 2 and self._held[0][0] < time_s - HOLD_S:
            self._held.popleft()
        areas = [area for _, held in self._held for area in held]
        areas += self._of_the_lost(time_s, tracks, size)

        mask = np.zeros(image.shape[:2], np.uint8)
        pixels = (np.reshape(areas, (-1, 4)).clip(0, 1) * size).astype(int)
        for x1, y1, x2, y2 in pixels.tolist():
            mask[y1 : y2 + 1, x1 : x2 + 1] = 1
        return mask

    def _areas(self, time_s: float, tracks: Sequence[Track]) -> Iterator[Floats]:
        found = filter(None, (stream.detections for stream in {self._stream, self._finder}))
        likely = (each.boxes[each.scores >= FOLLOW * each.sure] for each in found)
        boxes = np.vstack([np.zeros((0, 4)), *likely])
        known = np.reshape([track.box for track in tracks], (-1, 4))
        untracked = iou_matrix(boxes, known).max(1, initial=0) < SAME_PERSON_IOU
        for box in boxes[untracked] if self._faces_only else boxes:
            yield self._without_joints(box)
        for track in tracks:
            head = _head(track, time_s) if self._faces_only else None
            if head is not None:
                yield head
            if head is None or _is_upright(track.box):
                yield self._without_joints(track.box)

    def _without_joints(self, box: Floats) -> Floats:
        area = _widened(box)
        if self._faces_only and _is_upright(box):
            area[3] = box[1] + HEAD_SHARE * (box[3] - box[1])
        return area

    def _of_the_lost(self, time_s: float, tracks: Sequence[Track], size: Floats) -> list[Floats]:
        """Someone who is no longer found may well be there still, and in any posture."""
        seen = {track.key: (time_s, _widened(track.box) / size) for track in tracks if track.number}
        lost = {
            key: last
            for key, last in self._last_seen.items()
            if key not in seen and time_s - last[0] <= KEEP_LOST_S
        }
        self._last_seen = lost | seen
        return [area for _, area in lost.values()]


def _head(track: Track, time_s: float) -> Floats | None:
    pose, side = track.pose, _side(track.box)
    if pose is None or side < SMALL_SIDE or time_s - track.pose_times_s[-1] > FRESH_POSE_S:
        return None
    if pose[HEAD, 2].max() < SEEN_SCORE:
        return None
    joints = pose[HEAD, :2]
    neck = pose[SHOULDERS, :2].mean(0)
    radius = max(HEAD_RADIUS * side, float(np.linalg.norm(joints.mean(0) - neck)))
    return np.concatenate([joints.min(0) - radius, joints.max(0) + radius])


def _is_upright(box: Floats) -> bool:
    return bool(box[3] - box[1] >= max(SMALL_SIDE, UPRIGHT * (box[2] - box[0])))


def _side(box: Floats) -> float:
    return float(max(box[2] - box[0], box[3] - box[1]))


def _widened(box: Floats) -> Floats:
    margin = MARGIN * _side(box) + 2
    return box + np.array([-margin, -margin, margin, margin])
