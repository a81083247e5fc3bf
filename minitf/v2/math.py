"""`tf.math`: elementwise functions, reductions and segments."""
# ruff: noqa: F401

from ..ops.arithmetic import (
    abs,
    add,
    add_n,
    ceil,
    divide,
    divide_no_nan,
    exp,
    expm1,
    floor,
    floordiv,
    floormod,
    log,
    log1p,
    maximum,
    minimum,
    multiply,
    negative,
    pow,
    reciprocal,
    round,
    rsqrt,
    sigmoid,
    sign,
    sqrt,
    square,
    squared_difference,
    subtract,
    tanh,
)
from ..ops.arithmetic import add_n as accumulate_n
from ..ops.arithmetic import divide as truediv
from ..ops.arithmetic import floormod as mod
from ..ops.array.segments import (
    bincount,
    confusion_matrix,
    segment_max,
    segment_mean,
    segment_min,
    segment_prod,
    segment_sum,
    unsorted_segment_max,
    unsorted_segment_mean,
    unsorted_segment_min,
    unsorted_segment_prod,
    unsorted_segment_sqrt_n,
    unsorted_segment_sum,
)
from ..ops.array.sorting import in_top_k, invert_permutation, top_k
from ..ops.logic import (
    equal,
    greater,
    greater_equal,
    is_finite,
    is_inf,
    is_nan,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    not_equal,
)
from ..ops.math.bits_and_complex import angle, conj, imag, real
from ..ops.math.cumulative import cumprod, cumsum
from ..ops.math.special import (
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    cos,
    cosh,
    digamma,
    erf,
    erfc,
    erfcinv,
    erfinv,
    lbeta,
    lgamma,
    multiply_no_nan,
    ndtri,
    polygamma,
    polyval,
    reciprocal_no_nan,
    rint,
    scalar_mul,
    sin,
    sinh,
    tan,
    xdivy,
    xlog1py,
    xlogy,
)
from ..ops.math.statistics import (
    count_nonzero,
    reduce_euclidean_norm,
    reduce_logsumexp,
    reduce_std,
    reduce_variance,
    zero_fraction,
)
from ..ops.nn.activations import log_sigmoid, softplus, softsign
from ..ops.nn.layer_parts import l2_normalize
from ..ops.nn.softmax import log_softmax, softmax
from ..ops.reductions import (
    argmax,
    argmin,
    reduce_all,
    reduce_any,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
)
from . import missing as _missing
from . import pitfalls as _pitfalls  # for the warnings that it sets up

__getattr__ = _missing.refuser("math")
