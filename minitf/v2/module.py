"""`tf.Module`: an object that knows its variables, because it looks through its own attributes."""

from __future__ import annotations

import functools
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from ..base import nest
from ..core.variable import Variable
from .scopes import name_scope


class Trackable:
    """Anything that a checkpoint can save: the variables in its attributes, and in theirs."""

    # While a restore has values for parts that are not built yet, it asks here to be told of more.
    _on_growth: Callable[[], None] | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if self._on_growth is not None:
            self._on_growth()

    def note_growth(self) -> None:
        """Call this after gaining a variable in some way that sets no attribute."""
        if self._on_growth is not None:
            self._on_growth()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_on_growth"}

    def checkpoint_children(self) -> dict[str, Any]:
        """What to look in for variables, by the names that a checkpoint gives them."""
        return vars(self)

    def checkpoint_slots(self) -> Iterable[tuple[Variable, str, Variable]]:
        """State kept for others' variables, as (variable, the slot's name, the slot)."""
        return ()


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<!^)(?=[A-Z][a-z])", "_", name).lower()


def told_apart(parts: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Parts by their names, of which the repeats are numbered: dense, dense_1, dense_2."""
    found: dict[str, Any] = {}
    repeats: Counter[str] = Counter()
    for name, part in parts:
        key = name
        while key in found:
            repeats[name] += 1
            key = f"{name}_{repeats[name]}"
        found[key] = part
    return found


def by_name(variables: Iterable[Variable]) -> dict[str, Variable]:
    """Without their scopes, which differ from one run of a program to the next."""
    return told_apart((x.name.partition(":")[0].rpartition("/")[2], x) for x in variables)


def by_class(modules: Iterable[Module]) -> dict[str, Module]:
    """Unlike a position, such a name survives the removal of a dropout layer."""
    return told_apart((snake_case(type(x).__name__), x) for x in modules)


class Module(Trackable):
    def __init__(self, name: str | None = None) -> None:
        if name is not None and not name.isidentifier():
            raise ValueError(f"{name!r} is not a valid module name: it must be a Python identifier")
        self._name = name or snake_case(type(self).__name__)

    @property
    def name(self) -> str:
        return vars(self).get("_name") or snake_case(type(self).__name__)

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def name_scope(self) -> AbstractContextManager[str]:
        return name_scope(f"{self.name}/")

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return scoped

    @property
    def variables(self) -> Any:
        return tuple(part for part in self._parts() if isinstance(part, Variable))

    @property
    def trainable_variables(self) -> Any:
        return tuple(variable for variable in self.variables if variable.trainable)

    @property
    def non_trainable_variables(self) -> Any:
        return tuple(variable for variable in self.variables if not variable.trainable)

    @property
    def submodules(self) -> tuple[Module, ...]:
        return tuple(part for part in self._parts() if isinstance(part, Module))

    def _parts(self) -> Iterator[Variable | Module]:
        """Each once, in TensorFlow's order: a module's own by attribute name, then its modules'."""
        seen, pending = {id(self)}, deque([self])
        while pending:
            found = [
                part
                for part in nest.flatten(vars(pending.popleft()))
                if isinstance(part, Variable | Module) and id(part) not in seen
                if not seen.add(id(part))  # type: ignore[func-returns-value]
            ]
            yield from found
            pending.extendleft(part for part in reversed(found) if isinstance(part, Module))
