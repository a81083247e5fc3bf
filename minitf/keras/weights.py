"""The half of a layer that owns weights.

Nothing is registered when an attribute is set. A layer's weights are those that it added, and
whatever a look through its attributes finds: variables, and the weights of other layers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np

import minitf as tf

from ..base import nest
from ..base.errors import ShapeError
from ..compiler.ir import Spec
from ..core.variable import Variable
from ..v2.module import Module, by_class, by_name, parts_in
from . import config, constraints, initializers, masking, regularizers
from .calling import Form, caller, eagerly, weight_scope
from .symbolic import Call


class Record:
    """A layer's bookkeeping, apart from its attributes so that a subclass may use any name."""

    form: Form
    dtype: tf.dtypes.DType
    name = ""
    trainable = True
    is_unfrozen = False  # by an assignment to `trainable`, so that it learns inside a frozen layer
    sequential: Callable[[], Any] | None = None  # a weak reference to the one that it was added to
    declared_shape: Any = None  # from input_shape=, with the batch axis
    first_weights: Any = None  # from weights=
    input_shapes: Any = None  # those that it was built for
    input_specs: Any = None  # those of its first call
    output_shapes: Any = None
    familiar: Spec | None = None  # of an input that needed no conversion and passed the checks
    makes_mask = False
    is_dynamic = False  # its `call` needs real values, so a model with it runs eagerly
    turn = 0
    losses: tuple[Any, ...] = ()  # from the latest call

    def __init__(self, arguments: tuple[tuple[Any, ...], dict[str, Any]]) -> None:
        self.arguments = arguments
        self.dtype = config.dtype_of(None)
        self.calls: list[Call] = []
        self.lasting_losses: list[Any] = []
        self.updates: list[Any] = []

    def __getstate__(self) -> dict[str, Any]:
        """A copy of a layer has not been used yet."""
        return vars(self) | {
            "calls": [],
            "updates": [],
            "losses": (),
            "familiar": None,
            "form": None,
            "sequential": None,
        }


class WeightOwner(Module):
    built = False
    _record: Record
    _own_weights: list[Variable]
    _layers_attribute = ""  # the private one, if any, in which a built-in class lists its layers

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer = super().__new__(cls)
        vars(layer).update(_record=Record((args, kwargs)), _own_weights=[])
        return layer

    @property
    def name(self) -> str:
        """Its name, which is unique within a model."""
        return self._record.name

    @name.setter
    def name(self, name: str) -> None:
        self._record.name = name

    _name = name  # the way that programs rename a layer

    @property
    def dtype(self) -> str:
        """The name of the dtype of its weights and its arithmetic."""
        return self._record.dtype.name

    compute_dtype = variable_dtype = dtype

    @property
    def dtype_policy(self) -> config.DTypePolicy:
        """Its dtype, as a policy."""
        return config.DTypePolicy(self.dtype)

    def add_weight(
        self,
        name: Any = None,
        shape: Any = None,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = True,
        constraint: Any = None,
        aggregation: Any = None,  # how replicas combine it, of which there is one
    ) -> Variable:
        """A new variable that is one of this layer's weights. Floats start from "glorot_uniform"
        by default."""
        if not isinstance(name, str | None):  # Keras 3's order
            name, shape, initializer = None, name, initializer or shape
        name = name or f"variable_{len(self._own_weights)}"
        sizes = tf.TensorShape(() if shape is None else shape).sizes
        if None in sizes:
            raise ShapeError(
                f"Layer {self.name!r} cannot make its {name} with the shape {sizes}: the sizes "
                "of its input that this depends on must be known"
            )
        dtype = config.dtype_of(dtype or self._record.dtype)
        make = initializers.get(initializer or ("glorot_uniform" if dtype.is_floating else "zeros"))
        is_learned = trainable is None or bool(trainable)
        if caller.allowance < math.inf:  # a file is about to give it its value
            make = initializers.Zeros()
        variable = self._new_variable(
            name, sizes, lambda: make(sizes, dtype=dtype), dtype, is_learned and self.trainable
        )
        variable.constraint = constraints.get(constraint)
        vars(variable).update(regularizer=regularizers.get(regularizer), is_learned=is_learned)
        self._own_weights.append(variable)
        self.note_growth()
        return variable

    add_variable = add_weight

    def add_state(self, name: str, sizes: tuple[int, ...]) -> Variable:
        """A variable of zeros that is not one of the weights."""
        return self._new_variable(name, sizes, lambda: tf.zeros(sizes, self.dtype), None, False)

    def _new_variable(
        self,
        name: str,
        sizes: tuple[int, ...],
        make: Callable[[], Any],
        dtype: Any,
        trainable: bool,
    ) -> Variable:
        caller.allowance -= math.prod(sizes)
        if caller.allowance < 0:
            raise ValueError(f"{self.name}/{name} has shape {sizes}, more than the file can hold")
        with weight_scope():
            variable = Variable(make, trainable, name=f"{self.name}/{name}", dtype=dtype)
        vars(variable)["path"] = f"{self.name}/{name}"
        return variable

    def _held(self) -> list[Any]:
        """The variables and modules among its attributes, also within lists and dicts."""
        return list(parts_in(vars(self).values(), _PARTS))

    def checkpoint_children(self) -> dict[str, Any]:
        """Stored files depend on these names, so none is one of minitf's private attributes."""
        own = set(map(id, self._own_weights))
        children = dict(vars(self))
        for name, part in vars(self).items():
            held = set(map(id, parts_in([part], _PARTS)))
            if name.startswith("_") and held and held <= own:
                del children[name]  # it is among the weights below
        if self._layers_attribute in children:
            children["layers"] = by_class(children.pop(self._layers_attribute))
        return children | {"weights": by_name(self._own_weights)}

    def _sublayers(self) -> list[Any]:
        return list(nest.unique(parts_in(vars(self).values(), WeightOwner)))

    def _flatten_layers(self) -> list[Any]:
        """This layer and all that are within it, each once."""
        found: dict[int, Any] = {}
        pending: list[Any] = [self]
        while pending:
            layer = pending.pop()
            if id(layer) not in found:
                found[id(layer)] = layer
                pending += reversed(layer._sublayers())
        return list(found.values())

    def _direct_weights(self) -> list[Variable]:
        return _weights_among(self._held())

    def _gather(
        self, found: dict[int, tuple[Variable, bool]], seen: set[Any], is_frozen: bool
    ) -> None:
        """Add each weight, and whether it learns. `is_frozen` tells of the layer around this."""
        record = self._record
        is_frozen = not record.trainable or (is_frozen and not record.is_unfrozen)
        if (id(self), is_frozen) in seen:
            return
        seen.add((id(self), is_frozen))
        parts = self._held()
        for weight in _weights_among(parts):
            # Freezing clears the flag of an added weight, so if that is set, it was set since.
            has_own_say = not record.trainable and hasattr(weight, "is_learned")
            if id(weight) not in found or not is_frozen:
                found[id(weight)] = weight, weight.trainable and (has_own_say or not is_frozen)
        for part in parts:
            if isinstance(part, WeightOwner):
                part._gather(found, seen, is_frozen)

    def _all_weights(self) -> Iterable[tuple[Variable, bool]]:
        found: dict[int, tuple[Variable, bool]] = {}
        self._gather(found, set(), is_frozen=False)
        return found.values()

    @property
    def weights(self) -> list[Variable]:
        """The variables of this layer and of those within it, each once."""
        return [weight for weight, _ in self._all_weights()]

    @property
    def trainable_weights(self) -> list[Variable]:
        """The weights that training changes. A frozen layer has none."""
        if not self._record.trainable:
            return []
        return [weight for weight, learns in self._all_weights() if learns]

    @property
    def non_trainable_weights(self) -> list[Variable]:
        """The other weights: frozen ones, and state such as batch statistics."""
        trainable = set(map(id, self.trainable_weights))
        return [weight for weight in self.weights if id(weight) not in trainable]

    variables = weights
    trainable_variables = trainable_weights
    non_trainable_variables = non_trainable_weights

    @property
    def trainable(self) -> bool:
        """Whether its weights learn. Setting this also sets it for every layer within."""
        return self._record.trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        for layer in self._flatten_layers():
            layer._set_own_trainable(bool(value))
        masking.note_change()

    def _set_own_trainable(self, value: bool) -> None:
        self._record.trainable = self._record.is_unfrozen = value
        for weight in self._own_weights:
            weight.trainable = value and weight.is_learned

    def get_weights(self) -> list[np.ndarray]:
        """The values of `weights`, as NumPy arrays."""
        return [np.array(w if w.graph is None else w.eval()) for w in self.weights]

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Give `weights` the values of a list of arrays, such as `get_weights` returns."""
        assign_all(self.weights, weights, f"Layer {self.name!r}")

    def count_params(self) -> int:
        """How many numbers its weights hold."""
        if not self.built:
            raise ValueError(f"Layer {self.name!r} is not built yet: call it, or its build method")
        return sum(weight.spec.size for weight in self.weights)


_PARTS = (Variable, Module)


def _weights_among(parts: list[Any]) -> list[Variable]:
    """A layer's weights without those of its layers, the learned ones first."""
    found: list[Variable] = []
    for part in parts:
        if not isinstance(part, WeightOwner):
            found += [part] if isinstance(part, Variable) else part.variables
    return sorted(nest.unique(found), key=lambda w: not getattr(w, "is_learned", w.trainable))


def assign_all(weights: Sequence[Variable], values: Sequence[Any], owner: str) -> None:
    """Give each weight its value, or none of them if any does not fit."""
    if len(values) != len(weights):
        raise ValueError(f"{owner} has {len(weights)} weights, but {len(values)} were given")
    arrays = [np.asarray(value, weight.dtype.numpy) for weight, value in zip(weights, values)]
    for weight, array in zip(weights, arrays):
        if array.shape != weight.spec.shape:
            raise ValueError(
                f"{owner}: {weight.name} has shape {weight.spec.shape}, which is not compatible "
                f"with the value given for it, of shape {array.shape}"
            )
    with eagerly():
        for weight, array in zip(weights, arrays):
            if weight.graph is None:
                weight.assign(array)
            else:
                weight.graph.session_for(None).run(weight.assign(array))
