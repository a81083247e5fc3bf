"""`tf.strings`: tensors of bytes."""
# ruff: noqa: F401

from . import missing as _missing
from .ops.printing import format
from .ops.text import (
    as_string,
    join,
    length,
    lower,
    reduce_join,
    regex_full_match,
    regex_replace,
    split,
    strip,
    substr,
    to_number,
    unicode_decode,
    upper,
)

__getattr__ = _missing.refuser("strings")
