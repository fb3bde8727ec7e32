"""Where `--out` writes. It replaces only an earlier output of the same kind."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

import click

from edge_agent.errors import InputError

_HEAD_BYTES = 4096
# How each kind begins, in this release and in earlier ones.
_BEGINNINGS = {
    "report": rb"(?s)<!doctype html>\n.*(<meta name=\"generator\" content=\"edge-agent"
    rb"|content=\"default-src 'none'; style-src 'unsafe-inline'\">.*--brush:)",
    "trial table": rb"participant,decision_point,window_start,",
    # Users' own tables have this header too, so the rows must be spelled as ours are.
    "events table": rb"participant,timestamp,duration_s[a-z_,]*\n"
    rb"(.+,\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[^,\n]*,[^\r\n]*\n)*[^\n]*\Z",
    "table of reminders": rb"participant,window_start,planned_at,sent\b",
    "file of summaries": rb'\{"format":\d+,"log":"',
}


@contextmanager
def output(out: Path, kind: str) -> Iterator[Path]:
    """Yields the path to write. If `out` is standard output, later messages go to stderr."""
    if not is_stdout(out):
        _check_replaceable(out, kind)
        yield out
        return
    if out.exists() and not out.is_file():
        yield out
    else:  # to open it again would wipe what `>>` is adding to
        with tempfile.TemporaryDirectory() as folder:
            yield (draft := Path(folder, "output"))
            with draft.open("rb") as written:
                shutil.copyfileobj(written, sys.stdout.buffer)
            sys.stdout.flush()
    click.get_current_context().with_resource(redirect_stdout(sys.stderr))


def is_stdout(out: Path) -> bool:
    with suppress(OSError):
        return str(out) == "-" or os.path.samestat(out.stat(), os.fstat(1))
    return False


def _check_replaceable(out: Path, kind: str) -> None:
    if out.is_file():
        with out.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if head and not re.match(_BEGINNINGS[kind], head):
            raise InputError(
                f"{out} exists, and is not an earlier {kind}; choose another name, or remove it"
            )
