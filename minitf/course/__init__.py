"""What the programs under examples/ share: checks that show their evidence, and their data."""

import sys
from collections.abc import Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from ..datasets import DownloadError, mnist
from ..datasets.arrays import TrainAndTest

FULL_MNIST = 60_000  # Training images.

Item = TypeVar("Item")


class CheckFailedError(AssertionError):
    """A result is not what its closed form, or the course, says."""


def check(
    name: str, value: ArrayLike, expected: ArrayLike, source: str = "course", within: float = 0.0
) -> None:
    """Print `value` beside what `source` gives for it, and stop if they differ by over `within`."""
    got, wanted = np.asarray(value, np.float64), np.asarray(expected, np.float64)
    agrees = got.shape == wanted.shape and bool(np.all(np.abs(got - wanted) <= within))
    _report(name, got, f"{source} {_text(wanted)}", agrees)


def check_bounds(
    name: str, value: ArrayLike, source: str, low: float = -np.inf, high: float = np.inf
) -> None:
    """Like `check`, for a result that depends on chance and so has only bounds."""
    got = np.asarray(value, np.float64)
    bounds = [
        f"{word} {x:.7g}" for word, x in (("at least", low), ("at most", high)) if abs(x) < np.inf
    ]
    _report(name, got, f"{source}; {', '.join(bounds)}", bool(np.all((low <= got) & (got <= high))))


def progress(steps: Iterable[Item], name: str, total: int | None = None) -> Iterable[Item]:
    """`steps`, with a progress bar if the output is a terminal."""
    return tqdm(steps, name, total, leave=False, disable=None)


def mnist_or_sample() -> TrainAndTest:
    """All of MNIST if it can be had at once; otherwise, and saying so, the sample."""
    try:
        return mnist.load_data(timeout=2)
    except DownloadError as error:
        print(error, file=sys.stderr)
    train, test = mnist.load_sample()
    print(
        f"Using the sample of MNIST that ships with minitf: {len(train[0]):,} training and "
        f"{len(test[0]):,} test images. Expect a lower accuracy than the course's."
    )
    return train, test


def _report(name: str, value: np.ndarray, reference: str, passed: bool) -> None:
    line = f"{name:<28} {_text(value):<22} {reference}"
    print(f"{'ok' if passed else 'FAIL':<4} {line}")
    if not passed:
        raise CheckFailedError(" ".join(line.split()))


def _text(values: np.ndarray) -> str:
    return " ".join(f"{value:.7g}" for value in values.flat)
