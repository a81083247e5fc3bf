"""Sequences of different lengths as one array, and one long series as windows."""

from typing import Any

import numpy as np

import minitf as tf

from ...core.tensor import Tensor
from ..config import one_of
from ..training.feeds import positive
from ..training.py_dataset import PyDataset


def pad_sequences(
    sequences: Any,
    maxlen: int | None = None,
    dtype: Any = "int32",
    padding: str = "pre",
    truncating: str = "pre",
    value: Any = 0.0,
) -> np.ndarray:
    """Sequences of different lengths as one array of (count, maxlen).

    Short ones are filled with `value`, and long ones cut, at the start or ("post") the end.

    >>> tf.keras.utils.pad_sequences([[1, 2, 3], [4]], maxlen=2).tolist()
    [[2, 3], [0, 4]]
    """
    pads_start = one_of(padding, ("pre", "post"), "padding") == "pre"
    cuts_start = one_of(truncating, ("pre", "post"), "truncating") == "pre"
    if not all(hasattr(x, "__len__") for x in sequences):
        raise ValueError("`sequences` must be a list of sequences, such as [[1, 2], [3]]")
    if isinstance(value, str) and np.dtype(dtype).kind not in "OSU":
        raise ValueError(f"To pad with the text {value!r}, pass dtype=object")
    maxlen = max(map(len, sequences), default=0) if maxlen is None else maxlen
    step_shape = next((np.shape(x)[1:] for x in sequences if len(x)), ())
    padded = np.full((len(sequences), maxlen, *step_shape), value, dtype)
    for number, sequence in enumerate(sequences):
        if length := min(len(sequence), maxlen):
            kept = np.asarray(sequence[-length:] if cuts_start else sequence[:length], dtype)
            if kept.shape[1:] != step_shape:
                raise ValueError(
                    f"Sequence {number} has steps of {kept.shape[1:]}, not {step_shape}"
                )
            padded[number, slice(-length, None) if pads_start else slice(length)] = kept
    return padded


def timeseries_dataset_from_array(
    data: Any,
    targets: Any,
    sequence_length: int,
    sequence_stride: int = 1,
    sampling_rate: int = 1,
    batch_size: int | None = 128,
    shuffle: bool = False,
    seed: int | None = None,
    start_index: int | None = None,
    end_index: int | None = None,
) -> Any:
    """Sliding windows. `targets[i]` belongs to the window that starts at `data[i]`."""
    steps = np.arange(positive(sequence_length, "sequence_length"))
    steps *= positive(sampling_rate, "sampling_rate")
    series = np.asarray(data)[start_index:end_index]
    labels = None if targets is None else np.asarray(targets)[start_index:end_index]
    count = min(len(series) - steps[-1], len(series if labels is None else labels))
    starts = np.arange(0, count, positive(sequence_stride, "sequence_stride"))
    if shuffle:
        seed = np.random.randint(10**6) if seed is None else seed
        np.random.RandomState(seed).shuffle(starts)
    dataset = tf.data.Dataset.from_tensor_slices(starts)
    if shuffle:
        dataset = dataset.shuffle(8 * batch_size if batch_size else 1024, seed)

    def cut(start: Tensor) -> Any:
        window = tf.gather(series, start[..., None] + steps)
        return window if labels is None else (window, tf.gather(labels, start))

    return (dataset.batch(batch_size) if batch_size else dataset).map(cut)


class TimeseriesGenerator(PyDataset):
    """Batches of the `length` steps before each target."""

    def __init__(
        self,
        data: Any,
        targets: Any,
        length: int,
        sampling_rate: int = 1,
        stride: int = 1,
        start_index: int = 0,
        end_index: int | None = None,
        shuffle: bool = False,
        reverse: bool = False,
        batch_size: int = 128,
    ) -> None:
        if len(data) != len(targets):
            raise ValueError(f"There are {len(data)} steps of data, but {len(targets)} targets")
        self.data, self.targets = np.asarray(data), np.asarray(targets)
        self.length, self.shuffle, self.batch_size = length, shuffle, batch_size
        self._ends = range(
            start_index + length, len(data) if end_index is None else end_index + 1, stride
        )
        self._steps = np.arange(-length, 0, sampling_rate)[:: -1 if reverse else 1]
        if not self._ends:
            raise ValueError(f"No window of length={length} with a target fits in the data")

    def __len__(self) -> int:
        return -(-len(self._ends) // self.batch_size)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        ends = np.array(
            self._ends[range(0, len(self._ends), self.batch_size)[index] :][: self.batch_size]
        )
        if self.shuffle:
            ends = np.random.randint(self._ends.start, self._ends.stop, self.batch_size)
        return self.data[ends[:, None] + self._steps], self.targets[ends]
