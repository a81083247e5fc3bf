"""Layers that number tokens by their places in a vocabulary."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

import minitf as tf

from ...core.apply import apply
from ...core.context import context
from ...core.tensor import Tensor, wrap
from ...ops.text.strings import as_bytes
from ...ops.text.vocabulary import LOOK_UP, place_in
from .. import config
from ..calling import eagerly
from ..symbolic import SKETCH
from .adapting import batches_of, is_ragged, on_values
from .categories import Encoding, hashed


def lines_of(content: bytes, where: Any) -> list[str]:
    """The tokens in a vocabulary file, from whichever system."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"The vocabulary in {where} is not UTF-8 text: {error}") from None
    lines = re.split(r"\r?\n", text) if "\n" in text else text.split("\r")
    if text.count("\n") > 2 * text.count("\r\n"):  # then a lone return is a character's token
        lines = [line or raw for line, raw in zip(lines, text.split("\n"))]
    while lines and not lines[-1]:
        lines.pop()
    return lines


class Lookup(Encoding):
    """The vocabulary starts with the mask token, in "int" mode, and the unknown token's places."""

    max_tokens: int | None = None
    _modes = *Encoding._modes, "tf_idf"
    _saved_size: int | None = None  # of a vocabulary that a file is about to give it
    num_oov_indices = 1
    mask_token, oov_token = cast(Any, None), cast(Any, "[UNK]")
    vocabulary: Any = None
    idf_weights: Any = None
    pad_to_max_tokens: bool = False

    def setup(self) -> None:
        super().setup()
        if self.max_tokens is None and self.pad_to_max_tokens:
            raise ValueError("pad_to_max_tokens needs max_tokens")
        if self.num_oov_indices < 0:
            raise ValueError(f"num_oov_indices cannot be negative, as {self.num_oov_indices} is")
        self._first_unknown = int(self.mask_token is not None and self.output_mode == "int")
        self._reserved = [self.mask_token] * self._first_unknown
        self._reserved += [self.oov_token] * self.num_oov_indices
        if self.max_tokens is not None and self.max_tokens <= len(self._reserved):
            raise ValueError(f"max_tokens={self.max_tokens} leaves no room after {self._reserved}")
        self._table: Tensor | None = None
        if self.vocabulary is not None:
            self.set_vocabulary(self.vocabulary, self.idf_weights)

    def _token(self, value: Any) -> Any:
        return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)

    def _as_tensor_of(self, tokens: list[Any]) -> Tensor:
        encoded = (token.encode(errors="surrogateescape") for token in tokens)
        return wrap(tf.string, np.fromiter(encoded, object, len(tokens)))

    def set_vocabulary(self, vocabulary: Any, idf_weights: Any = None) -> None:
        """Take a list of tokens, or the path of a file with one on each line."""
        if isinstance(vocabulary, str | os.PathLike):
            vocabulary = lines_of(Path(vocabulary).read_bytes(), vocabulary)
        given = list(map(self._token, np.asarray(vocabulary, object).ravel().tolist()))
        is_whole = given[: len(self._reserved)] == self._reserved
        tokens = given[len(self._reserved) :] if is_whole else given
        counts = Counter([*tokens, self.mask_token])
        if repeated := [token for token, count in counts.items() if count > 1]:
            raise ValueError(f"The vocabulary has {repeated[:5]} twice, or as the mask token")
        size = len(self._reserved) + len(tokens)
        if size > (self.max_tokens or size):
            raise ValueError(f"The vocabulary has {size} tokens, but max_tokens={self.max_tokens}")
        if (self.output_mode == "tf_idf") != (idf_weights is not None):
            raise ValueError("idf_weights and output_mode='tf_idf' go together")
        if idf_weights is not None:
            weights = np.asarray(idf_weights, np.float32)
            if weights.shape != (len(given),):
                raise ValueError(f"There are {len(given)} tokens, but {weights.size} idf_weights")
            unknown = [float(weights.mean())] * (size - len(given))
            self.idf_weights = unknown + weights.tolist()
        self.vocabulary = self._reserved + tokens
        self._table = self._as_tensor_of(self.vocabulary)
        self._revision += 1

    def get_vocabulary(self, include_special_tokens: bool = True) -> list[Any]:
        """The tokens in the order of their numbers."""
        tokens = self.vocabulary or self._reserved
        return tokens[0 if include_special_tokens else len(self._reserved) :]

    def vocabulary_size(self) -> int:
        """How many numbers there are, with those of the mask and of unknown tokens."""
        return len(self.vocabulary or self._reserved)

    def _samples(self, batch: Any) -> Iterable[list[Any]]:
        """The tokens of each sample of a batch."""
        if is_ragged(batch):
            return (np.ravel(np.asarray(row, object)).tolist() for row in batch.to_list())
        return np.atleast_2d(batch).reshape(len(np.atleast_2d(batch)), -1).tolist()

    def adapt(self, data: Any, batch_size: int | None = None, steps: int | None = None) -> None:
        """Keep the commonest tokens of an array, or of the first `steps` batches of a dataset."""
        counts: Counter[Any] = Counter()
        samples_with: Counter[Any] = Counter()
        total, is_weighted = 0, self.output_mode == "tf_idf"
        with eagerly():
            for batch in batches_of(data, steps, object):
                for tokens in self._samples(batch):
                    counts.update(tokens)
                    samples_with.update(set(tokens) if is_weighted else ())
                    total += 1
        for special in {self.mask_token, self.oov_token}:
            del counts[special], counts[as_bytes(special)]
        ranked = sorted(sorted(counts, reverse=True), key=counts.__getitem__, reverse=True)
        kept = ranked[: self.max_tokens and self.max_tokens - len(self._reserved)]
        holders = np.array([samples_with[token] for token in kept if is_weighted])
        self.set_vocabulary(kept, np.log1p(total / (1 + holders)) if is_weighted else None)

    def _required_table(self) -> Tensor:
        if self._table is None and context.graph is SKETCH:  # a model may be built before `adapt`
            return self._as_tensor_of([self.oov_token])
        if self._table is None:
            raise ValueError(f"Layer {self.name!r} has no vocabulary: call its adapt method")
        return self._table

    @property
    def _depth(self) -> Any:
        if self.pad_to_max_tokens:
            return self.max_tokens
        return self._saved_size if self._table is None else self.vocabulary_size()

    def _weighted(self, counts: Tensor) -> Tensor:
        if self.output_mode != "tf_idf":
            return counts
        weights = self.idf_weights or [0.0]
        padded = np.pad(weights, (0, (self._depth or 1) - len(weights)))
        return tf.cast(counts, config.floatx()) * padded

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """A config holds the tokens themselves. It may not name a file to read them from."""
        if isinstance(config.get("vocabulary"), str):
            raise ValueError(f"Layer {config.get('name')!r} names a file as its vocabulary")
        derived = ["vocabulary_size", "vocabulary_dtype", "has_input_vocabulary"]
        derived += ["idf_weights"] if config.get("vocabulary") is None else []
        layer = cls(**{key: value for key, value in config.items() if key not in derived})
        layer._saved_size = config.get("vocabulary_size")
        return layer


class StringLookup(Lookup):
    """From strings to their numbers in a vocabulary, which is given or comes from `adapt`.

    Unknown strings share the first `num_oov_indices` numbers. `invert` goes from numbers to
    strings. `output_mode` may also be "one_hot", "multi_hot", "count" or "tf_idf".
    """

    max_tokens: int | None = None
    num_oov_indices: int = 1
    mask_token: Any = None
    oov_token: Any = "[UNK]"
    vocabulary: Any = None
    idf_weights: Any = None
    invert: bool = False
    output_mode: str = "int"
    pad_to_max_tokens: bool = False
    salt: Any = None  # of the hash that spreads unknown tokens over their numbers
    oov_method: str = "floormod"  # for integers: that, or "farmhash"
    _last_by_position = "pad_to_max_tokens"
    _inverse: Any = None  # the vocabulary, and the keys and values of a table that inverts it

    def setup(self) -> None:
        super().setup()
        config.one_of(self.oov_method, ("floormod", "farmhash"), "oov_method")
        if self.invert and self.output_mode != "int":
            raise ValueError(f"invert is for output_mode='int', not {self.output_mode!r}")

    def _bucket(self, tokens: Tensor) -> Tensor:
        return hashed(tokens, self.num_oov_indices, self.salt)

    def _numbers(self, tokens: Tensor) -> Tensor:
        table, buckets = self._required_table(), self.num_oov_indices
        if table.dtype is tf.int64 and tokens.dtype is not tf.string:
            tokens = tf.cast(tokens, tf.int64)
        if tokens.dtype is not table.dtype:
            raise TypeError(
                f"Layer {self.name!r} takes {table.dtype.name}, not {tokens.dtype.name}"
            )
        drops_mask = self.mask_token is not None and self.output_mode != "int"
        is_mask = tf.equal(tokens, self.mask_token) if drops_mask else None
        if buckets > 1:  # the unknown token itself is at the last of its places
            numbers = place_in(table, tokens, last := len(self._reserved) - 1)
            numbers = tf.where(
                tf.equal(numbers, last), self._bucket(tokens) + self._first_unknown, numbers
            )
        elif buckets:
            numbers = place_in(table, tokens, self._first_unknown)
        else:
            known = tf.where(is_mask, table[0], tokens) if drops_mask else tokens
            numbers = place_in(table, known, None)
        return tf.where(is_mask, -1, numbers) if drops_mask else numbers

    def _tokens(self, numbers: Tensor) -> Tensor:
        table = self._required_table()
        if self._inverse is None or self._inverse[0] is not table:
            with eagerly():
                tokens = tf.concat([table, self._as_tensor_of([self.oov_token])], 0)
                self._inverse = table, tf.range(len(table), dtype=tf.int64), tokens
        return apply(LOOK_UP, *self._inverse[1:], tf.cast(numbers, tf.int64), buckets=0)

    def get_config(self) -> dict[str, Any]:
        defaults = {"salt": None, "oov_method": "floormod"}  # which an earlier Keras would refuse
        return {
            k: v for k, v in super().get_config().items() if k not in defaults or v != defaults[k]
        }

    def call(self, inputs: Any) -> Any:
        if self.invert:
            return on_values(self._tokens, inputs)
        if self._depth is None and self.output_mode != "int":
            raise ValueError(f"Layer {self.name!r} has no vocabulary: call its adapt method")
        return self._weighted(
            self._encoded(on_values(self._numbers, inputs), self._depth, tf.int64)
        )


class IntegerLookup(StringLookup):
    """From any integers, such as product codes, to their numbers in a vocabulary.

    It is otherwise a `StringLookup`, with -1 as the unknown token.
    """

    oov_token, _last_by_position = -1, "vocabulary"
    _old_names = {"max_values": "max_tokens", "mask_value": "mask_token", "oov_value": "oov_token"}

    def _token(self, value: Any) -> Any:
        return int(value)

    def _as_tensor_of(self, tokens: list[Any]) -> Tensor:
        return wrap(tf.int64, np.array(tokens, np.int64))

    def _bucket(self, tokens: Tensor) -> Tensor:
        is_hashed = self.oov_method == "farmhash"
        return super()._bucket(tokens) if is_hashed else tokens % self.num_oov_indices
