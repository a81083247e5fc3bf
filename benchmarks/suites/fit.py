"""One batch of `fit` with Adam, against the fastest of Keras 3's three back ends.

Shapes are drawn at random, and pixels have no zeros. What it costs to start an epoch is left out.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from .. import libraries
from ..measuring import Result, Settings, Trial, seconds_once
from ..networks import Network, networks

LIBRARIES = ["minitf", *libraries.BACK_ENDS]
# For the loss, and for how much one step changes it.
TOLERANCE = 0.05


def build(library: str, network: Network) -> Any:
    """The model, with the same weights in every library."""
    keras, rng = libraries.load_keras(library), np.random.default_rng(0)
    inputs = keras.Input(network.input_shape, dtype="int32" if network.words else "float32")
    model = keras.Model(inputs, network.layers(keras, inputs))

    def drawn(w: np.ndarray) -> np.ndarray:
        """Large enough that no signal dies away into denormal numbers, which are slow."""
        inputs = w.size // w.shape[-1] if w.shape[-1] > 1 else np.prod(w.shape[:2])
        return rng.standard_normal(w.shape, np.float32) * np.float32(inputs**-0.5)

    model.set_weights([drawn(w) if w.ndim > 1 else w for w in model.get_weights()])
    return model


def seconds_per_batch(run: Callable[..., object], batch: list[np.ndarray], quick: bool) -> float:
    """What each batch after the first adds to a run over copies of this one."""

    def best_of(turns: int, batches: int) -> float:
        arrays = [np.concatenate([array] * batches) for array in batch]
        return min(seconds_once(partial(run, *arrays)) for _ in range(turns))

    if (first := best_of(1, 1)) > 1:
        return first  # so slow that the start is lost in it
    first, batches, enough = min(first, best_of(2, 1)), 1, 0.15 if quick else 0.4
    while True:
        more = best_of(1, 1 + batches) - first
        if more > enough:  # unless that was a retrace, or noise
            more = min(more, best_of(1 if quick else 2, 1 + batches) - first)
            if more > enough:
                return more / batches
        batches *= 2 if more > enough / 3 else 4


def fit(library: str, network: Network, settings: Settings) -> Result:
    model, rng = build(library, network), np.random.default_rng(0)
    x = network.inputs(rng, network.batch)
    if network.loss == "mse":
        y = rng.random((len(x), *model.output_shape[1:]), np.float32)
    else:
        y = rng.integers(model.output_shape[-1], size=len(x), dtype=np.int32)
    model.compile("adam", network.loss)
    epoch = partial(model.fit, batch_size=network.batch, verbose=0)
    before, after = epoch(x, y, epochs=2).history["loss"]
    changes = [] if network.is_random else [[before], [after - before]]
    return Result(seconds_per_batch(epoch, [x, y], settings.quick), changes)


def trials(library: str, settings: Settings) -> Iterator[Trial]:
    for network in networks(settings.seed):
        if network.trains:
            yield Trial(network.name, "Keras", partial(fit, library, network, settings))
