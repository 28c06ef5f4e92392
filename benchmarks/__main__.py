"""Runs every benchmark, or the named ones, each in a process of its own."""

import ast
import os
import platform
import subprocess
import sys
from pathlib import Path

from benchmarks.timing import NEEDS_DATA


def benchmarks() -> dict[str, str]:
    """Each file here that can be run, with the first line of its docstring."""
    found = {}
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        if '__name__ == "__main__"' in (code := path.read_text(encoding="utf-8")):
            found[path.stem] = (ast.get_docstring(ast.parse(code)) or "").partition("\n")[0]
    return found


def main(*names: str) -> str | None:
    known, failed = benchmarks(), []
    if not set(names) <= set(known):
        return "\n".join(["Name any of these:", *(f"{n:16}{s}" for n, s in known.items())])
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in names or known:
        print(f"\n## {name}: {known[name]}", flush=True)
        status = subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode
        if status not in (0, NEEDS_DATA):
            failed.append(name)
    return f"Failed: {', '.join(failed)}" if failed else None


sys.exit(main(*sys.argv[1:]))
