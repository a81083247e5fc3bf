"""`keras.ops`: NumPy's functions and those of neural networks, on tensors of any kind.

Each is composed of TensorFlow's ops, so it has a gradient, can be traced, and works on the symbolic
tensors between a functional model's layers. Operands of different dtypes are promoted.
"""

# ruff: noqa: F401, F403
from ...v2.missing import refuser as _refuser
from . import image, linalg, nn
from .arrays import *
from .core import *
from .elementwise import *
from .fourier import *
from .linalg import *
from .nn import *
from .products import *
from .statistics import *

__all__ = [name for name, value in globals().items() if callable(value) and name[0] != "_"]
__getattr__ = _refuser("keras.ops")
