"""From strings to rows of numbers, as a layer."""

import re
import string
from collections.abc import Iterable
from typing import Any

import numpy as np

import minitf as tf

from ...core.tensor import Tensor
from ...ops.autograph import converted
from ...ops.joining import size_along
from ...ops.text.vocabulary import Tokenizing, vectorize
from .. import config
from ..serialization import resolve
from .adapting import is_ragged, pieces_of
from .lookup import Lookup

_STANDARDS = ("lower_and_strip_punctuation", "lower", "strip_punctuation", None)


class TextVectorization(Lookup):
    """From texts of (batch,) to the numbers of their words, of (batch, words), padded with 0.

    The vocabulary is given or comes from `adapt`; an unknown word is 1. With the `output_mode`
    "multi_hot", "count" or "tf_idf", a text becomes a row with a value for each word instead.
    """

    max_tokens: int | None = None
    standardize: Any = "lower_and_strip_punctuation"
    split: Any = "whitespace"
    ngrams: Any = None
    output_mode: str = "int"
    output_sequence_length: int | None = None
    pad_to_max_tokens: bool = False
    vocabulary: Any = None
    idf_weights: Any = None
    ragged: bool = False
    mask_token, _last_by_position = "", "idf_weights"
    _modes = "int", "multi_hot", "count", "tf_idf"

    def setup(self) -> None:
        super().setup()
        for name, choices in (
            ("standardize", _STANDARDS),
            ("split", ("whitespace", "character", None)),
        ):
            value = getattr(self, name)
            if isinstance(value, dict):
                setattr(self, name, resolve(value, {}, f"{name} function"))
            elif not callable(value):
                config.one_of(value, choices, name)
        if (self.output_sequence_length or self.ragged) and self.output_mode != "int":
            raise ValueError("output_sequence_length and ragged are for output_mode='int'")

    def _tokenizing(self) -> Tokenizing:
        steps = self.standardize if isinstance(self.standardize, str) else ""
        lengths = range(1, self.ngrams + 1) if isinstance(self.ngrams, int) else self.ngrams or [1]
        split = None if callable(self.split) else self.split
        return Tokenizing("lower" in steps, "strip" in steps, split, tuple(lengths))

    def _texts(self, inputs: Any) -> list[Tensor]:
        """The texts; or, where the program splits them itself, the words and each text's count."""
        texts = inputs if is_ragged(inputs) else tf.convert_to_tensor(inputs)
        is_split = self.split is None and len(texts.shape) > 1 and texts.shape[-1] != 1
        texts = tf.squeeze(texts, -1) if len(texts.shape) > 1 and not is_split else texts
        texts = converted(self.standardize)(texts) if callable(self.standardize) else texts
        if not (is_split or callable(self.split)):
            return [texts]
        how = self._tokenizing()
        texts = tf.strings.lower(texts) if how.lowers else texts
        if how.strips_punctuation:
            texts = tf.strings.regex_replace(texts, f"[{re.escape(string.punctuation)}]", "")
        words = texts if is_split else converted(self.split)(texts)
        if is_ragged(words):
            return [words.flat_values, words.row_lengths()]
        return [words, tf.fill(tf.shape(words)[:-1], size_along(words, -1))]

    def _samples(self, batch: Any) -> Iterable[list[Any]]:
        for piece in [batch] if is_ragged(batch) else pieces_of(batch):
            yield from self._tokenizing().rows(*[np.asarray(x, object) for x in self._texts(piece)])

    def call(self, inputs: Any) -> Any:
        counts = self.output_mode != "int"
        width = self._depth if counts else self.output_sequence_length
        how: Any = {"tokenizing": self._tokenizing(), "width": width, "counts": counts}
        table = vectorize(self._required_table(), *self._texts(inputs), **how)
        if self.split is None and width is None and not self.ngrams and len(inputs.shape) < 2:
            return table[..., 0]  # each text is one token
        if self.ragged and table.ndim > 1:
            return tf.RaggedTensor.from_tensor(table, padding=0)
        return self._weighted(tf.minimum(table, 1) if self.output_mode == "multi_hot" else table)
