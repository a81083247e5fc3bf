"""`tf.autograph`. minitf never rewrites a function's source: a `tf.function` that branches on a
tensor runs eagerly. So the code of a "converted" function is the code that was written."""

import inspect
import textwrap
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from . import missing

__all__ = ["experimental", "set_verbosity", "to_code", "to_graph"]


def to_code(entity: Any, recursive: bool = True, experimental_optional_features: Any = None) -> str:
    source = textwrap.dedent(inspect.getsource(entity))
    return f"# minitf runs this function as it was written.\n{source}"


def to_graph(
    entity: Any, recursive: bool = True, experimental_optional_features: Any = None
) -> Any:
    return entity


def set_verbosity(level: int, alsologtostdout: bool = False) -> None:
    """There are no conversions to log."""


def _do_not_convert(func: Callable[..., Any] | None = None) -> Any:
    return _do_not_convert if func is None else func


experimental = SimpleNamespace(do_not_convert=_do_not_convert)
__getattr__ = missing.refuser("autograph")
