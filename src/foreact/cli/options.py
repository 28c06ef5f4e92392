"""Options that several commands spell alike."""

from collections.abc import Sequence

from foreact.core.errors import SettingError


def settings_of(changes: Sequence[str]) -> dict[str, str]:
    """From each `--set KEY=VALUE`."""
    if malformed := [change for change in changes if "=" not in change]:
        raise SettingError(f"--set {malformed[0]} has no value. Write KEY=VALUE.")
    return dict(change.split("=", 1) for change in changes)


def names_of(actions: str | None) -> list[str]:
    """From `--actions "a,b"`."""
    return [] if actions is None else [name.strip() for name in actions.split(",")]
