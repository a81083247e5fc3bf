"""Words as numbers: the commoner the word, the lower its number. Zero is left for padding."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..config import one_of

PUNCTUATION = '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n'
_OPTIONS = ("num_words", "filters", "lower", "split", "char_level", "oov_token", "document_count")
_TABLES = ("word_counts", "word_docs", "index_docs", "index_word", "word_index")


def text_to_word_sequence(
    input_text: str, filters: str = PUNCTUATION, lower: bool = True, split: str = " "
) -> list[str]:
    """A text's words, without the characters in `filters`."""
    text = input_text.lower() if lower else input_text
    return list(filter(None, text.translate(dict.fromkeys(map(ord, filters), split)).split(split)))


def hashing_trick(
    text: str,
    n: int,
    hash_function: Any = None,
    filters: str = PUNCTUATION,
    lower: bool = True,
    split: str = " ",
) -> list[int]:
    """A number in [1, n) for each word. Only "md5" gives the same ones in every process."""
    number = _md5 if hash_function == "md5" else hash_function or hash
    return [1 + number(x) % (n - 1) for x in text_to_word_sequence(text, filters, lower, split)]


def _md5(word: str) -> int:
    return int(hashlib.md5(word.encode(), usedforsecurity=False).hexdigest(), 16)


def one_hot(
    input_text: str, n: int, filters: str = PUNCTUATION, lower: bool = True, split: str = " "
) -> list[int]:
    """Despite its name: a number in [1, n) for each word, by hashing."""
    return hashing_trick(input_text, n, None, filters, lower, split)


class Tokenizer:
    """Numbers words from 1 up, the commonest first. Only those below `num_words` are used.

    >>> tokenizer = tf.keras.preprocessing.text.Tokenizer()
    >>> tokenizer.fit_on_texts(["the cat", "The dog!"])
    >>> tokenizer.texts_to_sequences(["the dog barks"])
    [[1, 3]]
    """

    def __init__(
        self,
        num_words: int | None = None,
        filters: str = PUNCTUATION,
        lower: bool = True,
        split: str = " ",
        char_level: bool = False,
        oov_token: str | None = None,
        analyzer: Callable[[str], list[str]] | None = None,
        document_count: int = 0,
    ) -> None:
        self.num_words, self.filters, self.lower, self.split = num_words, filters, lower, split
        self.char_level, self.oov_token, self.analyzer = char_level, oov_token, analyzer
        self.document_count = document_count
        self.word_counts: Counter[str] = Counter()
        self.word_docs: Counter[str] = Counter()  # in how many texts each word is
        self.index_docs: Counter[int] = Counter()
        self.word_index: dict[str, int] = {}
        self.index_word: dict[int, str] = {}

    def _words(self, text: Any) -> list[str]:
        if self.char_level or isinstance(text, list):
            whole = text.lower() if self.lower and isinstance(text, str) else text
            return [x.lower() if self.lower else x for x in whole]
        if self.analyzer:
            return self.analyzer(text)
        return text_to_word_sequence(text, self.filters, self.lower, self.split)

    def fit_on_texts(self, texts: Iterable[Any]) -> None:
        """Count the words of these texts, and number all that it has seen."""
        for words in map(self._words, texts):
            self.document_count += 1
            self.word_counts.update(words)
            self.word_docs.update(dict.fromkeys(words, 1))
        ranked = [] if self.oov_token is None else [self.oov_token]
        ranked += [word for word, _ in self.word_counts.most_common()]
        self.word_index = {word: number for number, word in enumerate(ranked, 1)}
        self.index_word = {number: word for word, number in self.word_index.items()}
        self.index_docs = Counter({self.word_index[x]: n for x, n in self.word_docs.items()})

    def fit_on_sequences(self, sequences: Iterable[Iterable[int]]) -> None:
        """Count in how many sequences each number is, for the "tfidf" mode."""
        for sequence in sequences:
            self.document_count += 1
            self.index_docs.update(set(sequence))

    def _within_limit(self, numbers: Iterable[int | None]) -> list[int]:
        """Numbers that are unknown or too rare become that of `oov_token`, or are dropped."""
        other = None if self.oov_token is None else self.word_index.get(self.oov_token)
        limit = self.num_words or math.inf
        kept = (other if number is None or number >= limit else number for number in numbers)
        return [number for number in kept if number is not None]

    def texts_to_sequences(self, texts: Iterable[Any]) -> list[list[int]]:
        """A list of word numbers for each text."""
        return [self._within_limit(map(self.word_index.get, self._words(x))) for x in texts]

    def sequences_to_texts(self, sequences: Iterable[Iterable[int]]) -> list[str]:
        """A text for each list of word numbers."""
        known = ([int(n) if n in self.index_word else None for n in x] for x in sequences)
        return [" ".join(map(self.index_word.__getitem__, self._within_limit(x))) for x in known]

    def texts_to_matrix(self, texts: Iterable[Any], mode: str = "binary") -> np.ndarray:
        """A row for each text and a column for each word: "binary", "count", "freq" or "tfidf"."""
        return self.sequences_to_matrix(self.texts_to_sequences(texts), mode)

    def sequences_to_matrix(self, sequences: Any, mode: str = "binary") -> np.ndarray:
        """A row for each sequence and a column for each word."""
        one_of(mode, ("binary", "count", "freq", "tfidf"), "mode")
        if not (self.num_words or self.word_index) or (mode == "tfidf" and not self.document_count):
            raise ValueError("Fit the tokenizer on some texts first")
        matrix = np.zeros((len(sequences), self.num_words or len(self.word_index) + 1))
        for row, sequence in zip(matrix, sequences):
            for number, count in Counter(n for n in sequence if n < len(row)).items():
                if mode == "tfidf":
                    rarity = math.log(1 + self.document_count / (1 + self.index_docs[number]))
                    row[number] = (1 + math.log(count)) * rarity
                else:
                    row[number] = {"binary": 1, "count": count, "freq": count / len(sequence)}[mode]
        return matrix

    def get_config(self) -> dict[str, Any]:
        """Its options and counts, as plain data."""
        state = vars(self)
        return {n: state[n] for n in _OPTIONS} | {n: json.dumps(state[n]) for n in _TABLES}

    def to_json(self, **options: Any) -> str:
        """Its config as a text that `tokenizer_from_json` reads."""
        return json.dumps({"class_name": "Tokenizer", "config": self.get_config()}, **options)


def tokenizer_from_json(json_string: str) -> Tokenizer:
    """The tokenizer that `to_json` described."""
    config = json.loads(json_string)["config"]
    tokenizer = Tokenizer(**{name: config[name] for name in _OPTIONS})
    for name in _TABLES:
        key = int if name.startswith("index") else str
        getattr(tokenizer, name).update({key(k): v for k, v in json.loads(config[name]).items()})
    return tokenizer
