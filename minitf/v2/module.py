"""`tf.Module`: an object that knows its variables, because it looks through its own attributes."""

from __future__ import annotations

import functools
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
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


_CONTAINERS = (list, tuple, deque, Mapping)


def parts_in(values: Iterable[Any], kinds: Any, sort: bool = False) -> Iterator[Any]:
    """The one walk through attributes: the values that are of these classes, and those within
    lists, tuples and mappings. A mapping's go by their keys if `sort`, or else as they were set."""
    values = list(values)
    types = set(map(type, values))  # so that a long list of numbers is passed over at once
    wanted = {kind for kind in types if issubclass(kind, kinds)}
    nested = {kind for kind in types if issubclass(kind, _CONTAINERS)}
    for value in values if wanted or nested else ():
        if type(value) in wanted:
            yield value
        elif type(value) in nested:
            if isinstance(value, Mapping):
                value = [value[key] for key in (nest.sorted_keys(value) if sort else value)]
            yield from parts_in(value, kinds, sort)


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
    """A base class for models: it finds the variables and modules among its attributes.

    >>> class Line(tf.Module):
    ...     def __init__(self):
    ...         self.slope, self.offset = tf.Variable(2.0), tf.Variable(1.0)
    >>> len(Line().trainable_variables)
    2
    """

    def __init__(self, name: str | None = None) -> None:
        if name is not None and not name.isidentifier():
            raise ValueError(f"{name!r} is not a valid module name: it must be a Python identifier")
        self._name = name or snake_case(type(self).__name__)

    @property
    def name(self) -> str:
        """The name that it was given, or else its class's in lower case."""
        return vars(self).get("_name") or snake_case(type(self).__name__)

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def name_scope(self) -> AbstractContextManager[str]:
        """A `with` block in which new nodes are named after it."""
        return name_scope(f"{self.name}/")

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        """A decorator that runs a method in its module's name scope."""

        @functools.wraps(method)
        def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return scoped

    @property
    def variables(self) -> Any:
        """Its own variables, then those of the modules within it."""
        return tuple(part for part in self._parts() if isinstance(part, Variable))

    @property
    def trainable_variables(self) -> Any:
        """Those of its variables that training changes."""
        return tuple(variable for variable in self.variables if variable.trainable)

    @property
    def non_trainable_variables(self) -> Any:
        """Those of its variables that training leaves alone."""
        return tuple(variable for variable in self.variables if not variable.trainable)

    @property
    def submodules(self) -> tuple[Module, ...]:
        """The modules within it, at any depth."""
        return tuple(part for part in self._parts() if isinstance(part, Module))

    def _parts(self) -> Iterator[Variable | Module]:
        """Each once, in TensorFlow's order: a module's own by attribute name, then its modules'."""
        seen, pending = {id(self)}, deque([self])
        while pending:
            held = parts_in([vars(pending.popleft())], (Variable, Module), sort=True)
            found = [part for part in nest.unique(held) if id(part) not in seen]
            seen.update(map(id, found))
            yield from found
            pending.extendleft(part for part in reversed(found) if isinstance(part, Module))
