"""Files and what is in them, as ops: raw bytes, lines of CSV, and images (through Pillow)."""

import csv
import io
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    ShapeError,
    UnimplementedError,
)
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..debugging.assertions import run_effect
from ..image.colors import convert_image_dtype
from .strings import check_strings, parse_number

TEXT = Spec(dtypes.string, ())


def _one_string_each(result: Any) -> Callable[..., Any]:
    def infer(*specs: Spec, **attrs: Any) -> Any:
        check_strings(*specs)
        for spec in specs:
            rules.with_rank(spec, 0, "each operand")
        return result(**attrs) if callable(result) else result

    return infer


def _read(path: np.ndarray) -> np.ndarray:
    name = os.fsdecode(path.item())
    try:
        return np.array(Path(name).read_bytes(), object)
    except OSError as error:
        kind = NotFoundError if isinstance(error, FileNotFoundError) else FailedPreconditionError
        raise kind(f"ReadFile: {name}; {error.strerror}") from None


def _write(path: np.ndarray, contents: np.ndarray) -> tuple[()]:
    file = Path(os.fsdecode(path.item()))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(contents.item())
    return ()


READ_FILE = Op("ReadFile", _one_string_each(TEXT), _read, effect=True)
WRITE_FILE = Op("WriteFile", _one_string_each(()), _write, effect=True)


def _as_path(filename: Any) -> Tensor:
    return as_tensor(os.fspath(filename) if isinstance(filename, os.PathLike) else filename)


def read_file(filename: Any, name: str | None = None) -> Tensor:
    return apply(READ_FILE, _as_path(filename), name=name)


def write_file(filename: Any, contents: Any, name: str | None = None) -> Any:
    return run_effect(WRITE_FILE, _as_path(filename), as_tensor(contents), name=name)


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
    dtype, order = dtypes.as_dtype(out_type), "<" if little_endian else ">"
    return apply(DECODE_RAW, as_tensor(input_bytes), dtype=dtype, order=order, name=name)


def _column_specs(records: Spec, *defaults: Spec, **attrs: Any) -> tuple[Spec, ...]:
    check_strings(records)
    if any(default.known and default.size > 1 for default in defaults):
        raise ShapeError("a column has one default, or none if it is required")
    return tuple(Spec(default.dtype, records.shape) for default in defaults)


def _field(text: str, default: np.ndarray, blank: str) -> Any:
    if text not in ("", blank):
        data = text.encode(errors="surrogateescape")
        return (
            data if default.dtype == object else parse_number(data, dtypes.as_dtype(default.dtype))
        )
    if not default.size:
        raise InvalidArgumentError("a required field is missing")
    return default.item()


def _columns(
    records: np.ndarray, *defaults: np.ndarray, delimiter: str, quoted: bool, blank: str, picks: Any
) -> tuple[np.ndarray, ...]:
    table = np.empty((records.size, len(defaults)), object)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    for row, record in zip(table, records.flat):
        line = record.decode("utf-8-sig", "surrogateescape")
        try:
            fields = next(csv.reader([line], delimiter=delimiter, quoting=quoting, strict=True))
        except csv.Error as error:
            raise InvalidArgumentError(f"{error}, in {record!r:.80}") from None
        fields = fields if picks is None else [fields[at] for at in picks if at < len(fields)]
        if len(fields) != len(defaults):
            raise InvalidArgumentError(
                f"Expect {len(defaults)} fields but have {len(fields)} in {record!r:.80}"
            )
        row[:] = [_field(text, default, blank) for text, default in zip(fields, defaults)]
    return tuple(column.reshape(records.shape) for column in table.T)


DECODE_CSV = Op("DecodeCSV", _column_specs, _columns)


def decode_csv(
    records: Any,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """A tensor for each column. A default gives its column's dtype; an empty one requires it."""
    defaults = [
        as_tensor([], x) if isinstance(x, dtypes.DType) else as_tensor(x) for x in record_defaults
    ]
    picks = None if select_cols is None else tuple(select_cols)
    attrs = {"delimiter": field_delim, "quoted": use_quote_delim, "blank": na_value, "picks": picks}
    return list(apply(DECODE_CSV, as_tensor(records), *defaults, name=name, **attrs))


MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # Pillow's names, by the number of channels
FORMATS = ("JPEG", "PNG", "BMP", "GIF")


def pillow() -> Any:
    try:
        from PIL import Image
    except ImportError:
        raise ImportError("image files need an extra: pip install 'minitf[image]'") from None
    return Image


def _pixels(contents: np.ndarray, channels: int) -> np.ndarray:
    Image = pillow()
    try:
        image: Any = Image.open(io.BytesIO(contents.item()), formats=FORMATS)
        if image.mode.startswith("I"):  # of 16 bits, the high 8 are kept
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        own = (1 if image.mode in ("1", "L", "LA") else 3) + image.has_transparency_data
        return np.atleast_3d(np.array(image.convert(MODES[channels or own])))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InvalidArgumentError(
            f"this is not a sound {', '.join(FORMATS)} file: {error}"
        ) from None


DECODE_IMAGE = Op(
    "DecodeImage",
    _one_string_each(lambda channels: Spec(dtypes.uint8, (None, None, channels or None))),
    _pixels,
)


def decode_png(
    contents: Any, channels: Any = 0, dtype: Any = dtypes.uint8, name: Any = None
) -> Any:
    """Any of the formats is read, whatever the function is called, as in TensorFlow."""
    if channels and channels not in MODES:
        raise InvalidArgumentError(f"An image has from 1 to 4 channels, not {channels}")
    pixels = apply(DECODE_IMAGE, as_tensor(contents), channels=channels or 0)
    return convert_image_dtype(pixels, dtype, name=name)


def decode_jpeg(
    contents: Any, channels: Any = 0, *, dct_method: str = "", name: Any = None
) -> Tensor:
    if dct_method not in ("", "INTEGER_ACCURATE"):
        raise UnimplementedError(
            f'JPEG files are decoded by "INTEGER_ACCURATE", not {dct_method!r}'
        )
    return decode_png(contents, channels, name=name)


def decode_image(
    contents: Any,
    channels: Any = None,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """Of an animation, this gives the first frame."""
    return decode_png(contents, channels, dtype, name)


def _file_spec(image: Spec, format: str, options: Any) -> Spec:
    channels = rules.with_rank(image, 3, "the image")[2]
    if image.dtype is not dtypes.uint8 or channels not in (
        None,
        *(MODES if format == "PNG" else (1, 3)),
    ):
        raise InvalidArgumentError(f"a {format} file cannot hold this: it takes uint8 pixels")
    return TEXT


def _file(pixels: np.ndarray, format: str, options: Any) -> np.ndarray:
    file = io.BytesIO()
    image = pillow().fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image.save(file, format, **dict(options))
    return np.array(file.getvalue(), object)


ENCODE_IMAGE = Op("EncodeImage", _file_spec, _file)


def encode_png(image: Any, compression: int = -1, name: str | None = None) -> Tensor:
    options = (("compress_level", compression),)
    return apply(ENCODE_IMAGE, as_tensor(image), format="PNG", options=options, name=name)


def encode_jpeg(image: Any, *, quality: int = 95, name: str | None = None) -> Tensor:
    options = (("quality", quality),)
    return apply(ENCODE_IMAGE, as_tensor(image), format="JPEG", options=options, name=name)
