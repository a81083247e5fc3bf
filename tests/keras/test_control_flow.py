"""Python's `if` and `for` on tensors, in each piece of a model that a program may write."""

import numpy as np
import pytest

import minitf as tf
from minitf import keras
from minitf.keras import layers

X = np.float32([[1, 2], [-3, 1], [0.5, 0.25], [-1, -1]])
Y = np.float32([[1], [0], [2], [-1]])


def size(x):
    total = tf.reduce_sum(x)
    if total < 0:
        total = -2 * total
    return total


def gap(y_true, y_pred):
    return size(y_true - y_pred)


class Gate(layers.Layer):
    def __init__(self):
        super().__init__()
        self.up, self.down = (layers.Dense(2, kernel_initializer="ones") for _ in range(2))

    def build(self, input_shape):
        self.up.build(input_shape)
        self.down.build(input_shape)

    def call(self, x):
        return self.up(x) if tf.reduce_sum(x) > 0 else self.down(-x)


class Repeat(layers.Layer):
    @tf.function
    def call(self, x):
        for _ in tf.range(tf.shape(x)[0] + 1):
            x = tf.tanh(x)
        return x


class Gap(keras.losses.Loss):
    def call(self, y_true, y_pred):
        return gap(y_true, y_pred)


class Worst(keras.metrics.Metric):
    def __init__(self):
        super().__init__("worst")
        self.worst = self.add_weight()

    def update_state(self, y_true, y_pred, sample_weight=None):
        if gap(y_true, y_pred) > self.worst:
            self.worst.assign(gap(y_true, y_pred))

    def result(self):
        return self.worst + 0 if self.worst > 1 else 1.0


class Halving(keras.optimizers.schedules.LearningRateSchedule):
    def __call__(self, step):
        return 0.1 if step < 2 else 0.05


class Clipping(keras.optimizers.Optimizer):
    def update_step(self, gradient, variable, learning_rate):
        variable.assign_sub(learning_rate * gradient / max(size(gradient), 1.0))


class OwnLoss(keras.Sequential):
    def compute_loss(self, x, y, y_pred, sample_weight=None):
        return gap(y, y_pred)


class OwnSteps(keras.Sequential):
    def train_step(self, data):
        return super().train_step((data[0] * size(data[0]), data[1]))

    def predict_step(self, data):
        return size(self(data))


PIECES = {
    "call": lambda: {"first": Gate()},
    "call as a tf.function": lambda: {"first": Repeat()},
    "loss function": lambda: {"loss": gap},
    "loss class": lambda: {"loss": Gap()},
    "metrics": lambda: {"metrics": [gap, Worst()]},
    "regularizers": lambda: {"dense": {"kernel_regularizer": size, "activity_regularizer": size}},
    "constraint": lambda: {"dense": {"kernel_constraint": lambda w: w / size(w)}},
    "activation": lambda: {"dense": {"activation": lambda x: x * size(x)}},
    "lambda": lambda: {"first": layers.Lambda(lambda x: x * size(x))},
    "schedule": lambda: {"optimizer": keras.optimizers.SGD(Halving())},
    "optimizer": lambda: {"optimizer": Clipping(0.1)},
    "compute_loss": lambda: {"kind": OwnLoss},
    "steps": lambda: {"kind": OwnSteps},
}


def trained(kind=keras.Sequential, first=None, dense=(), **options):
    last = layers.Dense(1, kernel_initializer="ones", **dict(dense))
    model = kind([keras.Input((2,)), first or layers.Identity(), last])
    model.compile(**{"optimizer": "sgd", "loss": "mae", **options})
    logs = model.fit(X, Y, 1, shuffle=False, verbose=0).history
    return [*np.ravel(list(logs.values())), *model.predict(X, 1, verbose=0).ravel()]


@pytest.mark.filterwarnings("ignore:Gradients do not exist")
@pytest.mark.parametrize("piece", PIECES)
def test_a_traced_step_does_what_python_does(piece):
    assert trained(**PIECES[piece]()) == pytest.approx(
        trained(**PIECES[piece](), run_eagerly=True), rel=1e-4
    )


class Rounding(layers.Layer):
    def call(self, x):
        return tf.constant(np.round(x.numpy()))

    def compute_output_shape(self, input_shape):
        return input_shape


def test_a_layer_that_needs_values_runs_eagerly_only_when_asked():
    with pytest.raises(AttributeError, match="no value"):
        trained(first=Rounding())
    expected = pytest.approx(trained(first=layers.Lambda(tf.round)))
    assert trained(first=Rounding(), run_eagerly=True) == expected
    assert trained(first=Rounding(dynamic=True)) == expected
    tf.config.run_functions_eagerly(True)
    try:
        assert trained(first=Rounding()) == expected
    finally:
        tf.config.run_functions_eagerly(False)


def test_a_loss_that_is_added_in_a_branch_is_not_dropped():
    class Sometimes(layers.Layer):
        def call(self, x):
            if tf.reduce_sum(x) > 0:
                self.add_loss(tf.reduce_sum(x))
            return x

    with pytest.raises(Exception, match="branch"):
        trained(first=Sometimes())
