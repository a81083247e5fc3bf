"""TensorFlow 1's API: `import minitf.v1 as tf`.

Each function builds in the default graph for as long as its call lasts, so eager code in the same
process is not affected. names.py says where every name comes from.
"""

import sys
from typing import TYPE_CHECKING, Any

from .graph import building_in_graph, enable_eager_execution_as_in_v1
from .namespace import open_door

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


__version__ = VERSION = "1.15.5"
enable_eager_execution = enable_v2_behavior = enable_eager_execution_as_in_v1

open_door(sys.modules[__name__], building_in_graph)
