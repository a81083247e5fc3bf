"""What IMDB and Reuters share. A text is a list of words, each given by its rank in frequency."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .archives import parsing, read_npz
from .arrays import Examples


def read_texts(path: Path, suffix: str = "") -> Examples:
    with parsing(path):
        texts, labels = read_npz(path, f"x{suffix}", f"y{suffix}")
        if labels.shape != (len(texts),) or not len(texts):
            raise ValueError(f"its {len(texts)} texts have labels of shape {labels.shape}")
        return np.fromiter((np.fromiter(words, np.int64) for words in texts), object), labels


def read_word_index(path: Path) -> dict[str, int]:
    with parsing(path):
        return {word: int(rank) for word, rank in json.loads(path.read_bytes()).items()}


def arranged(
    parts: Sequence[Examples],
    num_words: int | None,
    skip_top: int,
    maxlen: int | None,
    seed: int | None,
    start_char: int | None,
    oov_char: int | None,
    index_from: int,
) -> list[Examples]:
    """Each part shuffled, with its texts as lists.

    Ranks are raised by `index_from`, and `start_char` opens each text. A word outside
    `range(skip_top, num_words)` becomes `oov_char`, or is dropped if that is None. Only texts
    shorter than `maxlen` are kept.
    """
    generator = np.random.RandomState(seed)
    opening = np.array([] if start_char is None else [start_char], np.int64)
    chosen = []
    for texts, labels in parts:
        order = generator.permutation(len(texts))
        if maxlen:
            order = order[[len(opening) + len(texts[row]) < maxlen for row in order]]
            if not len(order):
                raise ValueError(f"No text is shorter than maxlen={maxlen}: raise it.")
        numbered = [np.concatenate([opening, texts[row] + index_from]) for row in order]
        chosen.append((numbered, labels[order]))

    # With no limit, Keras takes the highest number as the limit and so loses the rarest word.
    limit = num_words or max(text.max(initial=0) for part, _ in chosen for text in part)

    def known_words(text: np.ndarray) -> list[int]:
        known = (skip_top <= text) & (text < limit)
        return (text[known] if oov_char is None else np.where(known, text, oov_char)).tolist()

    return [(np.fromiter(map(known_words, part), object), y) for part, y in chosen]
