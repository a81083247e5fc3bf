"""Discrete Fourier transforms along the last axis, by NumPy.

Each is linear, so its gradient is its transpose; and the matrix of a complex one is symmetric.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import DTypeError, ShapeError
from ...base.help import documented
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply, per_input
from ...core.convert import as_tensor, static, static_now
from ...core.tensor import Tensor
from .. import creation
from ..arithmetic import maximum, real_dtype
from ..array.rearranging import pad, roll
from ..joining import size_along
from ..linalg.matrices import matrix_transpose
from ..logic import cast, equal, select
from ..math.bits_and_complex import conj, real
from ..shape import reshape
from ..size_arithmetic import Size, integers, rank_of


def _spec(x: Spec, kind: str, dtype: dtypes.DType, length: int | None) -> Spec:
    if x.dtype.numpy.kind != kind or x.dtype is dtypes.float16:
        wanted = "tf.complex64" if kind == "c" else "tf.float32"
        raise DTypeError(f"it cannot take {x.dtype.name}. Cast first: tf.cast(x, {wanted})")
    if x.shape == () or (length is not None and length < 1):
        raise ShapeError("a signal needs an axis with at least one value")
    return Spec(dtype, x.shape and (*x.shape[:-1], length))


FFT: Op = Op(
    "FFT",
    lambda x, inverse: _spec(x, "c", x.dtype, x.shape[-1] if x.shape else None),
    lambda x, inverse: np.fft.ifft(x) if inverse else np.fft.fft(x),
    gradient=per_input(lambda g, y, x, inverse: apply(FFT, g, inverse=inverse)),
)


def _as_complex(value: Any) -> Tensor:
    """Real numbers are taken for complex ones, unless they are a tensor and so have a dtype."""
    x = as_tensor(value)
    return x if x.dtype.is_complex else as_tensor(value, dtypes.complex64)


def fft(input: Any, name: str | None = None) -> Tensor:
    """The Fourier transform of complex values along the last axis."""
    return apply(FFT, _as_complex(input), inverse=False, name=name)


def ifft(input: Any, name: str | None = None) -> Tensor:
    """The inverse of `fft`."""
    return apply(FFT, _as_complex(input), inverse=True, name=name)


def fft2d(input: Any, name: str | None = None) -> Tensor:
    """The Fourier transform of complex values along the last two axes."""
    return fft(matrix_transpose(fft(matrix_transpose(input))), name)


def ifft2d(input: Any, name: str | None = None) -> Tensor:
    """The inverse of `fft2d`."""
    return ifft(matrix_transpose(ifft(matrix_transpose(input))), name)


def with_length(x: Tensor, length: Size, value: Any = 0) -> Tensor:
    """`x`, cut or padded at the end of its last axis."""
    margins = [[0, 0]] * (rank_of(x, "A signal") - 1)
    missing = integers(maximum(length - size_along(x, -1), 0), "a length")
    return pad(x, [*margins, [0, missing]], constant_values=value)[..., :length]


def _rfft_spec(x: Spec, length: int | None) -> Spec:
    dtype = dtypes.complex128 if x.dtype is dtypes.float64 else dtypes.complex64
    return _spec(x, "f", dtype, length and length // 2 + 1)


def _rfft_gradient(g: Tensor, y: Tensor, x: Tensor, length: Any) -> Tensor:
    return with_length(real(fft(with_length(g, length))), size_along(x, -1))


def _irfft_gradient(g: Tensor, y: Tensor, x: Tensor, length: Any) -> Tensor:
    # Each frequency stands for its mirror image too, unless it is its own.
    is_single = equal(creation.range(length // 2 + 1) * 2 % length, 0)
    weights = cast(select(is_single, 1, 2) / length, x.dtype)
    return with_length(conj(apply(RFFT, g, length=length)) * weights, size_along(x, -1))


RFFT: Op = Op(
    "RFFT", _rfft_spec, lambda x, length: np.fft.rfft(x, length), gradient=per_input(_rfft_gradient)
)
IRFFT = Op(
    "IRFFT",
    lambda x, length: _spec(x, "c", real_dtype(x), length),
    lambda x, length: np.fft.irfft(x, length),
    gradient=per_input(_irfft_gradient),
)


def _length(given: Any, default: Size) -> Size:
    if given is None:
        return static(default)
    return integers(reshape(given, []), "fft_length")


def rfft(input_tensor: Any, fft_length: Any = None, name: str | None = None) -> Tensor:
    """The Fourier transform of n real values: the n // 2 + 1 frequencies that are not mirror
    images of others. The signal is first cut or padded to `fft_length`."""
    x = as_tensor(input_tensor, dtypes.float32 if isinstance(input_tensor, list) else None)
    return apply(RFFT, x, length=_length(fft_length, size_along(x, -1)), name=name)


def irfft(input_tensor: Any, fft_length: Any = None, name: str | None = None) -> Tensor:
    """The inverse of `rfft`: `fft_length` real values, by default an even number."""
    x = as_tensor(input_tensor)
    return apply(IRFFT, x, length=_length(fft_length, 2 * (size_along(x, -1) - 1)), name=name)


def _shift(name: str, sign: int, doc: str) -> Callable[..., Tensor]:
    def function(x: Any, axes: Any = None, name: str | None = None) -> Tensor:
        x = as_tensor(x)
        axes = tuple(range(rank_of(x, "fftshift"))) if axes is None else static_now(axes, "axes")
        axes = list(rules.listed_of(axes))
        return roll(x, [sign * (size_along(x, axis) // 2) for axis in axes], axes, name)

    return documented(function, name, doc)


fftshift = _shift("fftshift", 1, "A spectrum with frequency 0 in the middle of these axes, or all.")
ifftshift = _shift("ifftshift", -1, "The inverse of `fftshift`.")
