"""A door is a tree of namespaces that find their names on first use.

Most names mean the same in both eras, so a 1.x namespace lists only the modules that hold its own
names and then falls through to its 2.x twin. Every function that it hands out takes the old
keywords, and goes through the door's `wrap`, which is where `minitf.v1` enters the default graph.
"""

from __future__ import annotations

import functools
import inspect
import pkgutil
from collections.abc import Callable, Iterator
from importlib import import_module
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from .names import MOVED, OLD_KEYWORDS, ONLY_IN_V2, SOURCES, refusal

Wrap = Callable[[Any], Any]


def with_old_keywords(function: Callable[..., Any]) -> Callable[..., Any]:
    """Accept `keep_dims` for `keepdims`, and so on, where the function has only the new name."""
    parameters = inspect.signature(function).parameters
    renames = {
        old: new
        for old, candidates in OLD_KEYWORDS.items()
        for new in reversed(candidates.split())
        if old not in parameters and new in parameters
    }
    if not renames:
        return function

    @functools.wraps(function)
    def renaming(*args: Any, **kwargs: Any) -> Any:
        for old in renames.keys() & kwargs.keys():
            if (value := kwargs.pop(old)) is not None:
                if kwargs.get(renames[old]) is not None:
                    raise ValueError(f"Cannot specify both '{renames[old]}' and '{old}'")
                kwargs[renames[old]] = value
        return function(*args, **kwargs)

    return renaming


def _names_of(source: Any) -> list[str]:
    return list(getattr(source, "__all__", None) or (n for n in dir(source) if n[0] != "_"))


class Namespace(ModuleType):
    """`tf` or a module under it. Its `_path` is "" or, for instance, "nn.rnn_cell"."""

    _root: Namespace
    _path: str
    _wrap: Wrap
    _twin: Any = None  # the 2.x module, for a namespace that has no entry in SOURCES

    def _sources(self) -> Iterator[Any]:
        if self._twin is not None:
            yield self._twin
        for source in SOURCES.get(self._path, "").split():
            yield import_module(source, __package__) if source[0] == "." else _locate(source)

    def _child(self, path: str, twin: Any = None) -> Namespace:
        child = Namespace(f"{self._root.__name__}.{path}")
        vars(child).update(_root=self._root, _path=path, _twin=twin)
        return child

    def _find(self, name: str) -> Any:
        path = f"{self._path}.{name}".lstrip(".")
        if path in MOVED:
            target = MOVED[path]
            if target.startswith("tf."):
                return functools.reduce(getattr, target.split(".")[1:], self._root)
            return _locate(target) if ":" in target else self._dressed(_locate(target), path)
        if any(f"{key}.".startswith(f"{path}.") for key in (*SOURCES, *MOVED)):
            return self._child(path)
        if path not in ONLY_IN_V2:
            for source in self._sources():
                if name in _names_of(source):
                    return self._dressed(getattr(source, name), path)
        raise AttributeError(refusal(path))

    def _dressed(self, value: Any, path: str) -> Any:
        if isinstance(value, ModuleType | SimpleNamespace):
            return self._child(path, value)
        return self._root._wrap(
            with_old_keywords(value) if isinstance(value, FunctionType) else value
        )

    def __getattr__(self, name: str) -> Any:
        if name[0] == "_" and name not in MOVED:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        value = vars(self)[name] = self._find(name)
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing v1/layers.py would bind `layers` here, hiding the namespace of that name.
        if not (type(value) is ModuleType and value.__name__ == f"{self.__name__}.{name}"):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        prefix = f"{self._path}.".lstrip(".")
        listed = [key for key in (*SOURCES, *MOVED) if key and key.startswith(prefix)]
        names = {key.removeprefix(prefix).partition(".")[0] for key in listed}
        names.update(name for source in self._sources() for name in _names_of(source))
        return sorted(name for name in names if prefix + name not in ONLY_IN_V2)


def _locate(target: str) -> Any:
    """What a dotted name stands for, through modules and then attributes."""
    try:
        return pkgutil.resolve_name(target)
    except ImportError as error:
        raise AttributeError(str(error)) from error


def open_door(module: ModuleType, wrap: Wrap) -> None:
    """Turn a module into the root of a door."""
    vars(module).update(_root=module, _path="", _wrap=wrap)
    module.__class__ = Namespace
