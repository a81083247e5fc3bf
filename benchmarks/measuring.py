"""What a trial is, how it is timed, and how two libraries' results are compared."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

Samples = list[list[float]]
SAMPLE_SIZE = 256


@dataclass(frozen=True)
class Settings:
    seed: int
    quick: bool = False
    only: Sequence[str] = ()

    def includes(self, case: str) -> bool:
        return not self.only or any(part in case for part in self.only)


@dataclass
class Result:
    seconds: float = math.nan
    samples: Samples = field(default_factory=list)
    flops: float = 0
    peak_bytes: int = 0
    error: str = ""


@dataclass
class Trial:
    """One case in one execution mode of a library, such as `Session.run`."""

    case: str
    mode: str
    run: Callable[[], Result]
    against: str = ""  # the rival to compare with, where it is not simply the fastest


@dataclass(kw_only=True)
class Measurement(Result):
    library: str
    case: str
    mode: str
    against: str = ""

    @property
    def contender(self) -> str:
        return f"{self.library} {self.mode}".strip()


def seconds_once(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def seconds_per_call(call: Callable[[], object], settings: Settings, budget: float = 0.3) -> float:
    """The mean time of a warm call in the best of several rounds: noise only ever adds time."""

    def round_of(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls

    if settings.quick:
        budget /= 3
    calls = 1
    while (best := round_of(calls)) * calls < budget / 40:
        calls *= 2
    rounds = max(2, round(budget / (best * calls)))
    return min(best, *(round_of(calls) for _ in range(rounds)))


def sample(arrays: Iterable[ArrayLike]) -> Samples:
    """A few elements of each array, from places that depend on its size alone."""
    samples = []
    for array in map(np.ravel, arrays):
        count = min(array.size, SAMPLE_SIZE)
        places = np.random.default_rng(0).choice(array.size, count, replace=False)
        samples.append(array[places].astype(float).tolist())
    return samples


def sample_changes(start: Iterable[np.ndarray], end: Iterable[np.ndarray]) -> Samples:
    """A few steps barely move the weights, so it is the movement that has to agree."""
    return sample(after - before for before, after in zip(start, end, strict=True))


def distance(ours: Samples, theirs: Samples) -> float:
    """The largest relative distance between paired samples; infinite for NaN or unequal sizes."""
    if list(map(len, ours)) != list(map(len, theirs)):
        return math.inf
    gaps = [math.dist(a, b) / (math.hypot(*b) or 1) for a, b in zip(ours, theirs)]
    return max(gaps, default=0) if all(map(math.isfinite, gaps)) else math.inf
