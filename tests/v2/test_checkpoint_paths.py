"""The paths of built-in objects' variables are part of the checkpoint format, and never change."""

import numpy as np
import pytest

import minitf as tf
import minitf.v1 as v1
from minitf import keras
from minitf.keras import layers as L
from minitf.v2.train.objects import VALUE, survey

from ..keras import zoo

pytestmark = pytest.mark.filterwarnings("ignore:.*does not hand its mask on")

X = np.arange(6, dtype="float32").reshape(2, 3)


def paths(root):
    return [name.removesuffix(VALUE) for name in survey(root)[0]]


def names_in(root):
    return {name for saved in survey(root)[1] for name in saved.children}


def test_the_paths_of_a_model_with_its_optimizer():
    x = keras.Input((2, 3))
    inner = keras.Sequential([L.Dropout(0.5), L.Dense(2), L.Dense(1, use_bias=False)])
    model = keras.Model(x, inner(L.SimpleRNN(2, use_bias=False)(x)))
    model.layers[1].trainable = inner.layers[1].trainable = False
    model.compile("adam", "mse")
    model.optimizer.build(model.trainable_variables)
    assert sorted(paths(model)) == [
        "layers/sequential/layers/dense/bias",
        "layers/sequential/layers/dense/kernel",
        "layers/sequential/layers/dense_1/kernel",
        "layers/sequential/layers/dense_1/kernel/.OPTIMIZER_SLOT/optimizer/momentum",
        "layers/sequential/layers/dense_1/kernel/.OPTIMIZER_SLOT/optimizer/velocity",
        "layers/sequential/layers/dropout/generator/state",
        "layers/simple_rnn/cell/kernel",
        "layers/simple_rnn/cell/recurrent_kernel",
        "optimizer/iterations",
        "optimizer/learning_rate",
    ]


def test_the_paths_of_cells_of_1_x():
    cells = v1.nn.rnn_cell
    with v1.Graph().as_default():
        stack = cells.MultiRNNCell([cells.GRUCell(2), cells.BasicLSTMCell(2)])
        stack(v1.constant(X), stack.zero_state(2, tf.float32))
    assert paths(stack) == [
        *(f"layers/gru_cell/weights/{x}" for x in ("kernel", "bias", "kernel_1", "bias_1")),
        *(f"layers/basic_lstm_cell/weights/{x}" for x in ("kernel", "bias")),
    ]


@pytest.mark.parametrize("make", zoo.MODELS)
def test_every_weight_of_a_built_in_layer_is_saved_under_a_public_name(make):
    model = make(keras)
    assert not [name for name in names_in(model) if name.startswith("_")]
    assert set(map(id, model.weights)) <= set(map(id, survey(model)[0].values()))


@pytest.mark.parametrize("name", ["Mean", "Accuracy", "Precision", "AUC", "RootMeanSquaredError"])
def test_a_metric_resumes(name, tmp_path):
    first, second = (getattr(keras.metrics, name)() for _ in range(2))
    first.update_state([1.0, 0.0, 1.0, 0.0], [1.0, 0.6, 0.7, 0.0])
    assert not [name for name in names_in(first) if name.startswith("_")]
    path = tf.train.Checkpoint(metric=first).write(tmp_path / "c")
    tf.train.Checkpoint(metric=second).read(path).assert_consumed()
    assert float(second.result()) == float(first.result()) > 0


def test_weights_are_found_without_the_dropout_between_them(tmp_path):
    model = keras.Sequential([L.Dense(2), L.Dropout(0.5), L.Dense(2)])
    expected = model(X)
    model.save_weights(tmp_path / "c")
    plain = keras.Sequential([keras.Input((3,))])
    plain.load_weights(tmp_path / "c")
    for _ in range(2):
        plain.add(L.Dense(2))
    np.testing.assert_array_equal(plain(X), expected)


def test_a_weight_that_is_made_later_takes_only_its_own_value(tmp_path):
    saved, waiting = L.LayerNormalization(), L.LayerNormalization(scale=False)
    saved(X)
    saved.beta.assign([4, 5, 6])
    tf.train.Checkpoint(waiting).read(tf.train.Checkpoint(saved).write(tmp_path / "c"))
    waiting(X)
    assert waiting.beta.numpy().tolist() == [4, 5, 6]


def test_a_module_lists_the_variables_of_its_layers_in_their_order():
    module = tf.Module()
    module.stack = keras.Sequential([keras.Input((3,)), L.LayerNormalization(), L.Dense(1)])
    assert list(map(id, module.variables)) == list(map(id, module.stack.weights))
