"""`tf.summary`: numbers, histograms, pictures and text for TensorBoard.

events      the file
writing     TensorFlow 2's writers and summary functions
"""

from types import SimpleNamespace

from ..missing import refuser
from . import writing
from .writing import (
    SummaryWriter,
    audio,
    create_file_writer,
    create_noop_writer,
    flush,
    graph,
    histogram,
    image,
    record_if,
    scalar,
    should_record_summaries,
    text,
    trace_export,
    trace_off,
    trace_on,
)

__all__ = [
    "SummaryWriter",
    "audio",
    "create_file_writer",
    "create_noop_writer",
    "experimental",
    "flush",
    "graph",
    "histogram",
    "image",
    "record_if",
    "scalar",
    "should_record_summaries",
    "text",
    "trace_export",
    "trace_off",
    "trace_on",
]

experimental = SimpleNamespace(get_step=writing.get_step, set_step=writing.set_step)
__getattr__ = refuser("summary")
