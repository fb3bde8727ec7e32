"""Opening a user's text file, and replacing one of ours."""

import gzip
import io
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge_agent.errors import InputError

LARGEST_MB = 100


@contextmanager
def open_text(path: Path, largest_mb: int = LARGEST_MB) -> Iterator[io.TextIOWrapper]:
    """One whose name ends in .gz is unpacked, and the limit is on what it holds."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as data:
            if path.is_file():  # a pipe cannot be measured
                data.seek(largest_mb * 10**6)
                if data.read(1):
                    raise InputError(f"{path} is over the limit of {largest_mb} MB; split it")
                data.seek(0)
            yield io.TextIOWrapper(data, "utf-8-sig", newline="")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is not a whole gzip file; copy it again, or drop .gz") from None
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text; save it as "CSV UTF-8" or UTF-8') from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def replace_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", newline="")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a private draft. No reader, and no power cut, ever meets half a file."""
    if path.exists() and not path.is_file():  # such as /dev/stdout
        yield path
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent}; make it first")
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        yield draft
        with draft.open("ab") as written:
            os.fsync(written)
        draft.replace(path)
