"""Strings. A string tensor holds Python bytes, so each op is a Python function of one of them."""

import functools
import operator
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import DTypeError, InvalidArgumentError, UnimplementedError
from ...base.help import documented
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import alike, as_tensor, static_now
from ...core.tensor import Tensor
from ...kernels.strings import digits, lengths, recased
from ..reductions import ALL, EVERY


def check_strings(*specs: Spec) -> None:
    for spec in specs:
        if spec.dtype is not dtypes.string:
            raise DTypeError(f"it takes strings, not {spec.dtype.name}: use tf.strings.as_string")


def as_bytes(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def runs_of(words: list[bytes], width: int, separator: bytes) -> Iterator[bytes]:
    """The n-grams: each run of so many neighbours, joined."""
    return map(separator.join, zip(*[words[at:] for at in range(width)]))


def _for_each(
    name: str, function: Callable[..., Any], strings: int | None = 1, built_in: Any = None
) -> Op:
    """An op on operands that broadcast, the first `strings` of which are strings (None: all).

    Its result is strings too, unless it is given a `dtype` attribute. From the arrays and the
    attributes, `built_in` may give the whole result more quickly, or None.
    """

    def infer(*specs: Spec, dtype: dtypes.DType = dtypes.string, **attrs: Any) -> Spec:
        check_strings(*specs[:strings])
        return Spec(dtype, rules.broadcast(*(x.shape for x in specs)))

    def python(*arrays: np.ndarray, **attrs: Any) -> np.ndarray:
        if built_in and (result := built_in(*arrays, **attrs)) is not None:
            return result
        each = np.frompyfunc(functools.partial(function, **attrs), len(arrays), 1)
        return np.asarray(each(*arrays), object)

    return Op(name, infer, python, is_elementwise=True)


def _mapped(function: Callable[[Any], bytes], x: np.ndarray) -> np.ndarray:
    return np.fromiter(map(function, x.ravel().tolist()), object, x.size).reshape(x.shape)


def _decoded(text: bytes) -> str:
    """Text, in which bytes that are not UTF-8 are kept so that `_encoded` gives them back."""
    return text.decode(errors="surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _change_case(text: bytes, method: str, encoding: str) -> bytes:
    return _encoded(getattr(_decoded(text), method)())


CHANGE_CASE = _for_each(
    "StringCase",
    _change_case,
    1,
    lambda x, method, encoding: None if encoding else recased(x, "A" if method == "lower" else "a"),
)


def _case(method: str) -> Callable[..., Tensor]:
    def function(input: Any, encoding: str = "", name: str | None = None) -> Tensor:
        if encoding not in ("", "utf-8"):
            raise InvalidArgumentError(f'encoding must be "" or "utf-8", not {encoding!r}')
        return apply(CHANGE_CASE, as_tensor(input), method=method, encoding=encoding, name=name)

    doc = f'Each string in {method} case: only its ASCII letters, unless `encoding` is "utf-8".'
    return documented(function, method, doc)


lower, upper = _case("lower"), _case("upper")
STRIP = _for_each("StringStrip", bytes.strip)


def strip(input: Any, name: str | None = None) -> Tensor:
    """Each string without the whitespace at its ends."""
    return apply(STRIP, as_tensor(input), name=name)


def _counts_characters(unit: str) -> bool:
    if unit not in ("BYTE", "UTF8_CHAR"):
        raise InvalidArgumentError(f'unit must be "BYTE" or "UTF8_CHAR", not {unit!r}')
    return unit == "UTF8_CHAR"


LENGTH = _for_each(
    "StringLength",
    lambda x, dtype, wide: len(_decoded(x)),
    1,
    lambda x, dtype, wide: None if wide else lengths(x),
)


def length(input: Any, unit: str = "BYTE", name: str | None = None) -> Tensor:
    """The length of each string, in bytes or, with unit="UTF8_CHAR", in characters."""
    wide = _counts_characters(unit)
    return apply(LENGTH, as_tensor(input), dtype=dtypes.int32, wide=wide, name=name)


def _substring(text: bytes, start: int, count: int, wide: bool) -> bytes:
    units: Any = _decoded(text) if wide else text
    if abs(start) > len(units):
        raise InvalidArgumentError(f"pos {start} is out of range for {text!r:.60}")
    part = units[start:][: None if count < 0 else count]
    return _encoded(part) if wide else part


SUBSTRING = _for_each("Substr", _substring)


def substr(input: Any, pos: Any, len: Any, unit: str = "BYTE", name: str | None = None) -> Tensor:
    """The part of each string that begins at `pos` and is at most `len` long."""
    operands = as_tensor(input), *alike(pos, len)
    rules.common_dtype([x.spec for x in operands[1:]], rules.INTEGERS)
    return apply(SUBSTRING, *operands, wide=_counts_characters(unit), name=name)


JOIN = _for_each("StringJoin", lambda *parts, separator: separator.join(parts), strings=None)


def join(inputs: Any, separator: str | bytes = "", name: str | None = None) -> Tensor:
    """A list of string tensors joined value by value, with `separator` between."""
    return apply(JOIN, *map(as_tensor, inputs), separator=as_bytes(separator), name=name)


def _joined_spec(x: Spec, axes: Any, keepdims: bool, separator: bytes) -> Spec:
    check_strings(x)
    like_any_reduction = EVERY.infer(Spec(dtypes.bool, x.shape), axes=axes, keepdims=keepdims)
    return Spec(x.dtype, like_any_reduction.shape)


def _join_along(x: np.ndarray, axes: Any, keepdims: bool, separator: bytes) -> np.ndarray:
    # The first axis that is named changes fastest.
    gone = list(range(x.ndim)) if axes == ALL else rules.some_axes(axes, x.ndim)[::-1]
    moved = np.moveaxis(x, gone, range(x.ndim - len(gone), x.ndim))
    joined = np.empty(moved.shape[: x.ndim - len(gone)], object)
    for place in np.ndindex(joined.shape):
        joined[place] = separator.join(moved[(*place, ...)].flat)
    return np.expand_dims(joined, gone) if keepdims else joined


REDUCE_JOIN = Op("ReduceJoin", _joined_spec, _join_along)


def reduce_join(
    inputs: Any, axis: Any = None, keepdims: bool = False, separator: str = "", name: Any = None
) -> Tensor:
    """The strings along these axes, or all of them, joined with `separator` between."""
    axes = ALL if axis is None else static_now(axis, "an axis")
    attrs = {"axes": axes, "keepdims": bool(keepdims), "separator": as_bytes(separator)}
    return apply(REDUCE_JOIN, as_tensor(inputs), name=name, **attrs)


@functools.lru_cache(64)
def _compiled(pattern: bytes) -> re.Pattern[str]:
    if b"[:" in pattern and (posix := re.search(rb"\[:\w+:\]", pattern)):
        raise UnimplementedError(f"Patterns are Python's, which lack {posix[0].decode()}")
    try:
        return re.compile(_decoded(pattern), re.ASCII)
    except re.error as error:
        raise InvalidArgumentError(f"Invalid pattern {pattern!r}: {error}") from None


@functools.lru_cache(64)
def _template(rewrite: bytes) -> str:
    return re.sub(r"\\(\d)|\\\\", lambda m: rf"\g<{m[1]}>" if m[1] else m[0], _decoded(rewrite))


def _replace(text: bytes, pattern: bytes, rewrite: bytes, count: int) -> bytes:
    return _encoded(_compiled(pattern).sub(_template(rewrite), _decoded(text), count))


def _deletion(texts: np.ndarray, pattern: np.ndarray, rewrite: np.ndarray, count: int) -> Any:
    """Removing every one of some ASCII characters, such as punctuation, needs no matching."""
    if pattern.ndim or rewrite.ndim or rewrite.item() or count:
        return None
    found = _members(pattern.item())
    return _mapped(operator.methodcaller("translate", None, found), texts) if found else None


@functools.lru_cache(64)
def _members(pattern: bytes) -> bytes:
    is_class = pattern.isascii() and re.fullmatch(rb"\[(?!\^)(\\\W|[^\]\\])+\]", pattern)
    return bytes(n for n in range(128) if is_class and _compiled(pattern).fullmatch(chr(n)))


REPLACE = _for_each("RegexReplace", _replace, None, _deletion)
FULL_MATCH = _for_each(
    "RegexFullMatch",
    lambda text, pattern, dtype: bool(_compiled(pattern).fullmatch(_decoded(text))),
    strings=None,
)


def regex_replace(
    input: Any, pattern: Any, rewrite: Any, replace_global: bool = True, name: str | None = None
) -> Tensor:
    """Replace what matches `pattern` in each string. `rewrite` may name groups by their numbers."""
    return apply(REPLACE, *alike(input, pattern, rewrite), count=int(not replace_global), name=name)


def regex_full_match(input: Any, pattern: Any, name: str | None = None) -> Tensor:
    """Whether each string matches `pattern` from start to end."""
    return apply(FULL_MATCH, *alike(input, pattern), dtype=dtypes.bool, name=name)


def parse_number(text: bytes, dtype: dtypes.DType) -> Any:
    try:
        if b"_" not in text:  # which only Python allows in a number
            return dtype.numpy.type(int(text) if dtype.is_integer else float(text))
    except (ValueError, OverflowError):
        pass
    raise InvalidArgumentError(f"{text!r:.60} is not a valid {dtype.name}")


TO_NUMBER = _for_each("StringToNumber", parse_number)


def to_number(input: Any, out_type: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """The number that each string spells."""
    dtype = dtypes.as_dtype(out_type)
    rules.common_dtype([Spec(dtype, ())], rules.REALS)
    return apply(TO_NUMBER, as_tensor(input), dtype=dtype, name=name)


def _show(value: Any, template: str) -> bytes:
    if isinstance(value, bool):
        return b"true" if value else b"false"
    return value if isinstance(value, bytes) else (template % value).encode()


def _numerals(x: np.ndarray, template: str) -> np.ndarray | None:
    if x.dtype.kind in "iu" and template == "%d":
        return digits(x)
    return _mapped(template.encode().__mod__, x) if x.dtype.kind in "iuf" else None


AS_STRING = _for_each("AsString", _show, 0, _numerals)


def as_string(
    input: Any,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Tensor:
    """Each number or bool as text. `precision` is the number of digits after the point."""
    x = as_tensor(input)
    if not x.dtype.is_floating and (precision >= 0 or scientific or shortest):
        raise InvalidArgumentError(f"AsString: {x.dtype.name} has no precision or notation")
    if fill not in ("", " ", "0", "+", "-", "#"):
        raise InvalidArgumentError(f"AsString: it cannot fill with {fill!r}")
    kind = "g" if shortest else "e" if scientific else "f" if x.dtype.is_floating else "d"
    sizes = (str(width) if width >= 0 else "") + (f".{precision}" if precision >= 0 else "")
    return apply(AS_STRING, x, template=f"%{fill}{sizes}{kind}", name=name)
