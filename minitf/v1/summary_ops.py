"""TensorFlow 1's summaries: ops that give bytes, for the program to fetch and hand to a writer."""

import os
import re
import warnings
from collections.abc import Iterable
from typing import Any, Self

from ..base import nest
from ..base.errors import ShapeError
from ..compiler.ir import Op
from ..core.apply import apply
from ..core.context import context
from ..core.graph import Graph
from ..core.graph_def import GraphDef
from ..core.tensor import Tensor
from ..ops.summary import encoding
from ..ops.summary.ops import HISTOGRAM, IMAGE, MERGE, SCALAR, TEXT, checked
from ..v2.summary.events import EventFile
from .graph import GraphKeys, get_default_graph

__all__ = ["FileWriter", "histogram", "image", "merge", "merge_all", "scalar", "text"]

_PROTOS = {"Summary": "summary", "HistogramProto": "summary", "Event": "event"}


def __getattr__(name: str) -> Any:
    """The message classes, for programs that fill in a summary themselves."""
    if name not in _PROTOS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(encoding.protos(_PROTOS[name]), name)


def _summary(
    op: Op, name: str, data: Any, collections: Any, family: str | None = None, **attrs: Any
) -> Tensor:
    graph = context.graph
    if graph is None:
        raise RuntimeError("1.x summaries need a graph. Eager code uses the 2.x tf.summary.")
    data = checked(name, data, is_text=op is TEXT)
    if op is SCALAR and data.spec.size not in (None, 1):
        raise ShapeError(f"The summary {name!r} takes one number, not {data.spec}")
    prefix = f"{family}/" if family else ""
    name = graph.unique_name(prefix + re.sub(r"[^-/\w.]", "_", name).strip("/"))
    summary = apply(op, data, tag=prefix + name, name=f"{name}/", **attrs)
    keys = [GraphKeys.SUMMARIES] if collections is None else collections
    get_default_graph().add_to_collections(keys, summary)
    return summary


def scalar(name: str, tensor: Any, collections: Any = None, family: str | None = None) -> Tensor:
    """A tensor of bytes that records one number, for `FileWriter.add_summary`.

    >>> with v1.Graph().as_default():
    ...     v1.summary.scalar("loss", v1.constant(0.5))
    <tf.Tensor 'loss:0' shape=() dtype=string>
    """
    return _summary(SCALAR, name, tensor, collections, family)


def histogram(name: str, values: Any, collections: Any = None, family: str | None = None) -> Tensor:
    """A tensor of bytes that records the distribution of the values."""
    return _summary(HISTOGRAM, name, values, collections, family)


def text(name: str, tensor: Any, collections: Any = None) -> Tensor:
    """A tensor of bytes that records a tensor of strings."""
    return _summary(TEXT, name, tensor, collections)


def image(
    name: str, tensor: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None
) -> Tensor:
    """A tensor of bytes that records the first images of (batch, height, width, channels)."""
    return _summary(IMAGE, name, tensor, collections, family, limit=max_outputs)


def merge(inputs: Iterable[Any], collections: Any = None, name: str | None = None) -> Tensor:
    """Several summaries as one."""
    parts = [checked("merge", part, is_text=True) for part in nest.flatten(list(inputs))]
    merged = apply(MERGE, *parts, name=name or "Merge/MergeSummary")
    get_default_graph().add_to_collections(collections or [], merged)
    return merged


def merge_all(
    key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None
) -> Tensor | None:
    """Every summary of the default graph as one, or None if there are none.

    >>> with v1.Graph().as_default():
    ...     loss = v1.summary.scalar("loss", v1.constant(0.5))
    ...     v1.summary.merge_all().dtype
    tf.string
    """
    summaries = get_default_graph().get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None


class FileWriter:
    """Writes summaries, and a picture of the graph, to a folder that TensorBoard reads.

    >>> import tempfile
    >>> with v1.Graph().as_default(), v1.Session() as session:
    ...     loss = v1.summary.scalar("loss", v1.constant(0.5))
    ...     with tempfile.TemporaryDirectory() as logs, v1.summary.FileWriter(logs) as writer:
    ...         writer.add_summary(session.run(loss), global_step=1)
    """

    def __init__(
        self,
        logdir: str | os.PathLike[str],
        graph: Graph | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: GraphDef | None = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        self._logdir, self._suffix = logdir, filename_suffix
        self._file = EventFile(logdir, filename_suffix)
        if graph is not None or graph_def is not None:
            self.add_graph(graph, graph_def=graph_def)

    def _add(self, step: Any, **fields: Any) -> None:
        if not self._file.close.alive:  # TensorFlow would drop the event; a new file keeps it
            self.reopen()
        self._file.add(step, **fields)

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Write what a run of a summary gave, or a `tf.Summary`, at a step."""
        if hasattr(summary, "SerializeToString"):
            summary = summary.SerializeToString()
        if not isinstance(summary, bytes):
            raise TypeError(
                f"add_summary takes what sess.run(summary_op) returns, not {summary!r:.80}"
            )
        self._add(global_step, summary=summary)

    def add_graph(
        self, graph: Graph | None, global_step: Any = None, graph_def: GraphDef | None = None
    ) -> None:
        """Write a graph for TensorBoard to draw."""
        given = graph or graph_def
        graph = given.graph if isinstance(given, GraphDef) else given
        if not isinstance(graph, Graph):
            raise TypeError(f"add_graph takes a graph, such as sess.graph, not {graph!r:.80}")
        self._add(global_step, graph_def=encoding.graph_def({"": graph}))

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        """Warn that there is no profile to write."""
        warnings.warn("minitf collects no run metadata, so none is written", stacklevel=2)

    def get_logdir(self) -> str:
        """The folder that it writes to."""
        return os.fsdecode(self._logdir)

    def flush(self) -> None:
        """Nothing is ever held back."""

    def close(self) -> None:
        """Close the event file."""
        self._file.close()

    def reopen(self) -> None:
        """Start a new event file after `close`."""
        if not self._file.close.alive:
            self._file = EventFile(self._logdir, self._suffix)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
