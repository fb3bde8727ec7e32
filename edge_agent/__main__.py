"""The command as a process of its own, which may be tuned in ways that a host's must not be."""

import gc
import io
import os
import sys


def run() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are tiny
    gc.set_threshold(200_000)  # importing makes many objects, and no garbage
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="replace")  # redirected on Windows, it lacks most letters
    from edge_agent.cli import main

    try:
        main(prog_name="edge-agent")
    finally:
        gc.freeze()  # or the exit spends a tenth of a short command's time looking for cycles


if __name__ == "__main__":
    run()
