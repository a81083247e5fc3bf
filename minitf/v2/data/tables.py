"""Datasets of the rows of CSV files. A quoted field may hold commas and line breaks."""

import collections
import csv
import io
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...base.errors import InvalidArgumentError, ShapeError
from ...base.shapes import TensorSpec
from ...ops.text.decoding import ENCODING, ERRORS, checked_columns, columns_of, csv_reader
from .chunks import Chunks, slices_of
from .dataset import Dataset
from .files import compression_of, opened
from .readers import FileDataset
from .sources import matching_files

ROWS_AT_ONCE = 512
OTHER_DELIMITERS = ",;\t|"

Row = tuple[int, list[str] | csv.Error]  # the line that it starts on; its fields, or its fault


def _rows(name: bytes, compression: Any, delimiter: str, quoted: bool) -> Iterator[Row]:
    with opened(name, compression) as file:
        reader: Any = csv_reader(io.TextIOWrapper(file, ENCODING, ERRORS, ""), delimiter, quoted)
        line = 1
        while True:
            try:
                for fields in reader:
                    yield line, fields
                    line = reader.line_num + 1
                return
            except csv.Error as error:
                yield line, error
                line = reader.line_num + 1


def _fault(name: bytes, line: int, error: Any) -> ShapeError:
    return ShapeError(f"{os.fsdecode(name)}, line {line}: {error}")


class CsvDataset(FileDataset):
    """A tuple of scalars for each row of some CSV files.

    A default gives its column's dtype, and a dtype alone makes the column required.
    """

    def __init__(
        self,
        filenames: Any,
        record_defaults: Sequence[Any],
        compression_type: str | None = None,
        buffer_size: Any = None,
        header: bool = False,
        field_delim: str = ",",
        use_quote_delim: bool = True,
        na_value: str = "",
        select_cols: Sequence[int] | None = None,
        exclude_cols: Sequence[int] | None = None,
        *,
        _width: int | None = None,
        _ignore_errors: bool = False,
        _parallel: int | None = None,
    ) -> None:
        if exclude_cols is not None:
            if select_cols is not None:
                raise ShapeError("Give select_cols or exclude_cols, not both")
            _width = len(record_defaults) + len(exclude_cols)
            select_cols = [at for at in range(_width) if at not in exclude_cols]
        tensors, picks = checked_columns(record_defaults, select_cols)
        defaults = [x.concrete("a column's default") for x in tensors]
        options = compression_of(compression_type), field_delim, use_quote_delim
        is_one_column = (_width or (picks[-1] + 1 if picks else len(defaults))) == 1

        def parsed(rows: Sequence[Row]) -> Any:
            for _, fields in rows:
                if isinstance(fields, csv.Error):
                    raise InvalidArgumentError(f"{fields}. Is a quote left open?")
                if _width and len(fields or [""]) != _width:
                    raise InvalidArgumentError(f"Expect {_width} fields but have {len(fields)}")
            lists: Any = [fields or [""] for _, fields in rows]
            return slices_of(columns_of(lists, defaults, na_value, picks))

        def one_by_one(name: bytes, rows: Sequence[Row]) -> Chunks:
            for row in rows:
                try:
                    yield parsed([row])
                except InvalidArgumentError as error:
                    if not _ignore_errors:
                        raise _fault(name, row[0], error) from None

        def read(name: bytes) -> Chunks:
            # An empty line is a missing value if there is one column, and otherwise no row at all.
            rows = (row for row in _rows(name, *options) if row[1] or is_one_column)
            if header:
                next((row for row in rows if row[1]), None)
            while block := list(itertools.islice(rows, ROWS_AT_ONCE)):
                try:
                    yield parsed(block)
                except InvalidArgumentError:
                    yield from one_by_one(name, block)

        spec = tuple(TensorSpec((), x.dtype) for x in tensors)
        super().__init__("Csv", filenames, read, _parallel, spec)


def _default_for(fields: Sequence[str]) -> np.ndarray:
    """A blank of the narrowest dtype that holds all these fields."""
    for kind in (np.int32, np.int64, np.float32, np.float64) if fields else ():
        blank = np.zeros((), kind)
        try:
            (values,) = columns_of([[field] for field in fields], [blank], "", None)
        except InvalidArgumentError:
            continue
        if kind is not np.float32 or all(
            np.isfinite(values) == np.isfinite(np.array(fields, float))
        ):
            return blank
    return np.array(b"", object)


def _filled_rows(name: bytes, *options: Any) -> Iterator[Row]:
    return (row for row in _rows(name, *options) if row[1])


def _header_of(name: bytes, encoding: str, *options: Any) -> list[str]:
    line, fields = next(_filled_rows(name, *options), (1, csv.Error("there is no header")))
    if isinstance(fields, csv.Error):
        raise _fault(name, line, fields)
    if "\0" in "".join(fields):
        raise _fault(name, line, "this looks like UTF-16, or no text at all. Save it as UTF-8.")
    try:
        names = [field.encode(errors=ERRORS).decode(encoding) for field in fields]
    except UnicodeDecodeError:
        raise _fault(name, line, f"the header is not {encoding}. Pass its `encoding`.") from None
    if len(names) == 1 and (others := set(names[0]) & set(OTHER_DELIMITERS) - {options[1]}):
        raise _fault(name, line, f"{names[0]!r:.60} is one column. Is field_delim {min(others)!r}?")
    return names


def _column_names(files: list[bytes], encoding: str, *options: Any) -> list[str]:
    names = _header_of(files[0], encoding, *options)
    for file in files[1:]:
        if (others := _header_of(file, encoding, *options)) != names:
            raise _fault(file, 1, f"its columns are {others}, but the first file's are {names}")
    return names


def _places(columns: Sequence[Any], names: list[str]) -> list[int]:
    for column in columns:
        if column not in (names if isinstance(column, str) else range(len(names))):
            raise ValueError(f"There is no column {column!r} among {names}")
    return sorted(names.index(x) if isinstance(x, str) else x for x in columns)


def make_csv_dataset(
    file_pattern: Any,
    batch_size: int,
    column_names: Sequence[str] | None = None,
    column_defaults: Sequence[Any] | None = None,
    label_name: str | None = None,
    select_columns: Sequence[Any] | None = None,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    header: bool = True,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: int | None = None,
    prefetch_buffer_size: Any = None,
    num_parallel_reads: int | None = None,
    sloppy: bool = False,
    num_rows_for_inference: int | None = 100,
    compression_type: str | None = None,
    ignore_errors: bool = False,
    encoding: str = "utf-8",
) -> Dataset:
    """Batches of a dict of columns, with the labels apart if `label_name` is given.

    Columns without defaults get their dtypes from the first rows. `encoding` is the header's: the
    values of string columns are the file's own bytes.
    """
    files = matching_files(file_pattern)
    options = compression_type, field_delim, use_quote_delim
    if column_names is None and not header:
        raise ValueError("A file with no header needs column_names")
    names = _column_names(files, encoding, *options) if column_names is None else [*column_names]
    if repeated := [name for name, count in collections.Counter(names).items() if count > 1]:
        raise _fault(files[0], 1, f"each column needs its own name, but {repeated} are repeated")
    picks = _places(range(len(names)) if select_columns is None else select_columns, names)
    picked = [names[at] for at in picks]
    if label_name is not None and label_name not in picked:
        raise ValueError(f"There is no column {label_name!r} among {picked}")
    if column_defaults is None:
        rows = (x for y in files for x in itertools.islice(_filled_rows(y, *options), header, None))
        sample = [row for _, row in itertools.islice(rows, num_rows_for_inference)]
        whole = [row for row in sample if isinstance(row, list) and len(row) == len(names)]
        columns = [[row[at] for row in whole if row[at] not in ("", na_value)] for at in picks]
        column_defaults = list(map(_default_for, columns))

    def named(*columns: Any) -> Any:
        features = collections.OrderedDict(zip(picked, columns))
        return features if label_name is None else (features, features.pop(label_name))

    order = Dataset.from_tensor_slices(files)
    dataset: Dataset = CsvDataset(
        order.shuffle(len(files), shuffle_seed) if shuffle else order,
        column_defaults,
        compression_type,
        header=header,
        field_delim=field_delim,
        use_quote_delim=use_quote_delim,
        na_value=na_value,
        select_cols=picks,
        _width=len(names),
        _ignore_errors=ignore_errors,
        _parallel=num_parallel_reads,
    )
    dataset = dataset.shuffle(shuffle_buffer_size, shuffle_seed) if shuffle else dataset
    return dataset.repeat(num_epochs).batch(batch_size, num_epochs is None).map(named)
