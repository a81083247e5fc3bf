"""Ragged tensors: values in one dense tensor, and the splits that cut it into uneven rows."""

from . import dispatch  # noqa: F401  (it fills in RaggedTensor.rules)
