"""Ops on how numbers are stored: their bits, and the two parts of a complex number."""

from typing import Any

import numpy as np

from ...base import dtypes
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.primitives import CONJUGATE
from ...core.tensor import Tensor
from ..arithmetic import real_dtype
from ..creation import zeros_like
from ..elementwise import Binary, Unary, binary, unary
from .special import atan2

left_shift = binary(
    "LeftShift",
    None,
    np.left_shift,
    kinds=rules.INTEGERS,
    doc="The bits of x, moved y places towards the high end.",
)
right_shift = binary(
    "RightShift",
    None,
    np.right_shift,
    kinds=rules.INTEGERS,
    doc="The bits of x, moved y places towards the low end. A signed integer keeps its sign.",
)


def _bitcast_spec(x: Spec, dtype: dtypes.DType) -> Spec:
    """A last axis appears or goes when the new dtype is narrower or wider."""
    for each in (x, Spec(dtype, ())):
        rules.common_dtype([each], rules.NUMBERS)
    if x.shape is None or dtype.size == x.dtype.size:
        return Spec(dtype, x.shape)
    if dtype.size < x.dtype.size:
        return Spec(dtype, (*x.shape, x.dtype.size // dtype.size))
    complaint = "the last axis has {} values, where one of the new dtype takes {}"
    rules.same_size(x.shape[-1] if x.shape else 1, dtype.size // x.dtype.size, complaint)
    return Spec(dtype, x.shape[:-1])


def _bitcast(x: np.ndarray, dtype: dtypes.DType) -> np.ndarray:
    shape = _bitcast_spec(Spec(dtypes.as_dtype(x.dtype), x.shape), dtype).shape
    return x.flatten().view(dtype.numpy).reshape(shape)


BITCAST = Op("Bitcast", _bitcast_spec, _bitcast)


def bitcast(input: Any, type: Any, name: str | None = None) -> Tensor:
    """The same bytes, read as another dtype. A last axis comes or goes if the widths differ."""
    return apply(BITCAST, as_tensor(input), dtype=dtypes.as_dtype(type), name=name)


def _whole_dtype(*parts: Spec) -> dtypes.DType:
    return dtypes.as_dtype(np.result_type(rules.common_dtype(parts, "f").numpy, np.complex64))


def _from_parts(real: np.ndarray, imag: np.ndarray) -> np.ndarray:
    whole = np.asarray(real + np.zeros_like(imag) * 1j)
    whole.imag = imag  # multiplying by 1j would turn an infinity into NaN
    return whole


# The gradient by z = x + iy is kept as ∂/∂x - i ∂/∂y. So every analytic function has the same
# derivative rule as for real numbers, and only the ops between the two kinds need their own.
_complex: Binary = binary(
    "Complex",
    None,
    _from_parts,
    lambda g, z, x, y: _real(g),
    lambda g, z, x, y: -_imag(g),
    result=_whole_dtype,
)
_real: Unary = unary("Real", None, np.real, lambda g, y, z: _complex(g, 0), result=real_dtype)
_imag: Unary = unary("Imag", None, np.imag, lambda g, y, z: _complex(0, -g), result=real_dtype)


def complex(real: Any, imag: Any, name: str | None = None) -> Tensor:
    """Complex numbers from their real and imaginary parts."""
    return _complex(real, imag, name)


def real(input: Any, name: str | None = None) -> Tensor:
    """The real part of each value."""
    x = as_tensor(input)
    return _real(x, name) if x.dtype.is_complex else x


def imag(input: Any, name: str | None = None) -> Tensor:
    """The imaginary part of each value."""
    x = as_tensor(input)
    return _imag(x, name) if x.dtype.is_complex else zeros_like(x, name=name)


def angle(input: Any, name: str | None = None) -> Tensor:
    """The direction of each value in the complex plane, from -π to π."""
    return atan2(imag(input), real(input), name)


def conj(x: Any, name: str | None = None) -> Tensor:
    """Each value with its imaginary part negated."""
    x = as_tensor(x)
    return apply(CONJUGATE, x, name=name) if x.dtype.is_complex else x
