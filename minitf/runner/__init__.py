"""Running programs that say `import tensorflow`, unedited: `minitf run`.

`era` reads from a program whether it is 1.x or 2.x, `imports` makes `tensorflow` mean that era's
API, and `script` or `notebook` runs it. In a live Jupyter kernel, call `install`.
"""

import sys
import urllib
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

from .era import detect_era
from .imports import install, uninstall
from .notebook import Notebook
from .old_numpy import restore_old_numpy
from .script import Script

__all__ = ["UnreadableProgramError", "install", "read_program", "run", "uninstall"]


class UnreadableProgramError(Exception):
    """The file is missing, or is not the notebook that its name promises."""


def read_program(path: str) -> Script | Notebook:
    """The script or notebook at `path`, ready for `run`."""
    try:
        return Notebook(path) if Path(path).suffix.lower() == ".ipynb" else Script(path)
    except (OSError, ValueError, ImportError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UnreadableProgramError(f"cannot open {path}: {reason}") from None


def _part_of_urllib(name: str) -> ModuleType:
    """TensorFlow imports these, so programs get away with a bare `import urllib`."""
    if name not in ("error", "parse", "request"):
        raise AttributeError(f"module 'urllib' has no attribute {name!r}")
    return import_module(f"urllib.{name}")


def stand_in(era: int) -> None:
    """Be TensorFlow in this process, with what programs of the era expect to come with it."""
    install(era)
    vars(urllib).setdefault("__getattr__", _part_of_urllib)
    if era == 1:
        restore_old_numpy()


def run(program: Script | Notebook, arguments: Sequence[str] = (), era: int | None = None) -> int:
    """Make `program` this process's main program, and return its exit status."""
    stand_in(era or program.declared_era or detect_era(program.sources, program.folder))
    sys.argv = [program.path, *arguments]
    if not sys.flags.safe_path:  # Python put the launcher's folder first; it is the program's.
        sys.path[0] = str(program.folder)
    return program.run()
