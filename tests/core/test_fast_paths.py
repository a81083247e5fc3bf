"""Each fast path gives the bits that the plain code beside it gives."""

import numpy as np
import pytest

import minitf as tf
from minitf.core import apply, function, planned_backward

X = np.random.default_rng(0).normal(size=(5, 3)).astype("f4")


def losses(wrap):
    w, optimizer = tf.Variable(X.T), tf.optimizers.Adam(0.1)

    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.tanh(x @ w) ** 2)
        optimizer.apply_gradients([(tape.gradient(loss, w), w)])
        return loss

    step, turns = wrap(step), 4 * planned_backward.WALKS_BEFORE_PLANNING
    return [step(tf.constant(X[: 4 + turn // 3 % 2])).numpy().tobytes() for turn in range(turns)]


@pytest.mark.parametrize(
    ("owner", "name", "missed", "wrap"),
    [
        (apply, "fast_path", None, lambda step: step),
        (tf.GradientTape, "_fast_path", None, lambda step: step),
        (function.Function, "_fast_path", function.MISSED, tf.function),
    ],
)
def test_a_fast_path_is_taken_and_changes_nothing(owner, name, missed, wrap, monkeypatch):
    fast, results = getattr(owner, name), []
    monkeypatch.setattr(owner, name, lambda *args: results.append(fast(*args)) or results[-1])
    with_it = losses(wrap)
    assert any(result is not missed for result in results)
    monkeypatch.setattr(owner, name, lambda *args: missed)
    assert losses(wrap) == with_it
