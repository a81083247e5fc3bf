"""The ops. Each is defined in one place: its function, shape rule, gradient and kernel.

The files here are the last part of the engine, and this module gives all that it takes to train a
model with the engine alone. The folders beside them hold the other families of ops.
"""

from ..core.function import Function
from ..core.graph import PLACEHOLDER, Graph
from ..core.session import Session
from ..core.tape import GradientTape
from ..core.tensor import Tensor
from ..core.variable import Variable
from . import operators
from .autograph import converted
from .creation import constant
from .optimizer_rules import ADAM, DESCENT
from .reductions import reduce_mean

__all__ = [
    "ADAM",
    "DESCENT",
    "PLACEHOLDER",
    "Function",
    "GradientTape",
    "Graph",
    "Session",
    "Tensor",
    "Variable",
    "constant",
    "converted",
    "operators",
    "reduce_mean",
]
