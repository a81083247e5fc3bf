"""Datasets of what files hold: lines, TFRecords, or records of one length."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import OpError
from ...base.shapes import TensorSpec
from ...core.convert import convert_to_tensor
from . import files, stages
from .chunks import Chunks, elements_of, slices_of
from .dataset import Dataset
from .recipe import AUTOTUNE
from .running import Run
from .sources import as_text

ITEMS_AT_ONCE, BYTES_AT_ONCE = 1024, 1 << 20
STRING = TensorSpec((), dtypes.string)


def _in_chunks(items: Iterator[bytes]) -> Chunks:
    """A fault is raised only once the sound items before it have been used."""
    block: list[bytes] = []
    size, fault = 0, None
    try:
        for item in items:
            block.append(item)
            size += len(item)
            if size >= BYTES_AT_ONCE or len(block) == ITEMS_AT_ONCE:
                yield slices_of([np.array(block, object)])
                block, size = [], 0
    except OpError as error:
        fault = error
    if block:
        yield slices_of([np.array(block, object)])
    if fault:
        raise fault


class FileDataset(Dataset):
    """What `read` finds in each file. Several at once are read an element from each in turn."""

    def __init__(
        self,
        kind: str,
        filenames: Any,
        read: Callable[[bytes], Chunks],
        at_once: int | None,
        element_spec: Any = STRING,
    ) -> None:
        if not isinstance(filenames, Dataset):
            filenames = as_text(filenames)
            filenames = Dataset.from_tensors(convert_to_tensor(filenames, dtype_hint=dtypes.string))
        if getattr(filenames.element_spec, "dtype", None) is not dtypes.string:
            raise TypeError(f"File names are strings, not {filenames.element_spec}")
        cycle = (os.cpu_count() or 1) if at_once == AUTOTUNE else int(at_once or 1)

        def start(run: Run) -> Chunks:
            names = (name for (names,) in elements_of(filenames._start(run)) for name in names.flat)
            return stages.interleave(map(read, names), cycle, 1)

        super().__init__(kind, start, element_spec, uses=[filenames])


class TextLineDataset(FileDataset):
    """The lines of some files, as strings without their line ends."""

    def __init__(
        self,
        filenames: Any,
        compression_type: str | None = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        kind = files.compression_of(compression_type)
        super().__init__(
            "TextLine", filenames, lambda x: _in_chunks(files.lines_in(x, kind)), num_parallel_reads
        )


class TFRecordDataset(FileDataset):
    """The records of some TFRecord files, as strings. Their checksums are verified."""

    def __init__(
        self,
        filenames: Any,
        compression_type: str | None = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        kind = files.compression_of(compression_type)
        super().__init__(
            "TFRecord",
            filenames,
            lambda x: _in_chunks(files.records_in(x, kind)),
            num_parallel_reads,
        )


class FixedLengthRecordDataset(FileDataset):
    """Strings of `record_bytes` each, from between the header and the footer of some files."""

    def __init__(
        self,
        filenames: Any,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        buffer_size: Any = None,
        compression_type: str | None = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        sizes = int(record_bytes), int(header_bytes or 0), int(footer_bytes or 0)
        kind = files.compression_of(compression_type)

        def read(name: bytes) -> Chunks:
            return _in_chunks(files.fixed_records_in(name, *sizes, compression=kind))

        super().__init__("FixedLengthRecord", filenames, read, num_parallel_reads)
