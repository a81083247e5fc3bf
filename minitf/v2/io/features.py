"""Parsing `Example`s and `SequenceExample`s, by a dict that describes their features."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...base import dtypes, shapes
from ...base.errors import ShapeError, UnimplementedError
from ...core.apply import apply
from ...core.convert import as_tensor, convert_to_tensor
from ...core.tensor import Tensor
from ...ops.shape import reshape
from ...ops.text.examples import PARSE_EXAMPLE, PARSE_FEATURE_LISTS, Wanted

Features = Mapping[str, Any]


class FixedLenFeature(NamedTuple):
    """A feature that becomes a tensor of `shape`. Without a default, every record must have it."""

    shape: Any
    dtype: Any
    default_value: Any = None


class FixedLenSequenceFeature(NamedTuple):
    """A feature of any number of steps of `shape`. A batch is padded to its longest."""

    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """A feature of any number of values, which becomes a SparseTensor."""

    dtype: Any


class RaggedFeature(NamedTuple):
    """A feature of any number of values, which in a batch becomes a RaggedTensor."""

    dtype: Any
    value_key: str | None = None
    partitions: Any = ()
    row_splits_dtype: Any = dtypes.int32
    validate: bool = False


LAYOUTS = {
    FixedLenFeature: "fixed",
    FixedLenSequenceFeature: "padded",
    VarLenFeature: "sparse",
    RaggedFeature: "ragged",
}


def _wanted(key: str, feature: Any) -> tuple[Any, ...]:
    if type(feature) not in LAYOUTS:
        raise ValueError(f"{key!r} needs a FixedLenFeature or one of its kin, not {feature!r:.60}")
    if getattr(feature, "partitions", ()):
        raise UnimplementedError(f"minitf does not parse a RaggedFeature with partitions: {key!r}")
    shape = shapes.as_shape(getattr(feature, "shape", ()))
    if shape is None or None in shape or (0 in shape and LAYOUTS[type(feature)] == "padded"):
        raise ValueError(f"The shape of {key!r} must be known. For any length, use VarLenFeature.")
    source = getattr(feature, "value_key", None) or key
    return tuple(Wanted(source, dtypes.as_dtype(feature.dtype).name, LAYOUTS[type(feature)], shape))


_NO_DEFAULT = as_tensor([])


def _default(key: str, feature: Any) -> Tensor:
    dtype, value = dtypes.as_dtype(feature.dtype), getattr(feature, "default_value", None)
    is_padded = isinstance(feature, FixedLenSequenceFeature)
    if is_padded and not feature.allow_missing:
        raise ValueError(
            f"In an Example, {key!r} needs FixedLenSequenceFeature's allow_missing=True"
        )
    if value is None and not is_padded:
        return _NO_DEFAULT
    blank = "" if dtype is dtypes.string else 0
    default = convert_to_tensor(blank if value is None else value, dtype)
    size = 1 if is_padded else math.prod(shapes.as_shape(feature.shape))
    if default.spec.size not in (None, size):
        raise ShapeError(f"The default of {key!r} must have {size} values, unlike {default.spec}")
    return default


def _assembled(feature: Any, tensors: Iterator[Tensor], rank: int, steps: int = 0) -> Any:
    """One feature's value, from the front of an op's results. `steps` is 1 for a feature list."""
    if isinstance(feature, VarLenFeature):
        from ...ops.sparse.tensor import SparseTensor

        return SparseTensor(next(tensors), next(tensors), next(tensors))
    value: Any = next(tensors)
    if isinstance(feature, RaggedFeature):
        from ...ops.logic import cast
        from ...ops.ragged.tensor import RaggedTensor

        for splits in [next(tensors) for _ in range(1 + steps)][: rank + steps]:
            splits = cast(splits, feature.row_splits_dtype)
            value = RaggedTensor.from_row_splits(value, splits, validate=False)
    return value


def parse_example(
    serialized: Any, features: Features, example_names: Any = None, name: str | None = None
) -> dict[str, Any]:
    """A tensor for each of the `features`, with a row for each of a vector of serialized Examples.

    >>> values = tf.train.Feature(int64_list=tf.train.Int64List(value=[3, 4]))
    >>> record = tf.train.Example(features=tf.train.Features(feature={"a": values}))
    >>> wanted = {"a": tf.io.FixedLenFeature([2], tf.int64)}
    >>> tf.io.parse_example([record.SerializeToString()], wanted)["a"].numpy()
    array([[3, 4]])
    """
    if not features:
        raise ValueError("There are no features to parse")
    records, items = as_tensor(serialized, dtypes.string), sorted(features.items())
    records = reshape(records, [-1]) if records.ndim is None else records
    wanted = tuple(_wanted(*item) for item in items)
    defaults = [_default(*item) for item in items]
    tensors = iter(apply(PARSE_EXAMPLE, records, *defaults, features=wanted, name=name))
    return {key: _assembled(feature, tensors, records.ndim) for key, feature in items}


def _one(serialized: Any) -> Tensor:
    record = as_tensor(serialized, dtypes.string)
    if record.ndim:
        raise ShapeError(f"One record is needed, not {record.spec}: a batch is for parse_example")
    return reshape(record, []) if record.ndim is None else record


def parse_single_example(
    serialized: Any, features: Features, example_names: Any = None, name: str | None = None
) -> dict[str, Any]:
    """A tensor for each of the `features` of one serialized Example."""
    return parse_example(_one(serialized), features, name=name)


def parse_sequence_example(
    serialized: Any,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
    example_names: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Tensor]]:
    """Three dicts for a vector of serialized SequenceExamples: their contexts, their feature lists,
    and the lengths before padding of each FixedLenSequenceFeature."""
    if not context_features and not sequence_features:
        raise ValueError("There are no features to parse")
    records, items = as_tensor(serialized, dtypes.string), sorted((sequence_features or {}).items())
    records = reshape(records, [-1]) if records.ndim is None else records
    # A context is stored exactly as an Example's features are.
    context = parse_example(records, context_features, name=name) if context_features else {}
    for key, feature in items:
        if (
            isinstance(feature, FixedLenFeature)
            or getattr(feature, "default_value", None) is not None
        ):
            raise ValueError(f"The feature list {key!r} has steps, and can have no default")
    wanted = tuple(_wanted(*item) for item in items)
    required = tuple(key for key, x in items if not getattr(x, "allow_missing", True))
    tensors = iter(apply(PARSE_FEATURE_LISTS, records, features=wanted, required=required))
    lists, lengths = {}, {}
    for key, feature in items:
        lists[key], length = _assembled(feature, tensors, records.ndim, 1), next(tensors)
        if isinstance(feature, FixedLenSequenceFeature):
            lengths[key] = length
    return context, lists, lengths


def parse_single_sequence_example(
    serialized: Any,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
    example_name: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The context and the feature lists of one serialized SequenceExample."""
    return parse_sequence_example(_one(serialized), context_features, sequence_features, name=name)[
        :2
    ]
