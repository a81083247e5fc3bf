"""Ops that a program defines: a gradient of its own, or a Python function as a node."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base import nest
from ...compiler.ir import Node, Op, Subgraph
from ...core.apply import apply, graph_of
from ...core.context import context
from ...core.convert import as_tensor, is_tensor
from ...core.primitives import filled_like
from ...core.tape import GradientTape
from ...core.tensor import Tensor
from ...core.trace import Trace
from ...kernels.copy import copy
from ...kernels.runtime.calls import Buffer
from .. import subgraphs
from ..autograph import converted
from ..control import traced_or_eager
from ..shape import stop_gradient
from .python_functions import PythonFunction, add_node


def _lower_results(*buffers: Buffer, count: int, **gradient: object) -> Any:
    if count == 1:
        return buffers[1]
    return [call for out, x in zip(buffers[:count], buffers[count:]) for call in copy(out, x)]


def _seeds(node: Node, gradients: Sequence[Tensor | None]) -> list[Tensor]:
    return [filled_like(y, 0) if g is None else g for g, y in zip(gradients, node.outputs)]


def _traced_gradient(node: Node, gradients: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
    graph: Subgraph = node.attrs["gradient"]
    count, given = node.attrs["count"], node.attrs["given"]
    operands = [*_seeds(node, gradients), *node.inputs[count + len(given) :]]
    shares = iter(subgraphs.call(graph, operands))
    return [None] * count + [next(shares) if is_given else None for is_given in given]


def _eager_gradient(node: Node, gradients: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
    return [None] * len(gradients) + node.attrs["function"](*_seeds(node, gradients))


# Its inputs are the `count` results, which it passes on; then the arguments and variables, of
# which those that are `given` one get a gradient; then whatever else the subgraph `gradient` uses.
_CUSTOM = Op(
    "CustomGradient",
    infer=lambda *inputs, count, **gradient: inputs[:count],
    python=lambda *inputs, count, **gradient: inputs[:count],
    lower=_lower_results,
    gradient=_traced_gradient,
)
# What a tape records in eager code. As an effect, its gradient is never made into a plan.
_EAGER_CUSTOM = Op("EagerCustomGradient", _CUSTOM.infer, gradient=_eager_gradient, effect=True)


def _flat_gradient(grad_fn: Callable[..., Any], count: int, variables: list[Any]) -> Any:
    """The user's function, as one that returns a gradient for each argument and each variable."""
    parameters = inspect.signature(grad_fn).parameters
    takes_variables = "variables" in parameters or any(
        parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()
    )
    if variables and not takes_variables:
        raise TypeError(
            "A function with a custom gradient uses variables, so its gradient function must take "
            "the keyword `variables`, and return (gradients of arguments, gradients of variables)"
        )

    def gradient(*seeds: Tensor) -> list[Any]:
        function = converted(grad_fn)
        shares, more = (
            function(*seeds, variables=variables) if variables else (function(*seeds), [])
        )
        shares, more = nest.flatten(shares), nest.flatten(more)
        if (len(shares), len(more)) != (count, len(variables)):
            raise ValueError(
                f"A custom gradient must give {count} gradients for arguments and {len(variables)} "
                f"for variables, but gave {len(shares)} and {len(more)}"
            )
        return [x if x is None or is_tensor(x) else as_tensor(x) for x in (*shares, *more)]

    return gradient


def custom_gradient(f: Callable[..., Any] | None = None) -> Any:
    """A decorator for a function that returns its result and its own gradient function.

    That takes the result's gradient, and returns one for each argument.
    """
    if f is None:
        return custom_gradient

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        is_method = bool(args) and hasattr(args[0], f.__name__) and not is_tensor(args[0])
        owner, args = args[:is_method], nest.map_structure(as_tensor, args[is_method:])
        with GradientTape() as tape:
            returned, grad_fn = converted(f)(*owner, *args, **kwargs)
        arguments, variables = nest.flatten(args), list(tape.watched_variables())
        results = list(map(as_tensor, nest.flatten(returned)))
        gradient = _flat_gradient(grad_fn, len(arguments), variables)
        inputs = [*results, *arguments, *variables]

        def eager() -> Sequence[Tensor]:
            outputs = [Tensor(x.spec, x.array) for x in results]
            for tape in context.tapes:
                tape.record(_EAGER_CUSTOM, inputs, {"function": gradient}, outputs)
            return outputs

        def traced() -> Sequence[Tensor]:
            def dense(*seeds: Tensor) -> list[Tensor | None]:
                return [x if x is None else as_tensor(x) for x in gradient(*seeds)]

            trace = Trace(dense, [x.spec for x in results])
            free = subgraphs.free_values(trace)
            attrs: dict[str, Any] = {
                "count": len(results),
                "gradient": subgraphs.closed(trace, free),
                "given": tuple(x is not None for x in trace.returned),
            }
            return apply(_CUSTOM, *inputs, *free, **attrs)

        return nest.pack_sequence_as(returned, traced_or_eager(inputs, traced, eager))

    return decorated


def py_function(
    func: Any = None, inp: Any = None, Tout: Any = None, name: str | None = None
) -> Any:
    """`func` runs eagerly, on tensors, each time the node does. With no `func`, a decorator."""
    if Tout is None:
        raise TypeError("py_function needs Tout, the dtypes of the results; [] if there are none")
    if func is None or inp is None:
        return _decorating(py_function, func, Tout, name)
    function = PythonFunction(func, Tout)
    inputs = list(map(as_tensor, inp))
    graph = context.graph or graph_of(inputs)
    results = add_node(function, inputs, name) if graph else function(*inputs)
    if not results:
        return graph.nodes[-1] if graph else []
    return results if isinstance(Tout, list | tuple) else results[0]


def numpy_function(
    func: Any = None,
    inp: Any = None,
    Tout: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """As `py_function`, on NumPy arrays, and so with no gradient."""
    if func is None or inp is None:
        return _decorating(numpy_function, func, Tout, name)
    if context.graph is None and not graph_of(filter(is_tensor, inp)):
        inp = [x if is_tensor(x) else np.asarray(x) for x in inp]  # so a float stays float64
    inputs = [stop_gradient(x) for x in inp]
    return py_function(lambda *tensors: func(*[x.numpy() for x in tensors]), inputs, Tout, name)


def _decorating(make_node: Callable[..., Any], func: Any, kinds: Any, name: str | None) -> Any:
    if func is None:
        return functools.partial(make_node, Tout=kinds, name=name)
    return functools.wraps(func)(lambda *args: make_node(func, args, kinds, name=name))
