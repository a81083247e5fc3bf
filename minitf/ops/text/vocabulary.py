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
from ...base.errors import InvalidArgumentError
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.tensor import Tensor

_PUNCTUATION = string.punctuation.encode()
MAX_TABLE = 1 << 22  # integers up to this are looked up by position, not by hash

_places: dict[int, Any] = {}


def _places_in(vocabulary: np.ndarray) -> Any:
    """A dict, or an array that ends in -1. It is made once, as a tensor's array never changes."""
    key = id(vocabulary)
    if key not in _places:
        is_integer = vocabulary.dtype.kind == "i" and vocabulary.size
        if is_integer and -1 <= vocabulary.min() <= vocabulary.max() < MAX_TABLE:
            table = np.full(int(vocabulary.max()) + 3, -1)  # from -1, Keras's unknown token
            table[vocabulary.astype(np.int64) + 1] = np.arange(vocabulary.size)
            _places[key] = table
        else:
            _places[key] = {token: place for place, token in enumerate(vocabulary.tolist())}
        weakref.finalize(vocabulary, _places.pop, key, None)
    return _places[key]


def _place_spec(vocabulary: Spec, tokens: Spec, unknown: int | None) -> Spec:
    rules.with_rank(vocabulary, 1, "a vocabulary")
    rules.common_dtype([vocabulary, tokens])
    return Spec(int64, tokens.shape)


def _place(vocabulary: np.ndarray, tokens: np.ndarray, unknown: int | None) -> np.ndarray:
    known, default = _places_in(vocabulary), -1 if unknown is None else unknown
    if isinstance(known, np.ndarray):
        positions = np.add(tokens, 1, dtype=np.int64).view(np.uint64)  # a negative one is vast
        places = known[np.minimum(positions, np.uint64(len(known) - 1)).view(np.int64)]
        places = np.where(places < 0, default, places)
    else:
        found = map(known.get, tokens.ravel().tolist(), itertools.repeat(default))
        places = np.fromiter(found, np.int64, tokens.size).reshape(tokens.shape)
    if unknown is None and (places < 0).any():
        lacking = tokens[places < 0][:5].tolist()
        raise InvalidArgumentError(f"num_oov_indices is 0, but the vocabulary lacks {lacking}")
    return places


PLACE = Op("VocabularyPlace", _place_spec, _place)


def place_in(vocabulary: Tensor, tokens: Tensor, unknown: int | None) -> Tensor:
    """Each token's place in the vocabulary, or `unknown`. If that is None, all must be in it."""
    return apply(PLACE, vocabulary, tokens, unknown=unknown)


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
        return (
            [b" ".join(words[at : at + n]) for n in self.ngrams for at in range(len(words) - n + 1)]
            for words in rows
        )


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
    place, unknown = _places_in(vocabulary).get, itertools.repeat(0 if counts else 1)
    kept = slice(None if counts else width)
    rows = [list(map(place, row[kept], unknown)) for row in tokenizing.rows(texts, *lengths)]
    sizes = np.fromiter(map(len, rows), np.int64, len(rows))
    numbers = np.fromiter(itertools.chain.from_iterable(rows), np.int64)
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
