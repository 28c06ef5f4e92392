"""A made-up data set: a striped block that either slides sideways or hops."""

import numpy as np

from tests.support.videos import write_video

SIDE, FRAMES = 96, 16
TINY = {
    "trunk": "test_resnet",
    "detector.pretrained": False,
    "width": 16,
    "canvas": 96,
    "detector.steps": 250,
    "detector.batch": 8,
    "detector.learning_rate": 0.01,
    "detector.validations": 2,
    "trunk_rate_share": 1,
    "val_share": 0.1,
    "encoder": "test_resnet",
    "recogniser.pretrained": False,
    "crop_side": 32,
    "recogniser.steps": 50,
}


def set_options(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def block_clip(action, rng):
    """The pictures, and the block's box on each."""
    width, height = rng.integers(18, 26), rng.integers(34, 44)
    x, y = rng.integers(32, 40), rng.integers(24, 28)
    way = rng.choice([-1, 1])
    background = rng.integers(20, 90, (SIDE // 8, SIDE // 8, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    block = rng.integers(160, 256, (height, width, 3), np.uint8)
    block[::6] //= 2
    images, boxes = [], []
    for frame in range(FRAMES):
        left = x + way * 2 * frame * (action == "slide")
        top = y + round(14 * np.sin(frame / 2)) * (action == "hop")
        images.append(background.copy())
        images[-1][top : top + height, left : left + width] = block
        boxes.append((left, top, left + width, top + height))
    return images, boxes


def write_blocks(root, clips=24, every=1):
    """A third of the clips test. One more video is empty, and has no rows."""
    rng = np.random.default_rng(0)
    rows, splits = ["video,frame,x1,y1,x2,y2,label"], ["video,main", "empty,train"]
    for index in range(clips):
        action, name = ("slide", "hop")[index % 2], f"take{index}"
        images, boxes = block_clip(action, rng)
        write_video(root / "videos" / f"{name}.mp4", images)
        labelled = list(enumerate(boxes))[::every]
        rows += [",".join(map(str, (name, frame, *box, action))) for frame, box in labelled]
        splits.append(f"{name},{'test' if index % 3 == 0 else 'train'}")
    write_video(root / "videos" / "empty.mp4", [np.full((SIDE, SIDE, 3), 50, np.uint8)] * FRAMES)
    (root / "boxes.csv").write_text("\n".join(rows) + "\n")
    (root / "splits.csv").write_text("\n".join(splits) + "\n")
    return root
