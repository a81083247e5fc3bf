"""Fourier transforms. Complex values go in and come out as a pair, (real, imaginary)."""

from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from ..config import one_of
from .promotion import as_floats, converted
from .tables import offered, unary

_WINDOWS = {"hann": tf.signal.hann_window, "hamming": tf.signal.hamming_window}


def _joined(pair: Any) -> Tensor:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise ValueError(f"x must be a pair of real and imaginary parts, not {pair!r:.60}")
    return tf.complex(as_floats(pair[0]), as_floats(pair[1]))


def _parted(x: Tensor) -> tuple[Tensor, Tensor]:
    return tf.math.real(x), tf.math.imag(x)


fft = unary(lambda x: _parted(tf.signal.fft(x)), "The transform along the last axis.", _joined)
fft2 = unary(lambda x: _parted(tf.signal.fft2d(x)), "The transform of the last two axes.", _joined)
ifft2 = unary(lambda x: _parted(tf.signal.ifft2d(x)), "The inverse of `fft2`.", _joined)


def rfft(x: Any, fft_length: int | None = None) -> tuple[Tensor, Tensor]:
    """The first `fft_length // 2 + 1` frequencies of a real signal along the last axis."""
    return _parted(tf.signal.rfft(as_floats(x), fft_length and [fft_length]))


def irfft(x: Any, fft_length: int | None = None) -> Tensor:
    """The real signal that has these frequencies."""
    return tf.signal.irfft(_joined(x), fft_length and [fft_length])


def stft(
    x: Any,
    sequence_length: int,
    sequence_stride: int,
    fft_length: int,
    window: Any = "hann",
    center: bool = True,
) -> tuple[Tensor, Tensor]:
    """The `rfft` of each window of a signal, as (..., windows, frequencies)."""
    x, spare = as_floats(x), fft_length - sequence_length
    if spare < 0:
        raise ValueError(f"fft_length is {fft_length}, less than the sequence_length")
    if center:
        x = tf.pad(x, [[0, 0]] * (x.ndim - 1) + [[fft_length // 2] * 2], "REFLECT")
    if isinstance(window, str):
        window = _WINDOWS[one_of(window, tuple(_WINDOWS), "window")](sequence_length, dtype=x.dtype)
    frames = tf.signal.frame(x, fft_length, sequence_stride)
    if window is not None:
        frames *= tf.pad(converted(window, x.dtype), [[spare // 2, spare - spare // 2]])
    return rfft(frames)


__all__ = offered(globals())
