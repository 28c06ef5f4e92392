"""The default model on real falls, postures and streets, and its `next` on recorded skeletons.

Run it as `python -m benchmarks.everyday [MODEL [PART...]]`, with the `train` extra.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

import foreact
from benchmarks.timing import real_data
from foreact import Model, Result
from foreact.actions.everyday.config import STEP_S, STEPS
from foreact.actions.everyday.samples import UNKNOWN, batch_of
from foreact.core.arrays import Floats
from foreact.core.boxes import areas
from foreact.core.model_folder import load_model
from foreact.core.progress import QUIET
from foreact.data.figures.body import Action
from foreact.data.figures.recordings import read_recordings
from foreact.data.footage import load_footage
from foreact.data.keypoints import read_poses
from foreact.pose.training import mean_oks
from foreact.video.files import open_video
from recipes.default import TEST_PEOPLE

IN_TIME_S = 4.0
HELD_S = 2.0  # UR Fall's clips end soon after the fall, so their last picture is held
JHMDB = {"walk": "walk", "run": "run", "jump": "jump", "wave": "wave", "pick": "bend"}
CAMERAS = 5  # through which each recording is seen


def watch(model: Model, video: Path, held_s: float = 0.0) -> list[Result]:
    stream, results = foreact.Stream(model), []
    for frame in open_video(video):
        results.append(stream.step(frame.image, frame.time_s))
    held = np.arange(0.1, held_s, 0.1)
    return results + [stream.step(frame.image, frame.time_s + later_s) for later_s in held]


def fall_times(results: Iterable[Result]) -> list[float]:
    return [event.time for result in results for event in result.events if event.kind == "fall"]


def main_actions(results: Iterable[Result]) -> Counter[str | None]:
    """On how many frames the largest person does each."""
    shown = (result.actors for result in results if result.actors)
    return Counter(max(actors, key=lambda a: areas(np.array(a.box))).action for actors in shown)


def percent(hits: Sequence[object]) -> str:
    return f"{100 * np.mean(hits):.1f}% of {len(hits)}"


def falls(model: Model) -> None:
    folder = real_data("everyday") / "urfall"
    segments = pl.read_csv(folder / "segments.csv").filter(action="fall")
    caught, extra, kept, lying, leads_s, delays_s = [], 0, [], [], [], []
    for video, start_s, end_s, _ in segments.rows():
        results = watch(model, folder / "videos" / f"{video}.mp4", HELD_S)
        times_s = fall_times(results)
        timely = [time_s - start_s for time_s in times_s if 0 <= time_s - start_s <= IN_TIME_S]
        caught.append(bool(timely))
        extra, delays_s = extra + len(times_s) - bool(timely), delays_s + timely[:1]
        filmed = results[: -round(10 * HELD_S)]
        for result in (result for result in filmed if result.time >= end_s):
            low = [a for a in result.actors if a.action not in ("stand", "walk")]
            kept.append(bool(low))
            lying.append(any(actor.action in ("lie", "fall") for actor in low))
        foreseen = (
            end_s - result.time
            for result in filmed
            if start_s - 1 <= result.time < end_s
            and any(actor.next[0].name in ("fall", "lie") for actor in result.actors)
        )
        leads_s.append(next(foreseen, 0.0))
    print(f"UR Fall: {sum(caught)} of {len(caught)} falls in time, and {extra} more events")
    print(f"  reported a median {np.median(delays_s):.1f} s after the fall begins")
    print(f"  `next` says fall or lie a median {np.median(leads_s):.1f} s before it ends")
    print(f"  on the floor: shown on {percent(kept)} frames, as lie or fall on {percent(lying)}")


def room(model: Model) -> None:
    """A bend is a short part of its clip, so a tenth of the frames is enough."""
    folder = real_data("everyday") / "upfall"
    clips = pl.read_csv(folder / "clips.csv").filter(pl.col("video").str.contains("trial3"))
    caught, false, named = [], [], []
    for video, action in clips.rows():
        results = watch(model, folder / "videos" / f"{video}.mp4")
        (caught if action == "fall" else false).append(bool(fall_times(results)))
        if action != "fall":
            seen = main_actions(results)
            named.append(seen[action] >= seen.total() * (0.1 if action == "bend" else 0.5))
    print(f"UP-Fall, trial 3: {sum(caught)} of {len(caught)} falls")
    print(f"  of {len(false)} other clips, {sum(named)} are named and {sum(false)} raise a fall")


def films(model: Model) -> None:
    dataset = foreact.Dataset(real_data("jhmdb"))
    false, named = [], {action: [] for action in JHMDB}
    for video in dataset.split("split1").test:
        results = watch(model, dataset.video_path(video))
        false.append(bool(fall_times(results)))
        if (action := video.split("/")[0]) in JHMDB:
            seen = main_actions(results)
            del seen[None]
            named[action].append(max(seen, key=seen.get, default=None) == JHMDB[action])
    print(f"J-HMDB: a false fall in {sum(false)} of {len(false)} test clips")
    print("  named:", ", ".join(f"{name} {sum(h)} of {len(h)}" for name, h in named.items()))


def street(model: Model) -> None:
    results = watch(model, real_data("mot") / "PETS09-S2L1" / "video.avi")
    actors = [actor for result in results for actor in result.actors]
    right = [actor.action in ("walk", "stand") and bool(actor.next) for actor in actors]
    print(f"PETS09: walk or stand, with a next, in {percent(right)} boxes")
    print(f"  {len(fall_times(results))} falls;", dict(Counter(a.action for a in actors)))


def ahead(model: Model) -> None:
    """People whom it has not seen, through simulated cameras and with simulated errors."""
    recordings = read_recordings(real_data("skeletons"))
    motions = [motion for name, motion in recordings if any(p in name for p in TEST_PEOPLE)]
    batch = batch_of(motions * CAMERAS, np.random.default_rng(0), splice=False)
    now, later, graph = batch.now.numpy(), batch.ahead.numpy(), model.graph("everyday", None)
    said_now, said_next = np.zeros((2, *now.shape), int)
    for moment in range(now.shape[1]):
        rows = np.arange(moment + 1 - STEPS, moment + 1).clip(0)
        window = [part[:, rows].numpy() for part in batch[1:4]]
        chances = graph(*window, batch.picture.numpy())
        said_now[:, moment], said_next[:, moment] = (c[:, :-1].argmax(1) for c in chances[:2])
    known = (now != UNKNOWN) & (later != UNKNOWN)
    for title, chosen in {"all moments": known, "before a change": known & (now != later)}.items():
        truth = later[chosen]
        commonest = np.full_like(later, np.bincount(later[known]).argmax())
        print(f"Next action, {title}")
        for name, said in {"ours": said_next, "same again": said_now, "prior": commonest}.items():
            right = said[chosen] == truth
            recall = 100 * np.mean([right[truth == action].mean() for action in set(truth)])
            print(f"  {name}: {percent(right)}, mean recall {recall:.1f}")
    print(f"A rise from a seat is foreseen by a median {_rise_leads_s(now, said_next):.1f} s")


def _rise_leads_s(now: Floats, said_next: Floats) -> float:
    """For how long `next` has been upright, without a break, when the person no longer sits."""
    leads_s = []
    for actions, said in zip(now, said_next, strict=True):
        moments = np.flatnonzero(actions != UNKNOWN)
        upright = np.isin(said[moments], [Action.STAND, Action.WALK])
        known = actions[moments]
        for last in np.flatnonzero((known[:-1] == Action.SIT) & (known[1:] == Action.STAND)):
            first = np.flatnonzero(~upright[: last + 1]).max(initial=-1) + 1
            leads_s.append((moments[last + 1] - moments[first]) * STEP_S)
    return float(np.median(leads_s))


def people(model: Model) -> None:
    dataset = foreact.Dataset(real_data("people"))
    photos = load_footage(dataset, dataset.split("all").test, 512, QUIET)
    graph = model.graph("pose", None)
    print(
        f"Joints: mean OKS {mean_oks(lambda crop: graph(crop)[0], read_poses(dataset, photos)):.1f}"
    )
    for origin in ("voc", "coco"):
        found = foreact.evaluate(dataset.root, model=model, split=origin)
        print(f"Person AP50 on {origin.upper()}: {found['person_ap@0.5']:.1f}")


PARTS = {part.__name__: part for part in (falls, room, films, street, ahead, people)}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        PARTS[name](load_model(sys.argv[1] if sys.argv[1:] else "default"))
