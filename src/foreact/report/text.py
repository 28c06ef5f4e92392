"""Text as small pictures, in any script that an installed font covers."""

import importlib.util
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from foreact.core.arrays import Image
from foreact.core.progress import log
from foreact.report.colours import Colour

MAX_LETTERS = 48
OWN_SIGNS = "→…–"  # the usual font has them, and asking it would stall a frame for half a second


@lru_cache(maxsize=512)
def chip(text: str, size: int, ink: Colour, ground: Colour) -> Image:
    """One line of text, `size` pixels to the em, on a plain ground `chip_height(size)` tall."""
    text = shortened(text)
    font, margin = _font(font_file(text), size), round(size * 0.35)
    height = chip_height(size)
    picture = Pillow.new("RGB", (round(font.getlength(text)) + 2 * margin, height), ground)
    ImageDraw.Draw(picture).text((margin, round(size * 1.05)), text, ink, font, anchor="ls")
    return np.asarray(picture)


@lru_cache(maxsize=256)
def fitted_chip(text: str, size: int, ink: Colour, ground: Colour, width: int) -> Image:
    """Like `chip`, with the text cut to about `width` pixels."""
    text = shortened(text)
    length = _font(font_file(text), size).getlength(text) + size
    return chip(shortened(text, max(2, int(len(text) * width / length))), size, ink, ground)


def shortened(text: str, letters: int = MAX_LETTERS) -> str:
    line = " ".join(text.split())
    return line if len(line) <= letters else line[: letters - 1] + "…"


def chip_height(size: int) -> int:
    return round(size * 1.4)


def paste(image: Image, patch: Image, left: int, top: int) -> None:
    """Copy as much of `patch` as fits."""
    target = image[max(top, 0) :, max(left, 0) :][: patch.shape[0], : patch.shape[1]]
    target[:] = patch[: target.shape[0], : target.shape[1]]


@lru_cache(maxsize=32)
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


@lru_cache(maxsize=512)
def font_file(text: str) -> str:
    """The usual font, or else the installed one that has the most of the letters."""
    is_plain = all(letter < "\u0180" or letter in OWN_SIGNS for letter in text)
    if is_plain or not _missing(text, _usual_font()):
        return _usual_font()
    best = min([_usual_font(), *_installed_fonts()], key=lambda path: _missing(text, path))
    if _missing(text, best):
        _warn_of_missing_letters()
    return best


@cache
def _warn_of_missing_letters() -> None:
    log.warning(
        "No installed font has all the letters of a name, so some are drawn as boxes. "
        "Install a font for its script, such as one of the Noto fonts."
    )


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
    except OSError, RuntimeError:  # a bitmap font, or a damaged one
        return len(text)
    return sum(not face.get_char_index(ord(letter)) for letter in text)
