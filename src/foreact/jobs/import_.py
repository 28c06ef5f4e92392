"""Label files in, a data set folder out: whole, or not at all."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from foreact.core.errors import ForeactError, SettingError
from foreact.core.progress import QUIET, Progress
from foreact.core.settings import first_problem
from foreact.core.writing import whole_folder
from foreact.data.importers.archives import Unpacker
from foreact.data.importers.feature_stores import drop_featureless, write_features
from foreact.data.importers.formats import read_labels
from foreact.data.importers.labels import Labels, Options
from foreact.data.importers.summary import SHEET, Summary, summarise
from foreact.data.importers.writer import joined_tables, write_dataset
from foreact.report.label_sheet import write_sheet


def import_labels(
    *paths: str | Path,
    out: str | Path,
    format: str | None = None,
    progress: Progress = QUIET,
    **options: Any,
) -> Summary:
    """Make the data set `out` from label files, archives or folders, which are left unchanged.

    `options` are those of `foreact import`, such as `videos="clips"` or `rename={"a": "b"}`.
    """
    out, chosen = Path(out), _checked(options)
    if not paths:
        raise SettingError("There is nothing to import. Name a label file or a folder.")
    with whole_folder(out) as folder:
        unpacker = Unpacker(folder.parent / "unpacked")
        labels = Labels(list(dict.fromkeys(map(Path, paths))), chosen, unpacker)
        try:
            with progress.task("Reading the labels", 1) as update:
                read_labels(labels, format)
                update(1, "")
            drop_featureless(labels)
            tables = joined_tables(labels)
            has_sheet = write_sheet(folder / SHEET, tables, labels.videos)
            write_dataset(labels, tables, folder)
            write_features(labels, folder, progress)
        except ForeactError as error:
            raise type(error)(unpacker.shown(str(error))) from None
        return summarise(labels, tables, out, has_sheet)


def _checked(options: dict[str, Any]) -> Options:
    try:
        chosen = Options(**options)
    except ValidationError as error:
        problem = first_problem(error).replace("_", "-")
        raise SettingError(f"--{problem}. Change its value.") from None
    for path in (chosen.videos, chosen.features):
        if path and not path.exists():
            raise SettingError(f"{path}: no such folder. Check the path.")
    return chosen
