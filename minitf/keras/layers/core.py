"""The basic layers: inputs, dense connections, embeddings, and a program's own functions."""

import copy
import re
from typing import Any, Self

import minitf as tf

from ...compiler.ir import Spec
from ...core.tensor import Tensor
from ...ops.autograph import converted
from ...ops.nn.for_layers import checked_words
from .. import activations, initializers, regularizers, serialization
from ..calling import InputSpec, form_of
from ..layer import Layer
from ..symbolic import Call, stand_in
from .adapting import on_values
from .builtin import Biased, Builtin, WithKernel


class InputLayer(Builtin):
    """The start of a model: it declares the shape and dtype of the input. See `Input`."""

    shape: Any = None
    batch_size: int | None = None
    batch_shape: Any = None
    sparse: bool = False
    ragged: bool = False
    _last_by_position = "batch_size"
    _old_names = {"input_shape": "shape", "batch_input_shape": "batch_shape"}

    def setup(self) -> None:
        if (self.shape is None) == (self.batch_shape is None):
            raise ValueError("An input needs either shape= or batch_shape=")
        if self.batch_shape is None:
            self.batch_shape = (self.batch_size, *tf.TensorShape(self.shape).sizes)
        self.batch_shape = tf.TensorShape(self.batch_shape).sizes
        spec = Spec(tf.as_dtype(self.dtype), self.batch_shape)
        self._record.calls.append(Call(self, (), {}, lambda *_: self._example(spec)))
        self.built = True

    def _example(self, spec: Spec) -> Any:
        if self.sparse:
            return tf.SparseTensorSpec(spec.shape, spec.dtype)
        if self.ragged:  # as far as its last unknown size
            ragged_rank = max(axis for axis, n in enumerate(spec.shape) if n is None or axis < 2)
            return tf.RaggedTensorSpec(spec.shape, spec.dtype, ragged_rank)
        return stand_in(spec)

    def call(self, inputs: Any) -> Any:
        return inputs

    def get_config(self) -> dict[str, Any]:
        kinds = {kind: True for kind in ("sparse", "ragged") if getattr(self, kind)}
        shape = list(self.batch_shape)
        return {"batch_shape": shape, "dtype": self.dtype, "name": self.name} | kinds


def Input(
    shape: Any = None,
    batch_size: int | None = None,
    name: str | None = None,
    dtype: Any = None,
    *,
    batch_shape: Any = None,
    **kwargs: Any,
) -> Tensor:
    """A symbolic tensor to call layers on. `shape` leaves out the batch axis; None is any size.

    >>> inputs = tf.keras.Input((3,))
    >>> tf.keras.Model(inputs, tf.keras.layers.Dense(2)(inputs)).output_shape
    (None, 2)
    """
    kwargs = {"batch_shape": kwargs.pop("batch_input_shape", batch_shape)} | kwargs
    return InputLayer(shape, batch_size, name=name, dtype=dtype, **kwargs).output


class Dense(Biased, WithKernel):
    """activation(inputs @ kernel + bias), from (batch, ..., features) to (batch, ..., units).

    >>> layer = tf.keras.layers.Dense(2, activation="relu")
    >>> tuple(layer(np.ones((4, 3))).shape), tuple(layer.kernel.shape)
    ((4, 2), (3, 2))
    """

    units: int
    _old_names = {"output_dim": "units", "init": "kernel_initializer"}
    supports_masking = _takes_sparse = True
    input_spec = InputSpec(min_ndim=2)

    def setup(self) -> None:
        self.require_positive("units")

    def build(self, input_shape: Any) -> None:
        self.kernel = self.add_declared_weight("kernel", [input_shape[-1], self.units])
        self.add_bias(self.units)
        self.input_spec = InputSpec(min_ndim=2, axes={-1: int(input_shape[-1])})

    def call(self, inputs: Any) -> Tensor:
        return self._activated(self.biased(inputs @ self.kernel))


class EinsumDense(WithKernel):
    """A dense layer over any axes: `einsum(equation, inputs, kernel)`, a bias and an activation.

    `output_shape` leaves out the batch axis and those of "...". `bias_axes` names the letters of
    the output that the bias varies along; without it there is no bias.
    """

    equation: str
    output_shape: Any
    activation: Any = None
    bias_axes: str | None = None
    kernel_initializer: Any = "glorot_uniform"
    bias_initializer: Any = "zeros"
    bias_regularizer: Any = None
    bias_constraint: Any = None
    _last_by_position = "bias_initializer"
    _stored_as = {"output_shape": "_output_shape"}
    _output_shape: Any

    def _sizes(self, given: str, wanted: str, input_shape: Any) -> dict[str, Any]:
        """The size of each letter of the input and the output."""
        letters, rank = given.strip("."), len(input_shape)
        if rank < len(letters) or (letters == given and rank > len(letters)):
            raise ValueError(f"Layer {self.name!r}: {given!r} does not fit the shape {input_shape}")
        sizes = dict(zip(letters, input_shape[rank - len(letters) if given[0] == "." else 0 :]))
        declared = tf.nest.flatten(self._output_shape)
        for letter, size in zip(reversed(wanted.strip(".")), reversed(declared)):
            if size is not None and sizes.get(letter) not in (None, size):
                raise ValueError(
                    f"Layer {self.name!r}: {letter} is both {sizes[letter]} and {size}"
                )
            sizes[letter] = sizes.get(letter) or size
        return sizes

    def build(self, input_shape: Any) -> None:
        parts = re.fullmatch(r"([a-zA-Z.]+),([a-zA-Z]+)->([a-zA-Z.]+)", self.equation)
        if parts is None:
            raise ValueError(f"{self.equation!r} is not an equation such as 'abc,cd->abd'")
        given, kernel, wanted = parts.groups()
        input_shape = tuple(input_shape)
        sizes, letters = self._sizes(given, wanted, input_shape), wanted.strip(".")
        if not (set(kernel) <= set(sizes) and set(self.bias_axes or "") <= set(letters)):
            raise ValueError(
                f"Layer {self.name!r}: {self.equation!r} does not fit output_shape="
                f"{self._output_shape} and bias_axes={self.bias_axes!r}"
            )
        make = self.kernel_initializer
        if isinstance(make, initializers.VarianceScaling) and make.input_axes is None:
            make = copy.copy(make)
            make.input_axes = [axis for axis, x in enumerate(kernel) if x not in wanted]
            make.output_axes = [axis for axis, x in enumerate(kernel) if x in wanted]
        shape = [sizes[letter] for letter in kernel]
        self.kernel, self.bias = self.add_declared_weight("kernel", shape, initializer=make), None
        if self.bias_axes:
            first = min(map(letters.index, self.bias_axes))
            shape = [sizes[x] if x in self.bias_axes else 1 for x in letters[first:]]
            shape += [1] * (len(input_shape) - len(given.strip("."))) * wanted.endswith(".")
            self.bias = self.add_declared_weight("bias", shape)

    def call(self, inputs: Tensor) -> Tensor:
        y = tf.einsum(self.equation, inputs, self.kernel)
        return self._activated(y if self.bias is None else y + self.bias)


class Embedding(Builtin):
    """A learned table with a row of `output_dim` values for each of `input_dim` word numbers.

    With `mask_zero`, word 0 is padding, which later layers and the loss pass over.

    >>> tuple(tf.keras.layers.Embedding(100, 8)(np.array([[4, 7, 0]])).shape)
    (1, 3, 8)
    """

    input_dim: int
    output_dim: int
    embeddings_initializer: Any = "uniform"
    embeddings_regularizer: Any = None
    embeddings_constraint: Any = None
    mask_zero: bool = False
    autocast, _takes_ragged = False, True

    def __init__(self, *args: Any, input_length: Any = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.input_length = input_length
        if self._record.first_weights is not None:
            table = self._record.first_weights
            self._record.first_weights = [table] if hasattr(table, "shape") else table
            self._build_for(None)

    def setup(self) -> None:
        self.require_positive("input_dim", "output_dim")
        self.supports_masking = self.mask_zero

    def build(self, input_shape: Any = None) -> None:
        if not self.built:
            shape = self.input_dim, self.output_dim
            self.embeddings = self.add_declared_weight("embeddings", shape)

    def _rows(self, words: Tensor) -> Tensor:
        words = words if words.dtype in (tf.int32, tf.int64) else tf.cast(words, tf.int32)
        return tf.gather(self.embeddings, checked_words(words, self.input_dim, self.name))

    def call(self, inputs: Any) -> Any:
        return on_values(self._rows, inputs)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor | None:
        return tf.not_equal(inputs, 0) if self.mask_zero and isinstance(inputs, Tensor) else None


class Masking(Builtin):
    """Marks as padding the steps whose features all equal `mask_value`."""

    mask_value: float = 0.0
    supports_masking = True

    def call(self, inputs: Tensor) -> Tensor:
        return tf.where(tf.expand_dims(self.compute_mask(inputs), -1), inputs, 0)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor:
        return tf.reduce_any(tf.not_equal(inputs, self.mask_value), -1)


class Identity(Builtin):
    """The input, unchanged."""

    supports_masking = True
    _casts_integers = False

    def call(self, inputs: Any) -> Any:
        return inputs


class ActivityRegularization(Identity):
    """Passes its input on, and adds L1 and L2 penalties on it to the loss."""

    l1: float = 0.0
    l2: float = 0.0

    def setup(self) -> None:
        self.activity_regularizer = regularizers.L1L2(self.l1, self.l2)

    def get_config(self) -> dict[str, Any]:
        return {k: v for k, v in super().get_config().items() if k != "activity_regularizer"}


class Lambda(Layer):
    """A function as a layer. A file holds only its name, never its code."""

    def __init__(
        self,
        function: Any,
        output_shape: Any = None,  # running the function tells that
        mask: Any = None,
        arguments: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.function, self.mask, self.arguments = function, mask, arguments or {}
        self.supports_masking = mask is not None
        self._form = form_of(function)

    def call(self, inputs: Any, mask: Any = None, training: Any = None) -> Any:
        offered = ("mask", self._form.mask, mask), ("training", self._form.training, training)
        special = {name: value for name, place, value in offered if place is not None}
        return converted(self.function)(inputs, **(self.arguments | special))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return converted(self.mask)(inputs, mask) if callable(self.mask) else self.mask

    def get_config(self) -> dict[str, Any]:
        own = {"function": self.function, "mask": self.mask, "arguments": self.arguments}
        return super().get_config() | {k: v for k, v in own.items() if v is not None}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        kept = {k: config[k] for k in ("name", "trainable", "dtype", "arguments") if k in config}
        function, mask = config["function"], config.get("mask")
        if not callable(function):
            named = function if isinstance(function, dict) else {"config": function}
            name = named["config"] if isinstance(named.get("config"), str) else None
            is_builtin = named.get("module") != serialization.OWN and name is not None
            function = (
                serialization.custom_object(config.get("name"))
                or serialization.custom_object(name)
                or (activations.BY_NAME.get(name or "") if is_builtin else None)
            )
        if function is None:
            raise ValueError(
                f"Layer {config.get('name')!r} is a Lambda, and minitf runs no code from a file. "
                f"Pass its function in: custom_objects={{{config.get('name')!r}: function}}"
            )
        mask = serialization.resolve(mask, {}, "mask function") if isinstance(mask, dict) else mask
        return cls(function, mask=mask, **kept)
