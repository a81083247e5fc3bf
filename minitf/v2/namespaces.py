"""TensorFlow's namespaces load on first use, and can be imported from, as `minitf.nn` can."""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from .missing import not_in_2x


def loader(
    names: dict[str, Any], namespace: str, lazy: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of the module that is `tf.<namespace>` and has these `names`.

    `lazy` gives each further name's place in minitf: a module, or "module:name".
    """

    def load(name: str) -> Any:
        if name not in lazy:
            raise not_in_2x(f"{namespace}.{name}".lstrip("."))
        module, _, attribute = lazy[name].partition(":")
        loaded = import_module(f"minitf.{module}")
        return names.setdefault(name, getattr(loaded, attribute) if attribute else loaded)

    return load, lambda: sorted({*names, *lazy})


class _NamespaceImporter:
    """Answers `import minitf.a.b`, where that is no file, with the module that is `tf.a.b`."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        parent = name.rpartition(".")[0]
        if not name.startswith("minitf."):
            return None
        if sys.modules[parent].__name__ == parent and PathFinder.find_spec(name, path):
            return None
        try:
            found = functools.reduce(getattr, name.split(".")[1:], sys.modules["minitf"])
        except AttributeError:
            return None
        if not isinstance(found, ModuleType):
            return None
        return ModuleSpec(name, cls, loader_state=found)  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(blank: Any) -> None:
        found = sys.modules[blank.__name__] = blank.__spec__.loader_state
        vars(found).setdefault("__path__", [])  # only a package may have namespaces inside it


def make_importable() -> None:
    sys.meta_path.insert(0, _NamespaceImporter)
