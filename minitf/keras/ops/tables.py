"""Most functions are one line of a table: an op of TensorFlow's, its help, and how it promotes."""

from collections.abc import Callable
from typing import Any, Protocol

from ...base.dtypes import DType
from ...base.help import Function, documented
from ...core.tensor import Tensor
from .promotion import as_floats, promoted


class Unary(Protocol):
    def __call__(self, x: Any) -> Tensor: ...


class Binary(Protocol):
    def __call__(self, x1: Any, x2: Any) -> Tensor: ...


def described(function: Function, doc: str) -> Function:
    """A public function that is a line of a table, or that a factory made. `offered` names it."""
    return documented(function, "unnamed", doc)


def unary(op: Callable[..., Any], doc: str, convert: Callable[[Any], Tensor] = as_floats) -> Unary:
    return described(lambda x: op(convert(x)), doc)


def binary(op: Callable[..., Any], doc: str, to: Callable[[DType], DType] | None = None) -> Binary:
    return described(lambda x1, x2: op(*promoted(x1, x2, to=to)), doc)


def offered(names: dict[str, Any]) -> list[str]:
    """A module's `__all__`: its public functions. Those that are `described` get their names."""
    for name, value in names.items():
        if getattr(value, "__name__", None) == "unnamed":
            value.__name__ = value.__qualname__ = name
            value.__module__ = names["__name__"]
    own = (name for name, x in names.items() if getattr(x, "__module__", 0) == names["__name__"])
    return [name for name in own if not name.startswith("_")]
