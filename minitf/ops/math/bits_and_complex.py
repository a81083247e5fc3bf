"""Ops on how numbers are stored: their bits, and the two parts of a complex number."""

from typing import Any

import numpy as np

from ...base import dtypes
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..creation import zeros_like
from ..elementwise import binary, unary
from ..shape import CONJUGATE
from .special import atan2

left_shift = binary("LeftShift", None, np.left_shift, kinds=rules.INTEGERS)
right_shift = binary("RightShift", None, np.right_shift, kinds=rules.INTEGERS)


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
    return apply(BITCAST, as_tensor(input), dtype=dtypes.as_dtype(type), name=name)


def _part_dtype(x: Spec) -> dtypes.DType:
    return dtypes.as_dtype(np.finfo(x.dtype.numpy).dtype)


def _whole_dtype(*parts: Spec) -> dtypes.DType:
    return dtypes.as_dtype(np.result_type(rules.common_dtype(parts, "f").numpy, np.complex64))


def _from_parts(real: np.ndarray, imag: np.ndarray) -> np.ndarray:
    whole = np.asarray(real + np.zeros_like(imag) * 1j)
    whole.imag = imag  # multiplying by 1j would turn an infinity into NaN
    return whole


_complex = binary("Complex", None, _from_parts, result=_whole_dtype)
_real = unary("Real", None, np.real, result=_part_dtype)
_imag = unary("Imag", None, np.imag, result=_part_dtype)


def complex(real: Any, imag: Any, name: str | None = None) -> Tensor:
    return _complex(real, imag, name)


def real(input: Any, name: str | None = None) -> Tensor:
    x = as_tensor(input)
    return _real(x, name) if x.dtype.is_complex else x


def imag(input: Any, name: str | None = None) -> Tensor:
    x = as_tensor(input)
    return _imag(x, name) if x.dtype.is_complex else zeros_like(x, name=name)


def angle(input: Any, name: str | None = None) -> Tensor:
    return atan2(imag(input), real(input), name)


def conj(x: Any, name: str | None = None) -> Tensor:
    x = as_tensor(x)
    return apply(CONJUGATE, x, name=name) if x.dtype.is_complex else x
