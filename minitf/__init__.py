"""minitf: TensorFlow 2's API on Numba kernels. `minitf.v1` is TensorFlow 1's.

This module and the namespaces beside it (math, nn, linalg...) only give things their public names.
"""
# ruff: noqa: F401

import importlib as _importlib
from types import SimpleNamespace as _Namespace
from typing import Any as _Any

from . import bitwise, dtypes, errors, linalg, math, nest, nn, random
from . import missing as _missing
from .core.context import executing_eagerly, init_scope
from .core.convert import convert_to_tensor, is_tensor
from .core.graph import Operation
from .core.tensor import Tensor
from .core.variable import Variable
from .dtypes import (
    DType,
    as_dtype,
    bool,
    complex64,
    complex128,
    double,
    float16,
    float32,
    float64,
    half,
    int8,
    int16,
    int32,
    int64,
    string,
    uint8,
    uint16,
    uint32,
    uint64,
    variant,
)
from .module import Module
from .ops import assignment as _assignment
from .ops import operators as _operators
from .ops.arrays import (
    broadcast_dynamic_shape,
    broadcast_static_shape,
    identity_n,
    linspace,
    meshgrid,
    pad,
    reverse,
    reverse_sequence,
    roll,
    sequence_mask,
    shape_n,
    slice,
    strided_slice,
    tile,
)
from .ops.assertions import Assert, assert_equal, assert_greater, assert_less, assert_rank
from .ops.colors import saturate_cast
from .ops.contraction import einsum, tensordot
from .ops.control import case, cond, control_dependencies, group, no_op, switch_case
from .ops.creation import constant, fill, ones, ones_like, range, zeros, zeros_like
from .ops.cumulative import cumsum
from .ops.custom import custom_gradient, numpy_function, py_function
from .ops.decompositions import eig, eigvals
from .ops.gathering import IndexedSlices, gather, one_hot
from .ops.joining import concat, split, stack, unstack
from .ops.logic import (
    cast,
    equal,
    greater,
    greater_equal,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    not_equal,
)
from .ops.loops import while_loop
from .ops.masking import boolean_mask, dynamic_partition, repeat, unique, unique_with_counts, where
from .ops.math import (
    abs,
    add,
    add_n,
    divide,
    exp,
    floor,
    maximum,
    minimum,
    multiply,
    negative,
    pow,
    realdiv,
    round,
    sigmoid,
    sign,
    sqrt,
    square,
    subtract,
    tanh,
    truncatediv,
    truncatemod,
)
from .ops.math import divide as truediv
from .ops.matmul import matmul
from .ops.matrices import eye
from .ops.printing import print, timestamp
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
from .ops.representation import bitcast, complex
from .ops.scattering import (
    gather_nd,
    scatter_nd,
    tensor_scatter_nd_add,
    tensor_scatter_nd_max,
    tensor_scatter_nd_min,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
    unravel_index,
)
from .ops.scopes import device, get_current_name_scope, inside_function, name_scope
from .ops.segments import dynamic_stitch, histogram_fixed_width, histogram_fixed_width_bins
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
from .ops.sizes import ensure_shape, get_static_value
from .ops.sorting import argsort, searchsorted, sort
from .ops.special import (
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    cos,
    cosh,
    scalar_mul,
    sin,
    sinh,
    tan,
)
from .ops.statistics import clip_by_global_norm, clip_by_norm, clip_by_value, norm, reduce_logsumexp
from .ops.sweeps import foldl, foldr, map_fn, scan, vectorized_map
from .ops.tensor_array import TensorArray
from .shapes import TensorShape, TensorSpec
from .v2.function import function
from .v2.tape import GradientTape

__version__ = "2.22.1"  # the release of TensorFlow whose answers the tests hold
version = _Namespace(VERSION=__version__)
newaxis = None
UnconnectedGradients = _Namespace(NONE="none", ZERO="zero")

# Loaded on first use, to keep `import minitf` quick: each name, and its module or "module:name".
_LAZY = {
    "autograph": "autograph",
    "config": "config",
    "debugging": "debugging",
    "explain": "explanation:explain",
    "image": "image",
    "io": "io",
    "strings": "strings",
    "test": "test",
    "Graph": "v1.graph:Graph",
    "gradients": "v1.building:gradients",
    "as_string": "strings:as_string",
    "get_logger": "config:get_logger",
    "compat": "compat",
    "data": "data",
    "initializers": "initializers",
    "keras": "keras",
    "losses": "keras.losses",
    "metrics": "keras.metrics",
    "optimizers": "optimizers",
    "summary": "summary",
    "train": "train",
    "v1": "v1",
    "constant_initializer": "initializers:constant_initializer",
    "ones_initializer": "initializers:ones_initializer",
    "random_normal_initializer": "initializers:random_normal_initializer",
    "random_uniform_initializer": "initializers:random_uniform_initializer",
    "zeros_initializer": "initializers:zeros_initializer",
}


def __getattr__(name: str) -> _Any:
    if name not in _LAZY:
        raise _missing.not_in_2x(name)
    module, _, attribute = _LAZY[name].partition(":")
    loaded = _importlib.import_module(f"{__name__}.{module}")
    return globals().setdefault(name, getattr(loaded, attribute) if attribute else loaded)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
