"""`tf.strings`: tensors of bytes."""
# ruff: noqa: F401

from ..ops.debugging.printing import format
from ..ops.text.strings import (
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
from . import missing as _missing

__getattr__ = _missing.refuser("strings")
