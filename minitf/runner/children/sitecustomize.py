"""Python imports this as it starts, in each process that a program under the runner starts.

`multiprocessing`, joblib and `subprocess` all begin with a new interpreter, which knows nothing of
its parent's import hook. Nothing is loaded here until the child itself asks for TensorFlow.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_era, _, _prefix = os.environ.get("MINITF_PARENT", "").partition(" ")


class _FirstImport:
    @classmethod
    def find_spec(cls, name: str, path: None, target: None = None) -> object:
        if name not in ("tensorflow", "keras", "tf_keras"):
            return None
        sys.meta_path.remove(cls)  # type: ignore[arg-type]
        home = os.path.normpath(os.path.join(_FOLDER, "..", "..", ".."))
        sys.path.append(home)  # minitf may be running from a checkout
        from minitf import runner

        sys.path.pop()
        runner.stand_in(int(_era))
        return sys.meta_path[0].find_spec(name, path, target)


if _prefix == sys.prefix:  # another environment keeps its own TensorFlow
    sys.meta_path.insert(0, _FirstImport)  # type: ignore[arg-type]

# Make way for the environment's own file of this name, if it has one.
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER]
_this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = _this
