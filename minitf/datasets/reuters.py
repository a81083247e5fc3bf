"""Newswires labelled with one of 46 topics (from Reuters-21578): `keras.datasets.reuters`."""

from ..v2 import downloads
from .arrays import TrainAndTest
from .texts import arranged, read_texts, read_word_index

SHA256 = "d6586e694ee56d7a4e65172e12b3e987c03096cb01eab99753921ef915959916"
WORD_INDEX_MD5 = "4d44cc38712099c9e383dc6e5f11a921"


def load_data(
    path: downloads.PathLike = "reuters.npz",
    num_words: int | None = None,
    skip_top: int = 0,
    maxlen: int | None = None,
    test_split: float = 0.2,
    seed: int | None = 113,
    start_char: int | None = 1,
    oov_char: int | None = 2,
    index_from: int = 3,
) -> TrainAndTest:
    """Shuffled newswires, as arrays of lists, and their topics. See `texts.arranged`."""
    if not 0 <= test_split < 1:
        raise ValueError(f"test_split must be at least 0 and under 1, not {test_split}.")
    whole = downloads.read_or_download(
        downloads.cached_path(path), read_texts, "reuters.npz", SHA256
    )
    ((x, y),) = arranged(
        [whole], num_words, skip_top, maxlen, seed, start_char, oov_char, index_from
    )
    at = int(len(x) * (1 - test_split))
    return (x[:at], y[:at]), (x[at:], y[at:])


def get_word_index(path: downloads.PathLike = "reuters_word_index.json") -> dict[str, int]:
    """Each word's rank, before `index_from` is added."""
    return downloads.read_or_download(
        downloads.cached_path(path), read_word_index, "reuters_word_index.json", WORD_INDEX_MD5
    )
