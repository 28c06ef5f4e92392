"""COCO's 17 joints. A pose is (17, 3): x and y in pixels, and a score from 0 to 1."""

import numpy as np

_PAIRS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
JOINTS = ("nose", *(f"{side}_{joint}" for joint in _PAIRS for side in ("left", "right")))
MIRRORED = np.array([0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15])
SHOULDERS, ELBOWS, WRISTS = slice(5, 7), slice(7, 9), slice(9, 11)
HIPS, KNEES, ANKLES = slice(11, 13), slice(13, 15), slice(15, 17)
LIMBS = (
    *((5, 6), (5, 11), (6, 12), (11, 12)),
    *((5, 7), (7, 9), (6, 8), (8, 10)),
    *((11, 13), (13, 15), (12, 14), (14, 16)),
)
# COCO's tolerance for each joint, in the root of the person's area.
OKS_SIGMAS = 2 * np.array([0.026, *np.repeat([25, 35, 79, 72, 62, 107, 87, 89], 2) / 1000])
AREA_SHARE = 0.53  # of a box, that the person covers on average
SEEN_SCORE = 0.3  # a joint with a lower score is hidden, outside the picture or a guess
