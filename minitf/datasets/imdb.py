"""Film reviews labelled by sentiment (Maas and others): `keras.datasets.imdb`."""

from pathlib import Path

from ..v2 import downloads
from .arrays import TrainAndTest
from .texts import arranged, read_texts, read_word_index

SHA256 = "69664113be75683a8fe16e3ed0ab59fda8886cb3cd7ada244f7d9544e4676b9f"
WORD_INDEX_MD5 = "bfafd718b763782e994055a2d397834f"


def load_data(
    path: downloads.PathLike = "imdb.npz",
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
    """Shuffled reviews, as arrays of lists, and their labels. See `texts.arranged`.

    `nb_words` is the old name of `num_words`.
    """
    parts = downloads.read_or_download(downloads.cached_path(path), _read, "imdb.npz", SHA256)
    train, test = arranged(
        parts, num_words or nb_words, skip_top, maxlen, seed, start_char, oov_char, index_from
    )
    return train, test


def get_word_index(path: downloads.PathLike = "imdb_word_index.json") -> dict[str, int]:
    """Each word's rank, before `index_from` is added."""
    return downloads.read_or_download(
        downloads.cached_path(path), read_word_index, "imdb_word_index.json", WORD_INDEX_MD5
    )


def _read(path: Path) -> TrainAndTest:
    return read_texts(path, "_train"), read_texts(path, "_test")
