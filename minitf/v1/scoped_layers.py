"""`tf.layers`: Keras's layers, whose weights come from `get_variable`, and functions to call them.

A layer takes a variable scope when it is first called, and returns to it for every later call.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any, ClassVar

import numpy as np

import minitf as tf

from ..base import nest
from ..base.help import documented
from ..core.apply import graph_of
from ..core.context import context, outermost_graph
from ..core.tensor import Tensor
from ..keras import layers as keras
from ..keras.calling import in_train_phase, training_flag
from ..ops.shape import named
from ..v2.module import snake_case
from .graph import GraphKeys, active_graph, name_scope
from .nn_ops import bessel_factor
from .node_counts import count_nodes, counted_as
from .scopes import get_variable, variable_scope
from .signatures import arranged, parameters_of
from .weighted_losses import add_loss

__all__ = [
    "AveragePooling1D",
    "AveragePooling2D",
    "BatchNormalization",
    "Conv1D",
    "Conv2D",
    "Conv2DTranspose",
    "Dense",
    "Dropout",
    "Flatten",
    "InputSpec",
    "Layer",
    "MaxPooling1D",
    "MaxPooling2D",
    "SeparableConv2D",
    "average_pooling1d",
    "average_pooling2d",
    "batch_normalization",
    "conv1d",
    "conv2d",
    "conv2d_transpose",
    "dense",
    "dropout",
    "flatten",
    "max_pooling1d",
    "max_pooling2d",
    "separable_conv2d",
]

InputSpec = keras.InputSpec


def _in_own_graph(method: Callable[..., Any]) -> Callable[..., Any]:
    """Keras builds eagerly, but these layers' weights belong to the graph that calls them."""

    @functools.wraps(method)
    def building(self: Layer, *args: Any, **kwargs: Any) -> Any:
        with context.using(graph=self._graph or context.graph):
            return method(self, *args, **kwargs)

    return building


class _OldSignature:
    """What help shows for a class whose arguments are Keras's, in the order of 1.x."""

    def __get__(self, layer: Any, kind: type[Layer]) -> inspect.Signature | None:
        constructors = [vars(base)["__init__"] for base in kind.__mro__ if "__init__" in vars(base)]
        if layer is not None or constructors[0].__module__ != __name__:
            return None
        public = [p for p in parameters_of(*constructors) if p.name != "self" and p.name[0] != "_"]
        public = [p.replace(default=kind.defaults.get(p.name, p.default)) for p in public]
        return arranged(kind.positional.split(), public)


class Layer(keras.Layer):
    """A Keras layer whose weights come from `get_variable`, under a variable scope of its own."""

    __signature__ = _OldSignature()
    positional: ClassVar[str] = "trainable name dtype"  # the order of arguments in 1.x
    defaults: ClassVar[dict[str, Any]] = {}  # where they differ from Keras's
    base_name: ClassVar[str | None] = None
    _home = staticmethod(active_graph)
    _graph: Any = None
    _scope: Any = None
    _given_scope: Any = None
    _reuse: Any = None
    _was_called = False
    _follows_input = True  # in its dtype

    def __init_subclass__(cls, **kwargs: Any) -> None:
        if "build" in vars(cls):
            cls.build = _in_own_graph(cls.build)  # type: ignore[method-assign]
        super().__init_subclass__(**kwargs)

    def __init__(self, *args: Any, _scope: Any = None, _reuse: Any = None, **kwargs: Any) -> None:
        kwargs = self.defaults | self.by_name(args, kwargs)
        self._given_scope, self._reuse = _scope, _reuse
        self._follows_input = kwargs.get("dtype") is None
        name = getattr(kwargs.get("name"), "name", kwargs.get("name"))
        kwargs["name"] = name or self.base_name or snake_case(type(self).__name__)
        super().__init__(**kwargs)

    @classmethod
    def by_name(cls, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The arguments of a 1.x call as keywords."""
        names = cls.positional.split()
        if len(args) > len(names):
            raise TypeError(f"{cls.__name__} takes only {', '.join(names)} by position")
        return dict(**dict(zip(names, args)), **kwargs)

    def _in_own_scope(self, scope: Any = None) -> contextlib.AbstractContextManager[Any]:
        if self._scope is None:
            scope = scope or self._given_scope or (self.name if self._reuse else None)
            with variable_scope(scope, self.name) as self._scope:
                pass
        reuse = True if self._was_called else self._reuse
        return variable_scope(self._scope, reuse=reuse, auxiliary_name_scope=False)

    @property
    def scope_name(self) -> str:
        """The name of the variable scope that the first call took."""
        if self._scope is None:
            raise ValueError(f"Layer {self.name!r} has no scope until it is called")
        return self._scope.name

    def __call__(self, *args: Any, scope: Any = None, **kwargs: Any) -> Any:
        leaves = nest.flatten([args, kwargs])
        dtype = getattr(leaves[0], "dtype", None) if leaves else None
        if self._follows_input and not self.built and dtype in (tf.float16, tf.float32, tf.float64):
            self._record.dtype = tf.as_dtype(dtype)
        has_tensor = any(map(tf.is_tensor, leaves))
        graph = context.graph or graph_of(leaves) or (None if has_tensor else self._home())
        with context.using(graph=graph), self._in_own_scope(scope):
            self._graph = outermost_graph()
            if args and isinstance(args[0], np.ndarray):
                args = (tf.convert_to_tensor(args[0]), *args[1:])
            training: Any = kwargs.get("training")
            if tf.is_tensor(training) and training.ndim is None:
                with counted_as(0):  # without a rank, the result's shape would be lost
                    kwargs["training"] = tf.reshape(training, [])
            with name_scope(self._scope.original_name_scope):
                outputs = super().__call__(*args, **kwargs)
            if self.activity_regularizer is not None:
                add_loss(self._record.losses[-1], GraphKeys.REGULARIZATION_LOSSES)
        self._was_called = True
        return outputs

    @_in_own_graph
    def add_weight(
        self,
        name: str,
        shape: Any = (),
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        constraint: Any = None,
    ) -> Any:
        """Make a weight in the layer's scope, or find it there if the scope reuses."""
        is_learned = trainable is None or trainable
        with self._in_own_scope():
            weight = get_variable(
                name,
                shape,
                dtype or self.dtype,
                initializer,
                regularizer,
                is_learned and self.trainable,
                constraint=constraint,
            )
        vars(weight).update(regularizer=regularizer, is_learned=is_learned, path=weight.name[:-2])
        self._own_weights.append(weight)
        self.note_growth()
        return weight

    add_variable = add_weight

    def biased(self, x: Tensor) -> Tensor:
        """`x` plus the bias, under the name by which programs find it in a saved graph."""
        result = super().biased(x)  # type: ignore[misc]
        with counted_as(0):
            return result if result is x else named(result, "BiasAdd")


class Dense(Layer, keras.Dense):
    """activation(inputs @ kernel + bias), from (..., features) to (..., units)."""

    positional = "units activation use_bias kernel_initializer bias_initializer"
    defaults = {"kernel_initializer": None}  # so that the scope's initializer applies


class _Convolution(Layer):
    positional = (
        "filters kernel_size strides padding data_format dilation_rate activation use_bias "
        "kernel_initializer bias_initializer"
    )
    defaults = {"kernel_initializer": None}


class Conv1D(_Convolution, keras.Conv1D):
    """A convolution from (batch, steps, channels) to (batch, new steps, filters)."""

    base_name = "conv1d"


class Conv2D(_Convolution, keras.Conv2D):
    """A convolution from (batch, height, width, channels) to (batch, rows, columns, filters)."""

    base_name = "conv2d"

    def call(self, inputs: Tensor) -> Tensor:
        count_nodes(1)  # TensorFlow keeps the dilation rate in one
        return super().call(inputs)


class Conv2DTranspose(_Convolution, keras.Conv2DTranspose):
    """The transpose of a 2D convolution, which makes images larger by its strides."""

    positional = _Convolution.positional.replace("dilation_rate", "")
    base_name = "conv2d_transpose"


class SeparableConv2D(Layer, keras.SeparableConv2D):
    """A 2D convolution of each channel alone, then a 1x1 convolution across the channels."""

    positional = (
        "filters kernel_size strides padding data_format dilation_rate depth_multiplier activation"
    )
    defaults = {"depthwise_initializer": None, "pointwise_initializer": None}
    base_name = "separable_conv2d"


class _Pooling(Layer):
    positional = "pool_size strides padding data_format name"


class MaxPooling1D(_Pooling, keras.MaxPooling1D):
    """The largest value in each window of (batch, steps, channels)."""

    base_name = "max_pooling1d"


class MaxPooling2D(_Pooling, keras.MaxPooling2D):
    """The largest value in each window of (batch, height, width, channels)."""

    base_name = "max_pooling2d"


class AveragePooling1D(_Pooling, keras.AveragePooling1D):
    """The mean of each window of (batch, steps, channels)."""

    base_name = "average_pooling1d"


class AveragePooling2D(_Pooling, keras.AveragePooling2D):
    """The mean of each window of (batch, height, width, channels)."""

    base_name = "average_pooling2d"


class Flatten(Layer, keras.Flatten):
    """From (batch, ...) to (batch, features)."""

    positional = "name data_format"
    _casts_integers = False

    def call(self, inputs: Tensor) -> Tensor:
        with counted_as(2 if inputs.spec.known else 8):
            return super().call(inputs)


class Dropout(Layer, keras.Dropout):
    """When `training`, zero a share `rate` of the values and scale up the rest."""

    positional = "rate noise_shape seed training name"
    defaults = {"rate": 0.5}

    def call(self, inputs: Tensor, training: Any = False) -> Tensor:
        with counted_as(*(24, 9) if tf.is_tensor(training) else (16, 4) if training else (1, 0)):
            return super().call(inputs, training)


class BatchNormalization(Layer, keras.BatchNormalization):
    """Normalize each channel: by the batch when `training`, else by moving averages, whose updates
    are in the UPDATE_OPS collection for the training step to run."""

    positional = "axis momentum epsilon center scale beta_initializer gamma_initializer"
    fused_ranks: tuple[int, ...] = (4,)

    def __init__(self, *args: Any, fused: bool | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fused = fused is not False

    def call(self, inputs: Tensor, training: Any = False, mask: Any = None) -> Tensor:
        is_fused = self.fused and inputs.ndim in self.fused_ranks and self.axis in (-1, 1, 3)
        if training_flag(training) is False and not is_fused:
            with counted_as(7 + self.scale):  # however few ops minitf needs
                return super().call(inputs, training, mask)
        outputs = super().call(inputs, training, mask)
        if is_fused and self.trainable and training_flag(training) is not False:
            # For images, 1.x moves towards the unbiased variance, which is a little larger.
            variance = tf.stop_gradient(self._batch_moments(inputs, mask)[1])
            extra = variance * (bessel_factor(inputs, variance) - 1) * (1 - self.momentum)
            extra = in_train_phase(extra, tf.zeros_like(extra), training)
            self.add_update(self.moving_variance.assign_add(extra))
        return outputs


def _as_function(kind: type[Layer], example: str = "") -> Callable[..., Tensor]:
    def function(inputs: Any, *args: Any, reuse: Any = None, **kwargs: Any) -> Tensor:
        options = kind.by_name(args, kwargs)
        how = {"training": options.pop("training", False)}
        layer = kind(_scope=options.get("name"), _reuse=reuse, **options)
        return layer(tf.convert_to_tensor(inputs), **how)

    parameters = parameters_of(function, kind)
    if "training" in inspect.signature(kind.call).parameters:
        parameters.append(Parameter("training", Parameter.KEYWORD_ONLY, default=False))
    vars(function)["__signature__"] = arranged(["inputs", *kind.positional.split()], parameters)
    text = f"{kind.__doc__}\n\nThis function makes the layer and applies it to `inputs`."
    return documented(function, kind.base_name or snake_case(kind.__name__), text + example)


dense = _as_function(
    Dense,
    """

    >>> with v1.Graph().as_default():
    ...     print(v1.layers.dense(v1.placeholder(tf.float32, [None, 784]), 10, tf.nn.relu).shape)
    (?, 10)
    """,
)
flatten = _as_function(Flatten)
dropout = _as_function(Dropout)
batch_normalization = _as_function(BatchNormalization)
conv1d = _as_function(Conv1D)
conv2d = _as_function(Conv2D)
conv2d_transpose = _as_function(Conv2DTranspose)
separable_conv2d = _as_function(SeparableConv2D)
max_pooling1d = _as_function(MaxPooling1D)
max_pooling2d = _as_function(MaxPooling2D)
average_pooling1d = _as_function(AveragePooling1D)
average_pooling2d = _as_function(AveragePooling2D)
