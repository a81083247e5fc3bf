"""`tf.data`.

chunks      elements as rows that are picked from a source, and gathered only when asked for
stages      what shuffle, batch and the rest do to a stream of chunks; sizes, to its length
structure   the nest of specs that describes an element; composites batches sparse and ragged ones
running     the values of the symbolic tensors that a dataset mentions
functions   the functions given to map and filter, as plans
iterator    reading a dataset; history lets an iterator resume
recipe, sources, transformations, mixing, dataset    the Dataset class, from the inside out
files, readers, tables    datasets of lines, records and CSV rows
"""

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from ..missing import refuser
from .dataset import Dataset, DatasetSpec
from .iterator import Iterator, NumpyIterator
from .readers import FixedLengthRecordDataset, TextLineDataset, TFRecordDataset
from .recipe import AUTOTUNE
from .sizes import INFINITE as INFINITE_CARDINALITY
from .sizes import UNKNOWN as UNKNOWN_CARDINALITY
from .tables import CsvDataset, make_csv_dataset

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "Dataset",
    "DatasetSpec",
    "FixedLengthRecordDataset",
    "Iterator",
    "NumpyIterator",
    "Options",
    "TFRecordDataset",
    "TextLineDataset",
    "experimental",
]
__getattr__ = refuser("data")

Transformation = Callable[[Dataset], Dataset]


class Options(SimpleNamespace):
    """Hints about threads and order, none of which changes what minitf yields."""

    def __init__(self) -> None:
        groups = "autotune experimental_distribute experimental_optimization threading"
        super().__init__(**{name: SimpleNamespace() for name in groups.split()})


def map_and_batch(
    map_func: Any,
    batch_size: Any,
    num_parallel_batches: Any = None,
    drop_remainder: Any = False,
    num_parallel_calls: Any = None,
) -> Transformation:
    """`map` and then `batch`, to give to `Dataset.apply`."""
    return lambda dataset: dataset.map(map_func).batch(batch_size, drop_remainder)


def shuffle_and_repeat(buffer_size: Any, count: Any = None, seed: Any = None) -> Transformation:
    """`shuffle` and then `repeat`, to give to `Dataset.apply`."""
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)


def _for_apply(name: str, method: Callable[..., Dataset]) -> Callable[..., Transformation]:
    """The older form of a method: it takes the same arguments, and its result takes the dataset."""

    def older(*args: Any, **kwargs: Any) -> Transformation:
        return lambda dataset: method(dataset, *args, **kwargs)

    older.__name__ = older.__qualname__ = name
    older.__doc__ = f"`Dataset.{method.__name__}`, to give to `Dataset.apply`."
    parameters = list(inspect.signature(method).parameters.values())
    vars(older)["__signature__"] = inspect.Signature(parameters[1:])
    return older


_OLDER = "bucket_by_sequence_length group_by_window rejection_resample scan take_while unbatch"
experimental = SimpleNamespace(
    AUTOTUNE=AUTOTUNE,
    INFINITE_CARDINALITY=INFINITE_CARDINALITY,
    UNKNOWN_CARDINALITY=UNKNOWN_CARDINALITY,
    Counter=Dataset.counter,
    CsvDataset=CsvDataset,
    make_csv_dataset=make_csv_dataset,
    cardinality=Dataset.cardinality,
    get_single_element=Dataset.get_single_element,
    choose_from_datasets=Dataset.choose_from_datasets,
    sample_from_datasets=Dataset.sample_from_datasets,
    map_and_batch=map_and_batch,
    shuffle_and_repeat=shuffle_and_repeat,
    dense_to_ragged_batch=_for_apply("dense_to_ragged_batch", Dataset.ragged_batch),
    **{name: _for_apply(name, getattr(Dataset, name)) for name in _OLDER.split()},
)
