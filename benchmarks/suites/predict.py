"""One batch of `predict`, against the fastest of Keras 3's three back ends.

Shapes are drawn at random, and pixels have no zeros. What it costs to start a run is left out.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..measuring import Result, Settings, Trial, sample
from ..networks import Network, networks
from . import fit

LIBRARIES = fit.LIBRARIES
TOLERANCE = 1e-3


def predict(library: str, network: Network, settings: Settings) -> Result:
    run = partial(fit.build(library, network).predict, batch_size=network.batch, verbose=0)
    x = network.inputs(np.random.default_rng(0), network.batch)
    values = sample([run(x)])
    return Result(fit.seconds_per_batch(run, [x], settings.quick), values)


def trials(library: str, settings: Settings) -> Iterator[Trial]:
    for network in networks(settings.seed):
        yield Trial(network.name, "Keras", partial(predict, library, network, settings))
