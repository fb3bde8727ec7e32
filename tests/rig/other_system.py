"""Runs commands, one a line of standard input, with what Windows or macOS lacks hidden.

It prints a JSON line for each: its exit code, and all that it said.
"""

import asyncio
import io
import json
import os
import shlex
import signal
import socket
import sqlite3  # noqa: F401
import sys
import time
import urllib.request  # noqa: F401
import uuid  # noqa: F401
import zoneinfo  # noqa: F401
from contextlib import suppress
from pathlib import Path

# These, like those above, must load their own parts for the real system first.
import apscheduler.schedulers.asyncio  # noqa: F401
import click.testing  # noqa: F401
import numpy.random  # noqa: F401

LINUX_ONLY = {time: ["CLOCK_BOOTTIME"], os: ["fdatasync", "sched_getaffinity"]}
POSIX_ONLY = {
    os: [
        "getuid",
        "geteuid",
        "killpg",
        "chown",
        "fchmod",
        "statvfs_result",
        "O_DIRECTORY",
        "uname",
    ],
    signal: ["SIGHUP", "SIGKILL", "SIGALRM"],
    time: ["clock_gettime", "tzset"],
}


def refuse_open_files(event, arguments):
    """Windows neither replaces, renames nor removes a file that is open."""
    if event in ("os.rename", "os.remove"):
        paths = {os.path.realpath(it) for it in arguments if isinstance(it, str | Path)}
        for descriptor in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):
                if (path := str(descriptor.readlink())) in paths:
                    raise PermissionError(13, "in use by another process", path)


def no_signal_handlers(*_):
    raise NotImplementedError


def become(system):
    is_windows = system == "win32"
    for module, names in [*LINUX_ONLY.items(), *(POSIX_ONLY.items() if is_windows else ())]:
        for name in names:
            vars(module).pop(name, None)
    missing = ["dbus_fast", "onnxruntime"]
    if is_windows:
        missing += ["fcntl", "grp", "pwd", "resource", "termios"]
        asyncio.SelectorEventLoop.add_signal_handler = no_signal_handlers
        sys.addaudithook(refuse_open_files)
        pair, socket.socketpair = socket.socketpair, lambda: pair(1)
        del socket.AF_UNIX
    sys.modules.update(dict.fromkeys(missing))
    sys.platform = system


def outcome(words, encoding):
    from edge_agent.__main__ import run

    sys.argv[1:], said = words, io.BytesIO()
    sys.stdout = out = io.TextIOWrapper(said, encoding, write_through=True)
    sys.stderr = io.TextIOWrapper(said, encoding, "backslashreplace", write_through=True)
    try:
        run()
    except SystemExit as end:
        code = end.code
    except Exception as error:
        code = repr(error)
    finally:
        sys.stdout, sys.stderr = (
            out.detach() and sys.__stdout__,
            sys.stderr.detach() and sys.__stderr__,
        )
    return code, said.getvalue().decode(encoding, "replace")


if __name__ == "__main__":
    become(sys.argv[1])
    encoding = "cp1252" if sys.platform == "win32" else "utf-8"  # as when output is redirected
    for line in sys.stdin.buffer.read().decode().splitlines():
        print(json.dumps(outcome(shlex.split(line), encoding)), file=sys.__stdout__)
