"""`tf.dtypes`: the types of a tensor's values. There is one object for each, so `is` compares."""

from __future__ import annotations

import builtins
import sys
from typing import Any

import numpy as np


class DType:
    """The type of a tensor's values, such as `tf.float32`. It equals its name."""

    def __init__(self, name: str, numpy: Any = None) -> None:
        self.name = name
        self.numpy = np.dtype(numpy or name)
        kind = self.numpy.kind
        self.is_floating = kind == "f"
        self.is_complex = kind == "c"
        self.is_bool = kind == "b"
        self.is_integer = kind in "iu"
        self.is_unsigned = kind == "u"
        self.is_numeric = kind in "iufc"
        self.has_kernels = kind in "biuf" and name != "float16"  # the rest run on NumPy
        self.size = self.numpy.itemsize
        self.as_numpy_dtype = object if kind == "O" else self.numpy.type
        self.base_dtype = self
        _BY_NAME[name] = self

    @property
    def min(self) -> Any:
        """Its lowest finite value."""
        return self._limits().min

    @property
    def max(self) -> Any:
        """Its highest finite value."""
        return self._limits().max

    def _limits(self) -> Any:
        if not (self.is_floating or self.is_integer):
            raise TypeError(f"{self.name} has no smallest or largest value")
        return np.finfo(self.numpy) if self.is_floating else np.iinfo(self.numpy)

    def is_compatible_with(self, other: object) -> builtins.bool:
        """Whether the other is the same dtype."""
        return self is as_dtype(other)

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: '{self.name}'>"


DTypeLike = DType | np.dtype | type | str  # what `as_dtype` takes

_BY_NAME: dict[str, DType] = {}

float16, float32, float64 = DType("float16"), DType("float32"), DType("float64")
int8, int16, int32, int64 = DType("int8"), DType("int16"), DType("int32"), DType("int64")
uint8, uint16, uint32, uint64 = DType("uint8"), DType("uint16"), DType("uint32"), DType("uint64")
complex64, complex128 = DType("complex64"), DType("complex128")
bool = DType("bool")
string = DType("string", object)  # an array of Python bytes
variant = DType("variant", object)  # any Python object, passed from one op to another
half, double = float16, float64

_BY_NAME.update(float=float32, double=float64, half=float16)
_BY_NUMPY = {dtype.numpy: dtype for dtype in _BY_NAME.values() if dtype is not variant}


def as_dtype(type_value: object) -> DType:
    """The DType for a DType, a name, a NumPy dtype or a Python type."""
    if type(type_value) is DType:
        return type_value
    if type_value is float:
        return float32
    found = None
    if isinstance(type_value, str):
        found = _BY_NAME.get(type_value)
    elif isinstance(type_value, np.dtype | type):
        numpy = np.dtype(type_value)
        found = _BY_NUMPY.get(numpy) or _BY_NUMPY.get(numpy.newbyteorder("="))
        found = string if numpy.kind in "SUT" else found
    if found is None:
        raise TypeError(f"Cannot convert {type_value!r} to a TensorFlow DType that minitf has")
    return found


def __getattr__(name: str) -> Any:
    """TensorFlow also lists three ops here. They load on use, since ops import this module."""
    if name in ("cast", "complex", "saturate_cast"):
        return getattr(sys.modules["minitf"], name)
    raise AttributeError(f"minitf has no tf.dtypes.{name}.")
