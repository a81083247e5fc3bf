"""`keras.utils.Sequence`, which Keras 3 calls `PyDataset`."""

from collections.abc import Iterator
from typing import Any


class PyDataset:
    """Batches by number: subclasses write `__len__` and `__getitem__`. It is read in one thread."""

    def __init__(
        self, workers: int = 1, use_multiprocessing: bool = False, max_queue_size: int = 10
    ) -> None:
        pass

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def on_epoch_begin(self) -> None:
        """Called before each pass over the batches."""

    def on_epoch_end(self) -> None:
        """Called after each epoch: the place to shuffle."""
