"""A feed turns arrays, a dataset, a generator or a Sequence into batches that a plan accepts.

A batch is a flat tuple of contiguous arrays. How they nest into (x, y, sample_weight) is the
feed's `layout`, which is worked out once and not for each step.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

import minitf as tf

from ...base import dtypes, nest
from ...base.literals import canonical, to_array
from ...core.tensor import Tensor
from ...ops.array.composites import CompositeTensor
from ...ops.random import seeded
from ..config import floatx

Batch = tuple[Any, ...]

DEFAULT_BATCH_SIZE = 32
CHUNK_BYTES = 1 << 16  # of shuffled rows gathered at a time: few enough to be used from the cache
ARGUMENTS = ("x", "y", "sample_weight")


class Expected(NamedTuple):
    """What a model says about its data."""

    inputs: int = 0  # how many it declares, or 0
    outputs: int = 0
    keeps_floats: bool = False  # whether they stay as wide as they come, and do not become floatx


def unpack_x_y_sample_weight(data: Any) -> tuple[Any, Any, Any]:
    """A batch as `(x, y, sample_weight)`, with None for what it lacks."""
    parts = tuple(data) if isinstance(data, tuple | list) else (data,)
    if not 1 <= len(parts) <= 3:
        raise ValueError(
            f"Data comes as x, (x, y) or (x, y, sample_weight), not {len(parts)} parts"
        )
    return (*parts, None, None)[:3]  # type: ignore[return-value]


def pack_x_y_sample_weight(x: Any, y: Any = None, sample_weight: Any = None) -> Any:
    """A batch in its shortest form: `x`, `(x, y)` or `(x, y, sample_weight)`."""
    if sample_weight is not None:
        return x, y, sample_weight
    if y is not None:
        return x, y
    return (x,) if isinstance(x, tuple | list) else x


class Layout:
    """How a batch's arrays nest. A ragged or sparse tensor is several arrays, which its spec
    puts together: its own, or the next of `specs`."""

    def __init__(self, data: Any, specs: Iterable[Any] = ()) -> None:
        remaining = iter(specs)

        def mark(leaf: Any) -> Any:
            if isinstance(leaf, CompositeTensor):
                return next(remaining, None) or leaf._type_spec()
            return None if leaf is None else ...

        self._shell = nest.map_structure(mark, data)
        self.key = nest.outline(self._shell, lambda leaf: leaf)

    def nested(self, arrays: Iterable[Any]) -> Any:
        remaining = iter(arrays)

        def fill(mark: Any) -> Any:
            if isinstance(mark, nest.Composite):
                return mark._with_components([next(remaining) for _ in mark._components()])
            return mark and next(remaining)

        return nest.map_structure(fill, self._shell)


def flat(data: Any, expand_composites: bool = True) -> Batch:
    return tuple([leaf for leaf in nest.flatten(data, expand_composites) if leaf is not None])


def _composites(data: Any) -> list[Any]:
    return [leaf for leaf in nest.flatten(data) if isinstance(leaf, nest.Composite)]


def _as_array(value: Any, argument: str, keeps_floats: bool) -> np.ndarray:
    if hasattr(value, "to_numpy"):  # pandas, where a Series is a column
        value = value.to_numpy().reshape(len(value), -1)
    try:
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        may_be_text = argument == "x" and array.dtype.kind in "OSU"
        if may_be_text and all(isinstance(x, str | bytes) for x in array.flat):
            return to_array(array)[0]
        is_kept = array.dtype.kind in ("iubf" if keeps_floats else "iub")
        return canonical(array, dtypes.as_dtype(array.dtype.name if is_kept else floatx()))
    except (TypeError, ValueError) as error:
        raise ValueError(f"`{argument}` must be numbers in rows of one length: {error}") from None


def _holds_arrays(items: Sequence[Any], parts: int) -> bool:
    if parts and len(items) > 1:
        return len(items) == parts or (parts > 1 and _holds_arrays(items, 0))
    first: Any = items
    while isinstance(first, list | tuple) and first:
        first = first[0]
    return not (np.isscalar(first) or isinstance(first, list | tuple))


def _as_arrays(value: Any, argument: str, keeps_floats: bool, parts: int = 0) -> Any:
    """`parts` is how many inputs or outputs the model has, if it says. That settles whether a
    list holds several arrays, or the rows of one."""
    if value is None or isinstance(value, nest.Composite):
        return value
    if isinstance(value, Mapping):
        return {key: _as_arrays(part, argument, keeps_floats) for key, part in value.items()}
    if isinstance(value, list | tuple) and _holds_arrays(value, parts):
        arrays = [_as_arrays(part, argument, keeps_floats) for part in value]
        return arrays if isinstance(value, list) else tuple(arrays)
    return _as_array(value, argument, keeps_floats)


def _class_number(key: Any) -> int:
    """Keys may be text, since JSON has no others."""
    is_number = isinstance(key, Real | np.bool_) and float(key).is_integer()
    if not is_number and not (isinstance(key, str) and key.removeprefix("-").isdecimal()):
        raise ValueError(
            f"`class_weight` has the key {key!r}, but its keys must be class numbers, as in `y`"
        )
    return int(key)


def _weighted_by_class(y: Any, weight: Any, class_weight: Any) -> np.ndarray:
    if len(flat(y)) != 1:
        raise ValueError("`class_weight` needs a model with one output, and its labels")
    if not hasattr(class_weight, "items"):
        raise TypeError("`class_weight` is a dict from class numbers to weights")
    (y,) = flat(y)
    if y.ndim > 1:
        y = y.argmax(-1) if y.shape[-1] > 1 else y[..., 0]
    y, by_class = np.round(y), np.ones(y.shape, floatx())
    for key, factor in class_weight.items():
        by_class[y == _class_number(key)] = factor
    return by_class if weight is None else by_class * flat(weight)[0].reshape(y.shape)


def checked_arrays(data: Any, expected: Expected, class_weight: Any = None) -> Any:
    """The data as arrays with equally many rows."""
    parts = expected.inputs, expected.outputs, expected.outputs
    x, y, weight = arrays = [
        _as_arrays(given, argument, expected.keeps_floats, count)
        for given, argument, count in zip(unpack_x_y_sample_weight(data), ARGUMENTS, parts)
    ]
    counts = [
        (name, tuple(array.shape[:1]))
        for name, part in zip(ARGUMENTS, arrays)
        for array in flat(part, expand_composites=False)
    ]
    if x is None or len({rows for _, rows in counts}) != 1 or counts[0][1] in ((), (0,)):
        said = [f"`{name}` has {rows[0] if rows else 'no batch axis'}" for name, rows in counts]
        found = ", ".join(dict.fromkeys(said))
        raise ValueError(
            "Data cardinality is ambiguous: all arrays need the same number of samples, and at "
            f"least one, but {found or '`x` is None'}"
        )
    if class_weight is not None:
        weight = _weighted_by_class(y, weight, class_weight)
    return pack_x_y_sample_weight(x, y, weight)


def _shuffler() -> np.random.Generator:
    """Seeded from the library's own stream, so that `tf.random.set_seed` repeats a run."""
    return np.random.default_rng(int(seeded.uniform([], 0, 2**31 - 1, dtypes.int32)))


class Feed:
    """With a limit on its steps, an epoch goes on from where the last one stopped."""

    layout: Layout  # known once there has been a batch
    steps: int | None = None  # in one pass, if that is known
    is_endless = False
    _rest: Iterator[Batch] = iter(())

    def _one_pass(self) -> Iterator[Batch]:
        raise NotImplementedError

    def epoch(self, limit: int | None) -> Iterator[Batch]:
        """Nothing is read until a batch is asked for, since a callback may yet change the data."""
        if limit is None and self.is_endless:
            raise ValueError("The dataset repeats for ever, so give `steps_per_epoch` or `steps`")
        return itertools.islice(itertools.chain.from_iterable(self._stretches()), limit)

    def _stretches(self) -> Iterator[Iterable[Batch]]:
        if first := list(itertools.islice(self._rest, 1)):
            yield first
        else:
            self._rest = self._one_pass()
        yield self._rest
        if not hasattr(self, "layout"):
            raise ValueError("The data has no batches. Is it a generator that was used up before?")

    def end_epoch(self, count: int) -> None:
        """Told that an epoch has ended, after so many batches."""

    def restart(self) -> None:
        self._rest = iter(())


class ArrayFeed(Feed):
    def __init__(self, data: Any, batch_size: int | None, limit: int | None, shuffle: Any) -> None:
        self.data, self.layout, self._arrays = data, Layout(data), flat(data)
        self._rows = len(self._arrays[0])
        if batch_size is None:
            batch_size = math.ceil(self._rows / limit) if limit else DEFAULT_BATCH_SIZE
        self._size = min(positive(batch_size, "batch_size"), self._rows)
        self.steps = math.ceil(self._rows / self._size)
        self._shuffler = _shuffler() if shuffle else None

    def _one_pass(self) -> Iterator[Batch]:
        if self._shuffler is None:
            return self._cut(self._arrays)
        order = self._shuffler.permutation(self._rows)
        batch_bytes = sum(array[: self._size].nbytes for array in self._arrays)
        chunk = self._size * (1 + CHUNK_BYTES // max(batch_bytes, 1))
        return itertools.chain.from_iterable(
            self._cut([array.take(order[at : at + chunk], 0) for array in self._arrays])
            for at in range(0, self._rows, chunk)
        )

    def _cut(self, arrays: Any) -> Iterator[Batch]:
        """Views, made by NumPy's own iteration so that no Python runs between two batches."""
        if len(arrays[0]) <= self._size:
            return iter([tuple(arrays)])
        count, extra = divmod(len(arrays[0]), self._size)
        end = count * self._size
        whole = zip(*[a[:end].reshape(count, self._size, *a.shape[1:]) for a in arrays])
        return itertools.chain(whole, [tuple([a[end:] for a in arrays])] if extra else [])


class StreamFeed(Feed):
    """Anything that gives ready batches when it is iterated over."""

    _specs: Sequence[Any] = ()  # of the ragged and sparse parts of a batch, if they are declared

    def __init__(self, source: Any, expected: Expected, class_weight: Any) -> None:
        self._source, self._expected, self._class_weight = source, expected, class_weight
        self.steps = self._length()

    def _length(self) -> int | None:
        return len(self._source) if hasattr(self._source, "__len__") else None

    def _elements(self) -> Iterable[Any]:
        return self._source

    def _one_pass(self) -> Iterator[Batch]:
        return map(self._as_batch, self._elements())

    def _as_batch(self, element: Any) -> Batch:
        data = checked_arrays(element, self._expected, self._class_weight)
        layout = Layout(data, self._specs)
        if layout.key != vars(self).setdefault("layout", layout).key:
            raise ValueError("The batches of `x` must all be nested in the same way")
        return flat(data)


class DatasetFeed(StreamFeed):
    """A `tf.data.Dataset`, whose elements are all alike and have the dtypes that were chosen."""

    _is_plain = False  # whether the elements are flat tuples of tensors, which need no converting
    _taken = 0  # batches, in all epochs

    def __init__(self, source: Any, expected: Expected, class_weight: Any) -> None:
        self._size = int(source.cardinality())
        super().__init__(source, expected._replace(keeps_floats=True), class_weight)
        self._specs, self.is_endless = _composites(source.element_spec), self._size == -1

    def _length(self) -> int | None:
        return self._size if self._size >= 0 else None

    def _as_batch(self, element: Any) -> Batch:
        if self._is_plain:  # a plan checks the rest of their shapes
            first = element[0].array.shape[:1]
            if first and all(x.array.shape[:1] == first for x in element):
                return element
        is_tuple = type(element) is tuple and len(element) > 1 and self._class_weight is None
        self._is_plain = is_tuple and all(type(x) is Tensor for x in element)
        return super()._as_batch(element)

    def end_epoch(self, count: int) -> None:
        # Keras begins a pass as soon as one ends, even if it then drops it. A seeded shuffle
        # counts the passes, so this decides the order of every later epoch.
        self._taken += count
        if self._size > 0 and self._taken % self._size == 0:
            self._rest = self._one_pass()

    def restart(self) -> None:
        super().restart()
        self._taken = 0


class SequenceFeed(StreamFeed):
    """A `keras.utils.Sequence`: batches by number. Shuffling changes the order of the batches."""

    def __init__(self, source: Any, expected: Expected, class_weight: Any, shuffle: Any) -> None:
        self._shuffler = _shuffler() if shuffle else None
        super().__init__(source, expected, class_weight)

    def _elements(self) -> Iterable[Any]:
        getattr(self._source, "on_epoch_begin", tuple)()
        count = self.steps = len(self._source)
        order = self._shuffler.permutation(count).tolist() if self._shuffler else range(count)
        return map(self._source.__getitem__, order)

    def end_epoch(self, count: int) -> None:
        self._source.on_epoch_end()


def positive(count: Any, argument: str) -> int:
    if not isinstance(count, int | np.integer) or count < 1:
        raise ValueError(f"`{argument}` must be a positive whole number, not {count!r}")
    return int(count)


def is_stream(x: Any) -> bool:
    if nest.is_nested(x) or tf.is_tensor(x) or hasattr(x, "__array__") or hasattr(x, "toarray"):
        return False
    return hasattr(x, "on_epoch_end") or (
        isinstance(x, Iterable) and not isinstance(x, range | str)
    )


def _as_tuples(data: Any) -> Any:
    """A dataset would take a list for one tensor."""
    return tuple(map(_as_tuples, data)) if isinstance(data, list | tuple) else data


def feed_of(
    data: tuple[Any, Any, Any],
    expected: Expected,
    batch_size: int | None = None,
    limit: int | None = None,
    shuffle: Any = False,
    class_weight: Any = None,
) -> Feed:
    x, y, weight = data
    if not is_stream(x):
        data = checked_arrays(data, expected, class_weight)
        if not _composites(data):
            return ArrayFeed(data, batch_size, limit, shuffle)
        # Ragged and sparse rows are no views of an array, so a dataset cuts them.
        rows = tf.data.Dataset.from_tensor_slices(_as_tuples(data))
        rows = rows.shuffle(len(rows)) if shuffle else rows
        size = positive(DEFAULT_BATCH_SIZE if batch_size is None else batch_size, "batch_size")
        return DatasetFeed(rows.batch(size), expected, None)
    if y is not None or weight is not None:
        raise ValueError(f"With a {type(x).__name__} as `x`, `y` and weights come in its batches")
    if hasattr(x, "on_epoch_end"):
        return SequenceFeed(x, expected, class_weight, shuffle)
    return (DatasetFeed if hasattr(x, "cardinality") else StreamFeed)(x, expected, class_weight)


def split_off(data: Any, expected: Expected, fraction: float) -> tuple[Any, Any]:
    """The rows to train on, and the last `fraction` of them to validate on."""
    if is_stream(data[0]):
        raise ValueError("`validation_split` needs arrays. For other data, give `validation_data`")
    arrays = unpack_x_y_sample_weight(checked_arrays(data, expected))
    rows = flat(arrays, expand_composites=False)[0].shape[0]
    at = math.floor(rows * (1 - fraction))
    if not 0 < at < rows:
        raise ValueError(f"validation_split={fraction} of {rows} samples leaves one side empty")
    if any(isinstance(x, tf.SparseTensor) for x in _composites(arrays)):
        raise ValueError("`validation_split` cannot cut a sparse tensor: give `validation_data`")

    def part(rows: slice) -> Any:
        return nest.map_structure(lambda array: array if array is None else array[rows], arrays)

    return part(slice(at)), part(slice(at, None))
