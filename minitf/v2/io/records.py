"""Writing TFRecord files."""

import dataclasses
import os
import weakref
import zlib
from typing import Any, Self

from ...base.errors import FailedPreconditionError, NotFoundError
from ..data.files import compression_of, framed

GZIP_WRAPPER = 16  # added to zlib's window bits


@dataclasses.dataclass
class TFRecordOptions:
    """How a TFRecord file is compressed: "GZIP", "ZLIB" or not at all, and at what level."""

    compression_type: Any = None
    _: dataclasses.KW_ONLY
    compression_level: int | None = None


def _finish(file: Any, compressor: Any) -> None:
    with file:
        file.write(compressor.flush() if compressor else b"")


class TFRecordWriter:
    """Writes strings as the records of a file. `options` is a TFRecordOptions, "GZIP" or "ZLIB".

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with tf.io.TFRecordWriter(folder + "/a.tfrecord") as writer:
    ...         writer.write(b"first")
    ...     list(tf.data.TFRecordDataset(folder + "/a.tfrecord").as_numpy_iterator())
    [b'first']
    """

    def __init__(self, path: Any, options: Any = None) -> None:
        kind, level = compression_of(options), getattr(options, "compression_level", None)
        bits = zlib.MAX_WBITS + GZIP_WRAPPER * (kind == "GZIP")
        self._compressor = kind and zlib.compressobj(-1 if level is None else level, wbits=bits)
        try:
            self._file = open(path, "wb")  # noqa: SIM115
        except FileNotFoundError as error:
            raise NotFoundError(f"{os.fsdecode(path)}; {error.strerror}") from None
        # Programs forget to close, and a compressed file is not whole without its ending.
        self._close = weakref.finalize(self, _finish, self._file, self._compressor)

    def _check_open(self) -> None:
        if self._file.closed:
            raise FailedPreconditionError("This TFRecordWriter is closed")

    def write(self, record: bytes | str) -> None:
        """Add one record, such as `example.SerializeToString()`."""
        self._check_open()
        if not isinstance(record, bytes | str):
            raise TypeError(
                f"A record is bytes, not {type(record).__name__}: use an Example's "
                "SerializeToString(), or a tensor's numpy()"
            )
        data = framed(record.encode() if isinstance(record, str) else record)
        self._file.write(self._compressor.compress(data) if self._compressor else data)

    def flush(self) -> None:
        """Hand what has been written so far to the operating system."""
        self._check_open()
        self._file.write(self._compressor.flush(zlib.Z_SYNC_FLUSH) if self._compressor else b"")
        self._file.flush()

    def close(self) -> None:
        """Finish the file."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
