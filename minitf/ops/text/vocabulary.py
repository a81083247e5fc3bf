"""From tokens, and from whole texts, to places in a vocabulary.

Texts become numbers in one op, so that nothing in between has a size that varies with the batch.
"""

import itertools
import string
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...base.dtypes import int64
from ...base.dtypes import string as text
from ...base.errors import DTypeError, InvalidArgumentError
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.tensor import Tensor
from ...kernels import hashing
from .strings import runs_of

_PUNCTUATION = string.punctuation.encode()

_tables: dict[int, tuple[np.ndarray, np.ndarray]] = {}


def _comparable(tokens: np.ndarray) -> np.ndarray:
    return tokens if tokens.dtype.hasobject else tokens.astype(np.int64, copy=False)


def _find(vocabulary: np.ndarray, tokens: np.ndarray, unknown: int) -> np.ndarray:
    """The hash table is made once, as a tensor's array never changes."""
    if (key := id(vocabulary)) not in _tables:
        known = _comparable(vocabulary).copy()  # or the table would keep the vocabulary alive
        _tables[key] = hashing.slots_for(known), known
        weakref.finalize(vocabulary, _tables.pop, key, None)
    return hashing.find(*_tables[key], _comparable(tokens), unknown)


def _place_spec(vocabulary: Spec, tokens: Spec, unknown: int | None) -> Spec:
    rules.with_rank(vocabulary, 1, "a vocabulary")
    if rules.common_dtype([vocabulary, tokens]) is not text and not tokens.dtype.is_integer:
        raise DTypeError(f"keys are strings or integers, not {tokens.dtype.name}")
    return Spec(int64, tokens.shape)


def _place(vocabulary: np.ndarray, tokens: np.ndarray, unknown: int | None) -> np.ndarray:
    places = _find(vocabulary, tokens, -1 if unknown is None else unknown)
    if unknown is None and (places < 0).any():
        lacking = tokens[places < 0][:5].tolist()
        raise InvalidArgumentError(f"num_oov_indices is 0, but the vocabulary lacks {lacking}")
    return places


PLACE = Op("VocabularyPlace", _place_spec, _place)


def place_in(vocabulary: Tensor, tokens: Tensor, unknown: int | None) -> Tensor:
    """Each token's place in the vocabulary, or `unknown`. If that is None, all must be in it."""
    return apply(PLACE, vocabulary, tokens, unknown=unknown)


def _values_spec(keys: Spec, values: Spec, tokens: Spec, buckets: int) -> Spec:
    rules.with_rank(values, 1, "a table's values")
    return Spec(values.dtype, _place_spec(keys, tokens, None).shape)


def _values(keys: np.ndarray, values: np.ndarray, tokens: np.ndarray, buckets: int) -> np.ndarray:
    """The last value is for an unknown token, whose bucket is added if there are several."""
    places = _find(keys, tokens.ravel(), len(keys))
    found = values.take(places)
    if buckets > 1:
        (unknown,) = (places == len(keys)).nonzero()
        found[unknown] += hashing.hashes(tokens.take(unknown), buckets)
    return found.reshape(tokens.shape)


LOOK_UP = Op("LookupTableFind", _values_spec, _values)


class Tokenizing(NamedTuple):
    """How a text becomes tokens."""

    lowers: bool
    strips_punctuation: bool
    split: str | None  # "whitespace" or "character"
    ngrams: tuple[int, ...]

    def _words(self, line: bytes) -> list[bytes]:
        line = line.lower() if self.lowers else line
        line = line.translate(None, _PUNCTUATION) if self.strips_punctuation else line
        if self.split == "character":
            return [letter.encode() for letter in line.decode(errors="replace")]
        return line.split() if self.split else [line]

    def rows(self, texts: np.ndarray, lengths: np.ndarray | None = None) -> Iterator[list[bytes]]:
        """Each text's tokens. With `lengths`, the texts are words already, so many to a row."""
        flat: Iterable[bytes] = iter(texts.flat)
        if lengths is None:
            rows = map(self._words, flat)
        else:
            rows = (list(itertools.islice(flat, max(n, 0))) for n in lengths.ravel().tolist())  # type: ignore[assignment]
        if self.ngrams == (1,):
            return rows
        return ([x for n in self.ngrams for x in runs_of(words, n, b" ")] for words in rows)


def _vectorized_spec(
    vocabulary: Spec, texts: Spec, *lengths: Spec, width: int | None, **how: Any
) -> Spec:
    rules.with_rank(vocabulary, 1, "a vocabulary")
    rules.common_dtype([vocabulary, texts, Spec(text, ())])
    rows = (lengths[0] if lengths else texts).shape
    return Spec(int64, None if rows is None else (*rows, width))


def _vectorized(
    vocabulary: np.ndarray,
    texts: np.ndarray,
    *lengths: np.ndarray,
    width: int | None,
    tokenizing: Tokenizing,
    counts: bool,
) -> np.ndarray:
    rows = [row[: None if counts else width] for row in tokenizing.rows(texts, *lengths)]
    sizes = np.fromiter(map(len, rows), np.int64, len(rows))
    tokens = np.fromiter(itertools.chain.from_iterable(rows), object, sizes.sum())
    numbers = _find(vocabulary, tokens, 0 if counts else 1)
    width = sizes.max(initial=0) if width is None else width
    table = np.zeros((len(rows), width), np.int64)
    if counts:
        np.add.at(table, (np.repeat(np.arange(len(rows)), sizes), numbers), 1)
    else:
        table[np.arange(width) < sizes[:, None]] = numbers
    return table.reshape(*(lengths[0] if lengths else texts).shape, width)


VECTORIZE = Op("VectorizeText", _vectorized_spec, _vectorized)


def vectorize(
    vocabulary: Tensor, *texts: Tensor, tokenizing: Tokenizing, width: int | None, counts: bool
) -> Tensor:
    """For each text, its tokens' places padded with 0, where 1 is an unknown token; or with
    `counts`, how often it has each token, where the unknown ones come first."""
    return apply(VECTORIZE, vocabulary, *texts, width=width, tokenizing=tokenizing, counts=counts)
