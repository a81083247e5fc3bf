"""What `predict` returns: the outputs of all batches, joined."""

from collections.abc import Callable
from typing import Any

import numpy as np

import minitf as tf

from ...base import nest
from ...kernels.runtime.recycled import LARGE, offer


class Outputs:
    """If the number of batches is known, large arrays are computed straight into their final place.

    The threads then share the work of touching new memory, and the whole is never held twice.
    """

    def __init__(self, batches: int | None) -> None:
        self._batches, self._parts = batches or 0, list[Any]()
        self._room, self._filled, self._rows = np.empty(0), 0, 0

    def add(self, run: Callable[[Any], Any], batch: Any) -> None:
        """What the step returns for this batch."""
        offered = offer.place = None if self._parts else self._next(self._rows)
        try:
            output = run(batch)
        finally:
            is_taken, offer.place = offer.place is not offered, None
        if output is offered is not None:
            self._filled += self._rows
        elif is_taken or not self._copied_in(output):  # another value may live in the room now
            self._parts.append(output)

    def _next(self, rows: int) -> np.ndarray:
        return self._room[self._filled : self._filled + rows]

    def _copied_in(self, output: Any) -> bool:
        if self._parts or type(output) is not np.ndarray or not (output.ndim and output.size):
            return False
        if not self._filled and self._batches > 1 and output.nbytes >= LARGE:
            self._rows = len(output)
            self._room = np.empty((self._batches * len(output), *output.shape[1:]), output.dtype)
        place = self._next(len(output))
        if fits := (place.shape, place.dtype) == (output.shape, output.dtype):
            place[...] = output
            self._filled += len(output)
        return fits

    def joined(self) -> Any:
        parts = [self._room[: self._filled]] * bool(self._filled) + self._parts
        if len(parts) == 1:
            return parts[0]
        return _join(*parts) if type(parts[0]) is np.ndarray else nest.map_structure(_join, *parts)


def _join(*batches: Any) -> Any:
    if batches[0] is None:
        return None
    if isinstance(batches[0], nest.Composite):
        is_sparse = isinstance(batches[0], tf.SparseTensor)
        return tf.sparse.concat(0, batches) if is_sparse else tf.concat(batches, 0)
    return np.concatenate(batches) if np.ndim(batches[0]) else np.stack(batches)
