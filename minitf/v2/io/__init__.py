"""`tf.io`: reading and decoding files. `gfile` is Python's own file functions, for local paths."""
# ruff: noqa: F401

from ...ops.image.codecs import decode_image, decode_jpeg, decode_png, encode_jpeg, encode_png
from ...ops.text.decoding import decode_csv, decode_raw
from ...ops.text.files import read_file, write_file
from ...ops.text.serializing import parse_tensor, serialize_sparse, serialize_tensor
from .. import gfile
from .. import missing as _missing
from .features import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    VarLenFeature,
    parse_example,
    parse_sequence_example,
    parse_single_example,
    parse_single_sequence_example,
)
from .records import TFRecordOptions, TFRecordWriter

__getattr__ = _missing.refuser("io")
