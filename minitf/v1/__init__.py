"""TensorFlow 1's API: `import minitf.v1 as tf`.

Each function builds in the default graph for as long as its call lasts, so eager code in the same
process is not affected. names.py says where every name comes from.
"""

import sys as _sys
from typing import TYPE_CHECKING

from . import compat
from .graph import enable_eager_execution_as_in_v1 as enable_eager_execution
from .implicit_graph import building_in_graph as _building_in_graph
from .namespace import Namespace as _Namespace

if TYPE_CHECKING:
    from .for_editors import *  # noqa: F403

__version__ = VERSION = "1.15.5"
enable_v2_behavior = enable_eager_execution

_names = _Namespace(_sys.modules[__name__], _building_in_graph)
__getattr__, __dir__ = _names.get, _names.names

# That folder is 2.x's `tf.compat`. Here `tf.compat.v1` is this module, which builds graphs.
del compat
