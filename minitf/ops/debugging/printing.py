"""Reporting from within a graph: `tf.print`, in TensorFlow's format, and the time of day."""

import builtins
import pprint
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...base import dtypes, nest
from ...compiler.ir import Op, Spec
from ...core.apply import apply, graph_of
from ...core.context import context
from ...core.convert import as_tensor, is_tensor
from ...core.graph import Operation
from ...core.tensor import Tensor
from ..array.composites import CompositeTensor

_GAP = "\0"  # where a tensor's value goes
_FILE = "file://"
_ESCAPES = str.maketrans({'"': r"\"", "'": r"\'", "\n": r"\n", "\r": r"\r", "\t": r"\t"})


def format_value(value: Any, quoted: bool = True) -> str:
    """A float gets six digits, or fifteen, if those read back as the same number; else enough."""
    if isinstance(value, bytes):
        text = value.decode(errors="backslashreplace")
        return f'"{text.translate(_ESCAPES)}"' if quoted else text
    if isinstance(value, np.complexfloating):
        return f"({format_value(value.real)},{format_value(value.imag)})"
    if not isinstance(value, np.floating):
        return str(int(value))
    value, (few, enough) = (value, (15, 17)) if value.itemsize == 8 else (np.float32(value), (6, 9))
    short = f"{float(value):.{few}g}"
    return short if type(value)(short) == value else f"{float(value):.{enough}g}"


def format_array(array: np.ndarray, ends: int, depth: int = 0) -> str:
    """Along each axis, the first and last `ends` entries; or all of them, if that is -1."""
    if array.ndim == 0:
        return format_value(array[()])
    count = len(array)
    shown = (
        range(count)
        if ends < 0 or count <= 2 * ends
        else [*range(ends), None, *range(count - ends, count)]
    )
    parts = ("..." if at is None else format_array(array[at, ...], ends, depth + 1) for at in shown)
    gap = " " if array.ndim == 1 else "\n" * (array.ndim - 1) + " " * (depth + 1)
    return f"[{gap.join(parts)}]"


class _Gap:
    def __repr__(self) -> str:
        return _GAP


def _printable(value: Any) -> Any:
    """A ragged or sparse tensor is shown whole if it is eager, and else as its parts."""
    if not isinstance(value, CompositeTensor):
        return value
    return str(value) if value.graph is None else value._components()


def _template(value: Any) -> str:
    if isinstance(value, str):
        return value.replace(_GAP, "")
    return pprint.pformat(nest.map_structure(lambda x: _Gap() if is_tensor(x) else x, value))


def _stream_for(stream: Any) -> str | Path:
    if isinstance(stream, str) and stream.startswith(_FILE):
        return Path(stream.removeprefix(_FILE))
    if stream not in (None, sys.stdout, sys.stderr):
        raise ValueError(
            f"tf.print writes to sys.stdout, sys.stderr or 'file://PATH', not {stream!r}"
        )
    return "stdout" if stream is sys.stdout else "stderr"  # looked up anew: it may be redirected


def _text(arrays: Sequence[np.ndarray], pieces: tuple[str, ...], ends: int) -> str:
    texts = [*(format_array(array, ends) for array in arrays), ""]
    return "".join(piece + text for piece, text in zip(pieces, texts))


def _print(*arrays: np.ndarray, pieces: Any, ends: int, end: str, stream: str | Path) -> tuple[()]:
    if pieces == ("", "") and isinstance(alone := arrays[0][()], bytes):
        text = format_value(alone, quoted=False)  # a string by itself has no quotes
    else:
        text = _text(arrays, pieces, ends)
    if isinstance(stream, Path):  # which a saved graph cannot hold, so a loaded one writes no file
        with stream.open("a", encoding="utf-8") as file:
            file.write(text + end)
    else:
        builtins.print(
            text, end=end, file=sys.stdout if stream == "stdout" else sys.stderr, flush=True
        )
    return ()


_PRINT = Op("PrintV2", lambda *specs, **attrs: (), _print, effect=True)


def print(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> Operation | None:
    """Print tensors when they are computed, even inside a graph. It writes to standard error unless
    it is given another stream."""
    inputs = nest.map_structure(_printable, inputs)
    pieces = tuple(sep.join(map(_template, inputs)).split(_GAP))
    tensors = [as_tensor(leaf) for leaf in nest.flatten(inputs) if is_tensor(leaf)]
    stream = _stream_for(output_stream)
    apply(_PRINT, *tensors, pieces=pieces, ends=summarize, end=end, stream=stream, name=name)
    graph = context.graph or graph_of(tensors)
    return graph.nodes[-1] if graph else None


def _filled(*arrays: np.ndarray, pieces: tuple[str, ...], ends: int) -> np.ndarray:
    return np.array(_text(arrays, pieces, ends).encode(), object)


_FORMAT = Op("StringFormat", lambda *specs, **attrs: Spec(dtypes.string, ()), _filled)
_TIME = Op(
    "Timestamp", lambda: Spec(dtypes.float64, ()), lambda: np.array(time.time()), effect=True
)


def format(
    template: str, inputs: Any, placeholder: str = "{}", summarize: int = 3, name: str | None = None
) -> Tensor:
    """A scalar string: the template with a tensor's values in each placeholder."""
    pieces, inputs = tuple(template.split(placeholder)), [inputs] if is_tensor(inputs) else inputs
    if len(pieces) != len(inputs) + 1:
        raise ValueError(f"The template has {len(pieces) - 1} places for {len(inputs)} tensors")
    return apply(_FORMAT, *map(as_tensor, inputs), pieces=pieces, ends=summarize, name=name)


def timestamp(name: str | None = None) -> Tensor:
    """The seconds since 1970, at the moment that the op runs."""
    return apply(_TIME, name=name)
