"""1.x's `tf.saved_model`: a session's meta graph and variables in a saved model's folder."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..core.graph import Operation
from ..v2.saved_model import file, folder
from ..v2.train import format
from ..v2.train.values import holder
from . import meta_graph
from .graph import GraphKeys
from .saver import Saver

CONSTANTS = {
    "CLASSIFY_INPUTS": "inputs",
    "CLASSIFY_METHOD_NAME": "tensorflow/serving/classify",
    "CLASSIFY_OUTPUT_CLASSES": "classes",
    "CLASSIFY_OUTPUT_SCORES": "scores",
    "DEFAULT_SERVING_SIGNATURE_DEF_KEY": "serving_default",
    "PREDICT_INPUTS": "inputs",
    "PREDICT_METHOD_NAME": "tensorflow/serving/predict",
    "PREDICT_OUTPUTS": "outputs",
    "SERVING": "serve",
    "TRAINING": "train",
}
globals().update(CONSTANTS)

__all__ = ["Builder", "build_signature_def", "build_tensor_info", "load", "predict_signature_def"]
__all__ += ["simple_save", *CONSTANTS]


@dataclasses.dataclass
class TensorInfo:
    """A tensor of a signature, by its `name` in the graph."""

    name: str


@dataclasses.dataclass
class SignatureDef:
    """The tensors to feed and to fetch for one purpose, each under a key."""

    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]
    method_name: str


def build_tensor_info(tensor: Any) -> TensorInfo:
    """A tensor as a signature lists it."""
    return TensorInfo(tensor.name)


def build_signature_def(
    inputs: Mapping[str, TensorInfo] | None = None,
    outputs: Mapping[str, TensorInfo] | None = None,
    method_name: str | None = None,
) -> SignatureDef:
    """A signature, from dicts of what `build_tensor_info` gives."""
    return SignatureDef(dict(inputs or {}), dict(outputs or {}), method_name or "")


def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> SignatureDef:
    """A signature, from dicts of tensors."""
    parts = ({key: TensorInfo(x.name) for key, x in part.items()} for part in (inputs, outputs))
    return build_signature_def(next(parts), next(parts), CONSTANTS["PREDICT_METHOD_NAME"])


class Builder:
    """Saves a session to a new folder: call `add_meta_graph_and_variables`, and then `save`."""

    def __init__(self, export_dir: folder.Folder) -> None:
        self._folder = Path(os.fsdecode(export_dir))
        self._saved: tuple[Any, ...] = ()
        if self._folder.exists() and any(self._folder.iterdir()):
            raise AssertionError(f"The export directory {export_dir} is not empty")

    def add_meta_graph_and_variables(
        self,
        sess: Any,
        tags: Iterable[str],
        signature_def_map: Mapping[str, SignatureDef] | None = None,
        *,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
    ) -> None:
        """Take the session's graph and values as they are now. `main_op` runs after each load."""
        if self._saved:
            raise AssertionError("A saved model holds one graph, and this one has it already")
        everything = sess.graph.get_collection(GraphKeys.GLOBAL_VARIABLES)
        variables = Saver(everything, allow_empty=True)._variables
        content, arrays = meta_graph.describe(sess.graph, variables)
        first_op = main_op or legacy_init_op
        content["tags"], content["main_op"] = sorted(tags), first_op and first_op.name
        content["signatures"] = {
            key: dataclasses.asdict(x) for key, x in (signature_def_map or {}).items()
        }
        values = {name: holder(x, sess).now().copy() for name, x in variables.items()}
        self._saved = content, arrays, lambda prefix: format.write(prefix, values)

    def save(self) -> bytes:
        """Write the folder, and return the path of its graph file."""
        if not self._saved:
            raise AssertionError("There is nothing to save: call add_meta_graph_and_variables")
        folder.write(self._folder, meta_graph.KIND, *self._saved)
        return os.fsencode(self._folder / folder.GRAPH_FILE)


def simple_save(
    session: Any,
    export_dir: folder.Folder,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    legacy_init_op: Operation | None = None,
) -> None:
    """Save a session with the tag "serve", and one signature, "serving_default"."""
    builder = Builder(export_dir)
    signatures = {"serving_default": predict_signature_def(inputs, outputs)}
    builder.add_meta_graph_and_variables(session, ["serve"], signatures, main_op=legacy_init_op)
    builder.save()


def load(sess: Any, tags: Iterable[str], export_dir: folder.Folder) -> SimpleNamespace:
    """Add a saved graph to a session's, with its values. The result has its `signature_def`s."""
    path = Path(os.fsdecode(export_dir))
    content, decoder, prefix = folder.read(path, meta_graph.KIND)
    source = str(path / folder.GRAPH_FILE)
    with file.blaming(source):
        saved_tags, main_op = set(content["tags"]), content["main_op"]
        signatures = {key: _signature(**x) for key, x in content["signatures"].items()}
    if set(tags) != saved_tags:
        raise RuntimeError(f"The graph in {path} has the tags {saved_tags}, not {set(tags)}")
    with sess.graph.as_default():
        variables = meta_graph.import_into(sess.graph, content, decoder, source, {})
        Saver(variables or {}, allow_empty=True).restore(sess, prefix)
    if main_op is not None:
        sess.run(main_op)
    return SimpleNamespace(signature_def=signatures)


def _signature(inputs: Any, outputs: Any, method_name: str) -> SignatureDef:
    parts = ({key: TensorInfo(**x) for key, x in part.items()} for part in (inputs, outputs))
    return build_signature_def(next(parts), next(parts), method_name)
