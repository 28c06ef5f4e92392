"""The docs' examples run, on small stand-ins for their inputs, and their links lead somewhere."""

import re
import shlex
import subprocess
from itertools import pairwise, takewhile
from pathlib import Path

import pytest

import foreact
from foreact.cli import app
from foreact.learning import loop
from tests.support.doc_inputs import provide
from tests.support.videos import street

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^(<!-- needs [^>]* -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)
# Other tests have stand-ins for cameras, viewers and clusters, and run the demo in full.
ELSEWHERE = re.compile(r"foreact run 0|://|--serve|--cluster|cuda|foreact demo|foreact watch")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    """Each block's code, and whether it can run here."""
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(code, not needs) for needs, kind, code in found if kind == language]


def each_example(language):
    examples = {
        f"{page.name}-{number}": code
        for page in PAGES
        for number, (code, runs) in enumerate(blocks(page, language), 1)
        if runs and "foreact" in code
    }
    return pytest.mark.parametrize("code", examples.values(), ids=examples)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder, in which training stops after two steps."""

    class Brief(loop._Trainer):
        def __init__(self, task, *others):
            task.schedule = task.schedule.changed({"steps": 2})
            super().__init__(task, *others)

    monkeypatch.setattr(loop, "_Trainer", Brief)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def foreact_arguments(line):
    """Those of the line's `foreact` command, up to a pipe or a redirection; None without one."""
    words = shlex.split(line, comments=True)
    for place, word in enumerate(words):
        if Path(word).name == "foreact" and (place == 0 or words[place - 1] in ("-m", "&&", "|")):
            return list(takewhile(lambda w: w not in ("|", ">", "&&", "&"), words[place + 1 :]))
    return None


@each_page
def test_commands_parse(page):
    for code, _ in blocks(page, "sh"):
        for line in code.replace("\\\n", " ").splitlines():
            if "foreact" in line and (arguments := foreact_arguments(line)):
                app.parse_args(arguments, exit_on_error=False, print_error=False)


@each_page
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_pages_that_code_and_cards_name_exist():
    files = [*ROOT.glob("src/**/*.md"), *ROOT.glob("src/**/*.py"), *ROOT.glob("recipes/*.py")]
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)

    named = {ROOT / path for path in re.findall(r"docs/[\w-]+\.md", text)}

    assert named
    assert named <= set(PAGES)


@each_example("sh")
def test_commands_run(code, folder):
    for line in code.splitlines():
        if line.startswith("printf"):
            subprocess.run(line, shell=True, check=True)
        elif line.startswith("foreact") and "[" not in line and not ELSEWHERE.search(line):
            arguments = foreact_arguments(line)
            provide(folder, [word for before, word in pairwise(arguments) if before != "--out"])
            app(arguments, exit_on_error=False, result_action="return_value")


@each_example("python")
def test_python_runs(code, folder):
    made = re.findall(r'out="(.*?)"', code)
    provide(folder, [name for name in re.findall(r'"(.*?)"', code) if name not in made])
    (image,) = street(1)
    given = {"image": image, "time_s": 0.0, "frames": [(0.0, image)], "stream": foreact.Stream()}

    exec(code, {"foreact": foreact, **given})
