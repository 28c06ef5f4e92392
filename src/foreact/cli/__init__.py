"""The commands: parse, call the library, print. Each imports the library only when it runs."""

import logging
import os
import sys
from itertools import pairwise

from cyclopts import App, CycloptsError, Parameter

from foreact.core.addresses import masked, may_hold_secret, public_name
from foreact.core.errors import ForeactError, SettingError
from foreact.core.signals import interrupt_on_stop_signals

_TAKE_ADDRESSES = ("--notify",)

app = App(
    name="foreact",
    help="Who is in a video, what each is doing, where each will be and what comes next.",
    default_parameter=Parameter(negative_iterable=(), negative_none=()),
    suppress_keyboard_interrupt=False,
)
for _name, _summary in {
    "run": "Watch videos or a camera, and write what is seen and foreseen.",
    "summary": "Count people, entries, crossings and time, by the hour, over many runs.",
    "watch": "Watch many cameras as a service, with alerts, clips and a history.",
    "review": "Correct a run's bouts in the browser, into a data set that train takes.",
    "import": "Turn label files into a data set.",
    "extract": "Turn a data set's videos into features.",
    "train": "Train a model on data sets.",
    "evaluate": "Score a model, or someone's predictions, on a data set.",
    "demo": "Draw a small synthetic procedure, train on it and run on a new video.",
    "info": "Say what a model or a data set holds.",
}.items():
    _module = f"{_name}_" if _name == "import" else _name
    app.command(f"foreact.cli.{_module}:command", name=_name, help=_summary)


def main() -> None:
    # A pipe gets the locale's encoding, which on Windows lacks most of the letters in labels.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    handler = logging.StreamHandler(_Stderr())
    logging.getLogger("foreact").addHandler(handler)
    logging.getLogger("foreact").setLevel(logging.INFO)
    interrupt_on_stop_signals()
    try:
        _check_addresses(sys.argv[1:])
        app(print_error=False, exit_on_error=False)
    except CycloptsError as error:
        _fail(f"{error} See `foreact --help`.", 2)
    except ForeactError as error:
        _fail(str(error), 1)
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}. Check the path, its permissions and the disk.", 1)
    except KeyboardInterrupt:
        _fail("Interrupted.", 130)


def _check_addresses(words: list[str]) -> None:
    """Any other option would split a password into names, or make a folder of it."""
    for before, word in pairwise(["", *words]):
        option, value = word.partition("=")[::2] if word.startswith("--") else (before, word)
        if option in _TAKE_ADDRESSES or not may_hold_secret(value) or os.path.lexists(value):
            continue
        given = app.parse_args(words, print_error=False, exit_on_error=False)[1].arguments
        if words[0] != "run" or value not in given.get("sources", ()):
            raise SettingError(
                f"{public_name(value)}: is an address, where a file or a name belongs. "
                "To watch a camera, put its address straight after `foreact run`."
            )


def _fail(message: str, status: int) -> None:
    message = masked(message, typed=[*sys.argv[1:], *(w.partition("=")[2] for w in sys.argv)])
    print(f"foreact: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(status)


class _Stderr:
    """Looks up `sys.stderr` at each write, since a progress bar redirects it."""

    def write(self, text: str) -> None:
        sys.stderr.write(text)
