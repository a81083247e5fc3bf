"""A folder of checkpoints, and the text file called `checkpoint` in it that says which is newest.

The list is rewritten only once the new checkpoint is whole, and old ones are deleted only after
that, so whenever a program dies, the list names a checkpoint that is there.
"""

import dataclasses
import math
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from ...base.errors import DataLossError
from ...base.files import atomic_write
from . import format
from .format import Prefix

LIST_NAME = "checkpoint"
NEWEST, KEPT = "model_checkpoint_path", "all_model_checkpoint_paths"


@dataclasses.dataclass
class CheckpointState:
    """The newest checkpoint of a folder, and all that are kept, oldest first."""

    model_checkpoint_path: str
    all_model_checkpoint_paths: list[str]


def _quoted(path: str) -> bytes:
    return b'"%s"' % re.sub(rb'["\\\n\r]', lambda m: b"\\%03o" % m[0][0], os.fsencode(path))


def _unquoted(text: bytes) -> str:
    """Undo C's escapes. TensorFlow uses the octal ones for every byte outside ASCII."""
    unescaped = re.sub(
        rb"\\([0-3][0-7]{2}|[\\\"'])",
        lambda m: m[1] if len(m[1]) == 1 else bytes([int(m[1], 8)]),
        text,
    )
    return os.fsdecode(unescaped)


def get_checkpoint_state(
    checkpoint_dir: Prefix, latest_filename: str | None = None
) -> CheckpointState | None:
    """The newest and the kept checkpoints that a folder lists, or None if it has no list.

    >>> state = tf.train.get_checkpoint_state("no such folder")
    >>> print(state.model_checkpoint_path if state else "starting afresh")
    starting afresh
    """
    path = Path(checkpoint_dir, latest_filename or LIST_NAME)
    if not path.is_file():
        return None
    fields = [
        (key.decode(), os.path.join(checkpoint_dir, _unquoted(value)))
        for key, value in re.findall(rb'(?<!\w)(\w+)\s*:\s*"([^\n\0]*)"', path.read_bytes())
    ]
    if NEWEST not in dict(fields):
        raise DataLossError(f'{path} is damaged: it has no line like {NEWEST}: "name"')
    return CheckpointState(dict(fields)[NEWEST], [value for key, value in fields if key == KEPT])


def _seen_from(folder: Prefix, path: str) -> str:
    """Relative, so that the folder can be moved, unless Windows has the two on different drives."""
    try:
        return os.path.relpath(path, folder or ".").replace(os.sep, "/")
    except ValueError:
        return os.path.abspath(path)


def update_checkpoint_state(
    save_dir: Prefix,
    model_checkpoint_path: str,
    all_model_checkpoint_paths: Sequence[str] | None = None,
    latest_filename: str | None = None,
) -> None:
    """Rewrite the list of a folder's checkpoints, with this one as the newest."""
    kept = [path for path in all_model_checkpoint_paths or () if path != model_checkpoint_path]
    fields = [(NEWEST, model_checkpoint_path), *((KEPT, x) for x in (*kept, model_checkpoint_path))]
    with atomic_write(Path(save_dir, latest_filename or LIST_NAME)) as file:
        for key, path in fields:
            file.write(b"%s: %s\n" % (key.encode(), _quoted(_seen_from(save_dir, path))))


def latest_checkpoint(checkpoint_dir: Prefix, latest_filename: str | None = None) -> str | None:
    """The name of a folder's newest checkpoint, to give to `restore`; or None if it has none.

    >>> tf.train.latest_checkpoint("no such folder") is None
    True
    """
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    exists = state is not None and checkpoint_exists(state.model_checkpoint_path)
    return state.model_checkpoint_path if state and exists else None


def checkpoint_exists(checkpoint_prefix: Prefix) -> bool:
    """Whether there is a checkpoint by this name."""
    return format.file_of(checkpoint_prefix).is_file()


def remove_checkpoint(checkpoint_prefix: Prefix) -> None:
    """Delete the files of a checkpoint."""
    format.remove(checkpoint_prefix)


class Rotation:
    """The newest few checkpoints, oldest first. Now and then one may be spared for good."""

    def __init__(self, limit: int | None, spare_every_hours: float | None) -> None:
        self.paths: list[str] = []
        self._limit, self._interval = limit, (spare_every_hours or math.inf) * 3600
        self._last_spared = time.time()

    def add(self, prefix: str, list_name: str | None = None, is_listed: bool = True) -> None:
        paths = [x for x in self.paths if os.path.realpath(x) != os.path.realpath(prefix)]
        paths.append(prefix)
        dropped = max(len(paths) - self._limit, 0) if self._limit else 0
        self.paths = paths[dropped:]
        if is_listed:
            update_checkpoint_state(os.path.dirname(prefix), prefix, self.paths, list_name)
        for old in filter(checkpoint_exists, paths[:dropped]):
            written = format.file_of(old).stat().st_mtime
            if written >= self._last_spared + self._interval:
                self._last_spared = written
            else:
                remove_checkpoint(old)
