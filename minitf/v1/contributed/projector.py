"""TensorBoard's embedding projector, which 1.x reaches through `contrib.tensorboard.plugins`.

TensorBoard cannot read minitf's checkpoints, so each save also writes the embeddings as text.
"""

import dataclasses
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...v2.train import format
from ...v2.train.folder import latest_checkpoint
from ..graph import add_to_collection
from ..saver import AFTER_SAVING

__all__ = ["ProjectorConfig", "visualize_embeddings"]


@dataclasses.dataclass(slots=True)
class _Sprite:
    image_path: str = ""
    single_image_dim: list[int] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(slots=True)
class _Embedding:
    tensor_name: str = ""
    tensor_path: str = ""
    metadata_path: str = ""
    bookmarks_path: str = ""
    sprite: _Sprite = dataclasses.field(default_factory=_Sprite)


class _Embeddings(list[_Embedding]):
    def add(self, **fields: Any) -> _Embedding:
        self.append(_Embedding(**fields))
        return self[-1]


class ProjectorConfig:
    """Which variables the projector shows: call `embeddings.add()` for each."""

    __slots__ = ("embeddings", "model_checkpoint_path")

    def __init__(self) -> None:
        self.embeddings, self.model_checkpoint_path = _Embeddings(), ""


def _as_text(name: str, value: Any) -> Iterator[str]:
    """A field in the text form of protocol buffers."""
    if isinstance(value, dict):
        if inside := [line for field in value.items() for line in _as_text(*field)]:
            yield from (f"{name} {{", *(f"  {line}" for line in inside), "}")
    elif isinstance(value, list):
        yield from (line for item in value for line in _as_text(name, item))
    elif value:
        yield f"{name}: {json.dumps(value, ensure_ascii=False, default=int)}"


def visualize_embeddings(summary_writer: Any, config: ProjectorConfig) -> None:
    """Write the projector's settings to the writer's folder."""
    folder = Path(getattr(summary_writer, "get_logdir", lambda: summary_writer)())
    embeddings, files = list(map(dataclasses.asdict, config.embeddings)), {}
    for embedding in embeddings:
        if not embedding["tensor_path"]:
            name = embedding["tensor_name"].removesuffix(":0")
            files[name] = embedding["tensor_path"] = re.sub(r"[^\w-]", ".", name) + ".vectors.tsv"

    def write_vectors(arrays: Mapping[str, np.ndarray]) -> None:
        for name in files.keys() & arrays.keys():
            rows = arrays[name].reshape(len(arrays[name]), -1)
            np.savetxt(folder / files[name], rows, "%.9g", "\t")

    folder.mkdir(parents=True, exist_ok=True)
    text = "".join(f"{line}\n" for line in _as_text("embeddings", embeddings))
    (folder / "projector_config.pbtxt").write_text(text, encoding="utf-8")
    add_to_collection(AFTER_SAVING, write_vectors)
    saved = config.model_checkpoint_path or latest_checkpoint(folder)
    if saved and format.file_of(saved).exists():
        write_vectors(format.read(saved).arrays)
