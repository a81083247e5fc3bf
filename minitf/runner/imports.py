"""An import hook that makes `tensorflow` and `keras` mean minitf, in this process only.

`import tensorflow.a.b` is answered by walking the attributes `a` and `b` from an API's module. What
the program receives is a view of what the walk finds, never the thing itself: the import system
renames the modules it loads and programs assign to them, and minitf must feel neither.
"""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

APIS = {1: "minitf.v1", 2: "minitf"}
VERSIONS = {1: "1.15.5", 2: "2.22.1"}  # The releases whose answers the tests hold.
ROOTS = ("tensorflow", "keras", "tf_keras")
NAMESPACES = (ModuleType, SimpleNamespace)
_FOR_CHILDREN = str(Path(__file__).resolve().with_name("children"))


def install(era: int = 2) -> None:
    """From now on, `import tensorflow` gives minitf as TensorFlow 1 or 2, and so for `keras`.

    That also holds in the processes of this environment that are started from here on.
    """
    if era not in APIS:
        raise ValueError(f"era is 1 for TensorFlow 1.x or 2 for 2.x, not {era!r}.")
    uninstall()
    for root in ROOTS:
        if root in sys.modules:
            raise RuntimeError(
                f"The real {root} is already imported. Restart Python, or the kernel, and call "
                "install() first."
            )
    sys.meta_path.insert(0, _Importer(era))
    os.environ["MINITF_PARENT"] = f"{era} {sys.prefix}"
    os.environ["PYTHONPATH"] = os.pathsep.join([_FOR_CHILDREN, *_python_path()])


def uninstall() -> None:
    """Undo `install`. Names that a program has already imported stay as they are."""
    for importer in [finder for finder in sys.meta_path if isinstance(finder, _Importer)]:
        sys.meta_path.remove(importer)
        for name in [name for name in sys.modules if name.partition(".")[0] in ROOTS]:
            del sys.modules[name]
        os.environ.pop("MINITF_PARENT", None)
        os.environ["PYTHONPATH"] = os.pathsep.join(_python_path())


def _python_path() -> list[str]:
    """The user's own entries."""
    setting = os.environ.get("PYTHONPATH")
    return [x for x in setting.split(os.pathsep) if x != _FOR_CHILDREN] if setting else []


class _Importer(MetaPathFinder, Loader):
    """The finder and loader of the import protocol, and the keeper of one view for each target."""

    def __init__(self, era: int) -> None:
        self.era = era
        self.views: dict[int, ModuleType] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in ROOTS:
            return None
        return ModuleSpec(name, self, loader_state=self._find(name), is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        """Swap the blank module that the import system made for the shared view."""
        assert module.__spec__
        sys.modules[module.__name__] = module.__spec__.loader_state

    def _find(self, name: str) -> Any:
        if name == "tensorflow":
            return self._view(import_module(APIS[self.era]), name)
        if name == "tf_keras":  # Keras 2's package; ours has the spellings of both.
            return import_module("keras")
        parent, _, attribute = name.rpartition(".")
        if name == "tensorflow.python":  # 2.x has no such attribute, yet it can be imported.
            parent = "tensorflow.compat.v1"
        try:
            return getattr(import_module(parent or "tensorflow"), attribute)
        except AttributeError as error:
            # With no `name`, `from tensorflow import x` shows this message instead of its own.
            raise ModuleNotFoundError(str(error)) from None

    def _view(self, target: Any, name: str) -> ModuleType:
        if id(target) in self.views:
            return self.views[id(target)]
        view = self.views[id(target)] = ModuleType(name, target.__doc__)

        def look_up(attribute: str) -> Any:
            if attribute == "__all__" and not hasattr(target, "__all__"):
                return [public for public in dir(target) if not public.startswith("_")]
            value = getattr(target, attribute)
            if isinstance(value, NAMESPACES):
                value = self._view(value, f"{name}.{attribute}")
            setattr(view, attribute, value)  # The next use costs what any attribute does.
            return value

        vars(view).update(
            __getattr__=look_up,
            __dir__=lambda: {*dir(target), *vars(view)},
            __path__=[],
            __package__=name,
            __spec__=ModuleSpec(name, None, is_package=True),
        )
        api = getattr(target, "__name__", "").replace(".v1.compat", "")
        if api in APIS.values():  # Through `compat` too, the version is the era's.
            version = VERSIONS[self.era]
            vars(view).update(__version__=version, version=SimpleNamespace(VERSION=version))
            if api == APIS[1]:
                vars(view).update(VERSION=version)
        return view
