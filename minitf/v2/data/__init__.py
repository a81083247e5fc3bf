"""`tf.data`.

chunks      elements as rows that are picked from a source, and gathered only when asked for
stages      what shuffle, batch and the rest do to a stream of chunks
structure   the nest of specs that describes an element
running     the values of the symbolic tensors that a dataset mentions
functions   the functions given to map and filter, as plans
recipe, sources, dataset    the Dataset class, from the inside out
iterator    reading one
tables      datasets of CSV files
"""

from types import SimpleNamespace
from typing import Any

from ..missing import refuser
from .dataset import Dataset, TextLineDataset
from .iterator import Iterator, NumpyIterator
from .recipe import AUTOTUNE
from .recipe import INFINITE as INFINITE_CARDINALITY
from .recipe import UNKNOWN as UNKNOWN_CARDINALITY
from .structure import DatasetSpec
from .tables import CsvDataset, make_csv_dataset

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "Dataset",
    "DatasetSpec",
    "Iterator",
    "NumpyIterator",
    "Options",
    "TextLineDataset",
    "experimental",
]
__getattr__ = refuser("data")


class Options(SimpleNamespace):
    """Hints about threads and order, none of which changes what minitf yields."""

    def __init__(self) -> None:
        groups = "autotune experimental_distribute experimental_optimization threading"
        super().__init__(**{name: SimpleNamespace() for name in groups.split()})


def _map_and_batch(
    map_func: Any,
    batch_size: Any,
    num_parallel_batches: Any = None,
    drop_remainder: Any = False,
    num_parallel_calls: Any = None,
) -> Any:
    return lambda dataset: dataset.map(map_func).batch(batch_size, drop_remainder)


def _shuffle_and_repeat(buffer_size: Any, count: Any = None, seed: int | None = None) -> Any:
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)


experimental = SimpleNamespace(
    AUTOTUNE=AUTOTUNE,
    INFINITE_CARDINALITY=INFINITE_CARDINALITY,
    UNKNOWN_CARDINALITY=UNKNOWN_CARDINALITY,
    Counter=Dataset.counter,
    CsvDataset=CsvDataset,
    make_csv_dataset=make_csv_dataset,
    cardinality=Dataset.cardinality,
    get_single_element=Dataset.get_single_element,
    map_and_batch=_map_and_batch,
    shuffle_and_repeat=_shuffle_and_repeat,
    unbatch=lambda: Dataset.unbatch,
)
