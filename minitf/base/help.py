"""Names and help for the functions that factories make."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def documented(function: Function, name: str, doc: str | None) -> Function:
    """The function, now with the name and the docstring that `help` shows."""
    function.__name__, function.__qualname__, function.__doc__ = name, name, doc
    return function
