"""Datasets of the rows of CSV files."""

import csv
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError
from ...ops.functional.custom import py_function
from ...ops.text.decoding import decode_csv
from .dataset import Dataset, TextLineDataset


def CsvDataset(
    filenames: Any,
    record_defaults: Sequence[Any],
    compression_type: str | None = None,
    buffer_size: Any = None,
    header: bool = False,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
    *,
    ignore_errors: bool = False,
) -> Dataset:
    """A tuple of scalars for each line."""
    lines = Dataset.from_tensor_slices(np.ravel(filenames)).flat_map(
        lambda name: TextLineDataset(name, compression_type).skip(int(header))
    )
    options = field_delim, use_quote_delim, na_value, select_cols

    def is_sound(line: Any) -> bool:
        try:
            return bool(decode_csv(line, record_defaults, *options))
        except InvalidArgumentError:
            return False

    if ignore_errors:
        lines = lines.filter(lambda line: py_function(is_sound, [line], dtypes.bool))
    return lines.map(lambda line: tuple(decode_csv(line, record_defaults, *options)))


def _default_for(fields: Sequence[str]) -> Any:
    """A blank of the narrowest dtype that holds all these fields."""
    for kind in (np.int32, np.int64, np.float32) if fields else ():
        try:
            np.array(list(map(float if kind is np.float32 else int, fields)), kind)
            return kind(0)
        except (ValueError, OverflowError):
            continue
    return ""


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
    *,
    num_rows_for_inference: int = 100,
    ignore_errors: bool = False,
) -> Dataset:
    """Batches of a dict of columns, with the labels apart if `label_name` is given."""
    files = [x.numpy().decode() for x in Dataset.list_files(file_pattern, shuffle=False)]
    lines = TextLineDataset(files[0]).take(num_rows_for_inference + header)
    quoting: Any = csv.QUOTE_MINIMAL if use_quote_delim else csv.QUOTE_NONE
    rows = list(
        csv.reader([x.numpy().decode() for x in lines], delimiter=field_delim, quoting=quoting)
    )
    heading = rows.pop(0) if header else None
    if not (names := list(column_names or heading or ())):
        raise ValueError("A file with no header needs column_names")
    if unknown := {x for x in (*(select_columns or ()), label_name) if isinstance(x, str)} - {
        *names
    }:
        raise ValueError(f"There is no column {unknown.pop()!r} among {names}")
    picks = sorted(names.index(x) if x in names else x for x in select_columns or range(len(names)))
    rows = [row for row in rows if len(row) == len(names)]
    defaults = column_defaults or [
        _default_for([row[at] for row in rows if row[at] not in ("", na_value)]) for at in picks
    ]

    def named(*columns: Any) -> Any:
        features = {names[at]: column for at, column in zip(picks, columns)}
        return features if label_name is None else (features, features.pop(label_name))

    options = header, field_delim, use_quote_delim, na_value, picks
    dataset = CsvDataset(files, defaults, None, None, *options, ignore_errors=ignore_errors)
    dataset = dataset.shuffle(shuffle_buffer_size, shuffle_seed) if shuffle else dataset
    return dataset.repeat(num_epochs).batch(batch_size, num_epochs is None).map(named)
