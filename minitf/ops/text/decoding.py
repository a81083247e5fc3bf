"""Numbers from strings: raw bytes, and rows of CSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError, ShapeError
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from .strings import check_strings, parse_number

# Bytes that are not UTF-8 pass through the csv module unchanged, and a byte order mark is dropped.
ENCODING, ERRORS = "utf-8-sig", "surrogateescape"
LONGEST_FIELD = 2**31 - 1


def _raw_spec(x: Spec, dtype: dtypes.DType, order: str) -> Spec:
    check_strings(x)
    rules.common_dtype([Spec(dtype, ())], rules.NUMBERS + rules.BOOLS)
    return Spec(dtype, None if x.shape is None else (*x.shape, None))


def _raw(x: np.ndarray, dtype: dtypes.DType, order: Any) -> np.ndarray:
    length, *others = set(map(len, x.flat)) or {0}
    if others or length % dtype.size:
        raise ShapeError(f"the strings must have one length, which is a multiple of {dtype.size}")
    values = np.frombuffer(b"".join(x.flat), dtype.numpy.newbyteorder(order))
    return values.astype(dtype.numpy).reshape((*x.shape, length // dtype.size))


DECODE_RAW = Op("DecodeRaw", _raw_spec, _raw)


def decode_raw(
    input_bytes: Any, out_type: Any, little_endian: bool = True, name: Any = None
) -> Any:
    """The numbers whose bytes the strings hold, along a new last axis."""
    dtype, order = dtypes.as_dtype(out_type), "<" if little_endian else ">"
    return apply(DECODE_RAW, as_tensor(input_bytes), dtype=dtype, order=order, name=name)


def _column_specs(records: Spec, *defaults: Spec, **attrs: Any) -> tuple[Spec, ...]:
    check_strings(records)
    return tuple(Spec(default.dtype, records.shape) for default in defaults)


def csv_reader(lines: Iterable[str], delimiter: str, quoted: bool) -> Iterator[list[str]]:
    if not isinstance(delimiter, str) or len(delimiter) != 1:
        raise InvalidArgumentError(f"field_delim must be one character, not {delimiter!r}")
    csv.field_size_limit(LONGEST_FIELD)  # or a long document would be refused
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=True)


def _values(fields: Sequence[str], dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "O":
        return np.array([x.encode(errors=ERRORS) for x in fields], object)
    text = "".join(fields)
    try:
        if text.isascii() and "_" not in text:  # Python alone takes such text for a number
            with np.errstate(over="ignore"):
                return np.array(list(map(float if dtype.kind == "f" else int, fields)), dtype)
    except (ValueError, OverflowError):
        pass  # the slow way names the field at fault
    kind = dtypes.as_dtype(dtype)
    return np.array([parse_number(x.encode(errors=ERRORS), kind) for x in fields], dtype)


def _column(fields: Sequence[str], default: np.ndarray, blank: str) -> np.ndarray:
    if "" not in fields and blank not in fields:
        return _values(fields, default.dtype)
    if not default.size:
        raise InvalidArgumentError("a required field is missing")
    given = [row for row, field in enumerate(fields) if field not in ("", blank)]
    column = default.repeat(len(fields))
    column[given] = _values([fields[row] for row in given], default.dtype)
    return column


def columns_of(
    rows: Sequence[list[str]], defaults: Sequence[np.ndarray], blank: str, picks: Any
) -> list[np.ndarray]:
    """An array for each default, from the fields at `picks`, or from all if that is None."""
    for row in rows:
        if len(row) != len(defaults) if picks is None else len(row) <= picks[-1]:
            wanted = len(defaults) if picks is None else picks[-1] + 1
            raise InvalidArgumentError(f"Expect {wanted} fields but have {len(row)}: {row!r:.80}")
    places = range(len(defaults)) if picks is None else picks
    return [_column([row[at] for row in rows], x, blank) for at, x in zip(places, defaults)]


def _columns(
    records: np.ndarray, *defaults: np.ndarray, delimiter: str, quoted: bool, blank: str, picks: Any
) -> tuple[np.ndarray, ...]:
    lines = [x.decode(ENCODING, ERRORS) for x in records.flat]
    try:
        rows = [row or [""] for row in csv_reader(lines, delimiter, quoted)]
        if len(rows) != len(lines):
            raise csv.Error("a quoted field has no end")
    except csv.Error as error:
        raise InvalidArgumentError(f"{error}, in {records.tolist()!r:.80}") from None
    return tuple(x.reshape(records.shape) for x in columns_of(rows, defaults, blank, picks))


DECODE_CSV = Op("DecodeCSV", _column_specs, _columns)


def checked_columns(
    record_defaults: Sequence[Any], select_cols: Sequence[int] | None
) -> tuple[list[Tensor], tuple[int, ...] | None]:
    """Each column's default as a tensor, which is empty if it is required; and their places."""
    defaults = [
        as_tensor([], x) if isinstance(x, dtypes.DType) else as_tensor(x) for x in record_defaults
    ]
    for default in defaults:
        rules.common_dtype([default.spec], rules.REALS + "O")
        if default.spec.known and default.spec.size > 1:
            raise ShapeError("A column has one default, or none if it is required")
    if select_cols is None:
        return defaults, None
    picks = tuple(map(int, select_cols))
    if not picks or picks != tuple(sorted(set(picks))) or picks[0] < 0:
        raise ShapeError(f"select_cols must be column numbers in rising order, not {list(picks)}")
    if len(picks) != len(defaults):
        raise ShapeError(f"{len(picks)} columns are selected, but {len(defaults)} have defaults")
    return defaults, picks


def decode_csv(
    records: Any,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """A tensor for each column, with the shape of `records`.

    A default gives its column's dtype, and an empty one makes the column required.

    >>> [x.numpy().tolist() for x in tf.io.decode_csv(["1,a", ",b"], [0, ""])]
    [[1, 0], [b'a', b'b']]
    """
    defaults, picks = checked_columns(record_defaults, select_cols)
    attrs = {"delimiter": field_delim, "quoted": use_quote_delim, "blank": na_value, "picks": picks}
    return list(apply(DECODE_CSV, as_tensor(records), *defaults, name=name, **attrs))
