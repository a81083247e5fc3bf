"""A saved model's folder: a graph file, and in variables/ an ordinary checkpoint.

Two files cannot be replaced at once. So the new checkpoint first gets a name of its own, which the
new graph file mentions, and takes the usual name only when that file is in place. Wherever a save
stops, the graph file that is there finds its own checkpoint, and knows it by its hash.
"""

import contextlib
import hashlib
import os
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ...base import files
from ...base.errors import DataLossError, UnimplementedError
from ..train import format
from . import file
from .encoding import Decoder, Json

GRAPH_FILE, VARIABLES, KIND = "saved_model.graph", "variables", "saved_model"
TENSORFLOW_GRAPHS = "saved_model.pb", "saved_model.pbtxt"
TENSORFLOW_OTHERS = "fingerprint.pb", "keras_metadata.pb", "variables/variables.data-*-of-*"

Folder = str | os.PathLike[str]


def contains_saved_model(export_dir: Folder) -> bool:
    """Whether the folder has a saved model, of minitf's or of TensorFlow's."""
    return any(Path(export_dir, name).is_file() for name in (GRAPH_FILE, *TENSORFLOW_GRAPHS))


def checkpoint_in(folder: Folder, draft: str = "") -> Path:
    """The prefix of the folder's checkpoint: the draft's, for as long as there is one."""
    prefix = Path(folder, VARIABLES, f"{VARIABLES}.{draft}")
    is_there = draft.isalnum() and format.file_of(prefix).exists()
    return prefix if is_there else prefix.with_name(VARIABLES)


def _hash_of(prefix: Path) -> str:
    with open(format.file_of(prefix), "rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def write(
    folder: Path,
    kind: str,
    content: Json,
    arrays: Sequence[np.ndarray],
    write_values: Callable[[Path], object],
) -> None:
    draft = secrets.token_hex(6)
    prefix = folder / VARIABLES / f"{VARIABLES}.{draft}"
    write_values(prefix)
    try:
        content = {**content, "checkpoint": {"draft": draft, "sha256": _hash_of(prefix)}}
        (folder / "assets").mkdir(exist_ok=True)  # TensorFlow's has one, and lessons list it
        with files.atomic_write(folder / GRAPH_FILE) as opened:
            file.write(opened, kind, content, arrays)
    except Exception:
        files.remove(format.file_of(prefix))
        raise
    with contextlib.suppress(PermissionError):  # the draft serves, if another program has it open
        files.replace(format.file_of(prefix), format.file_of(checkpoint_in(folder)))
        earlier_drafts = f"{VARIABLES}/{VARIABLES}.{'[0-9a-f]' * len(draft)}{format.SUFFIX}"
        for pattern in (earlier_drafts, *TENSORFLOW_GRAPHS, *TENSORFLOW_OTHERS):
            for path in folder.glob(pattern):
                files.remove(path)


def read(folder: Path, kind: str) -> tuple[Json, Decoder, Path]:
    """The graph file's content, what decodes it, and the prefix of the checkpoint."""
    path = folder / GRAPH_FILE
    if not path.is_file():
        if contains_saved_model(folder):
            raise UnimplementedError(
                f"{folder} is a SavedModel that TensorFlow wrote, whose graphs minitf cannot run. "
                "Build the model from its code, and read its weights with "
                f'tf.train.Checkpoint(model).restore("{checkpoint_in(folder).as_posix()}"); after '
                "Keras 3's export, with Checkpoint(variables=model.variables). Or save a Keras "
                'model from TensorFlow as "model.keras", which load_model reads.'
            )
        raise FileNotFoundError(f"There is no saved model at {folder}: {path} does not exist")
    data = path.read_bytes()
    with file.blaming(path):
        content, decoder = file.read(data, kind)
        prefix = checkpoint_in(folder, content["checkpoint"]["draft"])
        wanted = content["checkpoint"]["sha256"]
    if not format.file_of(prefix).is_file() or _hash_of(prefix) != wanted:
        raise DataLossError(
            f"{format.file_of(prefix)} is missing, damaged, or not the checkpoint that was saved "
            f"with {path}"
        )
    return content, decoder, prefix
