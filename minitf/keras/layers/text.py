"""From strings to rows of numbers, as a layer."""

import string
from collections import Counter
from typing import Any

import numpy as np

import minitf as tf

from ...core.tensor import Tensor
from .. import config, masking
from ..calling import eagerly
from .builtin import Builtin

_STANDARDS = ("lower_and_strip_punctuation", "lower", "strip_punctuation", None)
UNKNOWN = "[UNK]"


class TextVectorization(Builtin):
    """The vocabulary starts with padding (in "int" mode) and the unknown word."""

    max_tokens: int | None = None
    standardize: Any = "lower_and_strip_punctuation"
    split: Any = "whitespace"
    ngrams: Any = None
    output_mode: str = "int"
    output_sequence_length: int | None = None
    pad_to_max_tokens: bool = False
    vocabulary: Any = None
    idf_weights: Any = None

    def __init__(self, *args: Any, vocabulary_size: Any = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)  # Keras's configs have the size, which the words tell

    def setup(self) -> None:
        mode = {"binary": "multi_hot", "tf-idf": "tf_idf"}.get(self.output_mode, self.output_mode)
        self.output_mode = config.one_of(
            mode, ("int", "multi_hot", "count", "tf_idf"), "output_mode"
        )
        if not callable(self.split):
            config.one_of(self.split, ("whitespace", "character", None), "split")
        if not callable(self.standardize):
            config.one_of(self.standardize, _STANDARDS, "standardize")
        if self.output_sequence_length and mode != "int":
            raise ValueError("output_sequence_length is for output_mode='int'")
        self._reserved = ["", UNKNOWN] if mode == "int" else [UNKNOWN]
        self._numbers: dict[bytes, int] = {}
        if self.vocabulary is not None:
            self.set_vocabulary(self.vocabulary, self.idf_weights)

    def set_vocabulary(self, vocabulary: Any, idf_weights: Any = None) -> None:
        if isinstance(vocabulary, str):
            raise ValueError("The vocabulary is a list of words. minitf reads no file of them.")
        words = [x.decode() if isinstance(x, bytes) else str(x) for x in np.asarray(vocabulary)]
        is_whole = words[: len(self._reserved)] == self._reserved
        words = words if is_whole else self._reserved + words
        if len(set(words)) < len(words) or len(words) > (self.max_tokens or len(words)):
            raise ValueError(f"A vocabulary has no word twice, and at most {self.max_tokens=}")
        if (self.output_mode == "tf_idf") != (idf_weights is not None):
            raise ValueError("idf_weights and output_mode='tf_idf' go together")
        if idf_weights is not None:
            weights = np.float32(idf_weights)
            self.idf_weights = (
                weights if is_whole else np.append(weights.mean(), weights)
            ).tolist()
        self.vocabulary = words
        self._numbers = {word.encode(): number for number, word in enumerate(words)}
        masking.note_change()

    def get_vocabulary(self, include_special_tokens: bool = True) -> list[str]:
        words = self.vocabulary or self._reserved
        return words[0 if include_special_tokens else len(self._reserved) :]

    def vocabulary_size(self) -> int:
        return len(self.get_vocabulary())

    def _texts(self, inputs: Any) -> Tensor:
        texts = tf.convert_to_tensor(inputs)
        texts = tf.squeeze(texts, -1) if texts.ndim > 1 else texts
        return self.standardize(texts) if callable(self.standardize) else texts

    def _tokens(self, text: bytes) -> list[bytes]:
        steps = self.standardize if isinstance(self.standardize, str) else ""
        text = text.lower() if "lower" in steps else text
        text = text.translate(None, string.punctuation.encode()) if "strip" in steps else text
        if callable(self.split):  # on one text at a time, since several would give a ragged tensor
            words = self.split(tf.constant(text)).numpy().tolist()
        elif self.split == "character":
            words = [letter.encode() for letter in text.decode(errors="replace")]
        else:
            words = text.split() if self.split else [text]
        lengths = range(1, self.ngrams + 1) if isinstance(self.ngrams, int) else self.ngrams or [1]
        return [b" ".join(words[at : at + n]) for n in lengths for at in range(len(words) - n + 1)]

    def adapt(self, data: Any, batch_size: int | None = None, steps: int | None = None) -> None:
        """Keep the commonest words."""
        counts: Counter[bytes] = Counter()
        texts_with: Counter[bytes] = Counter()
        total = 0
        with eagerly():
            is_dataset = hasattr(data, "element_spec")
            for batch in data.take(steps or -1) if is_dataset else [np.asarray(data, object)]:
                for tokens in map(self._tokens, np.asarray(self._texts(batch), object).flat):
                    counts.update(tokens)
                    texts_with.update(set(tokens))
                    total += 1
        ranked = sorted(counts, key=lambda word: (counts[word], word), reverse=True)
        ranked = [word for word in ranked if word.decode() not in self._reserved]
        kept = ranked[: self.max_tokens and self.max_tokens - len(self._reserved)]
        rarities = [np.log1p(total / (1 + texts_with[word])) for word in kept]
        self.set_vocabulary(kept, rarities if self.output_mode == "tf_idf" else None)

    @property
    def _width(self) -> int | None:
        if self.output_mode == "int":
            return self.output_sequence_length
        return self.max_tokens if self.pad_to_max_tokens else self.vocabulary_size()

    def _encoded(self, texts: Any) -> np.ndarray:
        if not self._numbers:
            raise ValueError(f"Layer {self.name!r} has no vocabulary: call its adapt method")
        texts, unknown = np.asarray(texts, object), len(self._reserved) - 1
        rows = [[self._numbers.get(x, unknown) for x in self._tokens(text)] for text in texts.flat]
        width = self._width or max(map(len, rows), default=0)
        table = np.zeros((len(rows), width), np.int64)
        for row, numbers in zip(table, rows):
            if self.output_mode == "int":
                row[: len(numbers)] = numbers[:width]
            else:
                np.add.at(row, numbers, 1)
        return table.reshape(*texts.shape, width)

    def call(self, inputs: Any) -> Tensor:
        texts = self._texts(inputs)
        table = tf.numpy_function(self._encoded, [texts], tf.int64)
        table = tf.ensure_shape(table, [*texts.shape, self._width])
        if self.output_mode == "tf_idf":
            weights = self.idf_weights or []
            weights = [*weights, *[0.0] * (table.shape[-1] - len(weights))]
            return tf.cast(table, self.dtype) * weights
        return tf.minimum(table, 1) if self.output_mode == "multi_hot" else table
