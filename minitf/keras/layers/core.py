"""The basic layers: inputs, dense connections, embeddings, and a program's own functions."""

from typing import Any, Self

import minitf as tf

from ...compiler.ir import Op, Spec
from ...core.apply import apply
from ...core.tensor import Tensor
from ...kernels.copy import copy
from ...kernels.runtime import calls
from ...ops.gathering import checked
from .. import activations, regularizers, serialization
from ..calling import InputSpec, form_of
from ..layer import Layer
from ..symbolic import Call, stand_in
from .builtin import Biased, Builtin, WithKernel


class InputLayer(Builtin):
    shape: Any = None
    batch_size: int | None = None
    batch_shape: Any = None
    _old_names = {"input_shape": "shape", "batch_input_shape": "batch_shape"}

    def setup(self) -> None:
        if (self.shape is None) == (self.batch_shape is None):
            raise ValueError("An input needs either shape= or batch_shape=")
        if self.batch_shape is None:
            self.batch_shape = (self.batch_size, *tf.TensorShape(self.shape).sizes)
        self.batch_shape = tf.TensorShape(self.batch_shape).sizes
        spec = Spec(tf.as_dtype(self.dtype), self.batch_shape)
        self._record.calls.append(Call(self, (), {}, lambda: stand_in(spec)))
        self.built = True

    def call(self, inputs: Any) -> Any:
        return inputs

    def get_config(self) -> dict[str, Any]:
        return {"batch_shape": list(self.batch_shape), "dtype": self.dtype, "name": self.name}


def Input(
    shape: Any = None,
    batch_size: int | None = None,
    name: str | None = None,
    dtype: Any = None,
    **kwargs: Any,
) -> Tensor:
    """A symbolic tensor to call layers on. `shape` leaves out the batch axis."""
    return InputLayer(shape, batch_size, name=name, dtype=dtype, **kwargs).output


class Dense(Biased, WithKernel):
    units: int
    _old_names = {"output_dim": "units", "init": "kernel_initializer"}
    supports_masking = True
    input_spec = InputSpec(min_ndim=2)

    def setup(self) -> None:
        self.require_positive("units")

    def build(self, input_shape: Any) -> None:
        self.kernel = self.add_declared_weight("kernel", [input_shape[-1], self.units])
        self.add_bias(self.units)
        self.input_spec = InputSpec(min_ndim=2, axes={-1: int(input_shape[-1])})

    def call(self, inputs: Tensor) -> Tensor:
        return self.activation(self.biased(tf.matmul(inputs, self.kernel)))


def _lower_check(
    out: calls.Buffer, words: calls.Buffer, count: int, layer: str
) -> list[calls.Call]:
    name = repr(layer).replace("{", "{{{{").replace("}", "}}}}")  # it is formatted twice
    complaint = f"layer {name} has input_dim={{}}, so it has no row for the index {{{{}}}}"
    return checked(words, count, complaint) + copy(out, words)


# Gather checks its indices too, but in a compiled step it could not say which layer it is for.
CHECK_WORDS = Op("CheckWords", lambda words, **attrs: words, lower=_lower_check)


class Embedding(Builtin):
    """A table with a row for each word. With `mask_zero`, word 0 is padding."""

    input_dim: int
    output_dim: int
    embeddings_initializer: Any = "uniform"
    embeddings_regularizer: Any = None
    embeddings_constraint: Any = None
    mask_zero: bool = False
    autocast = False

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

    def call(self, inputs: Tensor) -> Tensor:
        is_index = inputs.dtype in (tf.int32, tf.int64)
        words = inputs if is_index else tf.cast(inputs, tf.int32)
        return tf.gather(
            self.embeddings, apply(CHECK_WORDS, words, count=self.input_dim, layer=self.name)
        )

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor | None:
        return tf.not_equal(inputs, 0) if self.mask_zero else None


class Masking(Builtin):
    """Marks as padding the steps whose features all equal `mask_value`."""

    mask_value: float = 0.0
    supports_masking = True

    def call(self, inputs: Tensor) -> Tensor:
        return tf.where(tf.expand_dims(self.compute_mask(inputs), -1), inputs, 0)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor:
        return tf.reduce_any(tf.not_equal(inputs, self.mask_value), -1)


class Identity(Builtin):
    supports_masking = True
    _casts_integers = False

    def call(self, inputs: Any) -> Any:
        return inputs


class ActivityRegularization(Identity):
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
        return self.function(inputs, **(self.arguments | special))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return self.mask(inputs, mask) if callable(self.mask) else self.mask

    def get_config(self) -> dict[str, Any]:
        own = {"function": self.function, "mask": self.mask, "arguments": self.arguments}
        return super().get_config() | {k: v for k, v in own.items() if v is not None}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        kept = {k: config[k] for k in ("name", "trainable", "dtype", "arguments") if k in config}
        function, mask = config["function"], config.get("mask")
        if not callable(function):
            name = function.get("config") if isinstance(function, dict) else function
            name = name if isinstance(name, str) else None
            function = (
                serialization.custom_object(config.get("name"))
                or serialization.custom_object(name)
                or activations.BY_NAME.get(name or "")
            )
        if function is None:
            raise ValueError(
                f"Layer {config.get('name')!r} is a Lambda, and minitf runs no code from a file. "
                f"Pass its function in: custom_objects={{{config.get('name')!r}: function}}"
            )
        mask = serialization.resolve(mask, {}, "mask function") if isinstance(mask, dict) else mask
        return cls(function, mask=mask, **kept)
