"""Brings HDR video, which phones record by default, to the colours that the models learnt from.

For full HD, FFmpeg's own conversion takes 2 s to set up and 40 ms a frame. This takes 2 ms, since
it changes the primaries after the gamma, which is exact only near grey.
"""

from typing import cast

import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc

from foreact.core.arrays import Floats, Image

WHITE_NITS = 203.0  # of a sheet of paper in HDR, by ITU-R BT.2408
KNEE = 0.8  # of that white; what is brighter is squeezed into the rest
GAMMA = 2.4
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def _pq_nits(signal: Floats) -> Floats:
    """ITU-R BT.2100's perceptual quantiser."""
    root = signal ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return np.asarray(10_000 * ratio ** (1 / 0.1593017578125))


def _hlg_nits(signal: Floats) -> Floats:
    """Its hybrid log-gamma, on a display of 1,000 nits."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.asarray(1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2)


def _sdr_levels(nits: Floats) -> Image:
    light = nits / WHITE_NITS
    excess = np.maximum(light - KNEE, 0)
    light = np.minimum(light, KNEE) + excess / (1 + excess / (1 - KNEE))
    return cast(Image, (255 * light ** (1 / GAMMA)).round().astype(np.uint8))


_SIGNALS = np.linspace(0, 1, 256)
_TABLES = {
    ColorTrc.SMPTE2084.value: _sdr_levels(_pq_nits(_SIGNALS)),
    ColorTrc.ARIB_STD_B67.value: _sdr_levels(_hlg_nits(_SIGNALS)),
}


def tone_mapped(image: Image, transfer: int, primaries: int) -> Image:
    """Any other video is returned as it is."""
    if transfer not in _TABLES:
        return image
    mapped = cv2.LUT(image, _TABLES[transfer])
    is_wide = primaries != ColorPrimaries.BT709
    return cast(Image, cv2.transform(mapped, _BT2020_TO_BT709) if is_wide else mapped)
