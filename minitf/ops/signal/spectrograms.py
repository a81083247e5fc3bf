"""From a signal to the spectra of its short frames and back, and on to the mel scale of pitch."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.help import documented
from ...core.convert import as_tensor, static_now
from ...core.tensor import Tensor
from .. import creation
from ..arithmetic import log1p, maximum, sqrt
from ..array.rearranging import linspace
from ..gathering import add_by_index, gather
from ..joining import size_along
from ..logic import cast
from ..math.special import cos
from ..shape import named
from ..size_arithmetic import Size, axis_of, integers, move_axis
from .fourier import irfft, rfft, with_length

Window = Callable[..., Tensor] | None


def _raised_cosine(name: str, level: float) -> Callable[..., Tensor]:
    def window(
        window_length: Any, periodic: bool = True, dtype: Any = dtypes.float32, name: Any = None
    ) -> Tensor:
        length = static_now(window_length, "a window's length")
        # As in TensorFlow, a window of odd length is symmetric even if it is asked to be periodic.
        period = length if periodic and length % 2 == 0 else length - 1
        wave = np.cos(2 * np.pi * np.arange(length) / period) if period else -np.ones(1)
        return creation.constant(level - (1 - level) * wave, dtype, name=name)

    return documented(window, name, f"A cosine that rises from {2 * level - 1:.2g} to 1 and falls.")


hann_window = _raised_cosine("hann_window", 0.5)
hamming_window = _raised_cosine("hamming_window", 0.54)


def _samples(count: Size, length: Size, step: Size) -> Tensor:
    """For each frame, the numbers of its samples."""
    return creation.range(count)[:, None] * step + creation.range(length)


def frame(
    signal: Any,
    frame_length: Any,
    frame_step: Any,
    pad_end: bool = False,
    pad_value: Any = 0,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """Stretches of `frame_length` samples, one every `frame_step`: the axis becomes (frames,
    frame_length). With `pad_end`, those that reach past the end are kept and padded."""
    x = as_tensor(signal)
    axis, size = axis_of(x, axis, "frame"), size_along(x, axis)
    length, step = integers(frame_length, "frame_length"), integers(frame_step, "frame_step")
    count = -(-size // step) if pad_end else maximum((size - length) // step + 1, 0)
    if pad_end:
        x = move_axis(with_length(move_axis(x, axis, -1), size + length, pad_value), -1, axis)
    return gather(x, _samples(count, length, step), axis=axis - x.ndim, name=name)


def overlap_and_add(signal: Any, frame_step: Any, name: str | None = None) -> Tensor:
    """One signal from frames of (..., frames, length), added up with one every `frame_step`."""
    x, step = as_tensor(signal), integers(frame_step, "frame_step")
    count, length = size_along(x, -2), size_along(x, -1)
    frames_first = move_axis(move_axis(x, -1, 0), -1, 0)
    total = add_by_index(frames_first, _samples(count, length, step), (count - 1) * step + length)
    return named(move_axis(total, 0, -1), name)


def _fft_length(given: Any, frame_length: Any) -> list[Any]:
    if given is None:
        return [1 << (static_now(frame_length, "a frame's length") - 1).bit_length()]
    return [given]


def stft(
    signals: Any,
    frame_length: Any,
    frame_step: Any,
    fft_length: Any = None,
    window_fn: Window = hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> Tensor:
    """The spectrum of each windowed frame: (..., samples) gives (..., frames, fft_length // 2 + 1).
    By default `fft_length` is the least power of two that holds a frame.

    >>> tf.abs(tf.signal.stft(tf.ones(1000), frame_length=255, frame_step=128)).shape
    TensorShape([6, 129])
    """
    frames = frame(signals, frame_length, frame_step, pad_end)
    if window_fn is not None:
        frames *= window_fn(frame_length, dtype=frames.dtype)
    return rfft(frames, _fft_length(fft_length, frame_length), name)


def inverse_stft(
    stfts: Any,
    frame_length: Any,
    frame_step: Any,
    fft_length: Any = None,
    window_fn: Window = hann_window,
    name: str | None = None,
) -> Tensor:
    """A signal from its `stft`. To get the same one back, use `inverse_stft_window_fn`."""
    frames = irfft(stfts, _fft_length(fft_length, frame_length))
    frames = with_length(frames, integers(frame_length, "frame_length"))
    if window_fn is not None:
        frames *= window_fn(frame_length, dtype=frames.dtype)
    return overlap_and_add(frames, frame_step, name)


def inverse_stft_window_fn(
    frame_step: Any, forward_window_fn: Callable[..., Tensor] = hann_window, name: Any = None
) -> Callable[..., Tensor]:
    """The `window_fn` with which `inverse_stft` undoes an `stft` that used this one."""

    def window(frame_length: Any, dtype: Any) -> Tensor:
        forward = forward_window_fn(frame_length, dtype=dtype)
        phases = creation.range(frame_length) % frame_step
        return forward / gather(add_by_index(forward * forward, phases, frame_step), phases)

    return window


def _mels(hertz: Any) -> Any:
    return 1127 * log1p(hertz / 700)


def linear_to_mel_weight_matrix(
    num_mel_bins: int = 20,
    num_spectrogram_bins: Any = 129,
    sample_rate: Any = 8000,
    lower_edge_hertz: float = 125.0,
    upper_edge_hertz: float = 3800.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """The (num_spectrogram_bins, num_mel_bins) matrix that takes a spectrogram to the mel scale.
    Each column is a triangle over the frequencies, and they are evenly spaced in pitch."""
    highest = sample_rate / 2 if isinstance(sample_rate, int | float) else math.inf
    if num_mel_bins < 1 or not 0 <= lower_edge_hertz < upper_edge_hertz <= highest:
        raise ValueError("There must be mel bins, and edges that rise from 0 to sample_rate / 2")
    hertz = linspace(0, cast(sample_rate, dtypes.float64) / 2, num_spectrogram_bins)
    low, high = (_mels(as_tensor(x, dtypes.float64)) for x in (lower_edge_hertz, upper_edge_hertz))
    distances = _mels(hertz)[:, None] - linspace(low, high, num_mel_bins + 2)[1:-1]
    return named(
        cast(maximum(1 - abs(distances) * (num_mel_bins + 1) / (high - low), 0), dtype), name
    )


def mfccs_from_log_mel_spectrograms(log_mel_spectrograms: Any, name: str | None = None) -> Tensor:
    """Mel-frequency cepstral coefficients: a cosine transform along the last axis."""
    x = as_tensor(log_mel_spectrograms)
    bins = cast(size_along(x, -1), dtypes.float64)
    steps = creation.range(bins)
    basis = cos((steps[:, None] + 0.5) * steps * (math.pi / bins)) * sqrt(2 / bins)
    return named((x[None] @ cast(basis, x.dtype))[0], name)
