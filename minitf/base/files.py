"""Writing a file so that it is either whole or not there.

The bytes go to a draft beside the file, and only a finished draft is renamed over it. A kill or a
full disk half way through leaves whatever was there before.
"""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file, open to write, read and seek, that becomes `path` if the block finishes."""
    target = Path(os.path.realpath(path))  # a link is written through, not replaced
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.draft")
    try:
        with open(draft, "x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
