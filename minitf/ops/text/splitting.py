"""Cutting strings into words, bytes or characters, which adds a ragged axis; and joining again."""

import codecs
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError
from ...base.help import documented
from ...compiler.ir import Spec
from ...core import rules
from ...core.convert import as_tensor, static
from ...core.primitives import shape_of
from ...core.tensor import Tensor
from ...kernels.strings import joined
from ...kernels.uneven import lengths_in, ranges, splits_for
from ..array.composites import numpy_op
from ..gathering import check_array
from ..ragged.arithmetic import reduce
from ..ragged.partition import RowPartition, checked_splits, rows_in, splits_spec
from ..ragged.tensor import RaggedTensor, nested, partitioned
from ..shape import named, reshape
from ..size_arithmetic import merge_axes, rank_of, sizes_of
from .strings import REDUCE_JOIN, as_bytes, check_strings

_BYTES = np.array([bytes([code]) for code in range(256)], object)
REPLACEMENT = 0xFFFD
# While text is decoded, n bytes that make no character are the surrogate BAD + n: no text has it.
BAD = 0xD800
codecs.register_error("minitf.mark", lambda e: (chr(BAD + e.end - e.start), e.end))


def _pieces_specs(dtype: dtypes.DType) -> Callable[..., tuple[Spec, Spec]]:
    def infer(texts: Spec, *others: Spec, **attrs: Any) -> tuple[Spec, Spec]:
        check_strings(texts, *others)
        return Spec(dtype, (None,)), splits_spec(Spec(dtypes.int64, ()), texts.size)

    return infer


def _splits_of(rows: Sequence[Any]) -> np.ndarray:
    return splits_for(np.fromiter(map(len, rows), np.int64, len(rows)))


def _end_to_end(rows: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    splits = _splits_of(rows)
    return np.fromiter(chain.from_iterable(rows), object, splits[-1]), splits


def _cut(cutter: Callable[..., Any], input: Any, *others: Any, **attrs: Any) -> Any:
    """The pieces of each string, along a new last axis. A single string gives a dense vector."""
    x = as_tensor(input)
    if x.ndim == 0:
        return cutter(x, *others, **attrs)[0]
    x = partitioned(x, rank_of(x, "Splitting strings") - 1)
    pieces, splits = cutter(getattr(x, "flat_values", x) if x.ndim > 1 else x, *others, **attrs)
    return nested(pieces, [*(x._partitions if x.ndim > 1 else ()), RowPartition(splits)])


@numpy_op("StringSplit", _pieces_specs(dtypes.string))
def _words(texts: np.ndarray, separator: np.ndarray, limit: int) -> tuple[np.ndarray, ...]:
    mark = separator.item() or None
    return _end_to_end([text.split(mark, limit) for text in texts.ravel().tolist()])


def split(input: Any, sep: Any = None, maxsplit: int = -1, name: str | None = None) -> Any:
    """Cut each string at `sep`, or at runs of whitespace. Several strings give a ragged tensor.

    >>> tf.strings.split(["to be", "or"])
    <tf.RaggedTensor [[b'to', b'be'], [b'or']]>
    """
    return named(_cut(_words, input, "" if sep is None else sep, limit=maxsplit or -1), name)


@numpy_op("BytesSplit", _pieces_specs(dtypes.string))
def _single_bytes(texts: np.ndarray) -> tuple[np.ndarray, ...]:
    rows = texts.ravel().tolist()
    return _BYTES.take(np.frombuffer(b"".join(rows), np.uint8)), _splits_of(rows)


def bytes_split(input: Any, name: str | None = None) -> Any:
    """Cut each string into strings of one byte."""
    return named(_cut(_single_bytes, input), name)


def _options(encoding: str, errors: str, replacement_char: int) -> dict[str, Any]:
    if errors not in ("replace", "ignore", "strict"):
        raise ValueError(f'errors must be "replace", "ignore" or "strict", not {errors!r}')
    try:
        "".encode(encoding)
    except LookupError:
        raise InvalidArgumentError(f"There is no text encoding called {encoding!r}") from None
    return {"encoding": encoding, "errors": errors, "replacement": replacement_char}


def _repaired(codes: np.ndarray, splits: np.ndarray, errors: str, replacement: int) -> Any:
    """Code points without those that are no character: they, their splits, and which were kept."""
    is_bad = (codes < 0) | (codes > 0x10FFFF) | ((codes >= BAD) & (codes < 0xE000))
    if errors == "strict" and is_bad.any():
        raise InvalidArgumentError("the text has something that is no Unicode character")
    kept = ~is_bad | (errors == "replace")
    return np.where(is_bad, replacement, codes)[kept], splits_for(kept)[splits], kept


def _decoded(texts: np.ndarray, encoding: str) -> tuple[np.ndarray, np.ndarray]:
    rows = [text.decode(encoding, "minitf.mark") for text in texts.ravel().tolist()]
    codes = np.frombuffer("".join(rows).encode("utf-32-le", "surrogatepass"), "<i4")
    return codes, _splits_of(rows)


@numpy_op("UnicodeDecode", _pieces_specs(dtypes.int32))
def _code_points(texts: np.ndarray, encoding: str, controls: bool, **repair: Any) -> Any:
    codes, splits = _decoded(texts, encoding)
    return _repaired(np.where(codes < 32, -1, codes) if controls else codes, splits, **repair)[:2]


@numpy_op("UnicodeOffsets", _pieces_specs(dtypes.int64))
def _offsets(texts: np.ndarray, encoding: str, **repair: Any) -> tuple[np.ndarray, np.ndarray]:
    codes, splits = _decoded(texts, encoding)
    widths = [
        n - BAD if BAD <= n < 0xE000 else len(chr(n).encode(encoding)) for n in codes.tolist()
    ]
    starts = splits_for(np.array(widths, np.int64))
    _, new_splits, kept = _repaired(codes, splits, **repair)
    return (starts[:-1] - starts[splits[:-1]].repeat(np.diff(splits)))[kept], new_splits


@numpy_op("UnicodeSplit", _pieces_specs(dtypes.string))
def _characters(texts: np.ndarray, encoding: str, **repair: Any) -> tuple[np.ndarray, np.ndarray]:
    codes, splits, _ = _repaired(*_decoded(texts, encoding), **repair)
    distinct, numbers = np.unique(codes, return_inverse=True)
    return np.array([chr(code).encode(encoding) for code in distinct], object)[numbers], splits


def unicode_decode(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = REPLACEMENT,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """The code points of each string, as int32s along a new last axis."""
    options = _options(input_encoding, errors, replacement_char)
    return named(_cut(_code_points, input, controls=replace_control_characters, **options), name)


def unicode_split(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = REPLACEMENT,
    name: str | None = None,
) -> Any:
    """Cut each string into strings of one character."""
    options = _options(input_encoding, errors, replacement_char)
    return named(_cut(_characters, input, **options), name)


def _with_offsets(function: Callable[..., Any]) -> Callable[..., Any]:
    def both(
        input: Any,
        input_encoding: str,
        errors: str = "replace",
        replacement_char: int = REPLACEMENT,
        name: str | None = None,
    ) -> tuple[Any, Any]:
        options = input_encoding, errors, replacement_char
        return function(input, *options, name=name), _cut(_offsets, input, **_options(*options))

    doc = f"`{function.__name__}`, and the byte at which each character begins."
    return documented(both, f"{function.__name__}_with_offsets", doc)


unicode_decode_with_offsets = _with_offsets(unicode_decode)
unicode_split_with_offsets = _with_offsets(unicode_split)


def _texts_spec(values: Spec, splits: Spec, **attrs: Any) -> Spec:
    return Spec(dtypes.string, (rows_in(splits),))


def _rows_of(values: Sequence[Any], splits: np.ndarray) -> Iterable[Any]:
    ends = splits.tolist()
    return map(values.__getitem__, map(slice, ends, ends[1:]))


@numpy_op("UnicodeEncode", _texts_spec)
def _encoded(codes: np.ndarray, splits: np.ndarray, encoding: str, **repair: Any) -> np.ndarray:
    codes, splits, _ = _repaired(codes, splits, **repair)
    text = codes.astype("<i4").tobytes().decode("utf-32-le")
    return np.array([row.encode(encoding) for row in _rows_of(text, splits)], object)


def _as_rows(input: Any, user: str) -> tuple[RaggedTensor, Callable[[Any], Any]]:
    """The last axis of a tensor as the rows of a ragged matrix, and the way back for a result with
    one entry for each."""
    x = as_tensor(input)
    if rank_of(x, user) == 0:
        raise ValueError(f"{user} works along the last axis, so it cannot take a scalar")
    if isinstance(x, RaggedTensor):
        *outer, last = partitioned(x, x.ndim - 1)._partitions
        return nested(reshape(x, [-1]), [last]), lambda y: nested(y, outer)
    sizes = sizes_of(x, user)[:-1]
    rows = partitioned(merge_axes(x, 0, x.ndim - 1), 1)
    return rows, lambda y: reshape(y, [*sizes, *sizes_of(y, user)[1:]])


def unicode_encode(
    input: Any,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = REPLACEMENT,
    name: str | None = None,
) -> Any:
    """Strings from the code points along the last axis."""
    rows, back = _as_rows(input, "unicode_encode")
    rules.common_dtype([rows.flat_values.spec], rules.INTEGERS)
    options = _options(output_encoding, errors, replacement_char)
    return named(back(_encoded(rows.flat_values, rows.row_splits, **options)), name)


def unicode_transcode(
    input: Any,
    input_encoding: str,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = REPLACEMENT,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """The same texts in another encoding."""
    codes = unicode_decode(
        input, input_encoding, errors, replacement_char, replace_control_characters
    )
    text = unicode_encode(codes, output_encoding, name=name)
    return text if isinstance(input, RaggedTensor) else reshape(text, shape_of(as_tensor(input)))


@numpy_op("StringNGrams", lambda words, splits, **attrs: (Spec(words.dtype, (None,)), splits))
def _ngrams(
    words: np.ndarray,
    splits: np.ndarray,
    widths: Any,
    separator: bytes,
    pads: Any,
    most: int,
    keeps: bool,
) -> tuple[np.ndarray, ...]:
    lengths = lengths_in(checked_splits(splits, len(words)))[:, None].astype(np.int64)
    most = most if keeps else min(most, max(widths) - 1)
    ends = splits_for(lengths[:, 0] + 2 * most)  # of the rows with their padding
    if most:
        runs = np.hstack([np.full_like(lengths, most), lengths, np.full_like(lengths, most)])
        kinds = np.tile([0, 1, 2], len(lengths)).repeat(runs.ravel())
        words, real = np.array([pads[0], b"", pads[-1]], object)[kinds], words
        words[kinds == 1] = real
    # A column for each width, and one for a whole row that is shorter than them all.
    margins = np.minimum(most, np.array([*widths, most + 1]) - 1)
    sizes = np.hstack([np.tile(widths, lengths.shape), lengths + 2 * most])
    counts = np.maximum(lengths + 2 * margins - sizes + 1, 0)
    counts[:, -1] = keeps & (lengths[:, 0] > 0) & ~counts[:, :-1].any(1)
    starts = ranges((ends[:-1, None] + most - margins).ravel(), counts.ravel())
    stops = starts + sizes.repeat(counts.ravel())
    return joined(words, starts, stops, separator), splits_for(counts.sum(1))


def ngrams(
    data: Any,
    ngram_width: Any,
    separator: str = " ",
    pad_values: Any = None,
    padding_width: int | None = None,
    preserve_short_sequences: bool = False,
    name: str | None = None,
) -> Any:
    """Each run of so many neighbouring words along the last axis, joined into one string. With
    `pad_values`, one word or a pair, the runs may reach over the ends."""
    widths = rules.listed_of(static(ngram_width))
    if min(widths) < 1 or (padding_width is not None and (padding_width < 1 or pad_values is None)):
        raise ValueError("ngrams takes widths of 1 or more, and padding_width only with pad_values")
    pads = [pad_values] * 2 if isinstance(pad_values, str | bytes) else pad_values or ()
    data = as_tensor(data)
    check_strings(data.spec)
    rows, back = _as_rows(data, "ngrams")
    grams, splits = _ngrams(
        rows.flat_values,
        rows.row_splits,
        widths=widths,
        separator=as_bytes(separator),
        pads=tuple(map(as_bytes, pads)),
        most=padding_width or (max(widths) - 1 if pads else 0),
        keeps=bool(preserve_short_sequences),
    )
    result = nested(grams, [RowPartition(splits)])
    return named(back(result if isinstance(data, RaggedTensor) else result.to_tensor()), name)


def _joined_spec(words: Spec, ids: Spec, count: int | None, separator: bytes) -> Spec:
    check_strings(words)
    is_known = words.shape is not None and ids.shape is not None
    return Spec(words.dtype, (count, *words.shape[len(ids.shape) :]) if is_known else None)


@numpy_op("UnsortedSegmentJoin", _joined_spec)
def _joined(words: np.ndarray, ids: np.ndarray, count: int, separator: bytes) -> np.ndarray:
    check_array(ids, count)
    inner, splits = words.shape[ids.ndim :], splits_for(np.bincount(ids.ravel(), minlength=count))
    columns = words.reshape(ids.size, math.prod(inner))[ids.argsort(None, "stable")].T
    texts = [joined(column, splits[:-1], splits[1:], separator) for column in columns]
    return np.array(texts, object).T.reshape(count, *inner)


def unsorted_segment_join(
    inputs: Any, segment_ids: Any, num_segments: Any, separator: Any = "", name: str | None = None
) -> Tensor:
    """For each id below `num_segments`, the strings with it, joined in their order."""
    texts = _joined(inputs, segment_ids, count=static(num_segments), separator=as_bytes(separator))
    return named(texts, name)


RaggedTensor.rules[REDUCE_JOIN] = partial(reduce, REDUCE_JOIN, unsorted_segment_join)
