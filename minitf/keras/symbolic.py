"""The functional API: layers are called on tensors that have shapes and no values.

Those tensors belong to a graph that never runs. Calling a layer on them runs its code once, which
builds it and gives the shapes of its results, and then leaves a single node that stands for the
whole call. Plain ops leave their own nodes. A `Network` finds the nodes between some inputs and
some outputs, and goes through them again with real tensors.

A ragged or sparse result has a dense symbolic tensor too, but a layer is shown one of its kind.
"""

from __future__ import annotations

import itertools
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

from ..base import nest
from ..compiler.ir import Spec
from ..core.arguments import spec_of
from ..core.context import context, is_ours
from ..core.graph import PLACEHOLDER, Graph, Operation, ancestors
from ..core.tensor import Tensor
from ..core.trace import replay
from ..ops.array.composites import CompositeTensor, Described
from ..ops.nn.for_layers import LAYER_CALL
from . import config, masking

_OPS_SCOPE = "keras_ops_"


class Sketch(Graph):
    is_function = True  # so that variables made on the way are made outside it
    parameters = arguments = ()

    _latest_call: FrameType | None = None
    _calls = 0

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """The nodes of one call of a `keras.ops` function share a scope: to Keras it is one op."""
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        ours = itertools.takewhile(is_ours, frames)
        calls = [x for x in ours if x.f_globals["__name__"].startswith(f"{__package__}.ops")]
        if not calls:
            return name
        if calls[-1] is not self._latest_call:
            self._latest_call, self._calls = calls[-1], self._calls + 1
        return f"{_OPS_SCOPE}{self._calls}/{name}"

    def forget(self) -> None:
        """Let go of the nodes, so that a model's live only as long as it does."""
        self.nodes, self.by_name, self._latest_call = [], {}, None

    def stranger_error(self, tensor: Tensor) -> Exception:
        return ValueError(
            f"{tensor!r} comes from keras.Input, so it only describes a model and has no value. "
            "Make a keras.Model of it, and call that on data."
        )


SKETCH = Sketch()


def is_symbolic(value: Any) -> bool:
    return isinstance(value, Tensor) and value.graph is SKETCH


def stand_in(spec: Spec) -> Tensor:
    return SKETCH.add(PLACEHOLDER, (), {"spec": spec}, None)


class _OfSymbolicTensors(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return is_symbolic(value)


class KerasTensor(metaclass=_OfSymbolicTensors):
    """A tensor that has a shape and a dtype but no value, as those from `keras.Input` have."""

    def __new__(cls, shape: Any, dtype: Any = "float32", name: str | None = None) -> Any:
        spec = Spec(config.dtype_of(dtype), tuple(shape))
        return SKETCH.add(PLACEHOLDER, (), {"spec": spec}, name)


class Call:
    """One use of a layer on symbolic tensors. `run(args, kwargs)` gives a sketch of its results."""

    def __init__(
        self, layer: Any, args: Sequence[Any], kwargs: dict[str, Any], run: Callable[..., Any]
    ) -> None:
        self.layer, self.args, self.kwargs = layer, args, kwargs
        self.inputs = list(
            filter(is_symbolic, nest.flatten([args, kwargs], expand_composites=True))
        )
        with context.using(graph=SKETCH, tapes=()):
            shown = {id(x): _of_its_kind(x) for x in self.inputs}
            returned = run(*_substituted([args, kwargs], shown))
        results = _results_in(returned)
        self.specs = tuple(Spec(x.dtype, x.spec.shape) for x in results)
        self.outputs = SKETCH.add(LAYER_CALL, self.inputs, {"call": self}, layer.name)
        self.returned = _substituted(returned, dict(zip(map(id, results), self.outputs)))
        self.kinds = {
            id(y): x._type_spec()
            for x, y in zip(results, self.outputs)
            if not isinstance(x, Tensor)
        }
        self._masks = list(map(masking.mask_of, results))
        for output, mask in zip(self.outputs, self._masks):
            if mask is not None:
                masking.masks.write(output, mask)
        self._is_plain = len(args) == len(self.inputs) == 1 and args[0] is self.inputs[0]
        SKETCH.forget()

    def repeat(self, values: dict[int, Any]) -> None:
        """Call the layer on the real tensors, which are found and left in `values`."""
        if self._is_plain:
            returned = self.layer(values[id(self.args[0])], **self.kwargs)
        else:
            args, kwargs = _substituted([self.args, self.kwargs], values)
            returned = self.layer(*args, **kwargs)
        values.update(zip(map(id, self.outputs), _results_in(returned)))


def tensor_leaves(structure: Any) -> list[Tensor]:
    if isinstance(structure, Tensor):
        return [structure]
    return [leaf for leaf in nest.flatten(structure) if isinstance(leaf, Tensor)]


def _results_in(structure: Any) -> list[Any]:
    if isinstance(structure, Tensor):
        return [structure]
    return [leaf for leaf in nest.flatten(structure) if isinstance(leaf, Tensor | Described)]


def _of_its_kind(x: Tensor) -> Any:
    kind = (call := call_of(x.node)) and call.kinds.get(id(x))
    return (
        kind._with_components([stand_in(spec_of(part)) for part in kind._components()])
        if kind
        else x
    )


def _substituted(structure: Any, values: dict[int, Any]) -> Any:
    def new(leaf: Any) -> Any:
        if id(leaf) in values or not isinstance(leaf, CompositeTensor):
            return values.get(id(leaf), leaf)
        return nest.map_structure(new, leaf, expand_composites=True)

    return new(structure) if isinstance(structure, Tensor) else nest.map_structure(new, structure)


def call_of(node: Any) -> Call | None:
    return node.attrs["call"] if node.op is LAYER_CALL else None


def source_name(tensor: Tensor) -> str:
    """The name of the layer or op that a symbolic tensor came out of."""
    call = call_of(tensor.node)
    return call.layer.name if call else tensor.node.op.name.lower()


def _are_one_op(first: Operation, second: Operation) -> bool:
    scope = first.name.partition("/")[0]
    return scope.startswith(_OPS_SCOPE) and second.name.startswith(f"{scope}/")


class Network:
    """The layer calls and ops that lead from `inputs` to `outputs`, and to any added `losses`."""

    def __init__(self, inputs: Any, outputs: Any, losses: Sequence[Tensor] = ()) -> None:
        self.inputs, self.outputs, self.losses = inputs, outputs, list(losses)
        self.flat_inputs, self.flat_outputs = nest.flatten(inputs), nest.flatten(outputs)
        for x in (*self.flat_inputs, *self.flat_outputs):
            if not is_symbolic(x):
                raise ValueError(
                    "A model's inputs must come from keras.Input, and its outputs from layers "
                    f"that were called on those, unlike {x!r:.80}"
                )
        self._given = set(map(id, self.flat_inputs))
        self.nodes = ancestors([*self.flat_outputs, *losses], self._given)
        for node in self.nodes:
            if node.op in (LAYER_CALL, PLACEHOLDER) and not node.inputs:
                raise ValueError(
                    f"Graph disconnected: the outputs depend on {node.name!r}, which is not among "
                    "the model's inputs"
                )
        self.steps = self._in_layer_order()
        self.layers = [step for step in self.steps if not isinstance(step, Operation)]
        names = [layer.name for layer in self.layers]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ValueError(f"The name {twice!r} is used by several layers of one model")

    def put_in_order(self, layers: Sequence[Any]) -> None:
        """Follow a file's order, since its writer may have counted the steps otherwise."""
        self.layers = [layer for layer in layers if any(layer is x for x in self.layers)]
        remaining = iter(self.layers)
        self.steps = [x if isinstance(x, Operation) else next(remaining) for x in self.steps]

    def run(self, inputs: Sequence[Tensor]) -> tuple[Any, list[Tensor]]:
        """The outputs and the added losses."""
        values = dict(zip(map(id, self.flat_inputs), inputs))
        for node in self.nodes:
            if node.op is LAYER_CALL:
                node.attrs["call"].repeat(values)
            else:
                replay([node], values, ())
        return _substituted(self.outputs, values), [values[id(x)] for x in self.losses]

    def _parents(self, node: Operation) -> list[Operation]:
        is_input = any(id(x) in self._given for x in node.outputs) and node not in self.nodes
        return [] if is_input else [x.node for x in node.operands if is_symbolic(x)]

    def _walk_back(self) -> Iterator[Operation]:
        """Depth first from the outputs, and then the inputs that nothing uses."""
        pending = [x.node for x in reversed([*self.flat_outputs, *self.losses, *self.flat_inputs])]
        seen = set()
        while pending:
            node = pending.pop()
            if node not in seen:
                seen.add(node)
                pending += reversed(self._parents(node))
                yield node

    def _in_layer_order(self) -> list[Any]:
        """The layers and plain ops in Keras's order, on which the order of a model's weights and
        the names in its files depend: furthest from the outputs first."""
        found = list(self._walk_back())
        owners = {node: call.layer if (call := call_of(node)) else node for node in found}
        node_depths = dict.fromkeys(found, 0)
        depths: dict[int, int] = {}
        for node in sorted(found, key=lambda node: -node.number):
            key = id(owners[node])
            depths[key] = max(node_depths[node], depths.get(key, 0))
            for parent in self._parents(node):
                step = 0 if _are_one_op(node, parent) else 1
                node_depths[parent] = max(node_depths[parent], depths[key] + step)
        unique = {id(owner): owner for owner in owners.values()}
        return sorted(unique.values(), key=lambda owner: -depths[id(owner)])
