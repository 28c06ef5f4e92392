"""Text as small pictures, in any script that an installed font covers."""

import importlib.util
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from foreact.core.arrays import Image
from foreact.report.colours import Colour

MAX_LETTERS = 40


@lru_cache(maxsize=256)
def chip(text: str, size: int, ink: Colour, ground: Colour) -> Image:
    """One line of text, `size` pixels to the em, on a plain ground `chip_height(size)` tall."""
    text = " ".join(text.split())
    if len(text) > MAX_LETTERS:
        text = text[: MAX_LETTERS - 1] + "…"
    font, margin = _font(_font_file(text), size), round(size * 0.35)
    height = chip_height(size)
    picture = Pillow.new("RGB", (round(font.getlength(text)) + 2 * margin, height), ground)
    ImageDraw.Draw(picture).text((margin, round(size * 1.05)), text, ink, font, anchor="ls")
    return np.asarray(picture)


def chip_height(size: int) -> int:
    return round(size * 1.4)


def paste(image: Image, patch: Image, left: int, top: int) -> None:
    """Copy as much of `patch` as fits; `left` and `top` are not negative."""
    target = image[top : top + patch.shape[0], left : left + patch.shape[1]]
    target[:] = patch[: target.shape[0], : target.shape[1]]


@lru_cache(maxsize=32)
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


def _font_file(text: str) -> str:
    """The usual font, or else the installed one that has the most of the letters."""
    if max(text, default="") < "\u0180" or not _missing(text, _usual_font()):
        return _usual_font()
    return min([_usual_font(), *_installed_fonts()], key=lambda path: _missing(text, path))


@cache
def _usual_font() -> str:
    # matplotlib ships DejaVu Sans. It is found without the import, which takes half a second.
    spec = importlib.util.find_spec("matplotlib")
    assert spec and spec.origin
    return str(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")


@cache
def _installed_fonts() -> list[str]:
    from matplotlib.font_manager import findSystemFonts

    # Plain faces have the shortest names.
    return sorted(findSystemFonts(), key=lambda path: (len(Path(path).name), path))


def _missing(text: str, path: str) -> int:
    from matplotlib.ft2font import FT2Font

    try:
        face = FT2Font(path)
    except (OSError, RuntimeError):  # a bitmap font, or a damaged one
        return len(text)
    return sum(not face.get_char_index(ord(letter)) for letter in text)
