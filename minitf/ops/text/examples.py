"""The ops that turn serialized `Example`s into tensors.

Each wanted feature is first gathered as a *column*: all its values in one flat array, and how many
each record gave. The column is then laid out as a dense, sparse or ragged tensor.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes
from ...base.errors import DTypeError, InvalidArgumentError, ShapeError
from ...compiler.ir import Op, Spec
from ...kernels.uneven import nested_coordinates, splits_for
from . import protos
from .strings import check_strings

LISTS = {"string": "bytes_list", "float32": "float_list", "int64": "int64_list"}
MISSING = -1  # the count of a record that lacks the feature
# Merging has a fixed cost and copies each byte thrice, so it suits many small records.
FEWEST_MERGED, MOST_BYTES_MERGED = 8, 2000  # records; and their bytes for each wanted feature
BYTES_AT_ONCE = 1 << 19  # more would leave the cache
FEW_VALUES = 16  # in a list: they are quicker as Python's numbers than as an array of their own
# Values that mark where one record's end. Data that holds one is read the plain way.
MARKS: dict[str, Any] = {"string": b"\xc1end\xf7", "float32": 2.9007741e38, "int64": -(7**22)}
MARK_KEY = b"\x01end of record"


class Wanted(NamedTuple):
    key: str
    dtype: str
    layout: str  # "fixed", "padded", "sparse" or "ragged"
    shape: tuple[int, ...]  # of a fixed feature, or of one step of a padded one


Column = tuple[np.ndarray, np.ndarray]


def _column(features: Sequence[Any], wanted: Wanted) -> Column:
    """From each record's Feature, or None."""
    field, lists, counts = LISTS[wanted.dtype], [], []
    for feature in features:
        kind = feature and feature.WhichOneof("kind")
        if kind == field:
            lists.append(getattr(feature, field).value)
        elif kind:
            raise InvalidArgumentError(f"Feature {wanted.key!r} is in a {kind}, not a {field}")
        counts.append(len(lists[-1]) if kind else MISSING)
    dtype = dtypes.as_dtype(wanted.dtype).numpy
    if dtype.kind == "O" or max(counts, default=0) < FEW_VALUES:
        values = itertools.chain.from_iterable([x[:] for x in lists])
        return np.fromiter(values, dtype), np.array(counts, np.int64)
    return np.concatenate([np.array(x, dtype) for x in lists]), np.array(counts, np.int64)


def _messages(name: str, records: list[bytes]) -> list[Any]:
    try:
        return [protos.parsed(name, record) for record in records]
    except ValueError as error:
        raise InvalidArgumentError(error) from None


def plain_columns(records: list[bytes], features: Sequence[Wanted]) -> list[Column]:
    maps = [example.features.feature for example in _messages("Example", records)]
    return [_column([found.get(x.key) for found in maps], x) for x in features]


def merged_columns(records: list[bytes], features: Sequence[Wanted]) -> list[Column] | None:
    """The fast path of `plain_columns`, which gives None for anything out of the ordinary.

    Messages that are joined end to end parse as one, with their repeated fields run together. So
    one call into the library lists the keys and values of a whole batch, and one more a column.
    """
    try:
        batch = protos.parsed("MergedExample", _end_of("record").join([*records, b""]))
        keys, values = batch.features.entry.keys[:], batch.features.entry.values
        if len(keys) != len(values):
            return None
        parts = _by_key(keys, values, len(records), [x.key.encode() for x in features])
        return list(map(_merged_column, parts, features))
    except ValueError:
        return None


@functools.cache
def _end_of(what: str) -> bytes:
    """A message that marks the end of a "record", or of a feature of some dtype."""
    if what == "record":
        return protos.message("Example")(features={"feature": {MARK_KEY: {}}}).SerializeToString()
    return protos.message("Feature")(**{LISTS[what]: {"value": [MARKS[what]]}}).SerializeToString()


def _by_key(keys: list[bytes], values: Any, count: int, wanted: list[bytes]) -> list[list[bytes]]:
    """For each wanted key, every record's serialized Feature, which is empty if it has none."""
    width = keys.index(MARK_KEY) + 1
    if keys == keys[:width] * count:  # one writer's records usually list their keys alike
        places = {key: place for place, key in enumerate(keys[:width])}
        return [values[places[key] :: width] if key in places else [b""] * count for key in wanted]
    if keys.count(MARK_KEY) != count or keys[-1] != MARK_KEY:
        raise ValueError("a record is cut short, or holds the mark")
    found, row = {key: [b""] * count for key in wanted}, 0
    for key, value in zip(keys, values[:]):
        if key in found:
            found[key][row] = value
        row += key == MARK_KEY
    return [found[key] for key in wanted]


def _merged_column(parts: list[bytes], wanted: Wanted) -> Column:
    merged = protos.parsed("MergedFeature", _end_of(wanted.dtype).join([*parts, b""]))
    listed, dtype = getattr(merged, LISTS[wanted.dtype]).value, dtypes.as_dtype(wanted.dtype).numpy
    values = np.fromiter(listed[:], object) if dtype.kind == "O" else np.asarray(listed, dtype)
    is_mark = values == np.array(MARKS[wanted.dtype], dtype)
    (counts,) = is_mark.nonzero()
    if len(counts) != len(parts) or len(merged.ListFields()) > 1:
        raise ValueError("a record has another dtype, or holds the mark")
    counts[1:] -= counts[:-1] + 1
    if not counts.all():
        counts[[not part for part in parts]] = MISSING
    if (counts == counts[0]).all():  # NumPy copies rows much faster than it follows a mask
        return values.reshape(len(parts), -1)[:, :-1].ravel(), counts
    return values[~is_mark], counts


def _fixed(column: Column, wanted: Wanted, default: np.ndarray) -> np.ndarray:
    (values, counts), size = column, math.prod(wanted.shape)
    if (counts == size).all():
        return values.reshape(len(counts), *wanted.shape)
    is_given = counts != MISSING
    if wrong := counts[is_given & (counts != size)].tolist():
        raise InvalidArgumentError(
            f"Feature {wanted.key!r} has {wrong[0]} values, where the shape {list(wanted.shape)} "
            f"needs {size}"
        )
    if default.size != size:
        raise InvalidArgumentError(f"Feature {wanted.key!r} is required but could not be found")
    dense = np.empty((len(counts), size), values.dtype)
    dense[:] = default.ravel()
    dense[is_given] = values.reshape(is_given.sum(), size)
    return dense.reshape(len(counts), *wanted.shape)


def _padded(column: Column, wanted: Wanted, filler: np.ndarray) -> np.ndarray:
    (values, counts), size = column, math.prod(wanted.shape)
    if (counts % size).any():
        raise InvalidArgumentError(
            f"Feature {wanted.key!r} does not divide into steps of shape {list(wanted.shape)}"
        )
    longest = counts.max(initial=0)
    dense = np.empty((len(counts), longest), values.dtype)
    dense[:] = filler
    dense[np.arange(longest) < counts[:, None]] = values
    return dense.reshape(len(counts), longest // size, *wanted.shape)


def _sparse(values: np.ndarray, rank: int, *lengths: np.ndarray) -> list[np.ndarray]:
    indices, shape = nested_coordinates(*map(splits_for, lengths))
    return [indices[:, 1 - rank :], values, shape[1 - rank :]]


def _laid_out(column: Column, wanted: Wanted, default: np.ndarray, rank: int) -> list[np.ndarray]:
    """`rank` is 1 for a batch, and 0 for one record, whose results have no axis of records."""
    row: Any = ... if rank else (0, ...)
    if wanted.layout == "fixed":
        return [_fixed(column, wanted, default)[row]]
    values, counts = column[0], np.maximum(column[1], 0)
    if wanted.layout == "padded":
        return [_padded((values, counts), wanted, default)[row]]
    if wanted.layout == "ragged":
        return [values, splits_for(counts)]
    return _sparse(values, rank, counts)


def _specs(serialized: Spec, wanted: Wanted, steps: int = 0) -> list[Spec]:
    """`steps` is 1 for a feature list, which has an axis of steps."""
    if wanted.dtype not in LISTS:
        raise DTypeError(f"a feature is tf.string, tf.float32 or tf.int64, not {wanted.dtype}")
    check_strings(serialized)
    if serialized.shape is None or len(serialized.shape) > 1:
        raise ShapeError("the records must be one string, or a vector of them")
    dtype, rank = dtypes.as_dtype(wanted.dtype), len(serialized.shape) + 1 + steps
    values, splits = Spec(dtype, (None,)), Spec(dtypes.int64, (None,))
    return {
        "fixed": [Spec(dtype, (*serialized.shape, *wanted.shape))],
        "padded": [Spec(dtype, (*serialized.shape, None, *wanted.shape))],
        "sparse": [Spec(dtypes.int64, (None, rank)), values, Spec(dtypes.int64, (rank,))],
        "ragged": [values, *[splits] * (1 + steps)],
    }[wanted.layout]


def _example_specs(serialized: Spec, *defaults: Spec, features: Any) -> tuple[Spec, ...]:
    return tuple(spec for x in features for spec in _specs(serialized, Wanted(*x)))


def _columns(records: list[bytes], features: Sequence[Wanted]) -> list[Column]:
    size = len(records[0]) + 1 if records else 1
    if len(records) > (most := 1 + BYTES_AT_ONCE // size):
        blocks = [
            _columns(records[at : at + most], features) for at in range(0, len(records), most)
        ]
        pairs = (zip(*parts) for parts in zip(*blocks))
        return [(np.concatenate(values), np.concatenate(counts)) for values, counts in pairs]
    is_merged = len(records) >= FEWEST_MERGED and size <= MOST_BYTES_MERGED * len(features)
    return (is_merged and merged_columns(records, features)) or plain_columns(records, features)


def _examples(serialized: np.ndarray, *defaults: np.ndarray, features: Any) -> tuple[Any, ...]:
    features = list(map(Wanted._make, features))
    parts = zip(_columns(serialized.ravel().tolist(), features), features, defaults)
    return tuple(array for part in parts for array in _laid_out(*part, serialized.ndim))


def _list_specs(serialized: Spec, features: Any, required: Any) -> tuple[Spec, ...]:
    lengths = Spec(dtypes.int64, serialized.shape)
    return tuple(x for one in features for x in (*_specs(serialized, Wanted(*one), 1), lengths))


def _lists(serialized: np.ndarray, features: Any, required: Any) -> tuple[np.ndarray, ...]:
    examples = _messages("SequenceExample", serialized.ravel().tolist())
    results, rank = [], serialized.ndim
    for wanted in map(Wanted._make, features):
        lists = [x.feature_lists.feature_list.get(wanted.key) for x in examples]
        if wanted.key in required and None in lists:
            raise InvalidArgumentError(f"Feature list {wanted.key!r} is required but is missing")
        steps = [() if x is None else x.feature for x in lists]
        lengths = np.array(list(map(len, steps)), np.int64)
        values, counts = _column([*itertools.chain(*steps)], wanted)
        counts = np.maximum(counts, 0)
        if wanted.layout == "padded":
            rows = _fixed((values, counts), wanted, values[:0])
            filler = np.array(b"" if values.dtype == object else 0, values.dtype)
            column = rows.ravel(), lengths * math.prod(wanted.shape)
            results += _laid_out(column, wanted, filler, rank)
        elif wanted.layout == "ragged":
            results += [values, splits_for(counts), splits_for(lengths)]
        else:
            results += _sparse(values, rank, lengths, counts)
        results.append(lengths.reshape(serialized.shape))
    return tuple(results)


PARSE_EXAMPLE = Op("ParseExample", _example_specs, _examples)
PARSE_FEATURE_LISTS = Op("ParseFeatureLists", _list_specs, _lists)
