"""Sums up each person's last moments in one vector. Training and streams both use it."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from foreact.actions.config import BUDGET_RATE, MARGIN, Budget, RecogniserConfig
from foreact.actions.everyday.recogniser import read_tracks
from foreact.actions.flow_features import (
    FLOW_GAP_S,
    FlowSample,
    describe_flow,
    grey_crop,
    summarise_flow,
)
from foreact.actions.track_features import cut, summarise_boxes, summarise_joints
from foreact.core.arrays import Floats, Image
from foreact.core.frame import Frame
from foreact.core.graph import Graph
from foreact.tracking.track import Track
from foreact.video.flow import Flow
from foreact.video.pictures import square_crop

Encode = Callable[[Image, Floats], Floats]  # a picture and a box in it to one vector

SUMMARY_EVERY_S = 0.19  # a summary is made afresh no more often, once the first few are out
EAGER_S = 0.11  # this soon after the first sighting, half a flow gap is enough for a summary
FORGET_AFTER_S = 2.0
OVERDUE_S = 3.0  # after this long a wait, even an unlikely actor goes first
JITTER = 0.1  # in frames: timestamps are rounded, and 29.97 frames a second count as 30
_ABSENT = np.zeros(0, np.float32)


class Summary(NamedTuple):
    """A person's last `window_s`, in the parts that `Emphasis` weighs. Unused ones are empty."""

    motion: Floats
    flow: Floats
    rhythm: Floats
    coupling: Floats
    appearance: Floats = _ABSENT
    posture: Floats = _ABSENT
    gesture: Floats = _ABSENT
    everyday: Floats = _ABSENT


class _FlowStart(NamedTuple):
    """The first crop of a flow sample."""

    time_s: float
    box: Floats
    crop: Image


@dataclass
class _Buffer:
    """What was computed from one person's pixels. Their boxes and joints are in their `Track`."""

    first_s: float
    times_s: deque[float] = field(default_factory=deque)  # at which they were a likely actor
    flows: deque[tuple[float, FlowSample]] = field(default_factory=deque)
    embeddings: deque[tuple[float, Floats]] = field(default_factory=deque)
    flow_start: _FlowStart | None = None
    summarised_s: float = -math.inf


def crop_encoder(graph: Graph, side: int) -> Encode:
    return lambda image, box: graph(square_crop(image, box, MARGIN, side))[0]


class FeatureExtractor:
    def __init__(
        self,
        config: RecogniserConfig,
        budget: Budget | None,
        encode: Encode | None,
        everyday: Graph | None = None,
    ) -> None:
        """Without a budget, everyone is sampled at the full rate. Summaries have an appearance
        only with `encode`, and the parts made from joints only with the `everyday` network.
        """
        self._config, self._budget = config, budget
        self._encode, self._everyday = encode, everyday
        self._buffers: dict[Track, _Buffer] = {}
        self._flow = Flow(finest_scale=0)
        self._crops_left = self._flows_left = 1.0 if budget else math.inf
        self._last_s: float | None = None

    def __contains__(self, track: Track) -> bool:
        return track in self._buffers

    def step(self, frame: Frame, tracks: Sequence[Track]) -> dict[Track, Summary]:
        """Take in one frame, and return the summaries that are new on it."""
        now_s = frame.time_s
        self._buffers = {
            track: buffer
            for track, buffer in self._buffers.items()
            if now_s - buffer.times_s[-1] <= FORGET_AFTER_S
        }
        present = {track: self._buffers.get(track) or _Buffer(now_s) for track in tracks}
        self._buffers |= present
        for buffer in present.values():
            buffer.times_s.append(now_s)
            while buffer.times_s[0] < now_s - self._config.window_s:
                buffer.times_s.popleft()
        due = [t for t, b in present.items() if self._end_flow(frame, b) and _is_due(b, now_s)]
        self._refill(now_s)
        self._spend(frame, present)
        summaries = {track: self._summarise(frame, track) for track in due}
        if self._everyday and due:
            windows = [cut(track, now_s - self._config.window_s) for track in due]
            states = read_tracks(self._everyday, frame, windows).state
            for track, window, state in zip(due, windows, states, strict=True):
                posture, gesture = summarise_joints(window)
                summaries[track] = summaries[track]._replace(
                    posture=posture, gesture=gesture, everyday=state
                )
        return summaries

    def _refill(self, now_s: float) -> None:
        if self._budget and self._last_s is not None:
            frames = BUDGET_RATE * min(now_s - self._last_s, FORGET_AFTER_S)
            frames = 1.0 if abs(frames - 1) <= JITTER else frames
            self._crops_left = _refilled(self._crops_left, frames * self._budget.looks_a_frame)
            self._flows_left = _refilled(self._flows_left, frames * self._budget.flows_a_frame)
        self._last_s = now_s

    def _spend(self, frame: Frame, present: dict[Track, _Buffer]) -> None:
        """Encode, and start a flow sample of, the likeliest actors who have waited longest."""
        now_s, config, encode = frame.time_s, self._config, self._encode

        def waited(buffer: _Buffer, history: deque[tuple[float, Any]]) -> float:
            return now_s - (history[-1][0] if history else buffer.first_s - config.window_s)

        if encode:
            waits = {track: waited(buffer, buffer.embeddings) for track, buffer in present.items()}
            waits = {track: wait for track, wait in waits.items() if wait >= config.look_every_s}
            for track in _first_in_line(waits, self._crops_left):
                self._append(present[track].embeddings, now_s, encode(frame.image, track.box))
                self._crops_left -= 1
        waits = {
            track: FLOW_GAP_S + waited(buffer, buffer.flows)
            for track, buffer in present.items()
            if (buffer.embeddings or not encode) and not buffer.flow_start
        }
        for track in _first_in_line(waits, self._flows_left):
            crop = grey_crop(frame.image, track.box)
            present[track].flow_start = _FlowStart(now_s, track.box, crop)
            self._flows_left -= 1

    def _end_flow(self, frame: Frame, buffer: _Buffer) -> bool:
        start = buffer.flow_start
        if start is None:
            return False
        gap_s = frame.time_s - start.time_s
        if gap_s >= 0.8 * FLOW_GAP_S:
            buffer.flow_start = None
        elif gap_s < 0.4 * FLOW_GAP_S or frame.time_s - buffer.first_s > EAGER_S:
            return False
        if buffer.flows and buffer.flows[-1][0] > start.time_s:
            buffer.flows.pop()  # the eager first half of this same sample
        flow = self._flow.between(start.crop, grey_crop(frame.image, start.box))
        self._append(buffer.flows, frame.time_s, describe_flow(flow, start.box, gap_s))
        return True

    def _append(self, history: deque[tuple[float, Any]], time_s: float, item: object) -> None:
        history.append((time_s, item))
        while history[0][0] < time_s - self._config.window_s:
            history.popleft()

    def _summarise(self, frame: Frame, track: Track) -> Summary:
        buffer = self._buffers[track]
        buffer.summarised_s = frame.time_s
        path = track.path[track.path[:, 0].searchsorted(np.array(buffer.times_s))]
        flows = FlowSample(*map(np.array, zip(*(flow for _, flow in buffer.flows), strict=True)))
        body, pattern, rhythm, coupling = summarise_flow(flows)
        boxed = summarise_boxes(path[:, 0], path[:, 1:], frame.size[1])
        motion = np.concatenate([boxed, body], dtype=np.float32)
        embeddings = [embedding for _, embedding in buffer.embeddings]
        appearance = np.mean(embeddings, 0) if embeddings else _ABSENT
        return Summary(motion, pattern, rhythm, coupling, appearance)


def _is_due(buffer: _Buffer, now_s: float) -> bool:
    return now_s - buffer.summarised_s >= min(SUMMARY_EVERY_S, (now_s - buffer.first_s) / 3)


def _first_in_line(waits_s: dict[Track, float], places: float) -> list[Track]:
    def claim(track: Track) -> tuple[float, float]:
        return max(waits_s[track], OVERDUE_S), track.acting * track.score * waits_s[track]

    return sorted(waits_s, key=claim, reverse=True)[: int(min(places, len(waits_s)))]


def _refilled(left: float, earned: float) -> float:
    """Only a fraction is saved up, so that no frame is much slower than the rest."""
    return left + earned if left < 1 else max(earned, 1)
