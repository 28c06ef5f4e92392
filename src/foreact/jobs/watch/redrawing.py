"""Writes a zone, line or mask from the page into the site file. All else in it stays as typed."""

import shutil
from pathlib import Path
from typing import Any

from foreact.core.errors import SettingError
from foreact.core.scene import Redrawing, Scene
from foreact.core.writing import whole_file
from foreact.jobs.watch.site import CameraPlan, own_or_shared, read_site
from foreact.jobs.watch.site_file import SiteFile
from foreact.stream import Stream


def save_redrawing(path: Path, camera: str, change: Redrawing, stream: Stream) -> CameraPlan:
    """The camera's new plan. Nothing is written unless the file and `stream` would take it."""
    if "${" in change.text:  # the file would fill in a secret, and the page would show it
        raise SettingError("A name cannot hold ${. Choose another.")
    file = SiteFile(path)
    if not isinstance(file.get(("cameras", camera)), dict):
        raise SettingError(f"{path}: no longer has the camera {camera!r}.")
    text = _edited(file, camera, change)
    plan = read_site(path, text).cameras[camera]
    stream.check_redrawn(plan.scene)
    try:
        with whole_file(path.resolve()) as draft:
            draft.touch(0o600)  # it may hold passwords
            draft.write_text(text, encoding="utf-8", newline="")
            shutil.copymode(path, draft)
    except OSError as error:
        raise SettingError(
            f"{path}: cannot be written ({error.strerror}), so nothing has changed. "
            "Let foreact write in its folder, or edit the file yourself."
        ) from None
    return plan


def _edited(file: SiteFile, camera: str, change: Redrawing) -> str:
    import tomlkit

    kind, document = change.kind, tomlkit.parse(file.text)
    before = Scene.among({kind: file.get(own_or_shared(file, camera, kind))})
    texts, after = before.texts()[kind], change.applied_to(before).texts()[kind]
    cameras: Any = document["cameras"]
    own = cameras[camera].get(kind)
    if not isinstance(own, list) or not all(isinstance(item, str) for item in own):
        cameras[camera][kind] = after  # with the site's shapes, since a camera's own replace them
    elif change.remove:
        del own[texts.index(change.text)]
    else:
        own.append(change.text)
    return tomlkit.dumps(document)
