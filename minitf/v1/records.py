"""The names for TFRecord files that only 1.x has, in `tf.python_io` and `tf.io`."""

from collections.abc import Iterator
from typing import Any

from ..v2.data.files import records_in
from ..v2.io.records import TFRecordOptions, TFRecordWriter

__all__ = ["TFRecordCompressionType", "TFRecordOptions", "TFRecordWriter", "tf_record_iterator"]


class TFRecordCompressionType:
    """The kinds of compression, to give to TFRecordOptions."""

    NONE, ZLIB, GZIP = range(3)


def tf_record_iterator(path: Any, options: Any = None) -> Iterator[bytes]:
    """The records of a TFRecord file, read at once and outside any graph."""
    return records_in(path, options)
