"""Reads XML a piece at a time, within limits, and refuses entities."""

import io
import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import cast
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from foreact.core.errors import DataError
from foreact.data import limits

MAX_PIECE = 2_000_000  # elements that are held at once
_FEED_BYTES = 2**16


def root_tag(path: Path) -> str | None:
    """None if the file is not XML."""
    head = limits.first_bytes(path, 2**16) if path.is_file() else b""
    try:
        for _, root in iterparse(io.BytesIO(head.lstrip()), ["start"], forbid_dtd=True):
            return str(root.tag)
    except DefusedXmlException:
        raise DataError(f"{path}: has a DOCTYPE, which is not read. Delete that part.") from None
    except ParseError, ValueError, LookupError:
        pass
    return None


def pieces(path: Path, root: str, opened: Collection[str]) -> Iterator[tuple[Element, Element]]:
    """Each whole child of the root, or of one of its `opened` children, with its parent."""
    if root_tag(path) != root:
        raise DataError(f"{path}: not XML that begins with <{root}>. Export it again.")
    parser: XMLPullParser[Element] = XMLPullParser(["start", "end"])
    above: list[Element] = []
    held = 0
    try:
        for block in _blocks(path):
            parser.feed(block)
            for event, element in cast(Iterator[tuple[str, Element]], parser.read_events()):
                if event == "start":
                    above.append(element)
                    held += 1
                    if len(above) > limits.MAX_XML_DEPTH or held > MAX_PIECE:
                        limits.check_limit(path, held, MAX_PIECE, "elements within one")
                        limits.check_limit(path, len(above), limits.MAX_XML_DEPTH, "levels of XML")
                    continue
                above.pop()
                if len(above) == 1 or (len(above) == 2 and above[1].tag in opened):
                    yield above[-1], element
                    del above[-1][:]
                    held = 0
        parser.close()
    except ParseError as error:
        line, cause = error.position[0], str(error).partition(":")[0]
        raise DataError(f"{path}:{line}: broken XML ({cause}). Export it again.") from None


def number(text: str | None, path: Path, what: str) -> float:
    try:
        if abs(value := float(text or "")) < 1e15:
            return value
    except ValueError:
        pass
    raise DataError(f"{path}: {what} is {text and text[:60]!r}, not a number. Export it again.")


def whole(text: str | None, path: Path, what: str) -> int:
    return math.floor(number(text, path, what))


def _blocks(path: Path) -> Iterator[bytes]:
    for index, chunk in enumerate(limits.chunks(path)):
        chunk = chunk if index else chunk.lstrip()
        for first in range(0, len(chunk), _FEED_BYTES):
            yield chunk[first : first + _FEED_BYTES]
