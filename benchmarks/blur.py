"""How many labelled people `--blur` covers, beside covering only the boxes that are reported."""

import numpy as np

from benchmarks.timing import real_data
from foreact.report.blur import MODES, Blur
from foreact.stream import Stream
from foreact.video.files import open_video

SCENES = ("PETS09-S2L1", "TUD-Stadtmitte", "MOT16-11")
FRAMES = 300  # of each
HEAD = np.array([0.3, 0.0, 0.7, 0.15])  # as shares of a walker's box
ENOUGH = 0.9


def is_covered(mask: np.ndarray, box: np.ndarray) -> bool | None:
    x1, y1, x2, y2 = box.round().astype(int).clip(0)
    return mask[y1:y2, x1:x2].mean() >= ENOUGH if mask[y1:y2, x1:x2].size else None


def main() -> None:
    print("scene: % of heads under faces, of bodies under people, of bodies under reported boxes")
    for scene in SCENES:
        folder = real_data("mot") / scene
        rows = np.loadtxt(folder / "gt.txt", delimiter=",")
        rows = rows[(rows[:, 6] > 0) & ((rows[:, 8] >= 0.5) | (scene != "MOT16-11"))]  # visible
        stream, verdicts, shares = Stream(), [], []
        blurs = [Blur(mode, stream) for mode in MODES]
        for frame, _ in zip(open_video(next(folder.glob("video.*"))), range(FRAMES), strict=False):
            result = stream.step(frame.image, frame.time_s)
            faces, people = (blur.mask(frame.image, frame.time_s) for blur in blurs)
            plain = np.zeros_like(people)
            for x1, y1, x2, y2 in (np.clip(a.box, 0, None).astype(int) for a in result.actors):
                plain[y1 : y2 + 1, x1 : x2 + 1] = 1
            shares.append((faces.mean(), people.mean()))
            for left, top, width, height in rows[rows[:, 0] == frame.index + 1, 2:6]:
                corner, size = np.array([left - 1, top - 1] * 2), np.array([width, height] * 2)
                head, body = corner + HEAD * size, corner + [0, 0, 1, 1] * size
                pairs = (faces, head), (people, body), (plain, body)
                verdicts.append([is_covered(mask, box) for mask, box in pairs])
        covered = 100 * np.nanmean(np.array(verdicts, float), 0)
        hidden = 100 * np.mean(shares, 0)
        print(f"{scene}: {covered.round(1)} of {len(verdicts)}; % of the picture {hidden.round()}")


if __name__ == "__main__":
    main()
