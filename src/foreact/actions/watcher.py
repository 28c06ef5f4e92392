"""Remembers the recent looks, flow and boxes of each person. Training and streams both use it."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from foreact.actions.box_features import summarise_boxes
from foreact.actions.config import MARGIN, Budget, RecogniserConfig
from foreact.actions.flow_features import (
    FLOW_GAP_S,
    FlowSample,
    describe_flow,
    grey_crop,
    summarise_flow,
)
from foreact.core.arrays import Floats, Image
from foreact.core.frame import Frame
from foreact.video.flow import Flow
from foreact.video.pictures import square_crop

Encode = Callable[[Image], Floats]  # one crop to one vector

ANSWER_EVERY_S = 0.19  # a summary is made afresh no more often, once the first few are out
EAGER_S = 0.11  # this soon after the first sighting, half a flow gap is enough for an answer
FORGET_AFTER_S = 2.0


class Sighting(NamedTuple):
    key: int
    box: Floats
    claim: float  # on the budget, against the other people's


class Summary(NamedTuple):
    """A person's last `window_s`, in the parts that `Emphasis` weighs."""

    motion: Floats
    flow: Floats
    rhythm: Floats
    coupling: Floats
    look: Floats


class _Start(NamedTuple):
    """The first crop of a flow sample."""

    time_s: float
    box: Floats
    crop: Image


@dataclass
class _Memory:
    first_s: float
    boxes: deque[tuple[float, Floats]] = field(default_factory=deque)
    flows: deque[tuple[float, FlowSample]] = field(default_factory=deque)
    looks: deque[tuple[float, Floats]] = field(default_factory=deque)
    start: _Start | None = None
    answered_s: float = -math.inf


class Watcher:
    def __init__(self, config: RecogniserConfig, encode: Encode, budget: Budget | None) -> None:
        """Without a budget, everyone is watched at the full rate."""
        self._config, self._encode, self._budget = config, encode, budget
        self._memories: dict[int, _Memory] = {}
        self._flow = Flow(finest_scale=0)
        self._looks_left = self._flows_left = 1.0 if budget else math.inf

    def knows(self, key: int) -> bool:
        return key in self._memories

    def step(self, frame: Frame, sightings: Sequence[Sighting]) -> dict[int, Summary]:
        """Take in one frame, and return the summaries that are new on it, by key."""
        now_s = frame.time_s
        self._memories = {
            key: memory
            for key, memory in self._memories.items()
            if now_s - memory.boxes[-1][0] <= FORGET_AFTER_S
        }
        seen = []
        for sighting in sightings:
            if sighting.key not in self._memories:
                self._memories[sighting.key] = _Memory(now_s)
            memory = self._memories[sighting.key]
            self._remember(memory.boxes, now_s, sighting.box)
            seen.append((sighting, memory))
        flowed = [(sighting, memory) for sighting, memory in seen if self._end_flow(frame, memory)]
        self._spend(frame, seen)
        summaries = {}
        for sighting, memory in flowed:
            wait_s = min(ANSWER_EVERY_S, (now_s - memory.first_s) / 3)
            if memory.looks and now_s - memory.answered_s >= wait_s:
                memory.answered_s = now_s
                summaries[sighting.key] = self._summary(memory, frame.size[1])
        return summaries

    def _spend(self, frame: Frame, seen: Sequence[tuple[Sighting, _Memory]]) -> None:
        """Look at, and start a flow sample of, those who have the best claim and waited longest."""
        now_s, config = frame.time_s, self._config

        def queue(waits: Sequence[tuple[Sighting, _Memory, float]], left: float) -> list[Any]:
            ranked = sorted(waits, key=lambda item: -item[0].claim * item[2])
            return [item[:2] for item in ranked[: int(min(left, len(ranked)))]]

        def waited(memory: _Memory, history: deque[tuple[float, Any]]) -> float:
            return now_s - (history[-1][0] if history else memory.first_s - config.window_s)

        due = [(s, m, wait) for s, m in seen if (wait := waited(m, m.looks)) >= config.look_every_s]
        for sighting, memory in queue(due, self._looks_left):
            crop = square_crop(frame.image, sighting.box, MARGIN, config.crop_side)
            self._remember(memory.looks, now_s, self._encode(crop))
            self._looks_left -= 1
        idle = [(s, m, FLOW_GAP_S + waited(m, m.flows)) for s, m in seen if m.looks and not m.start]
        for sighting, memory in queue(idle, self._flows_left):
            memory.start = _Start(now_s, sighting.box, grey_crop(frame.image, sighting.box))
            self._flows_left -= 1
        if budget := self._budget:
            self._looks_left = _refilled(self._looks_left, budget.looks_a_frame)
            self._flows_left = _refilled(self._flows_left, budget.flows_a_frame)

    def _end_flow(self, frame: Frame, memory: _Memory) -> bool:
        start = memory.start
        if start is None:
            return False
        gap_s = frame.time_s - start.time_s
        if gap_s >= 0.8 * FLOW_GAP_S:
            memory.start = None
        elif gap_s < 0.4 * FLOW_GAP_S or frame.time_s - memory.first_s > EAGER_S:
            return False
        if memory.flows and memory.flows[-1][0] > start.time_s:
            memory.flows.pop()  # the eager first half of this same sample
        flow = self._flow.between(start.crop, grey_crop(frame.image, start.box))
        self._remember(memory.flows, frame.time_s, describe_flow(flow, start.box, gap_s))
        return True

    def _remember(self, history: deque[tuple[float, Any]], time_s: float, item: object) -> None:
        history.append((time_s, item))
        while history[0][0] < time_s - self._config.window_s:
            history.popleft()

    def _summary(self, memory: _Memory, picture_height: int) -> Summary:
        times_s, boxes = map(np.array, zip(*memory.boxes, strict=True))
        flows = FlowSample(*map(np.array, zip(*(flow for _, flow in memory.flows), strict=True)))
        body, pattern, rhythm, coupling = summarise_flow(flows)
        boxed = summarise_boxes(times_s, boxes, picture_height)
        look = np.mean([look for _, look in memory.looks], 0)
        return Summary(
            np.concatenate([boxed, body], dtype=np.float32), pattern, rhythm, coupling, look
        )


def _refilled(left: float, a_frame: float) -> float:
    """What is not spent is not saved up, so that no frame is much slower than the rest."""
    return min(left + a_frame, math.ceil(a_frame))
