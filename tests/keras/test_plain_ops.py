"""The plain ops between a functional model's layers are saved with it."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest

import minitf as tf
from minitf import keras
from minitf.keras import layers as L

X = np.sin(np.arange(48, dtype="float32")).reshape(2, 3, 4, 2)
SAMPLE = Path(__file__).parent / "samples" / "plain_ops_version_1.json"


def common_ops(x):
    count = tf.shape(x)[0]
    return [
        x[:, 1:, ..., ::-1, None],
        tf.reshape(x, [count, -1]) @ np.ones((24, 1), "float32"),
        tf.concat(tf.split(tf.transpose(x, [0, 2, 1, 3]), 2, 1)[::-1], -1),
        tf.reduce_mean(tf.nn.softmax(x), (1, 2), keepdims=True) ** 2,
        tf.where(x > 0, tf.tanh(x), tf.cast(tf.argmax(x, -1)[..., None] * 2, "float32")),
        tf.pad(tf.stack([x, tf.squeeze(tf.expand_dims(x, 1), 1)]), [[0, 1]] * 5),
        tf.nn.max_pool2d(
            tf.nn.conv2d(x, np.ones((2, 2, 2, 1), "float32"), 1, "SAME"), 2, 1, "VALID"
        ),
        tf.gather(tf.nn.relu(x), [2, 0], axis=1) + tf.ones([count, 1, 1, 1]),
    ]


def rarer_ops(x):
    return [
        tf.einsum("abcd,abce->ade", x, x),
        tf.image.resize(x, (5, 2), "bicubic"),
        tf.math.top_k(tf.cumsum(x, 1), 1)[0],
        tf.one_hot(tf.cast(x > 0, "int32") // 1, 2),
        tf.clip_by_value(tf.norm(x, axis=-1), 0.5, float("inf")),
        tf.strings.length(tf.strings.join([tf.as_string(x), "é"])),
        tf.nn.bias_add(x, [1.0, 2.0]),
        tf.tile(tf.zeros_like(x), [1, 1, 2, 1]),
        tf.linalg.det(x[..., :2, :]),
    ]


def same(first, second):
    for a, b in zip(tf.nest.flatten(first), tf.nest.flatten(second), strict=True):
        np.testing.assert_allclose(a, b, 1e-5, 1e-6, strict=True)


@pytest.mark.parametrize("name", ["m.keras", "m.h5"])
@pytest.mark.parametrize("ops", [common_ops, rarer_ops])
def test_they_come_back(ops, name, tmp_path):
    x = keras.Input(X.shape[1:])
    model = keras.Model(x, ops(L.Dense(2)(x)))
    model.save(tmp_path / name)
    for other in keras.models.load_model(tmp_path / name), copy.deepcopy(model):
        same(other(X), model(X))
        same(other(X[:1]), model(X[:1]))


def test_the_first_version_of_the_format_is_read():
    model = keras.models.model_from_json(SAMPLE.read_text(encoding="utf-8"))
    same(model(X), common_ops(tf.constant(X)))


def test_sampling_and_symbolic_losses_come_back(tmp_path):
    x = keras.Input((2,))
    mean = L.Dense(2)(x)
    model = keras.Model(x, mean + tf.random.normal(tf.shape(mean)))
    model.add_loss(tf.reduce_sum(mean**2))
    model.add_metric(mean, name="middle")
    model.save(tmp_path / "m.keras")
    loaded, rows = keras.models.load_model(tmp_path / "m.keras"), X[0, 0]
    assert not np.allclose(loaded(rows), loaded(rows))
    model(rows)
    same(loaded.losses, model.losses)


def test_an_op_that_holds_code_is_refused_by_name(tmp_path):
    x = keras.Input((2,))
    with pytest.raises(NotImplementedError, match="PyFunc"):
        keras.Model(x, tf.py_function(abs, [x], tf.float32)).save(tmp_path / "m.keras")


@pytest.mark.parametrize("op", ["WriteFile", "ReadFile", "EagerPyFunc", "Assign", "eval"])
def test_a_file_can_name_no_op_with_an_effect(op):
    x = keras.Input((2,))
    config = json.loads(keras.Model(x, tf.tanh(x)).to_json())
    config["config"]["layers"][1]["class_name"] = op
    with pytest.raises(ValueError, match=f"op '{op}'"):
        keras.models.model_from_json(json.dumps(config))
