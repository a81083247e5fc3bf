"""`tf.strings`: tensors of bytes."""
# ruff: noqa: F401

from ..ops.debugging.printing import format
from ..ops.text.hashing import to_hash_bucket_fast, to_hash_bucket_strong
from ..ops.text.splitting import (
    bytes_split,
    ngrams,
    split,
    unicode_decode,
    unicode_decode_with_offsets,
    unicode_encode,
    unicode_split,
    unicode_split_with_offsets,
    unicode_transcode,
    unsorted_segment_join,
)
from ..ops.text.strings import (
    as_string,
    join,
    length,
    lower,
    reduce_join,
    regex_full_match,
    regex_replace,
    strip,
    substr,
    to_number,
    upper,
)
from . import missing as _missing

__getattr__ = _missing.refuser("strings")
