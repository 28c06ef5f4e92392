"""Fills in the templates under `web/`. A page is one file that holds its own styles and scripts."""

import base64
import re
from functools import cache
from pathlib import Path
from typing import Any, get_args

import jinja2

from foreact.core.checksums import BLANK_SEAL, is_sealed, sealed, set_aside
from foreact.core.results import EventKind
from foreact.core.skeleton import LIMBS, SEEN_SCORE
from foreact.core.writing import write_whole
from foreact.report.colours import PEOPLE
from foreact.report.history import GRAVITY
from foreact.report.run_folder import PAGE

WEB = Path(__file__).parent / "web"


def render(template: str, **values: Any) -> bytes:
    # A file name need not be valid Unicode.
    return _templates().get_template(template).render(values).encode(errors="replace")


def write_html(folder: Path, template: str, **values: Any) -> Path:
    """Write the folder's `index.html`. One that someone else made or edited is set aside."""
    path, page = folder / PAGE, render(template, **values)
    if path.exists() and not is_sealed(path):
        set_aside([path], folder)
    write_whole(path, sealed(page + f"\n<!-- {BLANK_SEAL} -->\n".encode()))
    return path


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(WEB),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shared = {
        "palette": PEOPLE,
        "gravity": GRAVITY,
        "limbs": LIMBS,
        "seenScore": SEEN_SCORE,
    }
    templates.globals.update(import_map=_import_map, shared=shared, event_kinds=get_args(EventKind))
    templates.filters.update(clock=clock, counted=counted)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


@cache
def _import_map(entry: str) -> dict[str, dict[str, str]]:
    """Browsers refuse to import a module from disk, but take one from a data URL."""
    modules, wanted = {}, [entry]
    for name in wanted:
        if f"foreact/{name}" not in modules:
            code = (WEB / name).read_bytes()
            encoded = base64.b64encode(code).decode()
            modules[f"foreact/{name}"] = f"data:text/javascript;base64,{encoded}"
            wanted += re.findall(r'"foreact/([\w-]+\.js)";', code.decode())
    return {"imports": modules}


def clock(seconds: float) -> str:
    """0:07.5, or 1:02:03 from an hour on."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    if minutes < 60:
        return f"{minutes}:{tenths / 10:04.1f}"
    return f"{minutes // 60}:{minutes % 60:02}:{tenths // 10:02}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
