"""Scopes give the nodes of a graph their path-like names. Devices are only hints."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from ..core.context import context
from ..core.graph import Graph


@contextlib.contextmanager
def scope_in(graph: Graph, name: str | None) -> Iterator[str]:
    if name and not re.fullmatch(r"[\w.\-/>]+", name, re.ASCII):
        raise ValueError(f"{name!r} is not a valid scope name")
    before = graph.scope
    # No name means the root, and one that ends in a slash is a scope that is entered again.
    graph.scope = (name or "") if not name or name[-1] == "/" else f"{graph.unique_name(name)}/"
    try:
        yield graph.scope
    finally:
        graph.scope = before


def eager_scope() -> str:
    """The prefix that eager code is under, such as "outer/inner/"."""
    return vars(context).get("eager_scope", "")


@contextlib.contextmanager
def name_scope(name: str) -> Iterator[str]:
    """A context in which the names of new nodes begin with "name/".

    >>> with tf.name_scope("model"), tf.name_scope("loss") as scope:
    ...     print(scope)
    model/loss/
    """
    if not isinstance(name, str):
        raise ValueError(f"A scope's name is a string, not {name!r}")
    if context.graph is not None:
        with scope_in(context.graph, name) as scope:
            yield scope
    else:
        scope = name if not name or name[-1] == "/" else f"{eager_scope()}{name}/"
        with context.using(eager_scope=scope):
            yield scope


def device(device_name: Any) -> contextlib.AbstractContextManager[None]:
    """Everything runs on the CPU, wherever it is asked to."""
    return contextlib.nullcontext()


def get_current_name_scope() -> str:
    """The open name scopes as a path, such as "model/loss"."""
    return (eager_scope() if context.graph is None else context.graph.scope).rstrip("/")


def inside_function() -> bool:
    """Whether a `tf.function` is being traced."""
    return context.graph is not None and context.graph.is_function
