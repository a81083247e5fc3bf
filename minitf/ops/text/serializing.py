"""A tensor as one string and back, in TensorFlow's encoding: how arrays go into records."""

import math
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import DTypeError, InvalidArgumentError
from ...compiler.ir import Op, Spec
from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..joining import stack
from . import protos
from .files import TEXT, one_string_each

_NUMBERS = {dtype: number for number, dtype in protos.DTYPES.items()}


def _serialized_spec(x: Spec) -> Spec:
    if x.dtype is dtypes.variant:
        raise DTypeError("only numbers, bools and strings can be serialized")
    return TEXT


def _serialized(x: np.ndarray) -> np.ndarray:
    shape = {"dim": [{"size": size} for size in x.shape]}
    values = {"string": x.ravel()} if x.dtype == object else {"content": x.tobytes()}
    tensor = protos.message("Tensor")(
        dtype=_NUMBERS[dtypes.as_dtype(x.dtype)], shape=shape, **values
    )
    return np.array(tensor.SerializeToString(), object)


def array_from(data: Any, dtype: dtypes.DType, shape: list[int]) -> np.ndarray:
    """The array whose bytes these are. A bool is any byte but zero."""
    if min(shape, default=0) < 0:
        raise ValueError("a tensor has a negative size")
    stored = np.dtype(np.uint8) if dtype.is_bool else dtype.numpy.newbyteorder("<")
    return np.frombuffer(data, stored).astype(dtype.numpy).reshape(shape)


def _listed(tensor: Any, dtype: dtypes.DType, shape: list[int]) -> np.ndarray:
    """Values that were written one by one. The last is repeated to fill the shape."""
    listed = list(getattr(tensor, dtype.name, tensor.int32))
    if dtype is dtypes.float16:
        values = np.array(listed).astype(np.uint16).view(np.float16)
    elif dtype.is_complex:
        values = np.array(listed, np.finfo(dtype.numpy).dtype).view(dtype.numpy)
    else:
        values = np.array(listed, dtype.numpy)
    blank = b"" if dtype is dtypes.string else 0
    array = np.empty(math.prod(shape), dtype.numpy)
    array[:] = values[-1] if values.size else blank
    array[: values.size] = values[: array.size]
    return array.reshape(shape)


def _parsed(serialized: np.ndarray, dtype: dtypes.DType) -> np.ndarray:
    try:
        tensor = protos.parsed("Tensor", serialized.item())
        if (found := protos.DTYPES.get(tensor.dtype)) is not dtype or dtype is dtypes.variant:
            raise ValueError(f"the string holds a tensor of {found!r}, not of {dtype!r}")
        shape = [dim.size for dim in tensor.shape.dim]
        is_listed = not tensor.content and min(shape, default=0) >= 0
        return (
            _listed(tensor, dtype, shape) if is_listed else array_from(tensor.content, dtype, shape)
        )
    except (ValueError, OverflowError) as error:
        raise InvalidArgumentError(error) from None


SERIALIZE = Op("SerializeTensor", _serialized_spec, _serialized)
PARSE = Op("ParseTensor", one_string_each(lambda dtype: Spec(dtype, None)), _parsed)


def serialize_tensor(tensor: Any, name: str | None = None) -> Tensor:
    """One string that holds a tensor's dtype, shape and values."""
    return apply(SERIALIZE, as_tensor(tensor), name=name)


def serialize_sparse(sp_input: Any, *, name: str | None = None) -> Tensor:
    """Three strings: a sparse tensor's indices, values and shape, each serialized."""
    parts = sp_input.indices, sp_input.values, sp_input.dense_shape
    return stack(list(map(serialize_tensor, parts)), name=name)


def parse_tensor(serialized: Any, out_type: Any, name: str | None = None) -> Tensor:
    """The tensor that `serialize_tensor` made a string of. In a graph its shape is unknown."""
    return apply(PARSE, as_tensor(serialized), dtype=dtypes.as_dtype(out_type), name=name)
