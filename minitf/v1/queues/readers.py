"""Readers take file names from a queue, and give the files' records one by one, each with a key."""

from __future__ import annotations

import dataclasses
import itertools
import os
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError
from ...compiler.ir import Spec
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ...v2 import gfile
from ...v2.data.files import fixed_records_in, lines_in, records_in
from ..graph import active_graph
from ..resources import Resource
from .classes import QueueBase
from .state import QueueState

__all__ = [
    "FixedLengthRecordReader",
    "IdentityReader",
    "ReaderBase",
    "TFRecordReader",
    "TextLineReader",
    "WholeFileReader",
]

Records = Iterator[tuple[bytes, bytes]]
RECORD_FRAME = 16  # the bytes of length and checksums around each record of a TFRecord file
MAX_EMPTY_REPEATS = 1000  # of files with no records, which a queue without end would name for ever


class _Read(NamedTuple):
    key: Tensor
    value: Tensor


@dataclasses.dataclass
class _Progress:
    file: Records | None = None
    records: int = 0
    files: int = 0
    lock: Any = dataclasses.field(default_factory=threading.Lock)


class ReaderBase(Resource):
    """What all readers share."""

    _home = staticmethod(active_graph)

    def _new_state(self) -> _Progress:
        return _Progress()

    def _records_in(self, name: bytes) -> Records:
        raise NotImplementedError

    def _next(self, progress: _Progress, names: QueueState, count: int) -> list[Any]:
        """Up to `count` records, all of one file."""
        found: list[Any] = []
        empty: set[bytes] = set()
        repeats = 0
        with progress.lock:
            while not found:
                if progress.file is None:
                    ((name,),) = names.dequeue(1)
                    repeats = repeats + 1 if name in empty else 0
                    if repeats > MAX_EMPTY_REPEATS:
                        files = ", ".join(map(os.fsdecode, sorted(empty)))
                        raise InvalidArgumentError(f"There is no record to read in {files:.500}")
                    empty.add(name)
                    progress.file = self._records_in(name)
                found += itertools.islice(progress.file, count)
                if len(found) < count:
                    progress.file, progress.files = None, progress.files + 1
            progress.records += len(found)
        return found

    def _read(self, queue: QueueBase, count: Any, shape: tuple[Any, ...], name: str) -> _Read:
        if not isinstance(queue, QueueBase) or queue.dtypes != [dtypes.string]:
            raise TypeError(f"A reader takes a queue of file names, not {queue!r}")

        def work(progress: _Progress, names: QueueState, count: np.ndarray) -> list[np.ndarray]:
            if count < 1:
                raise InvalidArgumentError(f"A reader reads at least one record, not {count}")
            columns = zip(*self._next(progress, names, int(count)))
            return [np.array(column if shape else column[0], object) for column in columns]

        specs = [Spec(dtypes.string, shape)] * 2
        return _Read(*self._node(work, specs, name, queue, as_tensor(count)))

    def read(self, queue: QueueBase, name: str | None = None) -> tuple[Tensor, Tensor]:
        """The next key and record, as strings. At a file's end it goes on to the queue's next."""
        return self._read(queue, 1, (), name or "ReaderReadV2")

    def read_up_to(
        self, queue: QueueBase, num_records: Any, name: str | None = None
    ) -> tuple[Tensor, Tensor]:
        """Vectors of the next keys and records, which are shorter at the end of a file."""
        return self._read(queue, num_records, (None,), name or "ReaderReadUpToV2")

    def num_records_produced(self, name: str | None = None) -> Tensor:
        """How many records have been read."""
        return self._scalar(lambda state: state.records, dtypes.int64, name or "RecordsProduced")

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        """How many files have been read to their end."""
        return self._scalar(lambda state: state.files, dtypes.int64, name or "WorkUnitsCompleted")

    def reset(self, name: str | None = None) -> Any:
        """An op that drops the open file and both counts."""
        return self._operation(_Progress.__init__, name or "ReaderResetV2")


def _numbered(name: bytes, records: Iterator[bytes], start: int) -> Records:
    return ((b"%s:%d" % (name, number), x) for number, x in enumerate(records, start))


class TextLineReader(ReaderBase):
    """Gives each line without its ending. Its key is "file:line number"."""

    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        super().__init__(name or "TextLineReaderV2")
        self._skipped = int(skip_header_lines or 0)

    def _records_in(self, name: bytes) -> Records:
        return itertools.islice(_numbered(name, lines_in(name), 1), self._skipped, None)


class WholeFileReader(ReaderBase):
    """Gives each file's bytes. Its key is the file's name."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name or "WholeFileReaderV2")

    def _records_in(self, name: bytes) -> Records:
        with gfile.GFile(os.fsdecode(name), "rb") as file:
            return iter([(name, file.read())])


class IdentityReader(ReaderBase):
    """Gives each string of the queue as both key and record."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name or "IdentityReaderV2")

    def _records_in(self, name: bytes) -> Records:
        return iter([(name, name)])


class FixedLengthRecordReader(ReaderBase):
    """Gives `record_bytes` at a time, between a header and a footer. Its key is "file:index"."""

    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        super().__init__(name or "FixedLengthRecordReaderV2")
        self._sizes = [int(n or 0) for n in (record_bytes, header_bytes, footer_bytes, hop_bytes)]
        self._compression = encoding

    def _records_in(self, name: bytes) -> Records:
        size, header, footer, hop = self._sizes
        records = fixed_records_in(name, size, header, footer, hop, self._compression)
        return _numbered(name, records, 0)


class TFRecordReader(ReaderBase):
    """Gives the records of TFRecord files. Its key is "file:offset"."""

    def __init__(self, name: str | None = None, options: Any = None) -> None:
        super().__init__(name or "TFRecordReaderV2")
        self._options = options

    def _records_in(self, name: bytes) -> Records:
        offset = 0
        for record in records_in(name, self._options):
            yield b"%s:%d" % (name, offset), record
            offset += len(record) + RECORD_FRAME
