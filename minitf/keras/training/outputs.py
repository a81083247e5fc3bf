"""What `predict` returns: the outputs of all batches, joined."""

from typing import Any

import numpy as np

import minitf as tf

from ...base import nest

LARGE = 64 << 10  # bytes of a batch's output


class Outputs:
    """Large arrays go to their final place at once, if the number of batches is known. The next
    batch then gets the same memory, still in the cache, and the whole is never held twice."""

    def __init__(self, batches: int | None) -> None:
        self._batches, self._parts = batches or 0, list[Any]()
        self._room, self._filled = np.empty(0), 0

    def append(self, output: Any) -> None:
        if not self._parts and type(output) is np.ndarray and output.ndim:
            if not self._filled and self._batches > 1 and output.nbytes >= LARGE:
                rows = self._batches * len(output)
                self._room = np.empty((rows, *output.shape[1:]), output.dtype)
            place = self._room[self._filled : self._filled + len(output)]
            if output.size and (place.shape, place.dtype) == (output.shape, output.dtype):
                place[...] = output
                self._filled += len(output)
                return
        self._parts.append(output)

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
