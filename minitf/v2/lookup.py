"""`tf.lookup`: fixed tables from strings or integers to values. A table is two constant tensors."""

from __future__ import annotations

import os
from typing import Any

from ..base import dtypes
from ..base.errors import FailedPreconditionError, InvalidArgumentError, NotFoundError
from ..core.apply import apply
from ..core.convert import as_tensor
from ..core.graph import Operation
from ..core.tensor import Tensor
from ..ops import creation
from ..ops.array.composites import CompositeTensor
from ..ops.control import no_op
from ..ops.gathering import gather
from ..ops.joining import concat, size_along
from ..ops.logic import cast, equal
from ..ops.masking import boolean_mask
from ..ops.size_arithmetic import of_rank, require
from ..ops.text.strings import as_bytes, parse_number
from ..ops.text.vocabulary import LOOK_UP, place_in
from . import missing as _missing

__all__ = [
    "KeyValueTensorInitializer",
    "StaticHashTable",
    "StaticVocabularyTable",
    "TextFileIndex",
    "TextFileInitializer",
]
__getattr__ = _missing.refuser("lookup")


def _typed(value: Any, dtype: Any) -> Tensor:
    x = as_tensor(value, dtype and dtypes.as_dtype(dtype))
    if dtype is not None and x.dtype != dtype:
        raise TypeError(f"This table takes {dtypes.as_dtype(dtype)!r}, not {x.spec}")
    return x


class KeyValueTensorInitializer:
    """A table's contents, from a vector of keys and one of values."""

    def __init__(
        self,
        keys: Any,
        values: Any,
        key_dtype: Any = None,
        value_dtype: Any = None,
        name: Any = None,
    ) -> None:
        keys = of_rank(_typed(keys, key_dtype), 1, "A table's keys")
        self._values = of_rank(_typed(values, value_dtype), 1, "A table's values")
        counts = size_along(keys, 0), size_along(self._values, 0)
        self._keys = require(keys, *counts, "A table cannot have {} keys and {} values")
        self.key_dtype, self.value_dtype = keys.dtype, self._values.dtype


class TextFileIndex:
    """What a TextFileInitializer may take from a line, other than one of its columns."""

    WHOLE_LINE = -2
    LINE_NUMBER = -1


class TextFileInitializer(KeyValueTensorInitializer):
    """A table's contents from the lines of a file. Each index is a column or a TextFileIndex."""

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
        value_index_offset: int = 0,
    ) -> None:
        path = os.fsdecode(filename.numpy() if isinstance(filename, Tensor) else filename)
        try:
            with open(path, "rb") as file:
                lines = file.read().removeprefix(b"\xef\xbb\xbf").splitlines()[:vocab_size]
        except FileNotFoundError:
            raise NotFoundError(f"There is no file {path}") from None
        if vocab_size not in (None, len(lines)):
            raise InvalidArgumentError(f"{path} has {len(lines)} lines, not {vocab_size}")

        def field(number: int, index: int, dtype: dtypes.DType) -> Any:
            line = lines[number]
            fields = [line] if index < 0 else line.split(as_bytes(delimiter))
            if not line or index >= len(fields):
                raise InvalidArgumentError(f"Line {number + 1} of {path} is empty or too short")
            if index == TextFileIndex.LINE_NUMBER:
                return number + value_index_offset
            text = fields[max(index, 0)]
            return text if dtype is dtypes.string else parse_number(text, dtype)

        keys, values = (
            [field(number, index, dtypes.as_dtype(dtype)) for number in range(len(lines))]
            for index, dtype in ((key_index, key_dtype), (value_index, value_dtype))
        )
        super().__init__(keys, values, key_dtype, value_dtype)


class StaticHashTable:
    """A table that never changes. It gives `default_value` for a key that it lacks.

    >>> contents = tf.lookup.KeyValueTensorInitializer(["a", "b"], [7, 8])
    >>> tf.lookup.StaticHashTable(contents, -1).lookup(["b", "z"]).numpy().tolist()
    [8, -1]
    """

    _buckets = 0

    def __init__(
        self,
        initializer: KeyValueTensorInitializer,
        default_value: Any,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        self.name = name or "hash_table"
        self.key_dtype, self.value_dtype = initializer.key_dtype, initializer.value_dtype
        self.default_value = of_rank(_typed(default_value, self.value_dtype), 0, "default_value")
        self._keys = initializer._keys
        self._values = initializer._values
        self._answers = concat([self._values, self.default_value[None]], 0)
        positions = place_in(self._keys, self._keys, unknown=-1)
        places = creation.range(size_along(positions, 0), dtype=dtypes.int64)
        self._distinct = boolean_mask(places, equal(positions, places))
        self._size = cast(size_along(self._distinct, 0), dtypes.int64)
        if positions.array is not None and self._values.array is not None:
            clashes = self._values.array[positions.array] != self._values.array
            clashes &= positions.array != places.array  # a NaN differs from itself
            if clashes.any():
                key = self._keys.array[clashes][0]
                raise FailedPreconditionError(f"A table cannot have two values for the key {key}")

    @property
    def initializer(self) -> Operation | None:
        """An op that does nothing: a table is filled when it is made."""
        return no_op()

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value for each key. The keys may be a dense, ragged or sparse tensor."""
        keys = _typed(keys, self.key_dtype)
        if isinstance(keys, CompositeTensor):
            return keys.with_values(self.lookup(keys.values))
        keys = keys if self.key_dtype is self._keys.dtype else cast(keys, self._keys.dtype)
        return apply(LOOK_UP, self._keys, self._answers, keys, buckets=self._buckets, name=name)

    def __getitem__(self, keys: Any) -> Any:
        return self.lookup(keys)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """Its keys and its values."""
        return gather(self._keys, self._distinct), gather(self._values, self._distinct)

    def size(self, name: str | None = None) -> Tensor:
        """The number of its keys."""
        return self._size


class StaticVocabularyTable(StaticHashTable):
    """A table from words to ids. It hashes any other word to one of `num_oov_buckets` more ids."""

    def __init__(
        self,
        initializer: KeyValueTensorInitializer | None,
        num_oov_buckets: int,
        lookup_key_dtype: Any = None,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        if num_oov_buckets < 1:
            raise ValueError(f"num_oov_buckets must be 1 or more, not {num_oov_buckets}")
        if initializer is None:
            initializer = KeyValueTensorInitializer([], [], lookup_key_dtype or "string", "int64")
        if initializer.value_dtype is not dtypes.int64:
            raise TypeError(f"A vocabulary's ids are tf.int64, not {initializer.value_dtype!r}")
        super().__init__(initializer, -1, name)
        self._buckets = int(num_oov_buckets)
        self._answers = concat([self._values, self._size[None]], 0)
        self._size += num_oov_buckets
        self.key_dtype = dtypes.as_dtype(lookup_key_dtype or self.key_dtype)
