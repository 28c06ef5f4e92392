"""What a simulated person does: a chain of episodes, each a few key postures."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured
from scipy.interpolate import PchipInterpolator

from foreact.core.arrays import Floats
from foreact.data.figures.body import POSTURE, RATE, Action, Motion, joints_of

STAND, WALK, RUN, SIT, LIE, BEND, JUMP, WAVE, FALL, OTHER = Action
FLOOR = 0.12  # the height of a pelvis on it
RUN_IN_S = 12  # a recording starts up to this long into the chain, and so in mid-action
STILL = {"speed": 0, "stride": 0, "running": 0, "swing": 0, "lift": 0}

Changes = dict[str, Any]  # to a posture


def simulate(seconds: float, rng: np.random.Generator) -> Motion:
    person, start_s = _Person(rng), rng.uniform(0.5, RUN_IN_S)
    while person.times_s[-1] < start_s + seconds:
        person.upright_episode()
    times_s = start_s + np.arange(round(seconds * RATE)) / RATE
    curves = PchipInterpolator(person.times_s, structured_to_unstructured(np.array(person.keys)))
    joints = joints_of(unstructured_to_structured(curves(times_s), POSTURE), rng)
    return Motion(joints, np.array(person.actions)[np.searchsorted(person.times_s, times_s)])


class _Person:
    def __init__(self, rng: np.random.Generator) -> None:
        self.keys, self.times_s, self.actions = [np.zeros((), POSTURE)], [0.0], [STAND]
        self._rng, self._between = rng, rng.uniform
        self._pace, self._stoop = rng.uniform(0.8, 1.25), rng.exponential(0.07) - 0.03
        self._move(0.1, STAND, self._standing())

    def upright_episode(self) -> None:
        self._choose(
            {self._stand: 18, self._walk: 32, self._run: 7, self._jump: 5, self._wave: 5}
            | {self._bend: 10, self._sit: 10, self._fall: 7, self._go_to_floor: 3}
            | {self._exercise: 3, self._climb_into_bed: 1, self._stumble: 2}
        )

    def _move(self, seconds: float, action: Action, *changes: Changes, **more: Any) -> None:
        """Adds a key posture. `action` is the label on the way to it."""
        key = self.keys[-1].copy()
        for name, value in (item for each in (*changes, more) for item in each.items()):
            key[name] = value
        self.keys.append(key)
        self.times_s.append(self.times_s[-1] + seconds * self._pace)
        self.actions.append(action)

    def _choose(self, odds: dict[Callable[[], None], float]) -> None:
        shares = np.array(list(odds.values()))
        list(odds)[self._rng.choice(len(odds), p=shares / shares.sum())]()

    def _chance(self, share: float) -> bool:
        return self._rng.random() < share

    def _pair(self, low: float, high: float, apart: float = 0.1) -> Floats:
        return self._between(low, high) + self._rng.normal(0, apart, 2)

    def _turned(self, spread: float) -> float:
        return float(self.keys[-1]["heading"] + self._rng.normal(0, spread))

    def _arms(self, busy_share: float = 0.5) -> Changes:
        """Hanging, or holding, reaching, at the face, on the hips or raised and still."""
        low = [[-0.15, 0.03, 0.05, -0.1], [0, 0, 0.8, -0.8], [0.6, 0, 0.1, -0.3]]
        high = [[0.2, 0.3, 0.5, 0.1], [0.6, 0.4, 1.9, 0.1], [1.6, 0.5, 0.9, 0.1]]
        low += [[0.2, 0.1, 2, -0.7], [-0.5, 0.4, 0.8, -1.3], [1.8, 0.1, 0.1, -0.9]]
        high += [[1.1, 0.7, 2.6, -0.1], [-0.1, 0.8, 1.5, -0.8], [2.9, 0.7, 1.6, 0]]
        odds = np.r_[1 - busy_share, busy_share * np.array([0.5, 0.17, 0.18, 0.08, 0.07])]
        kinds = self._rng.choice(len(odds), 2, p=odds)[[0, int(self._chance(0.5))]]
        angles = self._between(np.array(low)[kinds], np.array(high)[kinds]).T
        fidget = self._between(0.05, 0.35) if kinds.any() else self._rng.exponential(0.04)
        return dict(zip(("arm", "spread", "elbow", "fan"), angles, strict=True), fidget=fidget)

    def _standing(self) -> Changes:
        knee = abs(self._pair(0, 0.15))
        legs = {
            "hip": knee / 2 + self._pair(0, 0),
            "knee": knee,
            "stance": self._pair(0, 0.1, 0.04),
        }
        torso = {
            "lean": self._stoop + self._between(-0.05, 0.12),
            "sway": self._between(-0.06, 0.06),
        }
        level = {"tilt": 0, "twist": 0, "seated": 0, "planted": 1, "nod": self._between(-0.1, 0.5)}
        return STILL | legs | torso | level | self._arms()

    def _halt(self) -> None:
        moving = self.keys[-1]["stride"] > 0
        self._move(self._between(0.3, 0.6), self.actions[-1] if moving else STAND, self._standing())

    def _stand(self) -> None:
        self._halt()
        for _ in range(self._rng.integers(1, 4)):
            self._move(self._between(0.3, 2.5), STAND)
            turn = self._turned(self._rng.choice([0.1, 0.9]))
            self._move(self._between(0.5, 1.3), STAND, self._standing(), heading=turn)

    def _walk(self) -> None:
        effort, arms = self._between(0, 1) ** 0.8, self._arms(0.35)
        stride, cadence = 0.13 + 0.3 * effort, 0.62 + 0.4 * effort + self._between(-0.08, 0.2)
        gait = {"stride": stride, "cadence": cadence, "speed": 3.9 * stride * cadence, "running": 0}
        swing = stride * self._between(0.2, 1.3) * (arms["elbow"].max() < 0.8)
        self._travel(WALK, gait | arms | {"swing": swing}, self._between(0.8, 7))

    def _run(self) -> None:
        stride, cadence = self._between(0.38, 0.7), self._between(1.2, 1.65)
        gait = {
            "stride": stride,
            "cadence": cadence,
            "running": 1,
            "swing": self._between(0.2, 0.8),
        }
        arms = self._arms(0) | {"elbow": self._pair(0.9, 1.9), "arm": self._between(-0.35, 0)}
        lean = {"lean": self._between(0.03, 0.3), "speed": self._between(3.3, 5) * stride * cadence}
        self._travel(RUN, gait | arms | lean, self._between(1.2, 4.5))

    def _travel(self, action: Action, gait: Changes, seconds: float) -> None:
        gait["speed"] *= not self._chance(0.06)  # or on a treadmill
        if not self.keys[-1]["stride"]:
            self._move(0.2, STAND, tilt=(0.04, 0), heading=self._turned(0.15))
        self._move(self._between(0.35, 0.7), action, self._standing(), gait, planted=0)
        for _ in range(2):
            self._move(seconds / 2, action, heading=self._turned(self._rng.choice([0.1, 1.1])))

    def _jump(self) -> None:
        self._halt()
        beat, depth = self._between(0.42, 0.85), self._between(0.45, 1.3)
        speed = self._between(0.5, 2) * self._chance(0.5)
        height, reach = beat**2 * self._between(0.2, 0.6), self._rng.choice([0, 0.3, 1, 2.4])
        jacks = not speed and self._chance(0.2)
        arms = self._arms(0.1) | {"elbow": self._pair(0.1, 1.3), "fidget": 0.05}
        low = {"hip": 0.6 * depth, "knee": depth, "lean": depth * self._between(0.05, 0.5)}
        down = arms | low | {"lift": 0, "arm": -0.2 * reach, "speed": 0.6 * speed, "planted": 0}
        tuck = self._between(0.05, 0.6)
        self._move(0.3, STAND, down, speed=0)
        for count in range(self._rng.choice([1, 3, 5, 8])):
            apart = {"spread": 2.6, "stance": 0.3} if jacks and count % 2 else {}
            flight = {"hip": tuck / 2, "knee": tuck, "lean": 0.05, "arm": reach * (not jacks)}
            self._move(0.2 * beat, JUMP, hip=0.1, knee=0.15, lift=0.2 * height, speed=speed)
            self._move(0.3 * beat, JUMP, flight, lift=height, speed=1.2 * speed)
            self._move(0.3 * beat, JUMP, hip=0.25, knee=0.3, lift=0)
            self._move(0.2 * beat, JUMP, down, {"stance": 0.04}, apart)
        self._move(0.35, JUMP, self._standing())

    def _wave(self) -> None:
        if not self.keys[-1]["seated"]:
            self._halt()
        rest, doing = self.keys[-1].copy(), self.actions[-1]
        hands = np.array([[1, 0], [0, 1], [1, 1]], bool)[self._rng.integers(3)]
        if self._chance(0.5):  # the whole arm, or else the forearm
            ends = [(self._between(0.8, 1.7), self._between(0, 0.9))]
            ends += [(self._between(2.3, 2.9), self._between(0.2, 1.2))]
            half_s = self._between(0.3, 0.75)
        else:
            raised, swing = self._between(0.6, 1.9), self._between(0.25, 0.6)
            ends = [(raised + way * 0.1, 2.9 - raised + way * swing) for way in (-1, 1)]
            half_s = self._between(0.18, 0.45)
        forward = self._between(-0.3, 0.1)
        for count in range(max(4, round(self._between(1.5, 6) / half_s))):
            angles = dict(
                zip(("spread", "fan"), ends[count % 2], strict=True), arm=forward, elbow=0
            )
            arms = {name: np.where(hands, angle, rest[name]) for name, angle in angles.items()}
            self._move(half_s if count else 0.5, WAVE if count else doing, arms, fidget=0.04)
        self._move(0.6, doing, self._arms(0.1))

    def _stooped(self, depth: float, squat: float) -> Changes:
        knee = abs(self._pair(squat, squat, 0.12)) * depth
        lean = depth * self._between(1.05, 2.1) * (1 - 0.25 * squat)
        arm = self._pair(0.7, 1.1, 0.25) * lean
        return {"lean": lean, "knee": knee, "hip": 0.72 * knee + 0.12 * lean, "arm": arm} | {
            "elbow": self._pair(0.1, 0.7),
            "sway": self._rng.normal(0, 0.15),
        }

    def _bend(self) -> None:
        self._halt()
        squat, slowness = self._rng.choice([0.1, 0.3, 0.8, 1.6, 2.3]), self._between(0.6, 1.5)
        self._move(0.3 * slowness, STAND, self._stooped(0.25, squat), nod=0.6)
        self._move(0.7 * slowness, BEND, self._stooped(1, squat))
        self._move(0.1 + self._rng.exponential(1), BEND, fidget=0.15)
        self._move(0.7 * slowness, BEND, self._stooped(0.25, squat))
        self._move(0.3 * slowness, STAND, self._standing())

    def _exercise(self) -> None:
        """Kicks and lunges, which are on no list."""
        self._halt()
        rest, side, seconds = self._standing(), self._rng.permutation(2), self._between(0.3, 0.8)
        kick = {"hip": side * self._between(0.9, 1.8), "knee": side * self._between(0, 1.8)}
        lunge = {"hip": side * 1.6 - 0.4, "knee": 0.5 + 0.9 * side}
        swing = {"stance": side * 0.8, "sway": self._between(-0.7, 0.7)}
        move = [kick, lunge, swing][self._rng.integers(3)] | self._arms(1)
        for _ in range(self._rng.integers(1, 5)):
            self._move(seconds, OTHER, move)
            self._move(seconds, OTHER, rest)

    def _sitting(self, seat: float, *, legs_up: bool = False) -> Changes:
        legs = {"hip": self._pair(1.25, 1.7), "knee": self._pair(0.8, 2.0, 0.2)}
        legs["stance"] = self._pair(-0.05, 0.35)
        if legs_up:  # stretched out, drawn up or crossed
            raised = abs(self._pair(-0.3, 0.9, 0.25))
            legs |= {"hip": 1.55 + raised, "knee": 2 * raised}
            if self._chance(0.3):
                legs = {"hip": 1.7, "knee": 2.6, "stance": self._between(0.6, 0.9)}
        torso = {"lean": self._between(-0.45, 0.55), "sway": self._rng.normal(0, 0.1)}
        level = {"tilt": 0, "twist": 0, "seat": seat, "seated": 1, "planted": 0}
        return STILL | legs | torso | level | self._arms(0.85)

    def _sit(self) -> None:
        self._halt()
        seat, slowness = self._between(0.38, 0.68), self._between(0.45, 1.5)
        if self._chance(0.6):
            self._move(self._between(0.5, 1.2), STAND, heading=self._turned(1.8))
        bow = {"lean": self._between(0.3, 0.8), "seat": seat}
        self._move(0.5 * slowness, STAND, bow, hip=0.7, knee=0.85, arm=0.3)
        self._move(0.5 * slowness, SIT, self._sitting(seat), bow, planted=1)
        self._move(0.5, SIT, self._sitting(seat))
        self._stay_seated()

    def _stay_seated(self) -> None:
        self._move(self._between(0.5, 4), SIT)
        while self._chance(0.6):
            self._choose({self._shift: 4, self._reach_down: 1, self._wave: 1, self._recline: 3})
            self._move(self._between(0.5, 3), SIT)
        self._choose({self._rise: 7, self._fall: 2, self._stumble: 2})

    def _rise(self) -> None:
        slowness, bow = self._between(0.45, 1.5), {"lean": self._between(0.3, 0.8)}
        self._move(self._between(0.4, 0.9), SIT, bow, hip=1.5, knee=1.8, arm=0.5, planted=1)
        self._move(0.4 * slowness, SIT, hip=0.9, knee=1.05, seated=0)
        self._move(0.6 * slowness, STAND, self._standing())

    def _shift(self) -> None:
        self._move(self._between(0.6, 1.5), SIT, self._sitting(float(self.keys[-1]["seat"])))

    def _reach_down(self) -> None:
        self._move(self._between(0.6, 1.2), SIT, lean=self._between(0.7, 1.3), arm=1.2, elbow=0.3)
        self._move(self._between(0.2, 1.5), SIT)
        self._shift()

    def _lying(self, seat: float, way: float) -> Changes:
        """`way` is where the head goes: 0 is forward onto the belly, and π onto the back."""
        curl = abs(self._pair(-0.2, 0.9, 0.25)) * (self._chance(0.65) + 0.1)
        prone, sideways = np.cos(way) > 0.6, abs(np.sin(way))
        hip = curl * (0.15 if prone else 1 + 0.6 * sideways)
        legs = {"hip": hip, "knee": 1.9 * curl, "stance": self._pair(0, 0.25) * (1.2 - sideways)}
        arms = self._arms(0.7)
        arms["spread"] += abs(self._pair(0, 1, 0.5)) * (1 - sideways)
        arms["fidget"] *= self._chance(0.5)
        tilt = self._between(1.48, 1.6) * np.array([np.cos(way), np.sin(way)])
        propped = self._rng.exponential(0.12) * (-1 if prone else 1)
        torso = {"tilt": tilt, "lean": propped, "sway": self._rng.normal(0, 0.1), "twist": 0}
        return STILL | legs | arms | torso | {"seat": seat, "seated": 1}

    def _partway(self, goal: Changes, share: float) -> Changes:
        now = self.keys[-1]
        return {name: now[name] + share * (value - now[name]) for name, value in goal.items()}

    def _recline(self) -> None:
        """From sitting to lying on the same seat, and back."""
        seat, seconds = float(self.keys[-1]["seat"]), self._between(1.2, 3.2)
        way = self._rng.choice([0.5, 1, 1.5]) * np.pi + self._rng.normal(0, 0.25)
        if seat > FLOOR and np.cos(way) < -0.7 and self._chance(0.7):
            legs_up = self._sitting(seat, legs_up=True)
            self._move(self._between(0.8, 1.6), SIT, legs_up, heading=self._turned(1.4))
            self._move(self._between(0.1, 2), SIT)
        lying = self._lying(seat, way) | {"planted": 0}
        self._move(seconds / 2, SIT, self._partway(lying, 0.5))
        self._move(seconds / 2, LIE, lying)
        self._rest()
        if seat > FLOOR and self._chance(0.15):  # rolls off
            self._move(0.5, LIE, twist=0.6, speed=0.2)
            self._move(0.3, FALL, twist=1.2, seat=0.75 * seat, speed=0.8)
            self._move(0.4, FALL, self._lying(FLOOR, way), twist=self._between(1, 3))
            self._rest()
        self._sit_up()

    def _rest(self) -> None:
        self._move(self._between(1, 6), LIE)
        if self._chance(0.4):
            bent = {"knee": abs(self._pair(0, 1.2, 0.4)), "twist": self._rng.normal(0, 1)}
            self._move(self._between(0.8, 2), LIE, self._arms(), bent, planted=0)
            self._move(self._between(0.5, 3), LIE)

    def _sit_up(self) -> None:
        seat, seconds = float(self.keys[-1]["seat"]), self._between(0.9, 2.5)
        sitting = self._sitting(seat, legs_up=seat <= FLOOR or self._chance(0.4))
        self._move(seconds / 2, LIE, self._partway(sitting, 0.45))
        self._move(seconds / 2, SIT, sitting)

    def _on_all_fours(self) -> Changes:
        limbs = {"hip": self._pair(0, 0.5), "knee": 1.85, "arm": self._pair(1.2, 1.6), "elbow": 0.3}
        return limbs | {"lean": self._between(1.2, 1.55), "tilt": 0, "twist": 0, "seated": 0}

    def _climb_into_bed(self) -> None:
        self._halt()
        bed, slowness = self._between(0.45, 0.7), self._between(0.7, 1.4)
        self._move(0.8 * slowness, BEND, self._stooped(0.7, 0.5), seat=bed, planted=0)
        self._move(slowness, BEND, self._on_all_fours(), lift=bed - FLOOR, speed=0.5)
        self._move(1.2 * slowness, LIE, self._lying(bed, self._rng.normal(0, 0.8)))
        self._rest()
        self._sit_up()
        self._stay_seated()

    def _go_to_floor(self) -> None:
        """On purpose: to sit or lie there, to crawl, or for push-ups."""
        self._halt()
        self._move(self._between(0.3, 0.6), STAND, self._stooped(0.3, 2))
        self._move(self._between(0.6, 1.2), BEND, self._stooped(1, 2.2), seat=FLOOR)
        self._move(self._between(0.4, 1.2), BEND)
        if self._chance(0.5):
            self._move(self._between(0.7, 1.4), SIT, self._sitting(FLOOR, legs_up=True))
            self._move(self._between(0.3, 4), SIT)
            if self._chance(0.6):
                self._recline()
            return self._get_up()
        self._move(self._between(0.6, 1.2), BEND, self._on_all_fours(), planted=0)
        self._move(self._between(0.7, 2.5), OTHER, speed=0.3 * self._chance(0.4))
        plank = {
            "tilt": (1.25, 0),
            "lean": 0,
            "hip": 0,
            "knee": 0,
            "arm": 1.3,
            "elbow": 0,
            "speed": 0,
        }
        self._move(self._between(0.7, 1.3), OTHER, plank)
        for _ in range(self._rng.choice([0, 0, 3, 5])):
            self._move(0.7, OTHER, tilt=(1.47, 0), arm=0.1, elbow=1.5, planted=1)
            self._move(0.7, OTHER, plank)
        if self._chance(0.6):
            self._move(self._between(0.7, 1.5), LIE, self._lying(FLOOR, 0))
            self._rest()
        return self._get_up()

    def _fall(self) -> None:
        """Toppling like a plank, or crumpling at the knees; onto the floor or a mattress."""
        before, doing = self.keys[-1].copy(), self.actions[-1]
        way = self._rng.normal(0, 0.6) if before["speed"] > 0.8 else self._between(0, 2 * np.pi)
        toward, seconds = np.array([np.cos(way), np.sin(way)]), self._between(0.6, 1.6)
        seat = self._between(0.2, 0.5) if not before["seated"] and self._chance(0.12) else FLOOR
        crumple = self._between(0, 1) * self._chance(0.7)
        if self._chance(0.6):  # a stagger, or a slump on the seat
            reeling = {"tilt": toward * self._between(0.05, 0.2), "lean": self._between(0, 0.7)}
            self._move(self._between(0.3, 1.2), doing, reeling, self._arms(0.8))
        else:
            self._move(0.15, doing, tilt=0.03 * toward)
        lying = self._lying(seat, way) | {"planted": 1 - crumple * self._between(0, 0.8)}
        ends_seated = toward[0] < -0.3 and seat == FLOOR and self._chance(0.3)
        flung = {"arm": self._pair(0.2, 1.6, 0.4), "spread": self._pair(0.1, 0.9, 0.2)}
        bow = self._between(0.4, 1.6) * self._chance(0.5) * max(toward[0] + 0.3, 0)  # head first
        for share, fallen in ((0.45, 0.2), (0.3, 0.6)):
            buckled = np.sqrt(fallen) * crumple * self._between(1.2, 2.6)
            falling = {"tilt": toward * fallen * 1.55 * (1 - 0.6 * crumple), "seat": seat}
            falling |= {"knee": np.maximum(self._pair(buckled, buckled, 0.2), before["knee"])}
            falling |= {"hip": np.maximum(buckled * (0.5 - 0.25 * toward[0]), before["hip"])}
            if before["seated"]:
                falling["seat"] = before["seat"] + fallen * (FLOOR - before["seat"])
            speed = before["speed"] * (1 - fallen) + 0.7 * before["seated"] * max(toward[0], 0)
            slowing = {"speed": speed, "stride": 0, "running": 0}
            bowed = {
                "lean": min(bow + buckled * self._between(0, 0.5), 1.5),
                "planted": lying["planted"],
            }
            self._move(share * seconds, FALL, falling, flung, slowing, bowed, swing=0)
        if crumple > 0.5 or ends_seated:  # first onto the knees and hands, or the buttocks
            low = self._on_all_fours() if toward[0] > 0.2 else self._sitting(seat, legs_up=True)
            self._move(0.25 * seconds, FALL, low, speed=0)
        if ends_seated:
            self._move(0.3, FALL)
            self._move(self._between(2, 6), SIT)
        else:
            self._move(seconds * (0.25 + crumple * self._between(0, 0.5)), FALL, lying)
            self._move(0.3, FALL, self._lying(seat, way), tilt=lying["tilt"])
            self._rest()
            if self._chance(0.6):
                self._sit_up()
                self._move(self._between(0.2, 3), SIT)
        self._get_up()

    def _stumble(self) -> None:
        """Forward, off the feet or a seat, onto the hands, and then flat or onto one side."""
        doing, slowness = self.actions[-1], self._between(0.7, 1.4)
        self._move(self._between(0.3, 0.9), doing, lean=self._between(0.3, 0.8), tilt=0)
        ahead = {"speed": self._between(0.3, 1.2), "stride": 0, "running": 0, "swing": 0}
        crouch = self._stooped(1, self._between(1.2, 2.2)) | {"seated": 0, "planted": 0}
        self._move(0.5 * slowness, FALL, crouch, ahead, heading=self._turned(0.4))
        self._move(0.35 * slowness, FALL, self._on_all_fours(), seat=FLOOR)
        way = self._rng.normal(0, 1.1)
        lying = self._lying(FLOOR, way) | {"twist": self._rng.normal(0, 1)}
        self._move(0.5 * slowness, FALL, lying)
        self._move(0.3, FALL, self._arms(0.7))
        self._rest()
        self._get_up()

    def _get_up(self) -> None:
        slowness = self._between(0.7, 1.6)
        if self.actions[-1] != SIT or self._chance(0.5):
            self._move(slowness, self.actions[-1], self._on_all_fours(), planted=0)
            self._move(0.8 * slowness, BEND, self._stooped(1, 2), speed=0)
        else:
            self._move(slowness, SIT, self._stooped(1, 2.3), seated=0, tilt=0, planted=1)
        self._move(0.7 * slowness, BEND, self._stooped(0.3, 1.5), seated=0)
        self._move(0.4 * slowness, STAND, self._standing())
