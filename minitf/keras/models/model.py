"""A model is a layer that can also be trained, summarised and saved.

It gets its computation from a subclass's `call`, or from the symbolic tensors that it is given.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Mapping
from typing import Any, Self

import minitf as tf

from ...base import nest, shapes
from ...base.errors import ShapeError
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from .. import masking, saving
from ..calling import as_inputs, caller
from ..config import one_of
from ..layer import Layer
from ..serialization import custom_object_scope
from ..symbolic import Network, is_symbolic, source_name
from ..training.trainer import Trainer
from . import summary, wiring


class _overridable:
    """A property that gives way if a subclass uses its name for an attribute."""

    def __init__(self, method: Callable[[Any], Any]) -> None:
        self.method, self.__doc__ = method, method.__doc__

    def __get__(self, model: Any, owner: Any = None) -> Any:
        return self if model is None else self.method(model)


class AddMetric(Layer):
    """Measures a tensor within a functional model, which runs it for its loss of zero."""

    def call(self, inputs: Any, aggregation: Any = None, name: Any = None) -> Tensor:
        self.add_metric(inputs, aggregation, name)
        return tf.zeros((), self.dtype)


class Model(Trainer, Layer):
    """A layer that can be trained, summarised and saved. Give it the symbolic `inputs` and
    `outputs` of some layers, or subclass it and write `call`.

    >>> x = tf.keras.Input((3,))
    >>> model = tf.keras.Model(x, tf.keras.layers.Dense(2)(x))
    >>> model.predict(np.ones((5, 3)), verbose=0).shape
    (5, 2)
    """

    _wiring: Network | None = None
    _layers_attribute = "_connected_layers"

    def __init__(
        self, inputs: Any = None, outputs: Any = None, name: str | None = None, **kwargs: Any
    ) -> None:
        inputs, outputs = kwargs.pop("input", inputs), kwargs.pop("output", outputs)  # Keras 1
        if outputs is None and (isinstance(inputs, str) or inputs is self):  # Keras 2 let both pass
            inputs, name = None, name if inputs is self else inputs
        if (inputs is None) != (outputs is None):
            raise ValueError("A functional model needs both inputs and outputs")
        Layer.__init__(self, name=name, **kwargs)
        if inputs is not None:
            self._connect(Network(inputs, outputs))
            if not self.trainable:
                self.trainable = False

    # It borrows that signature, since help shows this method's as the class's.
    @functools.wraps(__init__, assigned=())  # type: ignore[misc]
    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        has_outputs = len(args) > 1 or bool({"outputs", "output"} & kwargs.keys())
        return super().__new__(Functional if cls is Model and has_outputs else cls, *args, **kwargs)

    def _connect(self, network: Network) -> None:
        self._wiring, self._connected_layers, self.built = network, network.layers, True
        self._record.familiar = None

    # Calling

    def build(self, input_shape: Any) -> None:
        """Make the weights, by calling the model on symbolic inputs."""
        if caller.building is not self:  # else it is about to be called on real ones
            outer, caller.building, self.built = caller.building, self, True
            try:
                self._try_on(input_shape)
            except BaseException:
                self.built = False
                raise
            finally:
                caller.building = outer

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        if self._wiring is None:
            return super().call(inputs)
        masking.attach_masks(inputs, mask)
        outputs, losses = self._wiring.run(nest.flatten(inputs))
        self._record.losses += tuple(losses)
        return outputs[0] if isinstance(outputs, list) and len(outputs) == 1 else outputs

    def _declared_inputs(self) -> Any:
        return self._wiring and self._wiring.inputs

    def _prepare(self, inputs: Any) -> Any:
        """Real inputs in the order, dtypes and ranks of the symbolic ones."""
        declared = self._declared_inputs()
        if declared is None:
            return super()._prepare(inputs)
        wanted = nest.flatten(declared)
        if isinstance(inputs, Mapping):
            keys = (
                sorted(declared)
                if isinstance(declared, Mapping)
                else list(map(source_name, wanted))
            )
            if missing := [key for key in keys if key not in inputs]:
                raise ValueError(f"Model {self.name!r} needs inputs {keys}, but lacks {missing}")
            inputs = [inputs[key] for key in keys]
        given = nest.flatten(as_inputs(inputs, None))
        if len(given) != len(wanted):
            raise ValueError(
                f"Model {self.name!r} expects {len(wanted)} input(s), but it received {len(given)}"
            )
        fitted = list(map(self._fitted, given, wanted))
        return nest.pack_sequence_as(declared, fitted) if len(fitted) > 1 else fitted[0]

    def _fitted(self, x: Any, wanted: Tensor) -> Any:
        x, shape = as_tensor(x), wanted.spec.shape
        x = x if x.dtype is wanted.dtype else tf.cast(x, wanted.dtype)
        if isinstance(x, nest.Composite):  # ragged or sparse, which the layers check
            return x
        if x.ndim == len(shape) - 1 and shape[-1] == 1:
            x = tf.expand_dims(x, -1)
        elif x.ndim == len(shape) + 1 and x.spec.shape[-1] == 1:
            x = tf.squeeze(x, -1)
        # Keras 2 let a scalar through, for a model of plain arithmetic.
        if shape and x.ndim != 0 and not shapes.compatible(x.spec.shape, (None, *shape[1:])):
            raise ShapeError(
                f"Input {source_name(wanted)!r} of layer {self.name!r} is incompatible with the "
                f"layer: expected shape={shape}, found shape={x.spec.shape}"
            )
        return x

    def add_loss(self, loss: Any, inputs: Any = None) -> None:
        if self._wiring is not None and is_symbolic(loss) and not caller.is_inside:
            network = self._wiring
            self._connect(Network(network.inputs, network.outputs, [*network.losses, loss]))
            masking.note_change()
        else:
            super().add_loss(loss)

    def add_metric(
        self, value: Any, aggregation: str | None = None, name: str | None = None
    ) -> None:
        if self._wiring is not None and is_symbolic(value) and not caller.is_inside:
            self.add_loss(AddMetric()(value, aggregation=aggregation, name=name))
        else:
            super().add_metric(value, aggregation, name)

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Any:
        """A new model, with new weights, from what `get_config` gave."""
        with custom_object_scope(custom_objects):
            is_functional = cls is Model and "input_layers" in config
            return Functional.from_config(config) if is_functional else cls(**config)

    # Structure

    @property
    def layers(self) -> list[Layer]:
        """The layers directly within it."""
        return self._sublayers()

    def get_layer(self, name: str | None = None, index: int | None = None) -> Layer:
        """One of `layers`, by its name or its index."""
        layers = self.layers
        if (name is None) == (index is None):
            raise ValueError("get_layer takes either a name or an index")
        for place, layer in enumerate(layers):
            if layer.name == name or index in (place, place - len(layers)):
                return layer
        names = [layer.name for layer in layers]
        raise ValueError(f"No such layer: {name or index}. The model has {names}")

    def _symbolic_network(self) -> Network | None:
        return self._wiring

    def _required_network(self) -> Network:
        if (network := self._symbolic_network()) is None:
            raise AttributeError(f"Model {self.name!r} has no defined input or output")
        return network

    @_overridable
    def inputs(self) -> list[Tensor]:
        """The symbolic inputs, as a flat list."""
        return self._required_network().flat_inputs

    @_overridable
    def outputs(self) -> list[Tensor]:
        """The symbolic outputs, as a flat list."""
        return self._required_network().flat_outputs

    @property
    def input(self) -> Any:
        """The symbolic input, or the structure of them."""
        return self.inputs[0] if len(self.inputs) == 1 else self._required_network().inputs

    @property
    def output(self) -> Any:
        """The symbolic output, or the structure of them."""
        return self.outputs[0] if len(self.outputs) == 1 else self._required_network().outputs

    @_overridable
    def input_names(self) -> list[str] | None:
        """The names by which a dict gives the inputs."""
        return list(map(source_name, self._wiring.flat_inputs)) if self._wiring else None

    @_overridable
    def output_names(self) -> list[str] | None:
        """The names by which a dict gives the outputs their labels, losses and metrics."""
        return list(map(source_name, self._wiring.flat_outputs)) if self._wiring else None

    def summary(
        self,
        line_length: int | None = None,
        positions: Any = None,
        print_fn: Callable[[str], Any] | None = None,
        expand_nested: bool = False,
        show_trainable: bool = False,
    ) -> None:
        """Print a table of the layers, with their output shapes and counts of weights. Each
        column is as wide as it needs, whatever `line_length` and `positions` say."""
        for line in summary.lines(self, expand_nested, show_trainable):
            (print_fn or print)(line)

    # Files

    def to_json(self, **kwargs: Any) -> str:
        """The structure, without weights, as text that `model_from_json` reads."""
        return json.dumps(saving.described(self), **kwargs)

    def save(
        self,
        filepath: Any,
        overwrite: bool = True,
        include_optimizer: bool = True,
        save_format: str | None = None,
        signatures: Any = None,
    ) -> None:
        """Write the structure, the weights and the optimizer to a `.keras` or `.h5` file; under
        any other name, to a folder that also has its graphs."""
        saving.save_model(self, filepath, overwrite, include_optimizer, save_format, signatures)

    def export(
        self,
        filepath: Any,
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        input_signature: Any = None,
    ) -> None:
        """Write the forward pass to a folder, for `tf.saved_model.load(folder).serve(x)`."""
        from .. import export

        one_of(format, ("tf_saved_model",), "format")
        export.export_saved_model(self, filepath, verbose, input_signature)

    def _exported_parts(self) -> dict[str, Any]:
        """What `tf.saved_model.save` adds to its attributes."""
        from .. import export

        return export.exported_parts(self)

    def save_weights(
        self, filepath: Any, overwrite: bool = True, save_format: str | None = None
    ) -> None:
        """Write the weights to a `.weights.h5` or `.h5` file; under any other name, to a
        checkpoint."""
        saving.save_weights(self, filepath, overwrite, save_format)

    def load_weights(
        self, filepath: Any, by_name: bool = False, skip_mismatch: bool = False
    ) -> Any:
        """Read the weights from a file that `save` or `save_weights` wrote."""
        return saving.load_weights(self, filepath, by_name, skip_mismatch)


class Copied(Model):
    """Symbolic tensors cannot be copied, so a model that has them is made again from its config."""

    def __reduce__(self) -> tuple[Any, ...]:
        training = state = None
        if optimizer := saving.saved_optimizer(self):
            training = {**(self._training.arguments or {}), "run_eagerly": self.run_eagerly}
            training["optimizer"] = type(optimizer).from_config(optimizer.get_config())
            if optimizer.built:
                places = {id(weight): place for place, weight in enumerate(self.weights)}
                state = optimizer._state_by_place(places)
        flags = [weight.trainable for weight in self.weights]
        return _revive, (type(self), self.get_config(), self.get_weights(), flags, training, state)

    def _restore_trainable(self, config: dict[str, Any]) -> None:
        """The configs of its layers say which of them learn, whatever the model's own says."""
        self._record.trainable = config.get("trainable", True)
        for layer in () if self.trainable else self.layers:
            layer._record.is_unfrozen = layer.trainable


def _revive(
    kind: type[Model], settings: dict[str, Any], weights: Any, flags: Any, training: Any, state: Any
) -> Model:
    model = kind.from_config(settings)
    model.set_weights(weights)
    for weight, trainable in zip(model.weights, flags):
        weight.trainable = trainable
    if training:
        model.compile_from_config(training)
    if state:
        model.optimizer._restore_by_place(model.weights, state)
    return model


class Functional(Copied):
    """The model that `Model(inputs, outputs)` makes."""

    def get_config(self) -> dict[str, Any]:
        shared = {"name": self.name, "trainable": self.trainable}
        return shared | wiring.describe(self._required_network())

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        with custom_object_scope(custom_objects):
            network = wiring.network_from(config)
        model = cls(network.inputs, network.outputs, name=config.get("name"))
        model._connect(network)  # with its added losses, and its layers in the file's order
        model._restore_trainable(config)
        return model


def clone_model(model: Model) -> Model:
    """A model of the same structure, with new weights."""
    return type(model).from_config(model.get_config())
