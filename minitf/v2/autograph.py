"""`tf.autograph`: the conversion of Python's control flow, which `tf.function` does by itself."""

import functools
import inspect
import warnings
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from ..base import nest
from ..core.autograph.source import converted_text
from ..ops.autograph import converted
from ..ops.loop_statements import LoopOptions
from . import missing

__all__ = ["experimental", "set_verbosity", "to_code", "to_graph"]


def to_code(entity: Any, recursive: bool = True, experimental_optional_features: Any = None) -> str:
    """The source of a function as it is after conversion, to read."""
    check_features(experimental_optional_features)
    function = inspect.unwrap(getattr(entity, "__func__", entity))
    text = converted_text(function) if inspect.isfunction(function) else None
    if text is None:
        raise ValueError(f"{entity!r} cannot be converted: it is a generator, or has no source")
    return text + "\n"


def to_graph(
    entity: Any, recursive: bool = True, experimental_optional_features: Any = None
) -> Any:
    """A function whose control flow on tensors joins whatever graph it is called in."""
    if not recursive:
        raise NotImplementedError("minitf has no recursive=False: mark helpers with do_not_convert")

    check_features(experimental_optional_features)

    @functools.wraps(entity)
    def converting(*args: Any, **kwargs: Any) -> Any:
        return converted(entity, even_a_library=True)(*args, **kwargs)

    return converting


def set_verbosity(level: int, alsologtostdout: bool = False) -> None:
    """Has no effect, as conversion logs nothing. `to_code` shows its result."""


def do_not_convert(func: Callable[..., Any] | None = None) -> Any:
    """A decorator: the function is traced as it was written, and so is what it calls."""
    if func is None:
        return do_not_convert

    @functools.wraps(func)
    def unconverted(*args: Any, **kwargs: Any) -> Any:  # conversion stops at minitf's own code
        return func(*args, **kwargs)

    return unconverted


def set_loop_options(
    parallel_iterations: int | None = None,
    swap_memory: bool | None = None,
    maximum_iterations: Any = None,
    shape_invariants: Sequence[tuple[Any, Any]] = (),
) -> LoopOptions:
    """As the first statement of a loop on a tensor: a limit on its turns, and for each tensor whose
    shape changes, a pair of it and a shape with None for the sizes that do."""
    return LoopOptions(maximum_iterations, shape_invariants)


Feature = SimpleNamespace(ALL="ALL", ASSERT_STATEMENTS="ASSERT_STATEMENTS")


def check_features(features: Any) -> None:
    if set(nest.flatten(features)) - {None, Feature.ASSERT_STATEMENTS}:
        said = "Of the optional features, minitf converts `assert`, but not `print` or lists"
        warnings.warn(said, stacklevel=3)


experimental = SimpleNamespace(
    do_not_convert=do_not_convert, set_loop_options=set_loop_options, Feature=Feature
)
__getattr__ = missing.refuser("autograph")
