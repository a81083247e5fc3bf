"""The 1.x API is a tree of namespaces that find their names on first use.

Most names mean the same in both eras, so a namespace lists only the modules that hold its own names
and then falls through to the 2.x module. Every function that it hands out takes the old keywords,
and goes through the tree's `wrap`, which is where `minitf.v1` enters the default graph.

No file in this folder is named like a namespace, so that `minitf.v1.nn` is always the namespace.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from importlib import import_module
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from ..v2.missing import out_of_scope, refusal
from .names import ALIASES, BEFORE_1_0, ELSEWHERE, ONLY_IN_V2, RENAMED_IN_2X, SOURCES
from .node_counts import counted
from .signatures import with_old_signature

_LISTED = (*SOURCES, *ALIASES, *ELSEWHERE)


def _names_of(source: Any) -> list[str]:
    return list(getattr(source, "__all__", None) or (n for n in dir(source) if n[0] != "_"))


class Namespace:
    """The `__getattr__` and `__dir__` of a module: `tf`, or for instance `tf.nn.rnn_cell`."""

    def __init__(
        self,
        module: ModuleType,
        wrap: Callable[[Any], Any] = lambda value: value,
        path: str = "",
        root: ModuleType | None = None,
        shared: Any = None,  # the 2.x module, for a namespace that has no entry in SOURCES
    ) -> None:
        self._module, self._root = module, root or module
        self._wrap, self._path, self._shared = wrap, path, shared

    def _sources(self) -> Iterator[Any]:
        if self._shared is not None:
            yield self._shared
        yield from map(_locate, SOURCES.get(self._path, "").split())

    def _child(self, path: str, shared: Any = None) -> ModuleType:
        module = ModuleType(f"{self._root.__name__}.{path}", f"TensorFlow 1's `tf.{path}`.")
        child = Namespace(module, self._wrap, path, self._root, shared)
        vars(module).update(__getattr__=child.get, __dir__=child.names, __path__=[])
        return module

    def _find(self, name: str) -> Any:
        path = f"{self._path}.{name}".lstrip(".")
        if path in ALIASES:
            return functools.reduce(getattr, filter(None, ALIASES[path].split(".")), self._root)
        if path in ELSEWHERE:
            value = _locate(ELSEWHERE[path])
            return value if isinstance(value, ModuleType) else self._adapted(value, path)
        if path in SOURCES:
            return self._child(path)
        for source in self._sources() if path not in ONLY_IN_V2 else ():
            if name in _names_of(source):
                return self._adapted(getattr(source, name), path)
        if any(key.startswith(f"{path}.") for key in _LISTED):
            return self._child(path)
        raise _refusal(path)

    def _adapted(self, value: Any, path: str) -> Any:
        if isinstance(value, ModuleType | SimpleNamespace):
            return self._child(path, value)
        is_function = isinstance(value, FunctionType)
        return self._wrap(with_old_signature(counted(value, path), path) if is_function else value)

    def get(self, name: str) -> Any:
        if name == "__all__":
            return self.names()
        if name[0] == "_":
            raise AttributeError(f"module {self._module.__name__!r} has no attribute {name!r}")
        return vars(self._module).setdefault(name, self._find(name))

    def names(self) -> list[str]:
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
    if path in BEFORE_1_0:
        return refusal(_too_old(path, BEFORE_1_0[path]), is_on_purpose=True)
    if path in ONLY_IN_V2:
        return AttributeError(f"tf.{path} is TensorFlow 2. To use it, `import minitf as tf`.")
    return AttributeError(f"minitf has no tf.{path}.")


def _too_old(path: str, new_path: str) -> str:
    return f"tf.{path} is from before TensorFlow 1.0: write tf.{new_path}."


def _has(api: str, path: str) -> bool:
    *namespaces, last = path.split(".")
    found = functools.reduce(lambda x, name: getattr(x, name, None), namespaces, _locate(api))
    return last[:1] not in ("", "_") and last in dir(found)


def explain_missing(path: str) -> str | None:
    """What to tell a 2.x program that asks for `tf.<path>`, if that name is an older era's."""
    in_1x = BEFORE_1_0.get(path, path)
    in_2x = RENAMED_IN_2X.get(in_1x) or ALIASES.get(in_1x, in_1x)
    if not _has("minitf", in_2x):
        in_2x = ""
    if path in BEFORE_1_0:
        return _too_old(path, in_2x or f"compat.v1.{in_1x}")
    if not _has("minitf.v1", path):
        return None
    return (
        f"tf.{path} is TensorFlow 1.x{in_2x and f'; in 2.x it is tf.{in_2x}'}. To run a 1.x "
        "program, `import minitf.v1 as tf`, or use `minitf run --tf1`."
    )
