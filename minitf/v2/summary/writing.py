"""TensorFlow 2's summaries: each call writes one event to the default writer, if there is one.

In a `tf.function` the writing is an op, which runs at every call with that call's step and data.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import ShapeError
from ...core.apply import apply
from ...core.context import context
from ...core.convert import as_tensor
from ...core.function import Function
from ...core.graph import Graph
from ...core.tensor import Tensor
from ...core.trace import Trace
from ...ops.size_arithmetic import of_rank
from ...ops.summary import encoding
from ...ops.summary.ops import WRITE, checked
from ..scopes import eager_scope
from .events import EventFile


class _Defaults(threading.local):
    writer: SummaryWriter | None = None
    step: Any = None
    condition: Any = True
    traces_graphs = True
    earlier_traces: weakref.WeakSet[Trace] | None = None  # while trace_on is in force

    @contextlib.contextmanager
    def using(self, **settings: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in settings}
        vars(self).update(settings)
        try:
            yield
        finally:
            vars(self).update(before)


_defaults = _Defaults()


class SummaryWriter:
    """An event file in a log folder. Summaries go to the writer that is the default."""

    def __init__(self, file: EventFile | None) -> None:
        self.file = file

    def _settings(self, step: Any) -> dict[str, Any]:
        return {"writer": self} | ({} if step is None else {"step": step})

    @contextlib.contextmanager
    def as_default(self, step: Any = None) -> Iterator[SummaryWriter]:
        """A block whose summaries go to this writer, by default at `step`."""
        with _defaults.using(**self._settings(step)):
            yield self

    def set_as_default(self, step: Any = None) -> None:
        """Send this thread's summaries to this writer from now on, by default at `step`."""
        vars(_defaults).update(self._settings(step))

    def flush(self) -> None:
        """Nothing is ever held back."""

    init = flush

    def close(self) -> None:
        """Close the event file."""
        if self.file is not None:
            self.file.close()


def create_file_writer(
    logdir: str | os.PathLike[str],
    max_queue: int | None = None,
    flush_millis: int | None = None,
    filename_suffix: str | None = None,
    name: str | None = None,
) -> SummaryWriter:
    """A writer of a new event file in `logdir`, for `tensorboard --logdir` to show.

    >>> import os, tempfile
    >>> with tempfile.TemporaryDirectory() as logs:
    ...     tf.summary.create_file_writer(logs).close()
    ...     os.listdir(logs)[0][:19]
    'events.out.tfevents'
    """
    if logdir is None:
        raise ValueError("A summary writer needs a logdir")
    return SummaryWriter(EventFile(logdir, filename_suffix or ".v2"))


def create_noop_writer() -> SummaryWriter:
    """A writer that writes nothing."""
    return SummaryWriter(None)


def flush(writer: SummaryWriter | None = None, name: str | None = None) -> None:
    """Nothing is ever held back."""


def record_if(condition: Any) -> contextlib.AbstractContextManager[None]:
    """A block that writes summaries only if `condition`, a bool or a function, holds."""
    return _defaults.using(condition=condition)


def should_record_summaries() -> Tensor:
    """Whether a summary would be written now, as a bool tensor."""
    condition = _defaults.condition
    if _defaults.writer is None or _defaults.writer.file is None:
        return as_tensor(False)
    return as_tensor(condition() if callable(condition) else condition, dtypes.bool)


def set_step(step: Any) -> None:
    """Set the step, a number or a variable, of summaries that are given none."""
    _defaults.step = step


def get_step() -> Any:
    """The step of summaries that are given none, or None."""
    return _defaults.step


Encoder = Callable[[str, np.ndarray], dict[str, Any]]


def _write(encoder: Encoder, name: str, data: Any, step: Any, description: str | None) -> Tensor:
    writer, wanted = _defaults.writer, should_record_summaries()
    if writer is None or (wanted.array is not None and not wanted.array):
        return wanted
    step = _defaults.step if step is None else step
    if step is None:
        raise ValueError("No step set: pass step=, or call tf.summary.experimental.set_step")
    tag = (context.graph.scope if context.graph else eager_scope()) + name

    def encode(array: np.ndarray) -> dict[str, Any]:
        value = encoder(tag, array)
        if description:
            value.setdefault("metadata", {})["summary_description"] = description
        return value

    return apply(WRITE, wanted, as_tensor(step), data, file=writer.file, encode=encode)


def scalar(name: str, data: Any, step: Any = None, description: str | None = None) -> Tensor:
    """Write one number at a step, if there is a default writer. Returns whether it did.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as logs:
    ...     with tf.summary.create_file_writer(logs).as_default() as writer:
    ...         print(bool(tf.summary.scalar("loss", 0.5, step=1)))
    ...     writer.close()
    True
    """
    data = checked(name, data)
    if data.spec.size not in (None, 1):
        raise ShapeError(f"The summary {name!r} takes one number, not {data.spec}")
    return _write(encoding.scalar, name, data, step, description)


def histogram(
    name: str,
    data: Any,
    step: Any = None,
    buckets: int | None = None,
    description: str | None = None,
) -> Tensor:
    """Write the distribution of a tensor's values at a step."""
    encoder = functools.partial(encoding.histogram, buckets=int(buckets or encoding.BUCKETS))
    return _write(encoder, name, checked(name, data), step, description)


def text(name: str, data: Any, step: Any = None, description: str | None = None) -> Tensor:
    """Write a string, or a table of strings, at a step. TensorBoard shows it as Markdown."""
    return _write(encoding.strings, name, checked(name, data, is_text=True), step, description)


def image(
    name: str, data: Any, step: Any = None, max_outputs: int = 3, description: str | None = None
) -> Tensor:
    """Write the first images of (batch, height, width, channels) at a step. Floats run from 0 to 1,
    and integers over their dtype's positive range."""

    def encoder(tag: str, images: np.ndarray) -> dict[str, Any]:
        encoding.check_images(tag, images.shape)
        images = images[:max_outputs]
        if images.dtype != np.uint8:
            white = np.iinfo(images.dtype).max if images.dtype.kind in "iu" else 1
            images = (np.clip(np.nan_to_num(images / white), 0, 1) * 255.5).astype(np.uint8)
        sizes = [b"%d" % images.shape[2], b"%d" % images.shape[1]]
        return encoding.strings(
            tag, np.array([*sizes, *map(encoding.png, images)], object), "images"
        )

    return _write(encoder, name, checked(name, data), step, description)


def audio(
    name: str,
    data: Any,
    sample_rate: Any,
    step: Any = None,
    max_outputs: int = 3,
    encoding: str | None = None,
    description: str | None = None,
) -> Tensor:
    """Write the first sounds of (batch, frames, channels), floats from -1 to 1, at a step."""
    if encoding not in (None, "wav"):
        raise ValueError(f"The only encoding of sound is 'wav', not {encoding!r}")
    data = of_rank(checked(name, data), 3, "sounds (batch, frames, channels)")
    encoder = functools.partial(_sounds, rate=int(sample_rate), limit=max_outputs)
    return _write(encoder, name, data, step, description)


def _sounds(tag: str, sounds: np.ndarray, rate: int, limit: int) -> dict[str, Any]:
    labelled = np.array([[encoding.wav(sound, rate), b""] for sound in sounds[:limit]], object)
    value = encoding.strings(tag, labelled.reshape(-1, 2), "audio")
    value["metadata"]["plugin_data"]["content"] = b"\x10\x0b"  # a message that says "WAV"
    return value


def graph(graph_data: Graph) -> bool:
    """Write a graph, such as `f.get_concrete_function(...).graph`."""
    return _write_graphs({"": graph_data}, 0)


def _write_graphs(graphs: Mapping[str, Graph], step: Any) -> bool:
    file = _defaults.writer.file if _defaults.writer else None
    if file is not None:
        file.add(step, graph_def=encoding.graph_def(graphs))
    return file is not None


def _traces() -> list[tuple[str, Trace]]:
    # Asking the collector spares every tf.function call from having to report to this module.
    functions = [x for x in gc.get_objects() if issubclass(type(x), Function)]
    return [(f._name, trace) for f in functions for trace in f._traces.values()]


def trace_on(
    graph: bool = True, profiler: bool = False, profiler_outdir: str | None = None
) -> None:
    """Note the functions that are traced from now on, for `trace_export`."""
    if profiler:
        warnings.warn("minitf writes no profile for TensorBoard, only graphs", stacklevel=2)
    _defaults.earlier_traces = weakref.WeakSet(trace for _, trace in _traces())
    _defaults.traces_graphs = graph


def trace_off() -> None:
    """Stop noting traces, and write none."""
    _defaults.earlier_traces = None


def trace_export(name: str, step: Any = None, profiler_outdir: str | None = None) -> None:
    """Write the graphs of the functions that were traced since `trace_on`."""
    earlier = _defaults.earlier_traces
    if earlier is None:
        raise ValueError("Must enable trace before export: call tf.summary.trace_on() first")
    trace_off()
    if not _defaults.traces_graphs:
        return
    graphs = {
        f"{name}/{function.strip('<>')}/": trace.graph
        for function, trace in _traces()
        if trace not in earlier
    }
    if graphs:
        _write_graphs(graphs, _defaults.step if step is None else step)
    else:
        warnings.warn(
            "No tf.function was traced since trace_on, so there is no graph", stacklevel=2
        )
