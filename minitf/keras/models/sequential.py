"""A model whose layers each take the output of the one before."""

import contextlib
import weakref
from typing import Any, Self

import minitf as tf

from ...base import nest
from ...compiler.ir import Spec
from .. import masking
from ..calling import as_shapes, caller, shapes_of
from ..layer import Layer
from ..layers import Dense, Input, InputLayer
from ..layers.builtin import layer_from
from ..serialization import custom_object_scope
from ..symbolic import Network, call_of, is_symbolic
from .model import Copied
from .wiring import describe_layer


class Sequential(Copied):
    """A stack of layers, each of which takes the output of the one before. Once the input's
    shape is known, each layer is built as it is added.

    >>> model = tf.keras.Sequential([tf.keras.Input((3,)), tf.keras.layers.Dense(4, "relu")])
    >>> model.add(tf.keras.layers.Dense(1))
    >>> model.count_params()
    21
    """

    _layers_attribute = "_stack"
    autocast = False  # its first layer knows the dtype that it wants

    def __init__(self, layers: Any = None, trainable: Any = True, name: str | None = None) -> None:
        if isinstance(trainable, str):  # Keras 2 took the name second
            trainable, name = True, trainable
        super().__init__(name=name)
        self._stack: list[Layer] = []
        self._is_declared = False  # whether the program promised the input's shape
        for layer in [layers] if isinstance(layers, Layer) else layers or ():
            self.add(layer)
        if not trainable:
            self.trainable = False

    def add(self, layer: Any) -> None:
        """Put a layer at the end. The first may be an `Input`."""
        if is_symbolic(layer) and (call := call_of(layer.node)):
            layer = call.layer
        if not isinstance(layer, Layer):
            raise ValueError(f"Only layers can be added to a Sequential model, not {layer!r:.80}")
        if any(other.name == layer.name and other is not layer for other in self._stack):
            raise ValueError(f"Model {self.name!r} already has a layer called {layer.name!r}")
        if isinstance(layer, InputLayer):
            if self._stack or self._wiring:
                raise ValueError("The input of a Sequential model must come first, and only once")
            self._start_from(layer.output, is_declared=True)
            return
        if not self._stack and self._wiring is None:
            self._start_with(layer)
        if self._wiring is not None:
            self._connect(Network(self._wiring.inputs, layer(self._wiring.outputs)))
        self._stack.append(layer)
        layer._record.sequential = weakref.ref(self)
        self.note_growth()
        masking.note_change()

    def _connect(self, network: Network) -> None:
        self._wiring, self.built, self._record.familiar = network, True, None

    def _start_with(self, first: Layer) -> None:
        """The first layer may say what the input's shape is."""
        declared: Any = first._declared_inputs() if isinstance(first, Copied) else None
        if is_symbolic(declared):
            self._start_from(Input(batch_shape=declared.shape, dtype=declared.dtype), True)
        elif (shape := first._record.declared_shape) is not None:
            self._start_from(Input(batch_shape=shape, dtype=first.dtype), is_declared=True)
        elif length := getattr(first, "input_length", None):
            self._start_from(Input(length), is_declared=False)

    def _start_from(self, inputs: Any, is_declared: bool) -> None:
        self._connect(Network(inputs, self._through_layers(inputs)))
        self._is_declared, self._record.input_shapes = is_declared, shapes_of(inputs)

    def pop(self) -> Layer:
        """Take off the last layer, and return it."""
        if not self._stack:
            raise TypeError("There are no layers in the model")
        layer = self._stack.pop()
        if self._wiring is not None:
            self._connect(Network(self._wiring.inputs, self._wiring.outputs.node.inputs[0]))
        masking.note_change()
        return layer

    @property
    def layers(self) -> list[Layer]:
        return list(self._stack)

    def build(self, input_shape: Any = None) -> None:
        if caller.building is self or (self._wiring and self._is_declared):
            return
        if input_shape is not None:
            shapes = as_shapes(input_shape)
            self._start_from(nest.map_structure(lambda s: Input(batch_shape=s), shapes), False)
        elif self._wiring is None:
            raise ValueError(f"Model {self.name!r} needs an input_shape to be built")

    def _prepare(self, inputs: Any) -> Any:
        x = super()._prepare(inputs)
        is_column = getattr(x, "ndim", 0) == 1 and self._stack and isinstance(self._stack[0], Dense)
        return tf.expand_dims(x, -1) if is_column else x

    def _declared_inputs(self) -> Any:
        return super()._declared_inputs() if self._is_declared else None

    def _symbolic_network(self) -> Network | None:
        """A model that was built by real data gets symbolic tensors when they are first needed."""
        spec = self._record.input_specs
        if self._wiring is None and isinstance(spec, Spec) and spec.shape:
            if spec.dtype.is_floating and self._stack and self._stack[0].dtype != "float64":
                spec = Spec(self._record.dtype, spec.shape)
            is_stateful = any(getattr(layer, "stateful", 0) for layer in self._flatten_layers())
            batch = spec.shape[0] if is_stateful else None
            # A program's own layer may need real values or sizes, and so have no symbolic form.
            with contextlib.suppress(TypeError, ValueError, AttributeError, NotImplementedError):
                self._start_from(Input(spec.shape[1:], batch, dtype=spec.dtype), False)
        return self._wiring

    def _through_layers(self, x: Any) -> Any:
        for layer in self._stack:
            x = layer(x)
        return x

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        masking.attach_masks(inputs, mask)
        return self._through_layers(inputs)

    def get_config(self) -> dict[str, Any]:
        network = self._symbolic_network()
        first = [
            call.layer
            for x in (network.flat_inputs if network else ())
            if (call := call_of(x.node))
        ]
        layers = list(map(describe_layer, [*first, *self._stack]))
        return {"name": self.name, "trainable": self.trainable, "layers": layers}

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Self:
        config = {"layers": config} if isinstance(config, list) else config  # before Keras 2.2.3
        with custom_object_scope(custom_objects):
            model = cls(list(map(layer_from, config["layers"])), name=config.get("name"))
        model._restore_trainable(config)
        return model
