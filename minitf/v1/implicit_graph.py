"""How the functions and classes of `minitf.v1` join the default graph without being told to.

`tf.compat.v1` hands out the same ones unwrapped, and they stay eager.
"""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

from ..core.apply import graph_of
from ..core.context import context
from ..core.tensor import Tensor
from .graph import Graph, implied_graph


class StandIn(type):
    """A class that `stands_for` another answers isinstance and issubclass as that one does."""

    def __instancecheck__(cls, instance: Any) -> bool:
        return issubclass(type(instance), cls)

    def __subclasscheck__(cls, subclass: type) -> bool:
        original = vars(cls).get("stands_for")
        return issubclass(subclass, original) if original else super().__subclasscheck__(subclass)


def building_in_graph(value: Any) -> Any:
    """A function or a class as `minitf.v1` gives it."""
    if isinstance(value, type) and hasattr(value, "_home"):
        return _at_home_in_default_graph(value)
    if not isinstance(value, FunctionType) or hasattr(value, "stays_outside_graph"):
        return value
    function: Callable[..., Any] = value

    @functools.wraps(function)
    def building(*args: Any, **kwargs: Any) -> Any:
        graph = implied_graph()
        if graph is context.graph:
            return function(*args, **kwargs)
        with context.using(graph=_graph_for(args, kwargs, graph)):
            return function(*args, **kwargs)

    return building


def _graph_for(args: tuple[Any, ...], kwargs: dict[str, Any], default: Graph) -> Any:
    """Operands that belong to another graph, or are eager as inside a Keras layer, stay there."""
    given = [x for arg in args for x in (arg if type(arg) in (list, tuple) else (arg,))]
    is_eager = any(isinstance(x, Tensor) for x in given)
    return graph_of([*given, *kwargs.values()]) or (None if is_eager else default)


@functools.cache
def _at_home_in_default_graph(kind: type) -> type:
    """A class, and not a function that makes one, since programs subclass cells and layers."""
    members = {"_home": staticmethod(implied_graph), "stands_for": kind, "__doc__": kind.__doc__}
    return StandIn(kind.__name__, (kind,), {"__module__": kind.__module__, **members})
