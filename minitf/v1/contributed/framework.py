"""`tf.contrib.framework`: `arg_scope`, which sets default arguments for a block, and lookups."""

import contextlib
import contextvars
import functools
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..graph import GraphKeys, get_collection
from ..scopes import get_variable
from ..signatures import forwards_to

__all__ = [
    "add_arg_scope",
    "arg_scope",
    "get_model_variables",
    "get_trainable_variables",
    "get_variables",
    "get_variables_by_name",
    "get_variables_to_restore",
    "model_variable",
]

Defaults = dict[Callable[..., Any], dict[str, Any]]
_defaults: contextvars.ContextVar[Defaults] = contextvars.ContextVar("arg_scope")


def add_arg_scope(func: Callable[..., Any]) -> Callable[..., Any]:
    """Let `arg_scope` set default arguments for a function."""
    signature = inspect.signature(func)

    @functools.wraps(func)
    def with_defaults(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind_partial(*args).arguments
        defaults = _defaults.get({}).get(func, {})
        return func(*args, **{k: v for k, v in defaults.items() if k not in given} | kwargs)

    vars(with_defaults)["scoped_function"] = func
    return with_defaults


@contextlib.contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[Defaults]:
    """Takes functions and their new defaults, or a scope that an earlier block gave."""
    if isinstance(list_ops_or_scope, dict):
        if kwargs:
            raise ValueError("A scope that is used again cannot be given new arguments")
        scope = list_ops_or_scope
    else:
        scope = dict(_defaults.get({}))
        for op in list_ops_or_scope:
            if not hasattr(op, "scoped_function"):
                raise ValueError(f"{op!r} is not decorated with @add_arg_scope")
            scope[op.scoped_function] = scope.get(op.scoped_function, {}) | kwargs
    token = _defaults.set(scope)
    try:
        yield scope
    finally:
        _defaults.reset(token)


@add_arg_scope
@forwards_to(get_variable)
def model_variable(name: str, *args: Any, collections: Any = None, **kwargs: Any) -> Any:
    """`get_variable`, for one that is also listed in MODEL_VARIABLES."""
    keys = [*(collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
    kwargs["collections"] = keys
    return get_variable(name, *args, **kwargs)


def get_variables(
    scope: Any = None, suffix: str | None = None, collection: str = GraphKeys.GLOBAL_VARIABLES
) -> list[Any]:
    """The variables of a collection whose names start with `scope` and end with `suffix`."""
    pattern = getattr(scope, "name", scope) or ""
    if suffix is not None:
        pattern += f".*{suffix}" if ":" in suffix else f".*{suffix}:"
    return get_collection(collection, pattern)


def get_model_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    """`get_variables` among the model variables."""
    return get_variables(scope, suffix, GraphKeys.MODEL_VARIABLES)


def get_trainable_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    """`get_variables` among the trainable variables."""
    return get_variables(scope, suffix, GraphKeys.TRAINABLE_VARIABLES)


def get_variables_by_name(given_name: str, scope: Any = None) -> list[Any]:
    """The variables whose own name, after any scopes, is `given_name`."""
    return [x for x in get_variables(scope) if re.search(f"(^|/){given_name}:", x.name)]


def get_variables_to_restore(
    include: Sequence[str] | None = None, exclude: Sequence[str] | None = None
) -> list[Any]:
    """The variables under the scopes in `include`, without those under `exclude`."""
    excluded = {x.name for scope in exclude or () for x in get_variables(scope)}
    scopes = [""] if include is None else include
    return [x for scope in scopes for x in get_variables(scope) if x.name not in excluded]
