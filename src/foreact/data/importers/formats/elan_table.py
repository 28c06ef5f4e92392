"""ELAN's tab-delimited export. Its columns are the user's choice, so the times give them away."""

import re
from pathlib import Path

from foreact.core.errors import DataError
from foreact.data.csv_text import read_cell
from foreact.data.importers.formats.elan import Annotation, add_tiers
from foreact.data.importers.labels import Labels
from foreact.data.sheets import Row, open_sheets
from foreact.data.tables import top_rows

# The forms of a time, the surest first, each with the seconds in its last unit.
_FORMS = {r"\d{1,3}:\d\d:\d\d[.,]\d+": 1.0, r"\d{1,9}[.,]\d+": 1.0, r"\d{1,12}": 0.001}
_TIMECODE = r"\d+:\d\d:\d\d[:;]\d\d"
_DISAGREE = "begin, end and duration do not agree. Correct them, or import the .eaf."

Places = tuple[int, int, int]  # the columns of begin, end and duration


def recognises(path: Path) -> bool:
    return _layout(path) is not None


def read(path: Path, labels: Labels) -> None:
    if (layout := _layout(path)) is None:
        raise DataError(
            f"{path}: has no columns of begin, end and duration in seconds or milliseconds that "
            "agree. Import the .eaf, or export all three as ss.msec."
        )
    first, form, places = layout
    width = max(len(row.cells) for row in top_rows(path) if row.layout == first.layout)
    table = open_sheets(path).cells(first.layout, first.line - 1, list(map(str, range(width))))
    begin, after = _time_columns(first.cells, places)
    above = [r for r in top_rows(path) if r.layout == first.layout and r.line < first.line]
    for row in above:  # only a title or a header may be passed over, and they hold no times
        if any(re.fullmatch(form, row.cells[n].strip()) for n in places if n < len(row.cells)):
            raise DataError(f"{path}:{row.line}: {_DISAGREE}")
    if begin == 0 and not (above and len(above[-1].cells) > after):
        raise DataError(f"{path}: names no tiers. Import the .eaf, or export with the tier names.")
    files: dict[str, list[Annotation]] = {}
    for line, *raw in table.iter_rows():
        cells = [read_cell(cell or "") for cell in raw]
        if not any(cells) or cells[0].startswith("#"):
            continue
        if (span := _span(cells, form, places)) is None:
            raise DataError(f"{path}:{line}: {_DISAGREE}")
        file = next((cell[:-4] for cell in cells[after:] if cell.lower().endswith(".eaf")), "")
        start_s, end_s = (time_s - (labels.options.offset or 0) for time_s in span)
        if begin:
            who = cells[1] or None if begin > 1 else None
            found = [Annotation(cells[0], who, start_s, end_s, "".join(cells[after : after + 1]))]
        else:
            tiers = zip(above[-1].cells[after:], cells[after:], strict=False)
            texts = ((read_cell(tier), text) for tier, text in tiers if not text.endswith(".eaf"))
            found = [Annotation(tier, None, start_s, end_s, text) for tier, text in texts if text]
        files.setdefault(file, []).extend(found)
    labels.note("ELAN's table may lack the media's offset. If labels sit early, import the .eaf.")
    for file, annotations in files.items():
        video = labels.video(path, file or path.stem, guessed=len(files) == 1)
        add_tiers(annotations, video, labels, path)


def _layout(path: Path) -> tuple[Row, str, Places] | None:
    """The first row in which a begin, an end and a duration of one form agree."""
    for row in (row for row in top_rows(path) if 4 <= len(row.cells) <= 200):
        for form in _FORMS:
            for gap in range(1, 5):
                for first in range(len(row.cells) - 2 * gap):
                    places = first, first + gap, first + 2 * gap
                    span = _span(row.cells, form, places)
                    if span and span[1] > span[0] and (form != r"\d{1,12}" or row.layout == "\t"):
                        return row, form, places
    return None


def _span(cells: list[str], form: str, places: Places) -> tuple[float, float] | None:
    texts = [cells[place].strip() for place in places]
    if not all(re.fullmatch(form, text, re.A) for text in texts):
        return None
    parts = (reversed(text.replace(",", ".").split(":")) for text in texts)
    begin, end, duration = (
        _FORMS[form] * sum(float(part) * 60**power for power, part in enumerate(each))
        for each in parts
    )
    slack = 0.0005 if _FORMS[form] < 1 else 0.0025
    return (begin, end) if abs(end - begin - duration) < slack else None


def _time_columns(cells: list[str], places: Places) -> tuple[int, int]:
    """The first of them, and the one after the last. Each time may stand in several forms."""
    forms = [
        next((form for form in (*_FORMS, _TIMECODE) if re.fullmatch(form, cell.strip())), None)
        for cell in cells
    ]
    count, begin = places[1] - places[0], places[0]
    while begin > max(0, places[0] - count + 1):
        before, *repeats = forms[begin - 1 :: count][:3]
        if before is None or repeats != [before, before]:
            break
        begin -= 1
    return begin, begin + 3 * count
