"""Writing a file so that it is either whole or not there.

The bytes go to a draft beside the file, and only a finished draft is renamed over it. A kill or a
full disk half way through leaves whatever was there before.
"""

import contextlib
import os
import secrets
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

# Seconds between tries. Only Windows refuses to change a file that another program has open.
PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 1, 1, 2) if os.name == "nt" else ()


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A binary file, open to write, read and seek, that becomes `path` if the block finishes."""
    target = Path(os.path.realpath(path))  # a link is written through, not replaced
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.draft")
    try:
        with open(draft, "x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def replace(source: PathLike, target: PathLike) -> None:
    """As `os.replace`, but wait for a virus scanner or an indexer to let go of either file."""
    _patiently(os.replace, source, target)


def remove(path: PathLike) -> None:
    """As `os.remove`, with the same patience."""
    _patiently(os.remove, path)


def _patiently(change: Callable[..., None], *paths: PathLike) -> None:
    for pause in PAUSES:
        with contextlib.suppress(PermissionError):
            return change(*paths)
        time.sleep(pause)
    change(*paths)
