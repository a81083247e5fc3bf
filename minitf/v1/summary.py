"""TensorFlow 1's summaries: ops that give bytes, for the program to fetch and hand to a writer."""

import os
import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from ..base import dtypes, nest
from ..base.errors import InvalidArgumentError, ShapeError
from ..compiler.ir import Op, Spec
from ..core.apply import apply
from ..core.context import context
from ..core.graph import Graph
from ..core.tensor import Tensor
from ..v2.summary import encoding
from ..v2.summary.events import EventFile
from ..v2.summary.writing import checked
from .graph import GraphKeys, get_default_graph
from .graph_def import Listing

__all__ = ["FileWriter", "histogram", "image", "merge", "merge_all", "scalar", "text"]

_PROTOS = {"Summary": "summary", "HistogramProto": "summary", "Event": "event"}


def __getattr__(name: str) -> Any:
    """The message classes, for programs that fill in a summary themselves."""
    if name not in _PROTOS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(encoding.protos(_PROTOS[name]), name)


def _bytes_op(name: str, compute: Callable[..., bytes]) -> Op:
    return Op(
        name,
        infer=lambda *specs, **attrs: Spec(dtypes.string, ()),
        python=lambda *arrays, **attrs: np.array(compute(*arrays, **attrs), object),
    )


def _histogram(values: np.ndarray, tag: str) -> bytes:
    value = encoding.histogram(tag, values)
    if value["histo"]["num"] < values.size:
        raise InvalidArgumentError(f"Nan or infinity in summary histogram for: {tag}")
    return encoding.serialized([value])


def _pixels(image: np.ndarray) -> np.ndarray:
    """Floats are stretched to fill the range; if any is negative, zero becomes mid-grey."""
    if image.dtype == np.uint8:
        return image
    image = np.nan_to_num(image.astype(np.float64), posinf=0, neginf=0)
    scale, offset = (127, 128) if image.min() < 0 else (255, 0)
    return (image / (np.abs(image).max() or 1) * scale + offset).astype(np.uint8)


def _images(images: np.ndarray, tag: str, limit: int) -> bytes:
    encoding.check_images(tag, images.shape)
    sizes = dict(zip(["height", "width", "colorspace"], images.shape[1:]))
    values = [
        {
            "tag": f"{tag}/image/{number}" if limit > 1 else f"{tag}/image",
            "image": {**sizes, "encoded_image_string": encoding.png(_pixels(image))},
        }
        for number, image in enumerate(images[:limit])
    ]
    return encoding.serialized(values)


SCALAR = _bytes_op("ScalarSummary", lambda x, tag: encoding.serialized([encoding.scalar(tag, x)]))
TEXT = _bytes_op("TextSummary", lambda x, tag: encoding.serialized([encoding.strings(tag, x)]))
HISTOGRAM, IMAGE = _bytes_op("HistogramSummary", _histogram), _bytes_op("ImageSummary", _images)
MERGE = _bytes_op("MergeSummary", lambda *parts: b"".join(x for part in parts for x in part.flat))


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
    return _summary(SCALAR, name, tensor, collections, family)


def histogram(name: str, values: Any, collections: Any = None, family: str | None = None) -> Tensor:
    return _summary(HISTOGRAM, name, values, collections, family)


def text(name: str, tensor: Any, collections: Any = None) -> Tensor:
    return _summary(TEXT, name, tensor, collections)


def image(
    name: str, tensor: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None
) -> Tensor:
    return _summary(IMAGE, name, tensor, collections, family, limit=max_outputs)


def merge(inputs: Iterable[Any], collections: Any = None, name: str | None = None) -> Tensor:
    parts = [checked("merge", part, is_text=True) for part in nest.flatten(list(inputs))]
    merged = apply(MERGE, *parts, name=name or "Merge/MergeSummary")
    get_default_graph().add_to_collections(collections or [], merged)
    return merged


def merge_all(
    key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None
) -> Tensor | None:
    summaries = get_default_graph().get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None


class FileWriter:
    def __init__(
        self,
        logdir: str | os.PathLike[str],
        graph: Graph | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Listing | None = None,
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
        if hasattr(summary, "SerializeToString"):
            summary = summary.SerializeToString()
        if not isinstance(summary, bytes):
            raise TypeError(
                f"add_summary takes what sess.run(summary_op) returns, not {summary!r:.80}"
            )
        self._add(global_step, summary=summary)

    def add_graph(
        self, graph: Graph | None, global_step: Any = None, graph_def: Listing | None = None
    ) -> None:
        given = graph or graph_def
        graph = given.graph if isinstance(given, Listing) else given
        if not isinstance(graph, Graph):
            raise TypeError(f"add_graph takes a graph, such as sess.graph, not {graph!r:.80}")
        self._add(global_step, graph_def=encoding.graph_def({"": graph}))

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        warnings.warn("minitf collects no run metadata, so none is written", stacklevel=2)

    def get_logdir(self) -> str:
        return os.fsdecode(self._logdir)

    def flush(self) -> None:
        """Nothing is ever held back."""

    def close(self) -> None:
        self._file.close()

    def reopen(self) -> None:
        if not self._file.close.alive:
            self._file = EventFile(self._logdir, self._suffix)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
