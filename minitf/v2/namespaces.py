"""TensorFlow's namespaces load on first use, and can be imported from, as `minitf.nn` can."""

import ast
import functools
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from .missing import not_in_2x

_PACKAGE = Path(__file__).parents[1]


def loader(
    names: dict[str, Any], namespace: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of the module that is `tf.<namespace>` and has these `names`.

    Its further names are those that it imports under `if TYPE_CHECKING:`, where editors find them
    too.
    """
    places = functools.cache(lambda: _imports_for_editors(names))

    def load(name: str) -> Any:
        if name.startswith("_") or name not in places():
            raise not_in_2x(f"{namespace}.{name}".lstrip("."))
        module, _, attribute = places()[name].partition(":")
        loaded = import_module(f"minitf.{module}")
        return names.setdefault(name, getattr(loaded, attribute) if attribute else loaded)

    return load, lambda: sorted({*names, *places()})


def _imports_for_editors(names: dict[str, Any]) -> dict[str, str]:
    tree = ast.parse(Path(names["__file__"]).read_bytes())
    places = {}
    for line in (x for block in tree.body if isinstance(block, ast.If) for x in block.body):
        assert isinstance(line, ast.ImportFrom)
        origin = resolve_name("." * line.level + (line.module or ""), names["__package__"])
        folders = origin.split(".")[1:]
        for alias in line.names:
            path = _PACKAGE.joinpath(*folders, alias.name)
            is_module = alias.name.islower() and (path.is_dir() or path.with_suffix(".py").exists())
            module = ".".join([*folders, alias.name] if is_module else folders)
            places[alias.asname or alias.name] = module if is_module else f"{module}:{alias.name}"
    return places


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
