"""Options that several commands spell alike."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from foreact.core.errors import SettingError

Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]
# A corner may lie left of the picture.
Points = Annotated[tuple[str, ...], Parameter(show_default=False, allow_leading_hyphen=True)]
Device = Annotated[str | None, Parameter(help="cpu or cuda. By default CUDA when it is there.")]
Workers = Annotated[
    int | None,
    Parameter(
        help="How many videos to work on at once. By default one for each core, when that pays."
    ),
]
Cluster = Annotated[
    str | None, Parameter(help="Work on Ray: local, or the HOST:PORT of a running cluster.")
]


def settings_of(changes: Sequence[str]) -> dict[str, str]:
    """From each `--set KEY=VALUE`."""
    if malformed := [change for change in changes if "=" not in change]:
        raise SettingError(f"--set {malformed[0]} has no value. Write KEY=VALUE.")
    return dict(change.split("=", 1) for change in changes)
