"""`tf.contrib.summary`: the summaries of eager 1.x, which are dated by the global step."""

import contextlib
from collections.abc import Callable
from typing import Any

from ...base.help import documented
from ...core.context import executing_eagerly
from ...v2 import summary
from ..schedules import get_or_create_global_step

__all__ = [
    "always_record_summaries",
    "create_file_writer",
    "flush",
    "histogram",
    "image",
    "never_record_summaries",
    "record_summaries_every_n_global_steps",
    "scalar",
]

create_file_writer, flush = summary.create_file_writer, summary.flush


def always_record_summaries() -> contextlib.AbstractContextManager[Any]:
    """A block in which every summary is written."""
    return summary.record_if(True)


def never_record_summaries() -> contextlib.AbstractContextManager[Any]:
    """A block in which no summary is written."""
    return summary.record_if(False)


def record_summaries_every_n_global_steps(
    n: int, global_step: Any = None
) -> contextlib.AbstractContextManager[Any]:
    """A block in which summaries are written when the global step is a multiple of n."""
    step = get_or_create_global_step() if global_step is None else global_step
    return summary.record_if(lambda: step % n == 0)


def _dated(write: Callable[..., Any]) -> Callable[..., Any]:
    def record(name: str, tensor: Any, *, family: str | None = None, step: Any = None) -> Any:
        if not executing_eagerly():
            raise NotImplementedError("In a graph, use tf.summary in place of tf.contrib.summary.")
        name = f"{family}/{name}" if family else name
        return write(name, tensor, step=get_or_create_global_step() if step is None else step)

    return documented(record, write.__name__, f"Write a {write.__name__} at the global step.")


scalar, histogram, image = _dated(summary.scalar), _dated(summary.histogram), _dated(summary.image)
