"""The docs' commands parse, their Python names real things, and the marked blocks really run."""

import ast
import os
import pkgutil
import re
import shlex
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest

from foreact.cli import app
from tests.support.videos import street, write_video

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^(<!-- runs -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages, marked=False):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [
        (kind, code) for mark, kind, code in found if kind in languages and (mark or not marked)
    ]


def foreact_arguments(line):
    """Those of the line's `foreact` command, up to a pipe or a redirection; None without one."""
    words = shlex.split(line, comments=True)
    for place, word in enumerate(words):
        if Path(word).name == "foreact" and (place == 0 or words[place - 1] in ("-m", "&&", "|")):
            return list(takewhile(lambda w: w not in ("|", ">", "&&", "&"), words[place + 1 :]))
    return None


@each_page
def test_commands_parse(page):
    for _, code in blocks(page, "sh"):
        for line in code.replace("\\\n", " ").splitlines():
            if "foreact" in line and (arguments := foreact_arguments(line)):
                app.parse_args(arguments, exit_on_error=False, print_error=False)


@each_page
def test_python_names_real_things(page):
    for _, code in blocks(page, "python"):
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "foreact":
                pkgutil.resolve_name(f"foreact:{node.attr}")
            if isinstance(node, ast.ImportFrom) and node.module.startswith("foreact"):
                for name in node.names:
                    pkgutil.resolve_name(f"{node.module}.{name.name}")


@each_page
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "sh", "python", marked=True)], ids=lambda p: p.name
)
def test_marked_blocks_run(page, tmp_path, monkeypatch):
    write_video(tmp_path / "video.mp4", street(20), rate=10)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in blocks(page, "sh", "python", marked=True):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            subprocess.run(["bash", "-ec", code], check=True, timeout=600)
