"""What converted code calls, as `ag__`. core/autograph/ has the rewriting that leads here.

Each function is Python's own statement or operator, unless it is given a tensor while a graph is
being built. Then it adds to the graph.
"""

import builtins
import functools
import site
import sys
import sysconfig
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

from ..base import dtypes, nest
from ..core.autograph.source import convert
from ..core.context import context, is_our_file, user_source
from ..core.convert import as_tensor, static
from ..core.tensor import Tensor
from . import iteration
from .arithmetic import maximum, minimum
from .block_state import Attribute, Item, check, is_graph_value, items
from .control import as_condition
from .if_statement import if_, merged
from .iteration import Iteration, is_graph_iterable
from .joining import size_along
from .logic import cast, logical_not
from .loop_statements import for_, while_
from .reductions import reduce_max, reduce_min

__all__ = ["Attribute", "Item", "converted", "for_", "if_", "items", "while_"]

Deferred = Callable[[], Any]


def converted(function: Any, even_a_library: bool = False) -> Any:
    """What to call in place of a function, method or callable object while a graph is built."""
    if context.graph is None:
        return function
    kind = type(function)
    if kind is FunctionType:
        is_left = is_our_file(function.__code__.co_filename)
        is_left = is_left or (_is_library(function) and not even_a_library)
        return function if is_left else convert(function, sys.modules[__name__])
    if kind is MethodType:
        return MethodType(converted(function.__func__, even_a_library), function.__self__)
    if kind is functools.partial:
        inner = converted(function.func, even_a_library)
        return functools.partial(inner, *function.args, **function.keywords)
    if id(function) in _BUILTINS:
        return _BUILTINS[id(function)]
    call = next((vars(x)["__call__"] for x in kind.__mro__ if "__call__" in vars(x)), None)
    return converted(MethodType(call, function)) if type(call) is FunctionType else function


@functools.cache
def _library_folders() -> tuple[str, ...]:
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return *[folder for folder in installed if folder != sys.prefix], "<frozen "


def _is_library(function: FunctionType) -> bool:
    """Installed code is left alone, unless it is written with TensorFlow, as a course's may be."""
    is_installed = function.__code__.co_filename.startswith(_library_folders())
    return is_installed and function.__globals__.keys().isdisjoint(["tf", "keras"])


def choose(test: Any, then: Deferred, otherwise: Deferred) -> Any:
    """`then() if test else otherwise()`."""
    if not is_graph_value(test):
        return then() if test else otherwise()
    return merged(test, [lambda: [then()], lambda: [otherwise()]], ["The expression's value"])[0]


def and_(first: Any, second: Deferred) -> Any:
    if not is_graph_value(first):
        return first and second()
    return choose(first, lambda: _beside(second(), first), lambda: first)


def or_(first: Any, second: Deferred) -> Any:
    if not is_graph_value(first):
        return first or second()
    return choose(first, lambda: first, lambda: _beside(second(), first))


def _beside(value: Any, first: Tensor) -> Any:
    """The two sides need one dtype. Beside a bool, all that counts of the other is its truth."""
    if first.dtype is not dtypes.bool:
        return value
    return cast(value, dtypes.bool) if is_graph_value(value) else bool(value)


def not_(value: Any) -> Any:
    return logical_not(cast(value, dtypes.bool)) if is_graph_value(value) else not value


def assert_(test: Any, message: Deferred | None = None) -> None:
    if is_graph_value(test):
        file, line, _ = user_source()
        said = f": {message()}" if message else ""
        check(as_condition(test), f'the assertion at File "{file}", line {line} failed{said}')
    elif not test:
        raise AssertionError(*[message()] if message else [])


def _len(value: Any, /) -> Any:
    if is_graph_value(value) and value.ndim != 0:
        return size_along(as_tensor(value), 0)
    if hasattr(value, "cardinality") and is_graph_value(count := static(value.cardinality())):
        return count
    if isinstance(value, nest.Composite) and not hasattr(value, "__len__"):
        return value.size()  # type: ignore[attr-defined]
    if type(value) is list and value and getattr(value[-1], "graph", None):
        context.graph.check_reachable(value[-1])  # a list that a loop filled has the wrong length
    return len(value)


def _casting(builtin: type, dtype: dtypes.DType) -> Callable[..., Any]:
    def convert_to(*args: Any, **kwargs: Any) -> Any:
        is_number = len(args) == 1 and is_graph_value(args[0]) and not kwargs
        return cast(args[0], dtype) if is_number else builtin(*args, **kwargs)

    return convert_to


def _extreme(builtin: Any, of_two: Any, of_one: Any) -> Callable[..., Any]:
    def extreme(*args: Any, **kwargs: Any) -> Any:
        values = args[0] if len(args) == 1 and type(args[0]) in (list, tuple) else args
        if kwargs or not any(map(is_graph_value, values)):
            return builtin(*args, **kwargs)
        return (
            of_one(args[0])
            if values is args and len(args) == 1
            else functools.reduce(of_two, values)
        )

    return extreme


def _range(*bounds: Any) -> Any:
    if not any(map(is_graph_value, bounds)):
        return range(*bounds)
    whole = (0, *bounds) if len(bounds) == 1 else bounds
    return Iteration(lambda: iteration.counting(*whole), lambda: range(*bounds))


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    if not is_graph_iterable(iterable):
        return enumerate(iterable, start)
    return Iteration(
        lambda: iteration.numbered(iterable, start), lambda: enumerate(iterable, start)
    )


def _zip(*iterables: Any, strict: bool = False) -> Any:
    if strict or not (iterables and all(map(is_graph_iterable, iterables))):
        return zip(*iterables, strict=strict)
    return Iteration(lambda: iteration.zipped(iterables), lambda: zip(*iterables))


# By id, since what is called need not be hashable. `abs` needs no help: it asks the tensor.
_BUILTINS: dict[int, Callable[..., Any]] = {
    id(builtins.len): _len,
    id(builtins.int): _casting(int, dtypes.int32),
    id(builtins.float): _casting(float, dtypes.float32),
    id(builtins.max): _extreme(max, maximum, reduce_max),
    id(builtins.min): _extreme(min, minimum, reduce_min),
    id(builtins.range): _range,
    id(builtins.enumerate): _enumerate,
    id(builtins.zip): _zip,
}
