"""`tf.train.Saver`: a session's variables to a checkpoint and back, by their names."""

import os
import re
from collections.abc import Sequence
from typing import Any

from ..base.errors import NotFoundError
from ..core.context import context
from ..core.variable import Variable
from ..v2.train import format
from ..v2.train.folder import (
    Rotation,
    checkpoint_exists,
    remove_checkpoint,
    update_checkpoint_state,
)
from ..v2.train.values import CheckpointReader as NewCheckpointReader
from ..v2.train.values import assign_all, holder
from . import meta_graph
from .graph import GraphKeys, get_default_graph

__all__ = [
    "NewCheckpointReader",
    "Saver",
    "SaverDef",
    "checkpoint_exists",
    "export_meta_graph",
    "import_meta_graph",
    "remove_checkpoint",
    "update_checkpoint_state",
]

AFTER_SAVING = object()  # the key of a collection of functions, which are given the saved arrays


class SaverDef:
    """TensorFlow's format versions. Either way, minitf writes its own."""

    V1, V2 = 1, 2


class _NoCheckpoint(NotFoundError, ValueError):
    """TensorFlow has raised each of these for it, and programs catch either."""


def _by_name(variables: Any) -> dict[str, Variable]:
    pairs = variables.items() if isinstance(variables, dict) else [(None, x) for x in variables]
    named: dict[str, Variable] = {}
    for name, variable in pairs:
        if not isinstance(variable, Variable):
            raise TypeError(f"A Saver saves variables, and {variable!r:.80} is not one")
        if name is None and variable.graph is None:
            name = getattr(variable, "path", None)  # Keras calls every layer's weights `kernel`
        name = name or variable.name.partition(":")[0]
        if named.setdefault(name, variable) is not variable:
            raise ValueError(f"At least two variables have the same name: {name}")
    return named


class Saver:
    """Saves a session's variables to a checkpoint by their names, and restores them.

    >>> import tempfile
    >>> with v1.Graph().as_default(), tempfile.TemporaryDirectory() as folder:
    ...     w, saver = v1.Variable(3), v1.train.Saver()
    ...     first, second = v1.Session(), v1.Session()
    ...     first.run(w.initializer)
    ...     saver.restore(second, saver.save(first, f"{folder}/model"))
    >>> print(second.run(w))
    3
    """

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        *,
        allow_empty: bool = False,
        write_version: int = SaverDef.V2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
    ) -> None:
        if var_list is None:
            var_list = get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES)
        self._var_list = var_list  # programs list it
        self._variables = _by_name(var_list)
        if not self._variables and not allow_empty:
            raise ValueError("No variables to save")
        self._reshapes, self._digits = reshape, 8 if pad_step_number else 1
        self._rotation = Rotation(max_to_keep, keep_checkpoint_every_n_hours)

    @property
    def last_checkpoints(self) -> list[str]:
        """The paths of the checkpoints that are still kept, oldest first."""
        return list(self._rotation.paths)

    def recover_last_checkpoints(self, checkpoint_paths: Sequence[str]) -> None:
        """Take over an earlier run's checkpoints, so that they count towards `max_to_keep`."""
        self._rotation.paths = list(filter(checkpoint_exists, checkpoint_paths))

    def save(
        self,
        sess: Any,
        save_path: format.Prefix,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
    ) -> str:
        """Write the values to `save_path`, with `-global_step` after it, and return that prefix.

        The graph goes to a `.meta` file beside them, for `import_meta_graph`.
        """
        prefix = os.fsdecode(save_path)
        if global_step is not None:
            step = sess.run(global_step) if getattr(global_step, "graph", None) else global_step
            step = step.now() if isinstance(step, Variable) else step
            prefix += f"-{int(step):0{self._digits}}"
        arrays = {name: holder(x, sess).now() for name, x in self._variables.items()}
        format.write(prefix, arrays)
        if write_meta_graph and sess is not None:
            # A Python function must not cost a program its checkpoint, which needs no graph.
            described = meta_graph.describe(sess.graph, self._variables, is_strict=False)
            meta_graph.MetaGraph.of(*described).write(f"{prefix}.{meta_graph_suffix}")
        self._rotation.add(prefix, latest_filename, write_state)
        for listener in sess.graph.get_collection(AFTER_SAVING) if sess else ():
            listener(arrays)
        return prefix

    def restore(self, sess: Any, save_path: format.Prefix | None) -> None:
        """Set the session's variables from a checkpoint. If any does not match, none changes."""
        if save_path is None:
            raise ValueError("Can't load save_path when it is None: no checkpoint was found.")
        try:
            arrays = format.read(save_path).arrays
        except NotFoundError as error:
            raise _NoCheckpoint(error.message) from None
        if missing := [name for name in self._variables if name not in arrays]:
            raise NotFoundError(
                f"Key {', '.join(missing)} not found in checkpoint {save_path}, which has "
                f"{', '.join(arrays):.500}. If the graph was built twice, as by running a notebook "
                "cell again, call tf.reset_default_graph() first."
            )
        entries = []
        for name, variable in self._variables.items():
            array = arrays[name]
            if self._reshapes and array.size == variable.spec.size:
                array = array.reshape(variable.spec.shape)
            entries.append((variable, name, array))
        assign_all(save_path, entries, sess)

    def export_meta_graph(
        self,
        filename: format.Prefix | None = None,
        collection_list: Sequence[str] | None = None,
        *,
        clear_devices: bool = False,
    ) -> meta_graph.MetaGraph:
        """`tf.train.export_meta_graph` of the default graph, with this Saver's variables."""
        return export_meta_graph(filename, saver_def=self, collection_list=collection_list)

    def as_saver_def(self) -> "Saver":
        """What `export_meta_graph` takes as its `saver_def`."""
        return self


def export_meta_graph(
    filename: format.Prefix | None = None,
    *,
    saver_def: Saver | None = None,
    collection_list: Sequence[str] | None = None,
    graph: Any = None,
    clear_devices: bool = False,
) -> meta_graph.MetaGraph:
    """Write a graph, by default the default one, with its collections but without any values."""
    saved = None if saver_def is None else saver_def._variables
    described = meta_graph.describe(graph or get_default_graph(), saved, collection_list)
    exported = meta_graph.MetaGraph.of(*described)
    if filename is not None:
        exported.write(filename)
    return exported


def import_meta_graph(
    meta_graph_or_file: Any,
    clear_devices: bool = False,
    import_scope: str | None = None,
    input_map: dict[str, Any] | None = None,
) -> Saver | None:
    """Add a saved graph to the default one, and return a Saver that restores its variables.

    Find its tensors by name or in its collections. `input_map` replaces some, by their names.
    """
    graph, meta = context.graph, meta_graph_or_file
    if graph is None or graph.is_function:
        raise RuntimeError("A meta graph needs a graph to join: call disable_eager_execution()")
    meta = meta if isinstance(meta, meta_graph.MetaGraph) else meta_graph.read(meta)
    with graph.name_scope(import_scope or graph.scope) as scope:
        saved = meta_graph.import_into(graph, *meta.opened(), input_map or {})
    if saved is None:
        everything = graph.get_collection(GraphKeys.GLOBAL_VARIABLES, re.escape(scope))
        saved = {x.name.removeprefix(scope).removesuffix(":0"): x for x in everything}
    return Saver(saved) if saved else None
