"""minitf: TensorFlow 2's API on Numba kernels. `minitf.v1` is TensorFlow 1's.

This module and the namespaces beside it (math, nn, linalg...) only give things their public names.
"""
# ruff: noqa: F401

from types import SimpleNamespace as _Namespace

from .base import dtypes, errors, nest
from .base.dtypes import (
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
from .base.shapes import TensorShape, TensorSpec
from .core.context import executing_eagerly, init_scope
from .core.convert import convert_to_tensor, is_tensor
from .core.graph import Operation
from .core.tape import GradientTape
from .core.tensor import Tensor
from .core.variable import Variable
from .ops.arithmetic import (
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
from .ops.arithmetic import divide as truediv
from .ops.array.coordinates import (
    scatter_nd,
    tensor_scatter_nd_add,
    tensor_scatter_nd_max,
    tensor_scatter_nd_min,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
    unravel_index,
)
from .ops.array.rearranging import (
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
from .ops.array.segments import dynamic_stitch, histogram_fixed_width, histogram_fixed_width_bins
from .ops.array.selection import dynamic_partition, repeat, unique, unique_with_counts, where
from .ops.array.sorting import argsort, searchsorted, sort
from .ops.control import case, cond, control_dependencies, group, no_op, switch_case
from .ops.creation import constant, fill, ones, ones_like, range, zeros, zeros_like
from .ops.debugging.assertions import Assert, assert_equal, assert_greater, assert_less, assert_rank
from .ops.debugging.printing import print, timestamp
from .ops.functional.custom import custom_gradient, numpy_function, py_function
from .ops.functional.scans import foldl, foldr, map_fn, scan, vectorized_map
from .ops.gathering import IndexedSlices, gather, one_hot
from .ops.image.colors import saturate_cast
from .ops.joining import concat, split, stack, unstack
from .ops.linalg.contraction import einsum, tensordot
from .ops.linalg.decompositions import eig, eigvals
from .ops.linalg.matrices import eye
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
from .ops.masking import boolean_mask
from .ops.math.bits_and_complex import bitcast, complex
from .ops.math.cumulative import cumsum
from .ops.math.special import (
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
from .ops.math.statistics import (
    clip_by_global_norm,
    clip_by_norm,
    clip_by_value,
    norm,
    reduce_logsumexp,
)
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
from .ops.scattering import gather_nd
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
from .ops.size_arithmetic import ensure_shape, get_static_value
from .ops.tensor_array import TensorArray
from .v2 import bitwise, linalg, math, nn, random
from .v2 import namespaces as _namespaces
from .v2.function import function
from .v2.module import Module
from .v2.scopes import device, get_current_name_scope, inside_function, name_scope

__version__ = "2.22.1"  # the release of TensorFlow whose answers the tests hold
version = _Namespace(VERSION=__version__)
newaxis = None
UnconnectedGradients = _Namespace(NONE="none", ZERO="zero")

# Loaded on first use, to keep `import minitf` quick: each name, and its module or "module:name".
_LAZY = {
    "autograph": "v2.autograph",
    "config": "v2.config",
    "data": "v2.data",
    "debugging": "v2.debugging",
    "image": "v2.image",
    "initializers": "keras.initializers",
    "io": "v2.io",
    "optimizers": "v2.optimizers",
    "strings": "v2.strings",
    "summary": "v2.summary",
    "test": "v2.test",
    "train": "v2.train",
    "as_string": "v2.strings:as_string",
    "get_logger": "v2.config:get_logger",
    "constant_initializer": "v2.initializers:constant_initializer",
    "ones_initializer": "v2.initializers:ones_initializer",
    "random_normal_initializer": "v2.initializers:random_normal_initializer",
    "random_uniform_initializer": "v2.initializers:random_uniform_initializer",
    "zeros_initializer": "v2.initializers:zeros_initializer",
    "saved_model": "v2.saved_model",
    "sparse": "v2.sparse",
    "ragged": "v2.ragged",
    "lookup": "v2.lookup",
    "signal": "v2.signal",
    "experimental": "v2.experimental",
    "SparseTensor": "v2.sparse:SparseTensor",
    "SparseTensorSpec": "v2.sparse:SparseTensorSpec",
    "edit_distance": "v2.sparse:edit_distance",
    "RaggedTensor": "v2.ragged:RaggedTensor",
    "RaggedTensorSpec": "v2.ragged:RaggedTensorSpec",
    "keras": "keras",
    "losses": "keras.losses",
    "metrics": "keras.metrics",
    "v1": "v1",
    "compat": "v1.compat",
    "queue": "v1.queues.classes",
    "Graph": "v1.graph:Graph",
    "gradients": "v1.placeholders:gradients",
    "explain": "explain",
}
__getattr__, __dir__ = _namespaces.loader(globals(), "", _LAZY)
_namespaces.make_importable()
