"""What only a graph has: placeholders, and gradients as more nodes."""

from typing import Any

from ..base import dtypes, nest, shapes
from ..compiler.ir import Spec
from ..core.apply import graph_of
from ..core.autodiff import backpropagate, or_zeros
from ..core.context import context
from ..core.convert import as_tensor, convert_to_tensor
from ..core.graph import PLACEHOLDER, Operation, ancestors
from ..core.tensor import Tensor
from ..ops.control import control_dependencies, group, no_op
from ..ops.joining import stack, unstack
from ..ops.shape import identity, reshape, shape
from .graph import name_scope

__all__ = [
    "group",
    "gradients",
    "hessians",
    "placeholder",
    "placeholder_with_default",
    "tables_initializer",
    "tuple",
]


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    """An input of the graph, whose value each run gives in `feed_dict`. A size of None is free.

    >>> with v1.Graph().as_default():
    ...     print(v1.placeholder(tf.float32, [None, 784], name="images"))
    Tensor("images:0", shape=(?, 784), dtype=float32)
    """
    if context.graph is None:
        raise RuntimeError(
            "tf.placeholder() is not compatible with eager execution. Call "
            "tf.compat.v1.disable_eager_execution() first, or `import minitf.v1 as tf`."
        )
    spec = Spec(dtypes.as_dtype(dtype), shapes.as_shape(shape))
    return context.graph.add(PLACEHOLDER, (), {"spec": spec}, name)


def placeholder_with_default(input: Any, shape: Any, name: str | None = None) -> Tensor:
    """A placeholder that has the value of `input` in a run that does not feed it."""
    default, declared = as_tensor(input), shapes.as_shape(shape)
    if not shapes.compatible(default.spec.shape, declared):
        raise ValueError(f"A default of {default.spec} does not have the shape {declared}")
    result = identity(default, name or "PlaceholderWithDefault")
    if result.array is None:  # whatever is known of the default need not hold for what is fed
        result.spec, result.node.hint = Spec(default.dtype, declared), None
    return result


def tables_initializer(name: str = "init_all_tables") -> Operation | None:
    """An op that does nothing: a lookup table is filled when it is made."""
    return no_op(name)


def tuple(tensors: Any, name: str | None = None, control_inputs: Any = None) -> list[Any]:
    """The same tensors, each available only when all of them and `control_inputs` have run."""
    with control_dependencies([*tensors, *(control_inputs or ())]):
        return [None if x is None else identity(x) for x in tensors]


def _listed(value: Any) -> list[Any]:
    return nest.flatten(value) if value is not None else []


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = "none",
) -> list[Any]:
    """New nodes for the derivative of the sum of `ys` by each of `xs`; None where there is no
    path."""
    sources = _listed(xs)
    graph = context.graph or graph_of(_listed(ys))
    if graph is None:
        raise RuntimeError("tf.gradients needs a graph. In eager code use tf.GradientTape.")
    targets = list(map(convert_to_tensor, _listed(ys)))
    seeds = None
    if grad_ys is not None:
        given = [grad_ys] if not nest.is_nested(grad_ys) else grad_ys
        if len(given) != len(targets):
            raise ValueError(f"Passed {len(given)} grad_ys for {len(targets)} ys")
        seeds = [g if g is None else as_tensor(g, y.dtype) for g, y in zip(given, targets)]
    stops = {id(as_tensor(x)) for x in _listed(stop_gradients) if not x.is_variable}
    with graph.as_default(), name_scope(name):
        found = backpropagate(ancestors(targets, controls=False), targets, sources, seeds, stops)
        return or_zeros(found, sources, unconnected_gradients)


def hessians(ys: Any, xs: Any, name: str = "hessians") -> list[Tensor]:
    """For each of `xs`, the second derivatives of the sum of `ys`, shaped as x.shape + x.shape."""
    matrices = []
    for x, gradient in zip(_listed(xs), gradients(ys, xs, name=name)):
        parts = unstack(reshape(gradient, [-1]))
        rows = [gradients(part, x, unconnected_gradients="zero")[0] for part in parts]
        matrices.append(reshape(stack(rows), [*unstack(shape(x))] * 2))
    return matrices
