"""The lines or records of one file, which may be compressed, for datasets and 1.x readers."""

import codecs
import contextlib
import gzip
import io
import os
import struct
import zlib
from collections.abc import Iterator
from typing import Any

from ...base.errors import DataLossError, InvalidArgumentError, UnimplementedError
from ...ops.text.files import open_to_read
from ...ops.text.protos import checksum

Name = str | bytes | os.PathLike[str]
BLOCK_BYTES = 1 << 16
LONGEST_READ = 1 << 24  # bytes, so that a false length takes no more memory than the file has
RECORD_LENGTH, RECORD_CHECKSUM = struct.Struct("<Q"), struct.Struct("<I")
RECORD_HEADER = struct.Struct("<QI")  # the length, and the checksum of the length


def compression_of(compression: Any) -> str:
    """One of "", "GZIP" and "ZLIB", from a name, a tensor, options or 1.x's numbers."""
    kind: Any = getattr(compression, "compression_type", compression)
    kind = kind.numpy() if hasattr(kind, "numpy") else kind
    kind = kind.decode() if isinstance(kind, bytes) else kind or ""
    kind = {1: "ZLIB", 2: "GZIP"}.get(kind, kind)
    if kind not in ("", "GZIP", "ZLIB"):
        raise UnimplementedError(f"A file may be plain, 'GZIP' or 'ZLIB', not {kind!r}")
    return kind


class _Inflating(io.RawIOBase):
    """What `gzip.open` is to a gzip file, for a zlib stream."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file, self._inflater = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(BLOCK_BYTES)
            data = self._inflater.decompress(packed, len(buffer))
            if not packed and not data and not self._inflater.eof:
                raise EOFError("it ends too soon")
        buffer[: len(data)] = data
        return len(data)


@contextlib.contextmanager
def opened(name: Name, compression: Any = None) -> Iterator[Any]:
    kind = compression_of(compression)
    with open_to_read(name) as file:
        try:
            if kind == "ZLIB":
                yield io.BufferedReader(_Inflating(file))
            else:
                yield io.BufferedReader(gzip.GzipFile(fileobj=file)) if kind else file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise DataLossError(
                f"{os.fsdecode(name)} is not a sound {kind} file: {error}"
            ) from None


def lines_in(name: Name, compression: Any = None) -> Iterator[bytes]:
    """Without their line ends, or a byte order mark."""
    with opened(name, compression) as file:
        mark = codecs.BOM_UTF8
        while lines := file.readlines(BLOCK_BYTES):
            if mark and not lines[0].endswith(b"\n"):  # it is the whole file: a Mac's ends in CR
                lines = lines[0].splitlines()
            lines[0], mark = lines[0].removeprefix(mark), b""
            yield from [line.removesuffix(b"\n").removesuffix(b"\r") for line in lines]


def _read(file: Any, count: int) -> bytes:
    if count <= LONGEST_READ:
        return file.read(count)
    parts = []
    while count and (part := file.read(min(count, LONGEST_READ))):
        parts.append(part)
        count -= len(part)
    return b"".join(parts)


def framed(record: bytes) -> bytes:
    """A record as a TFRecord file holds it: its length, then itself, each with a checksum."""
    header = RECORD_HEADER.pack(len(record), checksum(RECORD_LENGTH.pack(len(record))))
    return b"".join([header, record, RECORD_CHECKSUM.pack(checksum(record))])


def records_in(name: Name, compression: Any = None) -> Iterator[bytes]:
    """The records of a TFRecord file."""
    with opened(name, compression) as file:
        sound: dict[bytes, int] = {}  # the headers that were checked, since lengths tend to repeat
        offset = 0

        def damage(what: str) -> DataLossError:
            hint = "" if offset else ". Is it a TFRecord file, and is compression_type right?"
            return DataLossError(f"{os.fsdecode(name)} has a {what} record at byte {offset}{hint}")

        while header := file.read(RECORD_HEADER.size):
            if (length := sound.get(header)) is None:
                if len(header) < RECORD_HEADER.size:
                    raise damage("truncated")
                length, expected = RECORD_HEADER.unpack(header)
                if checksum(header[: RECORD_LENGTH.size]) != expected:
                    raise damage("corrupted")
                sound[header] = length
            record, ending = _read(file, length), file.read(RECORD_CHECKSUM.size)
            if ending != RECORD_CHECKSUM.pack(checksum(record)):
                raise damage("truncated" if len(ending) < RECORD_CHECKSUM.size else "corrupted")
            yield record
            offset += RECORD_HEADER.size + length + RECORD_CHECKSUM.size


def fixed_records_in(
    name: Name,
    record_bytes: int,
    header_bytes: int = 0,
    footer_bytes: int = 0,
    hop_bytes: int = 0,
    compression: Any = None,
) -> Iterator[bytes]:
    """Records of one length. With `hop_bytes` they start that far apart, and may leave a rest."""
    if record_bytes < 1 or min(header_bytes, footer_bytes, hop_bytes) < 0:
        raise InvalidArgumentError("record_bytes must be positive, and no other size negative")
    hop, needed = hop_bytes or record_bytes, record_bytes + footer_bytes
    with opened(name, compression) as file:
        data, at = b"", header_bytes
        while block := file.read(max(BLOCK_BYTES, needed)):
            data, at = data[at:] + block, max(at - len(data), 0)
            while at + needed <= len(data):
                yield data[at : at + record_bytes]
                at += hop
        if not hop_bytes and len(data) - at != footer_bytes:
            raise DataLossError(
                f"{os.fsdecode(name)} does not divide into records of {record_bytes} bytes"
            )
