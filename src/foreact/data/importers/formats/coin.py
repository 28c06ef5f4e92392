"""COIN.json: the steps of instructional videos, each with its video's task as the goal."""

from pathlib import Path

import polars as pl
from pydantic import BaseModel, Field, TypeAdapter

from foreact.data.importers.documents import Name, Number, checked, json_head, read_json
from foreact.data.importers.labels import Labels
from foreact.data.splits import PART_SPELLINGS


class Step(BaseModel):
    label: Name
    segment: tuple[Number, Number]


class Entry(BaseModel):
    task: Name | None = Field(None, alias="class")
    subset: Name
    annotation: list[Step]


class Coin(BaseModel):
    database: dict[Name, Entry]


def recognises(path: Path) -> bool:
    return '"database"' in json_head(path)


def read(path: Path, labels: Labels) -> None:
    rows = []
    for name, entry in checked(read_json(path), TypeAdapter(Coin), path).database.items():
        video = labels.video(path, name)
        labels.assign("official", video, PART_SPELLINGS.get(entry.subset.casefold(), "test"))
        if not video.missing:
            rows += [(video.name, *s.segment, s.label, entry.task) for s in entry.annotation]
    columns = ["video", "start", "end", "action", "goal"]
    labels.add_segments(pl.DataFrame(rows, columns, orient="row", infer_schema_length=None), path)
