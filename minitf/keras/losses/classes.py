"""A loss object is a loss function with its options, and a way to reduce a batch to one number."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import minitf as tf

from ...base import nest
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ...ops.autograph import converted
from .. import masking
from ..config import floatx
from ..serialization import Settings, snake_case
from . import functions
from .weighing import cast_to, count_of, leading_axes_matched, masked, same_rank


class Reduction:
    """How a loss object makes one number from the samples' losses. The default is their mean."""

    AUTO = "auto"
    NONE = "none"
    SUM = "sum"
    SUM_OVER_BATCH_SIZE = "sum_over_batch_size"


MEAN = Reduction.SUM_OVER_BATCH_SIZE
REDUCTIONS = (MEAN, "mean", "mean_with_sample_weight", Reduction.SUM, Reduction.NONE, None)


class Loss(Settings):
    """The base of loss objects. Subclasses write `call`, and calling the object weighs and
    reduces that."""

    def __init__(
        self, name: str | None = None, reduction: str | None = MEAN, dtype: Any = None
    ) -> None:
        self.reduction = MEAN if reduction == Reduction.AUTO else reduction
        if self.reduction not in REDUCTIONS:
            raise ValueError(f"reduction must be one of {REDUCTIONS}, not {reduction!r}")
        self.name = name or snake_case(type(self).__name__)
        self.dtype = tf.as_dtype(dtype or floatx()).name

    def call(self, y_true: Any, y_pred: Any) -> Tensor:
        """A loss for each sample."""
        raise NotImplementedError(f"{type(self).__name__} must define call(y_true, y_pred)")

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
        """The loss of a batch: by default the mean of the samples' losses times their weights."""
        given = converted(self.call)(self._labels(y_true), self._as_floats(y_pred))
        each = tf.cast(given, self.dtype)
        masks = [x for x in map(masking.mask_of, (y_pred, given)) if x is not None]
        mask = functools.reduce(tf.logical_and, masks) if masks else None
        weight = masked(sample_weight, mask, self.dtype)
        if weight is not None:
            each, weight = leading_axes_matched(each, weight)
            each *= weight
        if self.reduction in (None, Reduction.NONE) or each.spec.shape in ((), (0,)):
            return each
        total = tf.reduce_sum(each)
        if self.reduction == Reduction.SUM:
            return total
        count = count_of(each)
        if self.reduction == "mean_with_sample_weight" and weight is not None:
            count = tf.reduce_sum(weight)
        elif mask is not None:  # the mean is over the steps that count
            count *= tf.reduce_mean(tf.cast(mask, self.dtype))
        return tf.math.divide_no_nan(total, count)

    def _labels(self, y_true: Any) -> Any:
        return self._as_floats(y_true)

    def _as_floats(self, y: Any) -> Any:
        if isinstance(y, Mapping) or (
            nest.is_nested(y) and any(map(tf.is_tensor, nest.flatten(y)))
        ):
            return nest.map_structure(self._as_floats, y)
        return y if y is None else cast_to(y, self.dtype)

    def get_config(self) -> dict[str, Any]:
        """The arguments that make it again."""
        return {"name": self.name, "reduction": self.reduction}


class LossFunctionWrapper(Loss):
    """A loss object around `fn(y_true, y_pred, **options)`."""

    def __init__(
        self,
        fn: Callable[..., Any],
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(name or getattr(fn, "__name__", None), reduction, dtype)
        self.fn, self.options = fn, options

    def call(self, y_true: Any, y_pred: Any) -> Tensor:
        if isinstance(y_true, Tensor) and isinstance(y_pred, Tensor):
            y_true, y_pred = same_rank(y_true, y_pred)
        return as_tensor(converted(self.fn)(y_true, y_pred, **self.options))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self.options


class _BuiltIn(LossFunctionWrapper):
    function: ClassVar[Callable[..., Tensor]]

    def __init__(self, reduction: str | None = MEAN, name: str | None = None, dtype: Any = None):
        super().__init__(type(self).function, reduction, name, dtype)


class MeanSquaredError(_BuiltIn):
    """`mean_squared_error`, reduced over the batch."""

    function = functions.mean_squared_error


class MeanAbsoluteError(_BuiltIn):
    """`mean_absolute_error`, reduced over the batch."""

    function = functions.mean_absolute_error


class MeanAbsolutePercentageError(_BuiltIn):
    """`mean_absolute_percentage_error`, reduced over the batch."""

    function = functions.mean_absolute_percentage_error


class MeanSquaredLogarithmicError(_BuiltIn):
    """`mean_squared_logarithmic_error`, reduced over the batch."""

    function = functions.mean_squared_logarithmic_error


class LogCosh(_BuiltIn):
    """`log_cosh`, reduced over the batch."""

    function = functions.log_cosh


class Poisson(_BuiltIn):
    """`poisson`, reduced over the batch."""

    function = functions.poisson


class KLDivergence(_BuiltIn):
    """`kl_divergence`, reduced over the batch."""

    function = functions.kl_divergence


class Hinge(_BuiltIn):
    """`hinge`, reduced over the batch."""

    function = functions.hinge


class SquaredHinge(_BuiltIn):
    """`squared_hinge`, reduced over the batch."""

    function = functions.squared_hinge


class CategoricalHinge(_BuiltIn):
    """`categorical_hinge`, reduced over the batch."""

    function = functions.categorical_hinge


class Huber(LossFunctionWrapper):
    """`huber`, reduced over the batch: squared for errors up to `delta`, and linear beyond."""

    def __init__(
        self,
        delta: float = 1.0,
        reduction: str | None = MEAN,
        name: str = "huber_loss",
        dtype: Any = None,
    ) -> None:
        super().__init__(functions.huber, reduction, name, dtype, delta=delta)


class CosineSimilarity(LossFunctionWrapper):
    """`cosine_similarity`, reduced over the batch. It is -1 for vectors of the same direction."""

    def __init__(
        self,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(functions.cosine_similarity, reduction, name, dtype, axis=axis)


class _Crossentropy(LossFunctionWrapper):
    function: ClassVar[Callable[..., Tensor]]

    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(type(self).function, reduction, name, dtype)
        self.options = {"from_logits": from_logits, "label_smoothing": label_smoothing}
        self.options["axis"] = axis


class BinaryCrossentropy(_Crossentropy):
    """`binary_crossentropy`, reduced over the batch: for labels of 0 or 1, in the predictions'
    shape."""

    function = functions.binary_crossentropy


class CategoricalCrossentropy(_Crossentropy):
    """`categorical_crossentropy`, reduced over the batch: for one-hot labels, (batch, classes)."""

    function = functions.categorical_crossentropy


class BinaryFocalCrossentropy(_Crossentropy):
    """`binary_focal_crossentropy`, reduced over the batch."""

    function = functions.binary_focal_crossentropy

    def __init__(
        self,
        apply_class_balancing: bool = False,
        alpha: float = 0.25,
        gamma: float = 2.0,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(from_logits, label_smoothing, axis, reduction, name, dtype)
        self.options.update(apply_class_balancing=apply_class_balancing, alpha=alpha, gamma=gamma)


class CategoricalFocalCrossentropy(_Crossentropy):
    """`categorical_focal_crossentropy`, reduced over the batch."""

    function = functions.categorical_focal_crossentropy

    def __init__(
        self,
        alpha: Any = 0.25,
        gamma: float = 2.0,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(from_logits, label_smoothing, axis, reduction, name, dtype)
        self.options.update(alpha=alpha, gamma=gamma)


class SparseCategoricalCrossentropy(_Crossentropy):
    """`sparse_categorical_crossentropy`, reduced over the batch: for class numbers, (batch,),
    and scores, (batch, classes)."""

    function = functions.sparse_categorical_crossentropy

    def __init__(
        self,
        from_logits: bool = False,
        ignore_class: int | None = None,
        reduction: str | None = MEAN,
        axis: int = -1,
        label_smoothing: float = 0.0,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(from_logits, label_smoothing, axis, reduction, name, dtype)
        self.options["ignore_class"] = ignore_class

    def _labels(self, y_true: Any) -> Any:
        return as_tensor(y_true)  # class numbers need no trip through floats


class SparseCategoricalFocalCrossentropy(LossFunctionWrapper):
    """`sparse_categorical_focal_crossentropy`, reduced over the batch."""

    def __init__(
        self,
        alpha: Any = 0.25,
        gamma: float = 2.0,
        from_logits: bool = False,
        ignore_class: int | None = None,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(functions.sparse_categorical_focal_crossentropy, reduction, name, dtype)
        self.options.update(alpha=alpha, gamma=gamma, from_logits=from_logits)
        self.options.update(ignore_class=ignore_class, axis=axis)


class Dice(LossFunctionWrapper):
    """`dice`, reduced over the batch: a loss for segmentation masks."""

    def __init__(
        self,
        reduction: str | None = MEAN,
        name: str | None = None,
        axis: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(functions.dice, reduction, name, dtype, axis=axis)
