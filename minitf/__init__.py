"""minitf: TensorFlow 2's API on Numba kernels. `minitf.v1` is TensorFlow 1's.

This module only gives things their public names. docs/architecture.md has a map of the folders.
"""
# ruff: noqa: F401

import typing as _typing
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
from .ops.control import case, cond, control_dependencies, group, no_op, switch_case
from .ops.creation import constant, fill, ones, ones_like, range, zeros, zeros_like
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
from .ops.masking import boolean_mask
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
from .v2 import namespaces as _namespaces
from .v2 import pitfalls as _pitfalls
from .v2.function import function
from .v2.module import Module
from .v2.scopes import device, get_current_name_scope, inside_function, name_scope

# These load on first use, to keep `import minitf` quick. Editors and `loader` read this list.
if _typing.TYPE_CHECKING:
    from . import explain, keras, v1
    from .keras import initializers, losses, metrics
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
    from .ops.array.segments import (
        dynamic_stitch,
        histogram_fixed_width,
        histogram_fixed_width_bins,
    )
    from .ops.array.selection import dynamic_partition, repeat, unique, unique_with_counts, where
    from .ops.array.sorting import argsort, searchsorted, sort
    from .ops.debugging.assertions import (
        Assert,
        assert_equal,
        assert_greater,
        assert_less,
        assert_rank,
    )
    from .ops.debugging.printing import print, timestamp
    from .ops.functional.custom import custom_gradient, numpy_function, py_function
    from .ops.functional.scans import foldl, foldr, map_fn, scan, vectorized_map
    from .ops.image.colors import saturate_cast
    from .ops.linalg.contraction import einsum, tensordot
    from .ops.linalg.decompositions import eig, eigvals
    from .ops.linalg.matrices import eye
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
    from .v1 import compat
    from .v1.graph import Graph
    from .v1.placeholders import gradients
    from .v1.queues import classes as queue
    from .v2 import (
        autograph,
        bitwise,
        config,
        data,
        debugging,
        experimental,
        image,
        io,
        linalg,
        lookup,
        math,
        nn,
        optimizers,
        ragged,
        random,
        saved_model,
        sets,
        signal,
        sparse,
        strings,
        summary,
        test,
        train,
        types,
    )
    from .v2.config import get_logger
    from .v2.initializers import (
        constant_initializer,
        ones_initializer,
        random_normal_initializer,
        random_uniform_initializer,
        zeros_initializer,
    )
    from .v2.ragged import RaggedTensor, RaggedTensorSpec
    from .v2.sparse import SparseTensor, SparseTensorSpec, edit_distance
    from .v2.strings import as_string

__version__ = "2.22.1"  # the release of TensorFlow whose answers the tests hold
version = _Namespace(VERSION=__version__)
newaxis = None
UnconnectedGradients = _Namespace(NONE="none", ZERO="zero")

__getattr__, __dir__ = _namespaces.loader(globals(), "")
_namespaces.make_importable()
