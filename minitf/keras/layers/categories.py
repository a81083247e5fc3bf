"""Layers that turn values into category numbers, and those into rows of zeros and ones."""

from typing import Any, Self

import numpy as np

import minitf as tf

from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ...ops.text.categories import BUCKETIZE, COUNT
from ...ops.text.crossing import crossed
from ...ops.text.hashing import BUCKETS
from .. import config
from ..calling import eagerly
from .adapting import batches_of, is_ragged, is_sparse, on_values
from .builtin import Builtin


class Encoding(Builtin):
    """A layer whose `output_mode` says what it makes of its category numbers."""

    output_mode: str = "int"
    autocast = False
    _revision = 0  # of what it has adapted to, which a trace has built in
    _takes_ragged = _takes_sparse = True
    _modes: tuple[str, ...] = ("int", "one_hot", "multi_hot", "count")

    def setup(self) -> None:
        mode = {"binary": "multi_hot", "tf-idf": "tf_idf"}.get(self.output_mode, self.output_mode)
        self.output_mode = config.one_of(mode, self._modes, "output_mode")

    def _prepare(self, inputs: Any) -> Any:
        is_plain = isinstance(inputs, list | tuple | str | bytes | int | float)
        return tf.convert_to_tensor(inputs) if is_plain else super()._prepare(inputs)

    def _encoded(self, numbers: Any, depth: int, dtype: Any, weights: Any = None) -> Any:
        """A number that is not from 0 up to `depth` counts for nothing."""
        if self.output_mode == "int":
            return on_values(lambda x: tf.cast(x, dtype), numbers)
        if is_ragged(numbers):
            if self.output_mode == "one_hot":
                return on_values(lambda x: tf.one_hot(x, depth, dtype=dtype), numbers)
            numbers, weights = (
                numbers.to_tensor(-1),
                weights.to_tensor() if is_ragged(weights) else weights,
            )
        elif is_sparse(numbers):
            numbers = tf.sparse.to_dense(numbers, -1)
        numbers = numbers if numbers.ndim else numbers[None]
        if self.output_mode == "one_hot":
            is_column = numbers.ndim > 1 and numbers.shape[-1] == 1
            return tf.one_hot(numbers[..., 0] if is_column else numbers, depth, dtype=dtype)
        weights = as_tensor(1, tf.as_dtype(dtype)) if weights is None else tf.cast(weights, dtype)
        is_binary = self.output_mode == "multi_hot"
        return apply(COUNT, numbers, weights, depth=depth, is_binary=is_binary)


class CategoryEncoding(Encoding):
    """From category numbers below `num_tokens` to rows of that many values.

    "one_hot" gives a row for each number. "multi_hot" and "count" give one for each sample, whose
    numbers lie along the last axis.
    """

    num_tokens: int
    output_mode: str = "multi_hot"
    _modes = "one_hot", "multi_hot", "count"
    _old_names = {"max_tokens": "num_tokens"}

    def setup(self) -> None:
        super().setup()
        self.require_positive("num_tokens")

    def call(self, inputs: Any, count_weights: Any = None) -> Tensor:
        """With "count", each number may count with a weight of its own."""
        if count_weights is not None and self.output_mode != "count":
            raise ValueError(f"count_weights is for output_mode='count', not {self.output_mode!r}")
        numbers = on_values(lambda x: tf.cast(x, tf.int64), inputs)
        return self._encoded(numbers, self.num_tokens, self.dtype, count_weights)


def hashed(x: Tensor, count: int, salt: Any) -> Tensor:
    """A bin below `count` for each string or whole number."""
    x = tf.cast(x, tf.int64) if x.dtype.is_floating else x
    key = () if salt is None else (salt, salt) if np.ndim(salt) == 0 else salt
    return apply(BUCKETS, x, count=count, key=tuple(map(int, key)))


class Hashing(Encoding):
    """From strings or integers to one of `num_bins` categories, by TensorFlow's hash.

    `mask_value` gets bin 0 to itself. A `salt`, of one integer or two, gives other bins.
    """

    num_bins: int
    mask_value: Any = None
    salt: Any = None

    def setup(self) -> None:
        super().setup()
        self.require_positive("num_bins")
        if self.output_mode == "int" and self._record.dtype.is_floating:
            self._record.dtype = tf.int64

    def _bins(self, x: Tensor) -> Tensor:
        masks = self.mask_value is not None and self.num_bins > 1
        bins = hashed(x, self.num_bins - masks, self.salt)
        return tf.where(tf.equal(x, self.mask_value), 0, bins + 1) if masks else bins

    def call(self, inputs: Any) -> Any:
        return self._encoded(on_values(self._bins, inputs), self.num_bins, self.dtype)


class HashedCrossing(Encoding):
    """One of `num_bins` categories for each combination of several features' values.

    It takes a tuple of strings or integers, each of (batch,) or (batch, 1).
    """

    num_bins: int
    _modes = "int", "one_hot"

    def setup(self) -> None:
        super().setup()
        self.require_positive("num_bins")

    def _prepare(self, inputs: Any) -> Any:
        if not isinstance(inputs, list | tuple) or len(inputs) < 2:
            raise ValueError(f"Layer {self.name!r} takes a tuple of two or more features")
        return list(map(tf.convert_to_tensor, inputs))

    def call(self, inputs: Any) -> Tensor:
        dtype = tf.int64 if self.output_mode == "int" else self.dtype
        return self._encoded(crossed(inputs, self.num_bins), self.num_bins, dtype)


def _thinned(values: np.ndarray, weights: np.ndarray, step: float) -> Any:
    """Sorted values with weights, reduced to their quantiles at every `step`."""
    if len(values) * step < 1:
        return values, weights
    totals, shares = weights.cumsum(), np.arange(0.0, 1.0, step) + step
    quantiles, below = (np.interp(shares, totals / totals[-1], x) for x in (values, totals))
    return np.float32(quantiles), np.float32(np.diff(below, prepend=0))


class Discretization(Encoding):
    """From numbers to the bins that they fall in. Bin i holds those from boundary i - 1 up to i.

    Either give the `bin_boundaries`, or `num_bins` and have `adapt` find ones that share the data
    out evenly, to within about `epsilon` of it.
    """

    bin_boundaries: Any = None
    num_bins: int | None = None
    epsilon: float = 0.01
    _old_names = {"bins": "bin_boundaries"}

    def setup(self) -> None:
        super().setup()
        if (self.bin_boundaries is None) == (self.num_bins is None):
            raise ValueError("Discretization takes either bin_boundaries or num_bins")
        if self.num_bins is None:
            self._set_boundaries(self.bin_boundaries)
        else:
            self.require_positive("num_bins")

    def _set_boundaries(self, boundaries: Any) -> None:
        boundaries = np.asarray(boundaries, np.float64)
        if boundaries.ndim != 1 or not np.all(boundaries[1:] >= boundaries[:-1]):
            raise ValueError(f"bin_boundaries must be a rising list of numbers, not {boundaries}")
        self._edges, self.bin_boundaries = boundaries, boundaries.tolist()
        self._revision += 1

    def adapt(self, data: Any, steps: int | None = None) -> None:
        """Find the boundaries from an array, or from the first `steps` batches of a dataset."""
        if self.num_bins is None:
            raise ValueError(f"Layer {self.name!r} was given its boundaries, so it cannot adapt")
        values, weights = np.zeros((2, 0), np.float32)
        with eagerly():
            for batch in batches_of(data, steps, np.float32):
                ranked = np.sort(batch.flat_values if is_ragged(batch) else batch, None)
                # Keras keeps every so many of a batch's values, each standing for those before it.
                stride = max(ranked.size / (1 / self.epsilon), 1)
                kept = ranked[int(stride - 1) :: int(stride)]
                values = np.append(kept, values)
                weights, order = np.append(np.full_like(kept, stride), weights), np.argsort(values)
                values, weights = _thinned(values[order], weights[order], self.epsilon)
        self._set_boundaries(_thinned(values, weights, 1 / self.num_bins)[0][:-1])

    def _bins(self, x: Tensor) -> Tensor:
        x = x if x.dtype is tf.float64 else tf.cast(x, tf.float32)
        return apply(BUCKETIZE, x, as_tensor(self._edges, x.dtype), dtype=tf.int32)

    def call(self, inputs: Any) -> Any:
        if self.bin_boundaries is None:
            raise ValueError(f"Layer {self.name!r} has no boundaries: call its adapt method")
        dtype = tf.int32 if self.output_mode == "int" else self.dtype
        return self._encoded(on_values(self._bins, inputs), len(self.bin_boundaries) + 1, dtype)

    def get_config(self) -> dict[str, Any]:
        return {k: v for k, v in super().get_config().items() if k != "trainable"}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """An adapted layer's config has both its boundaries and their number."""
        if config.get("num_bins") is None or config.get("bin_boundaries") is None:
            return cls(**config)
        layer = cls(**config | {"bin_boundaries": None})
        layer._set_boundaries(config["bin_boundaries"])
        return layer
