"""minitf: TensorFlow 2's API on Numba kernels. `minitf.v1` is TensorFlow 1's."""

from . import dtypes, errors, nest, nn, random
from .core.context import executing_eagerly, init_scope
from .core.convert import convert_to_tensor, is_tensor
from .core.function import function
from .core.tape import GradientTape
from .core.tensor import Tensor
from .core.variable import Variable
from .dtypes import *
from .ops.creation import constant, fill, ones, ones_like, range, zeros, zeros_like
from .ops.gathering import IndexedSlices, gather, one_hot
from .ops.joining import concat, split, stack, unstack
from .ops.logic import *
from .ops.logic import select as where
from .ops.math import *
from .ops.matmul import matmul
from .ops.reductions import (
    argmax,
    argmin,
    reduce_all,
    reduce_any,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
    size,
)
from .ops.shape import (
    broadcast_to,
    expand_dims,
    identity,
    rank,
    reshape,
    shape,
    squeeze,
    stop_gradient,
    transpose,
)
from .ops import math
from .shapes import TensorShape, TensorSpec

newaxis = None
