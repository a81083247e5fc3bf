"""`tf.io`: reading and decoding files. `gfile` is Python's own file functions, for local paths."""
# ruff: noqa: F401

from ..ops.text.decoding import (
    decode_csv,
    decode_image,
    decode_jpeg,
    decode_png,
    decode_raw,
    encode_jpeg,
    encode_png,
    read_file,
    write_file,
)
from . import gfile
from . import missing as _missing

__getattr__ = _missing.refuser("io")
