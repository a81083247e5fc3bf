"""A door is a tree of namespaces that find their names on first use.

Most names mean the same in both eras, so a 1.x namespace lists only the modules that hold its own
names and then falls through to its 2.x twin. Every function that it hands out takes the old
keywords, and goes through the door's `wrap`, which is where `minitf.v1` enters the default graph.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from importlib import import_module
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from ..v2.missing import out_of_scope, refusal
from .names import ALIASES, ELSEWHERE, ONLY_IN_V2, SOURCES
from .node_counts import counted
from .signatures import with_old_signature

Wrap = Callable[[Any], Any]
_LISTED = (*SOURCES, *ALIASES, *ELSEWHERE)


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
        yield from map(_locate, SOURCES.get(self._path, "").split())

    def _child(self, path: str, twin: Any = None) -> Namespace:
        child = Namespace(f"{self._root.__name__}.{path}")
        vars(child).update(_root=self._root, _path=path, _twin=twin)
        return child

    def _find(self, name: str) -> Any:
        path = f"{self._path}.{name}".lstrip(".")
        if path in ALIASES:
            return functools.reduce(getattr, filter(None, ALIASES[path].split(".")), self._root)
        if path in ELSEWHERE:
            value = _locate(ELSEWHERE[path])
            return value if isinstance(value, ModuleType) else self._dressed(value, path)
        if path in SOURCES:
            return self._child(path)
        for source in self._sources() if path not in ONLY_IN_V2 else ():
            if name in _names_of(source):
                return self._dressed(getattr(source, name), path)
        if any(key.startswith(f"{path}.") for key in _LISTED):
            return self._child(path)
        raise _refusal(path)

    def _dressed(self, value: Any, path: str) -> Any:
        if isinstance(value, ModuleType | SimpleNamespace):
            return self._child(path, value)
        is_function = isinstance(value, FunctionType)
        return self._root._wrap(
            with_old_signature(counted(value, path), path) if is_function else value
        )

    def __getattr__(self, name: str) -> Any:
        if name[0] == "_":
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        value = vars(self)[name] = self._find(name)
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing v1/layers.py would bind `layers` here, hiding the namespace of that name.
        if not (type(value) is ModuleType and value.__name__ == f"{self.__name__}.{name}"):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        prefix = f"{self._path}.".lstrip(".")
        listed = [key for key in _LISTED if key and key.startswith(prefix)]
        names = {key.removeprefix(prefix).partition(".")[0] for key in listed}
        names.update(name for source in self._sources() for name in _names_of(source))
        return sorted(name for name in names if prefix + name not in ONLY_IN_V2)


def _locate(target: str) -> Any:
    """A module, or "module:name". One that starts with a dot is in this package."""
    module, _, name = target.partition(":")
    return functools.reduce(getattr, name.split(), import_module(module, __package__))


def _refusal(path: str) -> AttributeError:
    """A part that is left out may still have a name or two, so its other names answer for it."""
    parts = path.split(".")
    for length in range(len(parts), 0, -1):
        if sentence := out_of_scope(prefix := ".".join(parts[:length])):
            return refusal(sentence.replace(f"tf.{prefix};", f"tf.{path};"), is_on_purpose=True)
    if path in ONLY_IN_V2:
        return AttributeError(f"tf.{path} is TensorFlow 2. To use it, `import minitf as tf`.")
    return AttributeError(f"minitf has no tf.{path}.")


def open_door(module: ModuleType, wrap: Wrap) -> None:
    """Turn a module into the root of a door."""
    vars(module).update(_root=module, _path="", _wrap=wrap)
    module.__class__ = Namespace
