"""Keras models with default settings: one step of `fit`, and `predict` on one row."""

from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import libraries
from ..adapters import Tensor
from ..measuring import Result, Settings, Trial, sample, sample_changes, seconds_per_call
from ..models import glorot, labels, pixels
from . import steps

LIBRARIES = ["minitf", "TensorFlow"]
TOLERANCE = steps.TOLERANCE


class Network(NamedTuple):
    name: str
    hidden_layers: Callable[[ModuleType], list[Any]]
    input_shape: tuple[int, ...]
    batch: int
    steps: int  # in an epoch: enough to hide what Keras spends on starting one


def dense_layers(layers: ModuleType) -> list[Any]:
    return [layers.Dense(32, activation="relu"), layers.Dense(32, activation="relu")]


def convolutional_layers(layers: ModuleType) -> list[Any]:
    conv = partial(layers.Conv2D, kernel_size=3, activation="relu")
    return [conv(32), layers.MaxPooling2D(), conv(64), layers.MaxPooling2D(), layers.Flatten()]


DENSE = Network("dense 20-32-32-10", dense_layers, (20,), 32, 1000)
CNN = Network("cnn 3x3, 1-32-64 on 28x28", convolutional_layers, (28, 28, 1), 64, 60)
LSTM = Network("lstm 64, 28 steps of 28", lambda layers: [layers.LSTM(64)], (28, 28), 32, 150)


def prepare(tf: ModuleType, network: Network) -> tuple[Any, np.ndarray, np.ndarray]:
    """A compiled model and an epoch of data, the same in every library."""
    keras, rng = tf.keras, np.random.default_rng(0)
    output = keras.layers.Dense(10, activation="softmax")
    hidden = network.hidden_layers(keras.layers)
    model = keras.Sequential([keras.Input(network.input_shape), *hidden, output])
    model.set_weights([glorot(rng, *w.shape) if w.ndim > 1 else w for w in model.get_weights()])
    model.compile("adam", "sparse_categorical_crossentropy")
    rows = network.batch * network.steps
    return model, pixels(rng, rows, *network.input_shape), labels(rng, rows, 10)


def fit(library: str, network: Network, settings: Settings) -> Result:
    model, x, y = prepare(libraries.load(library), network)
    start, rows = model.get_weights(), network.batch * steps.CHECKED_STEPS
    epoch = partial(model.fit, batch_size=network.batch, verbose=0)
    epoch(x[:rows], y[:rows], shuffle=False)
    changes = sample_changes(start, model.get_weights())
    return Result(seconds_per_call(partial(epoch, x, y), settings) / network.steps, changes)


def step_by_hand(library: str, network: Network, settings: Settings) -> Result:
    tf = libraries.load(library)
    model, x, y = prepare(tf, network)
    start, weights = model.get_weights(), model.trainable_variables
    loss_of, optimizer = tf.keras.losses.SparseCategoricalCrossentropy(), tf.optimizers.Adam()

    @tf.function
    def step(x: Tensor, y: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            loss = loss_of(y, model(x, training=True))
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        return loss

    batches = zip(np.split(x, network.steps), np.split(y, network.steps))
    for _ in range(steps.CHECKED_STEPS):
        batch = [tf.constant(array) for array in next(batches)]
        step(*batch)
    changes = sample_changes(start, model.get_weights())
    return Result(seconds_per_call(partial(step, *batch), settings), changes)


def predict(library: str, network: Network, settings: Settings) -> Result:
    model, x, _ = prepare(libraries.load(library), network)
    call = partial(model.predict, x[:1], verbose=0)
    values = sample([call()])
    return Result(seconds_per_call(call, settings), values)


def trials(library: str, settings: Settings) -> Iterator[Trial]:
    for network in DENSE, CNN, LSTM:
        case = f"fit step: {network.name}, batch {network.batch}"
        yield Trial(case, "Keras", partial(fit, library, network, settings))
    case = f"predict one row: {DENSE.name}"
    yield Trial(case, "Keras", partial(predict, library, DENSE, settings))
    if library == "minitf":
        case = f"fit step against tf.function: {DENSE.name}, batch {DENSE.batch}"
        yield Trial(case, "by hand", partial(step_by_hand, library, DENSE, settings))
        yield Trial(case, "Keras", partial(fit, library, DENSE, settings), "minitf by hand")
