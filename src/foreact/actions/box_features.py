"""How a person's box moves and grows, measured in its own height."""

import numpy as np

from foreact.core.arrays import Floats

RATE = 15  # boxes a second that the history is resampled to
LAGS = np.array([2, 5, 20])  # in those steps


def summarise_boxes(times_s: Floats, boxes: Floats, picture_height: int) -> Floats:
    """times_s (T,) rising; boxes (T, 4). The first number is the log of the time watched."""
    span_s = times_s[-1] - times_s[0]
    steps = np.arange(int(span_s * RATE + 0.5) + 1)
    grid_s = times_s[-1] - steps[::-1] / RATE
    x1, y1, x2, y2 = (np.interp(grid_s, times_s, column) for column in boxes.T)
    height = np.maximum(y2 - y1, 1)
    log_width, log_height = np.log(np.maximum(x2 - x1, 1)), np.log(height)
    state = np.array([(x1 + x2) / 2, (y1 + y2) / 2, y1, y2, log_width, log_height])
    change = state[:, None] - state[:, np.maximum(steps - LAGS[:, None], 0)]
    change[:4] /= height
    change[0] = abs(change[0])
    change = np.arcsinh(8 * change).reshape(-1, len(steps))
    aspect = log_width - log_height
    shape = [
        np.log(span_s + 0.1),
        aspect.mean(),
        aspect.std(),
        aspect.min(),
        aspect.max(),
        log_height.mean() - np.log(picture_height),
        (y2 > 0.97 * picture_height).mean(),  # the legs are out of the picture
    ]
    return np.concatenate([shape, change.mean(1), change.std(1)])
