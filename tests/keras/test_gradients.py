"""Every layer's first and second derivatives, by its input and weights, against differences."""

import numpy as np
import pytest

import minitf as tf
from minitf import keras

from . import writers

# On word numbers, or rounding to float32, which differences in float64 cannot see through.
SKIPPED = "Encoding", "Discretization", "Lookup", "Hashing", "'float32'", "keras.ops"
USES = [(shape, use) for shape, use in writers.uses() if not any(x in use for x in SKIPPED)]


@pytest.fixture(autouse=True)
def in_float64():
    keras.config.set_floatx("float64")
    yield
    keras.config.set_floatx("float32")


@pytest.mark.parametrize(("shape", "use"), USES, ids=[use for _, use in USES])
def test_a_layer_along_one_direction(shape, use):
    model, generator = writers.model_of(tf, keras, shape, use), np.random.default_rng(0)
    values = np.float64(writers.sample(shape))
    x = tf.Variable(values)
    sources = [*[x] * (shape != (5,)), *model.trainable_weights]
    directions = [generator.normal(size=source.shape) for source in sources]
    if shape != (5,):
        directions[0] *= values != 0  # so that padding stays padding
    seeds = [y.generator.state for y in model._flatten_layers() if hasattr(y, "generator")]
    moving = [*sources, *seeds]
    starts = [np.array(variable) for variable in moving]

    def along(gradients):
        pairs = zip(gradients, directions)
        return sum(tf.reduce_sum(tf.convert_to_tensor(g) * d) for g, d in pairs)

    def measured(distance):
        for variable, start, direction in zip(moving, starts, directions + [None] * len(seeds)):
            variable.assign(start if direction is None else start + distance * direction)
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                y = tf.cast(model(x, training=True), "float64")
                loss = tf.reduce_sum(tf.sin(y + np.arange(np.size(y)).reshape(y.shape)))
            slope = along(inner.gradient(loss, sources, unconnected_gradients="zero"))
        curvature = along(outer.gradient(slope, sources, unconnected_gradients="zero"))
        return np.array([loss, slope, curvature])

    is_float32 = "Resizing" in use or "bilinear" in use  # as tf.image.resize always computes
    step, tolerance = (3e-3, 1e-3) if is_float32 else (1e-6, 1e-5)
    differences = (measured(step) - measured(-step)) / (2 * step)
    np.testing.assert_allclose(measured(0)[1:], differences[:2], tolerance, tolerance)
