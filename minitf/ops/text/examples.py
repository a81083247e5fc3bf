"""The ops that turn serialized `Example`s into tensors.

Each wanted feature is first gathered as a *column*: all its values in one flat array, and how many
each record gave. The column is then laid out as a dense, sparse or ragged tensor.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes
from ...base.errors import DTypeError, InvalidArgumentError, ShapeError
from ...compiler.ir import Op, Spec
from . import protos
from .strings import check_strings

LISTS = {"string": "bytes_list", "float32": "float_list", "int64": "int64_list"}
MISSING = -1  # the count of a record that lacks the feature
# Merging has a fixed cost and copies each byte thrice, so it suits many small records.
FEWEST_MERGED, MOST_BYTES_MERGED = 8, 2000  # records; and their bytes for each wanted feature
# Values that mark where one record's end. Data that holds one is read the plain way.
MARKS: dict[str, Any] = {"string": b"\xc1end\xf7", "float32": 2.9007741e38, "int64": -(7**22)}
MARK_KEY = "\x01end of record"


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
    if dtype.kind == "O" or not lists:
        return np.array([*itertools.chain(*lists)], dtype), np.array(counts, np.int64)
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
    end = protos.message("Example")(features={"feature": {MARK_KEY: {}}}).SerializeToString()
    try:
        entries = protos.parsed("MergedExample", end.join([*records, b""])).features.entry
        numbers = {x.key.encode(): number for number, x in enumerate(features)}
        numbers[MARK_KEY.encode()] = len(features)
        keys = np.fromiter(map(numbers.get, entries.keys[:], itertools.repeat(-1)), np.intp)
        values = np.fromiter(entries.values[:], object)
        rows = np.cumsum(keys == len(features))
        if len(keys) != len(values) or keys[-1] != len(features) or rows[-1] != len(records):
            return None
        columns = []
        for wanted in features:
            places = np.flatnonzero(keys == numbers[wanted.key.encode()])
            parts = values[places]
            if len(places) != len(records) or (rows[places] != np.arange(len(records))).any():
                parts = np.full(len(records), b"", object)
                parts[rows[places]] = values[places]  # of a repeated key, the last counts
            columns.append(_merged_column(parts, wanted))
        return columns
    except (ValueError, IndexError):
        return None


def _merged_column(parts: np.ndarray, wanted: Wanted) -> Column:
    field, mark = LISTS[wanted.dtype], MARKS[wanted.dtype]
    end = protos.message("Feature")(**{field: {"value": [mark]}}).SerializeToString()
    merged = protos.parsed("MergedFeature", end.join([*parts.tolist(), b""]))
    listed, dtype = getattr(merged, field).value, dtypes.as_dtype(wanted.dtype).numpy
    values = np.fromiter(listed[:], object) if dtype.kind == "O" else np.asarray(listed, dtype)
    is_value = values != np.array(mark, dtype)
    counts = np.flatnonzero(~is_value)
    if len(counts) != len(parts) or len(merged.ListFields()) > 1:
        raise ValueError("a record has another dtype, or holds the mark")
    counts[1:] -= counts[:-1] + 1
    if not counts.all():
        counts[parts == np.array(b"", object)] = MISSING
    return values[is_value], counts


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


def _places(counts: np.ndarray) -> np.ndarray:
    """The row and the column of each value, in rows that hold so many."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return np.stack([rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]], 1)


def _splits(counts: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts)])


def _laid_out(column: Column, wanted: Wanted, default: np.ndarray, rank: int) -> list[np.ndarray]:
    """`rank` is 1 for a batch, and 0 for one record, whose results have no axis of records."""
    row: Any = ... if rank else (0, ...)
    if wanted.layout == "fixed":
        return [_fixed(column, wanted, default)[row]]
    values, counts = column[0], np.maximum(column[1], 0)
    if wanted.layout == "padded":
        return [_padded((values, counts), wanted, default)[row]]
    if wanted.layout == "ragged":
        return [values, _splits(counts)]
    shape = np.array([len(counts), counts.max(initial=0)])
    return [_places(counts)[:, 1 - rank :], values, shape[1 - rank :]]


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


def _examples(serialized: np.ndarray, *defaults: np.ndarray, features: Any) -> tuple[Any, ...]:
    records, features = serialized.ravel().tolist(), list(map(Wanted._make, features))
    columns = None
    if len(records) >= FEWEST_MERGED and len(records[0]) <= MOST_BYTES_MERGED * len(features):
        columns = merged_columns(records, features)
    parts = zip(columns or plain_columns(records, features), features, defaults)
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
            results += [values, _splits(counts), _splits(lengths)]
        else:
            inner = _places(counts)
            places = np.column_stack([_places(lengths)[inner[:, 0]], inner[:, 1]])
            shape = np.array([len(lengths), lengths.max(initial=0), counts.max(initial=0)])
            results += [places[:, 1 - rank :], values, shape[1 - rank :]]
        results.append(lengths.reshape(serialized.shape))
    return tuple(results)


PARSE_EXAMPLE = Op("ParseExample", _example_specs, _examples)
PARSE_FEATURE_LISTS = Op("ParseFeatureLists", _list_specs, _lists)
