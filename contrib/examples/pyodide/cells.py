"""Runs a cell inside Pyodide, for the program `python3` beside this file."""

import itertools
import linecache
import os
import random
import sys
import traceback
from collections.abc import Callable

from pyodide.code import eval_code_async

VARIABLE_LIMIT = 200
FORMS = {"html": "text/html", "markdown": "text/markdown", "svg": "image/svg+xml"}

Send = Callable[[str, str], None]

variables: dict[str, object] = {"__name__": "__main__"}
numbers = itertools.count(1)
sandboxes: set[str] = set()


def show(value: object, send: Send) -> None:
    forms = [(mime_type, getattr(value, f"_repr_{name}_")()) for name, mime_type in FORMS.items()
             if hasattr(type(value), f"_repr_{name}_")]
    send("V", repr(value))
    for mime_type, data in forms:
        if data is not None:
            send("T", f"{mime_type}\n{data}")
    send("S", "")


def report(error: BaseException, send: Send) -> None:
    details = traceback.TracebackException.from_exception(error)
    ours = itertools.dropwhile(lambda call: not call.filename.startswith("<cell "), details.stack)
    details.stack[:] = list(ours)
    send("N", type(error).__name__)
    send("M", str(error))
    send("K", "".join(details.format()))


async def evaluate(code: str, send: Send) -> None:
    name = f"<cell {next(numbers)}>"
    linecache.cache[name] = (len(code), None, code.splitlines(True), name)
    try:
        value = await eval_code_async(code, variables, filename=name)
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    if value is not None:
        show(value, send)


async def run_cell(sandbox: str, environment: str, code: str, send: Send) -> int:
    """Returns the exit code."""
    # Forks of one snapshot would otherwise all draw the same numbers.
    if sandbox not in sandboxes:
        sandboxes.add(sandbox)
        random.seed()
    given = dict(variable.split("=", 1) for variable in environment.split("\0") if variable)
    before = {name: os.environ[name] for name in given if name in os.environ}
    os.environ.update(given)
    exit_code = 0
    try:
        await evaluate(code.lstrip("\ufeff"), send)
    except BaseException as error:
        report(error, send)
        exit_code = 1
    for name in given:
        os.environ.pop(name, None)
    os.environ.update(before)
    names = [name for name in variables if not name.startswith("_")][-VARIABLE_LIMIT:]
    send("W", "".join(f"{name}\t{type(variables[name]).__name__}\n" for name in names))
    return exit_code
