"""Turn a function of one row into a function of a batch of rows, node by node.

A value that depends on the row gains a first axis, and each op that meets one has a rule for
leaving that axis alone. `tf.vectorized_map` and `Dataset.map` run one plan a batch this way.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...compiler.ir import Node, Value, as_tuple
from ...compiler.passes import prune
from ...core import rules
from ...core.apply import apply
from ...core.convert import as_tensor, static
from ...core.tensor import Tensor
from ...core.trace import Trace, replay
from ..joining import size_along
from ..reductions import ALL
from ..shape import broadcast_to, reshape

# From a node, its inputs now and which of them are batches, to the inputs and attributes to use.
Rule = Callable[[Node, list[Tensor], list[bool]], tuple[list[Tensor], dict[str, Any]]]


def _aligned(node: Node, inputs: list[Tensor], are_batches: list[bool]) -> Any:
    """Broadcasting counts axes from the last, so a batch needs the rank of the result."""
    rank = node.outputs[0].ndim
    return [
        reshape(x, (-1, *[1] * (rank - row.ndim), *row.spec.shape)) if is_batch else x
        for x, row, is_batch in zip(inputs, node.inputs, are_batches)
    ], node.attrs


def _spread(x: Tensor, batch: Tensor) -> Tensor:
    return broadcast_to(x, [size_along(batch, 0), *x.spec.shape])


def _next_axis(axis: int) -> int:
    return axis + (axis >= 0)


def _along_axis(node: Node, inputs: list[Tensor], are_batches: list[bool]) -> Any:
    batch = inputs[are_batches.index(True)]
    inputs = [x if is_batch else _spread(x, batch) for x, is_batch in zip(inputs, are_batches)]
    return inputs, {**node.attrs, "axis": _next_axis(node.attrs["axis"])}


def _along_axes(node: Node, inputs: list[Tensor], are_batches: list[bool]) -> Any:
    axes = node.attrs["axes"]
    if axes == ALL:
        axes = tuple(range(node.inputs[0].ndim))
    elif axes == () and node.op.name == "Squeeze":
        axes = tuple(axis for axis, size in enumerate(node.inputs[0].spec.shape) if size == 1)
        if not axes:
            return [reshape(inputs[0], (-1, 1, *node.inputs[0].spec.shape))], {"axes": 1}
    return inputs, {**node.attrs, "axes": tuple(map(_next_axis, rules.listed_of(axes)))}


def _reshaped(node: Node, inputs: list[Tensor], are_batches: list[bool]) -> Any:
    shape = static([size_along(inputs[0], 0), *node.outputs[0].spec.shape])
    is_broadcast = node.op.name == "BroadcastTo"
    return _aligned(node, inputs, are_batches)[0] if is_broadcast else inputs, {"shape": shape}


def _transposed(node: Node, inputs: list[Tensor], are_batches: list[bool]) -> Any:
    perm = node.attrs["perm"]
    perm = reversed(range(node.inputs[0].ndim)) if perm == "reversed" else perm
    return inputs, {"perm": (0, *map(_next_axis, perm))}


def _sliced(node: Node, inputs: list[Tensor], are_batches: list[bool]) -> Any:
    everything = (False, False, False)
    return inputs, {**node.attrs, "pattern": (everything, *node.attrs["pattern"])}


def _gathered(node: Node, inputs: list[Tensor], are_batches: list[bool]) -> Any:
    if not are_batches[0] and node.attrs["axis"] == 0:  # a lookup in one shared table
        return inputs, node.attrs
    inputs, attrs = _along_axis(node, inputs, are_batches)
    return inputs, {**attrs, "batch_dims": attrs["batch_dims"] + 1}


def _of_records(node: Node, inputs: list[Tensor], are_batches: list[bool]) -> Any:
    """A parser takes a vector of records as readily as one."""
    return inputs, node.attrs


_RULES: dict[str, Rule] = {
    name: rule
    for rule, names in [
        (_aligned, "Identity StopGradient Cast MatMul Softmax LogSoftmax SoftmaxGrad"),
        (_along_axis, "Pack Unpack Concat Split ArgMax ArgMin"),
        (_along_axes, "Sum Prod Max Min All Any Mean ExpandDims Squeeze"),
        (_reshaped, "Reshape BroadcastTo"),
        (_transposed, "Transpose"),
        (_sliced, "StridedSlice"),
        (_gathered, "Gather"),
        (_of_records, "ParseExample DecodeCSV"),
    ]
    for name in names.split()
}


def _rule_for(node: Node) -> Rule | None:
    rule, inputs = _aligned if node.op.is_elementwise else _RULES.get(node.op.name), node.inputs
    if rule is _of_records:  # whose other inputs are defaults, which may be empty
        inputs, *defaults = inputs[:1], *inputs[1:]
        if inputs[0].ndim != 0 or any(x.node and x.node.known_value() is None for x in defaults):
            return None
    has_dynamic_attribute = len(node.operands) > len(node.inputs)
    if has_dynamic_attribute or not all(x.spec.size for x in (*inputs, *node.outputs)):
        return None
    return rule


def over_batches(trace: Trace) -> Callable[..., list[Tensor]] | None:
    """The trace's outputs as a function of batches of its arguments, or None if it has an effect,
    a size that is not known, or an op with no rule."""
    subgraph, parameters = prune(trace.program.subgraph), trace.graph.parameters
    if not parameters or not all(x.spec.known for x in (*parameters, *subgraph.outputs)):
        return None
    batches = set(map(id, parameters))
    for node in subgraph.nodes:
        if node.op.effect or (node.op.is_shape and not node.inputs[0].spec.known):
            return None
        if not node.op.is_shape and not batches.isdisjoint(map(id, node.operands)):
            if _rule_for(node) is None:
                return None
            batches.update(map(id, node.outputs))

    def batched(*arguments: Tensor) -> list[Tensor]:
        values: dict[int, Any] = dict(zip(map(id, parameters), arguments))

        def current(x: Value) -> Any:
            return values.get(id(x), x)

        for node in subgraph.nodes:
            are_batches = [id(x) in batches for x in node.inputs]
            if node.op.is_shape:
                sizes = np.array(node.inputs[0].spec.shape, node.outputs[0].dtype.numpy)
                values[id(node.outputs[0])] = as_tensor(sizes)
            elif any(are_batches) and (rule := _rule_for(node)):
                inputs, attrs = rule(node, list(map(current, node.inputs)), are_batches)
                values.update(
                    zip(map(id, node.outputs), as_tuple(apply(node.op, *inputs, **attrs)))
                )
            else:
                replay([node], values, ())
        return [
            current(x) if id(x) in batches else _spread(current(x), arguments[0])
            for x in subgraph.outputs
        ]

    return batched
