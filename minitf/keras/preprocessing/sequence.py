"""Sequences of different lengths, as one array."""

from typing import Any

import numpy as np

from ..config import one_of


def pad_sequences(
    sequences: Any,
    maxlen: int | None = None,
    dtype: Any = "int32",
    padding: str = "pre",
    truncating: str = "pre",
    value: Any = 0.0,
) -> np.ndarray:
    """Short ones are filled with `value`, and long ones cut, at the start or ("post") the end."""
    pads_start = one_of(padding, ("pre", "post"), "padding") == "pre"
    cuts_start = one_of(truncating, ("pre", "post"), "truncating") == "pre"
    if not all(hasattr(x, "__len__") for x in sequences):
        raise ValueError("`sequences` must be a list of sequences, such as [[1, 2], [3]]")
    if isinstance(value, str) and np.dtype(dtype).kind not in "OSU":
        raise ValueError(f"To pad with the text {value!r}, pass dtype=object")
    maxlen = max(map(len, sequences), default=0) if maxlen is None else maxlen
    step_shape = next((np.shape(x)[1:] for x in sequences if len(x)), ())
    padded = np.full((len(sequences), maxlen, *step_shape), value, dtype)
    for number, sequence in enumerate(sequences):
        if length := min(len(sequence), maxlen):
            kept = np.asarray(sequence[-length:] if cuts_start else sequence[:length], dtype)
            if kept.shape[1:] != step_shape:
                raise ValueError(
                    f"Sequence {number} has steps of {kept.shape[1:]}, not {step_shape}"
                )
            padded[number, slice(-length, None) if pads_start else slice(length)] = kept
    return padded
