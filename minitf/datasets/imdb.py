"""Film reviews labelled by sentiment (Maas and others): `keras.datasets.imdb`.

A review is a list of words, each given by its rank in frequency, so 1 is "the".
"""

import json
from pathlib import Path

import numpy as np

from . import cache
from .archives import parsing, read_npz
from .arrays import Examples, TrainAndTest

SHA256 = "69664113be75683a8fe16e3ed0ab59fda8886cb3cd7ada244f7d9544e4676b9f"
WORD_INDEX_MD5 = "bfafd718b763782e994055a2d397834f"


def load_data(
    path: cache.PathLike = "imdb.npz",
    num_words: int | None = None,
    skip_top: int = 0,
    maxlen: int | None = None,
    seed: int | None = 113,
    start_char: int | None = 1,
    oov_char: int | None = 2,
    index_from: int = 3,
    *,
    nb_words: int | None = None,
) -> TrainAndTest:
    """Shuffled reviews, as arrays of lists, and their labels.

    Ranks are raised by `index_from`, and `start_char` opens each review. A word outside
    `range(skip_top, num_words)` becomes `oov_char`, or is dropped if that is None. Only reviews
    shorter than `maxlen` are kept. `nb_words` is the old name of `num_words`.
    """
    generator = np.random.RandomState(seed)
    opening = np.array([] if start_char is None else [start_char], np.int64)
    parts = []
    for reviews, labels in cache.read_or_download(
        cache.cached_path(path), _read, "imdb.npz", SHA256
    ):
        order = generator.permutation(len(reviews))
        if maxlen:
            order = order[[len(opening) + len(reviews[row]) < maxlen for row in order]]
            if not len(order):
                raise ValueError(f"No review is shorter than maxlen={maxlen}: raise it.")
        numbered = [np.concatenate([opening, reviews[row] + index_from]) for row in order]
        parts.append((numbered, labels[order]))

    # With no limit, Keras takes the highest number as the limit and so loses the rarest word.
    limit = num_words or nb_words or max(r.max(initial=0) for part, _ in parts for r in part)

    def known_words(review: np.ndarray) -> list[int]:
        known = (skip_top <= review) & (review < limit)
        return (review[known] if oov_char is None else np.where(known, review, oov_char)).tolist()

    train, test = ((np.fromiter(map(known_words, part), object), y) for part, y in parts)
    return train, test


def get_word_index(path: cache.PathLike = "imdb_word_index.json") -> dict[str, int]:
    """Each word's rank, before `index_from` is added."""
    return cache.read_or_download(
        cache.cached_path(path), _read_word_index, "imdb_word_index.json", WORD_INDEX_MD5
    )


def _read(path: Path) -> TrainAndTest:
    def examples(part: str) -> Examples:
        reviews, labels = read_npz(path, f"x_{part}", f"y_{part}")
        if labels.shape != (len(reviews),) or not len(reviews):
            raise ValueError(f"its {len(reviews)} reviews have labels of shape {labels.shape}")
        return np.fromiter((np.fromiter(words, np.int64) for words in reviews), object), labels

    with parsing(path):
        return examples("train"), examples("test")


def _read_word_index(path: Path) -> dict[str, int]:
    with parsing(path):
        return {word: int(rank) for word, rank in json.loads(path.read_bytes()).items()}
