"""A folder of JSON and ONNX whose version is a hash of its contents, so that any damage shows."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from edge_agent.errors import BundleError

Parsed = TypeVar("Parsed")
CARD = "MODEL_CARD.md"
_LARGEST_MB = 10


def content_version(manifest: dict[str, Any], encoder: bytes) -> str:
    """Of the values, not their layout, so that changed line endings do no harm."""
    contents = {key: value for key, value in manifest.items() if key != "version"}
    return hashlib.sha256(json.dumps(contents, sort_keys=True).encode() + encoder).hexdigest()[:16]


def with_checksum(manifest: dict[str, Any], encoder: bytes) -> str:
    whole = manifest | {"version": content_version(manifest, encoder)}
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(part)}" for key, part in whole.items())
    return f"{{\n{lines}\n}}\n"


def load_checked(
    folder: Path,
    names: tuple[str, str],
    known_format: int,
    parse: Callable[[dict[str, Any], bytes], Parsed],
    remedy: str,
) -> Parsed:
    """`names` are the manifest's and the encoder's. A `ValueError` from `parse` is a refusal."""
    try:
        if any((folder / name).stat().st_size > _LARGEST_MB * 1e6 for name in names):
            raise ValueError(f"a file is over the limit of {_LARGEST_MB} MB")
        text, encoder = ((folder / name).read_bytes() for name in names)
        manifest = json.loads(text)
        if (given := manifest["format"]) != known_format:
            raise ValueError(f"it has format {given!r}, and this release reads {known_format}")
        if manifest["version"] != content_version(manifest, encoder):
            raise ValueError("its contents do not match its checksum")
        return parse(manifest, encoder)
    except OSError as error:
        cause = f"cannot read {error.filename}: {error.strerror}"
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{names[0]} is damaged ({error})"
    except ValueError as error:
        cause = str(error)
    raise BundleError(f"the bundle {folder} is refused: {cause}; {remedy}")


def numbers(values: dict[str, Any]) -> dict[str, Any]:
    """Lists become arrays."""
    for name, value in values.items():
        if not np.isfinite(np.array(value, float)).all():
            raise ValueError(f"its {name} is not a number")
    return {
        name: np.array(it, float) if isinstance(it, list) else it for name, it in values.items()
    }
