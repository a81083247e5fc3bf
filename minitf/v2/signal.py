"""`tf.signal`: Fourier transforms, spectrograms and mel features."""
# ruff: noqa: F401

from ..ops.signal.fourier import fft, fft2d, fftshift, ifft, ifft2d, ifftshift, irfft, rfft
from ..ops.signal.spectrograms import (
    frame,
    hamming_window,
    hann_window,
    inverse_stft,
    inverse_stft_window_fn,
    linear_to_mel_weight_matrix,
    mfccs_from_log_mel_spectrograms,
    overlap_and_add,
    stft,
)
from . import missing as _missing

__getattr__ = _missing.refuser("signal")
