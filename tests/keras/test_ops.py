"""`keras.ops` between layers and in files. Its numbers are in conformance/keras_ops.jsonl."""

import numpy as np
import pytest

from minitf import keras
from minitf.keras import ops
from minitf.keras.ops.saved import function_for

X = np.float32([[1, -2, 3], [0, 5, -1]])


def test_a_model_with_ops_between_its_layers_is_saved(tmp_path):
    inputs = keras.Input((3,))
    x = ops.concatenate([ops.normalize(keras.layers.Dense(2)(inputs)), ops.tril(inputs)], -1)
    x = ops.take_along_axis(ops.gelu(x), ops.argsort(x), -1) * ops.mean(x > 0, -1, keepdims=True)
    model = keras.Model(inputs, ops.reshape(ops.clip(x, -1, 1), (-1, 5, 1)))
    model.save(tmp_path / "ops.keras")
    np.testing.assert_array_equal(keras.models.load_model(tmp_path / "ops.keras")(X), model(X))


def test_shape_is_static_between_layers_and_dynamic_inside_one():
    inputs = keras.Input((3,))
    noise = keras.layers.Lambda(lambda x: ops.ones((ops.shape(x)[0], 2)))(inputs)
    assert ops.shape(inputs) == (None, 3)
    assert keras.Model(inputs, noise)(X).shape == (2, 2)


@pytest.mark.parametrize(
    "class_name, config, arguments, expected",
    [
        ("Sum", {"name": "sum_1", "axis": [1], "keepdims": False}, [X], [2, 4]),
        ("TrueDivide", {}, [6, X[0]], [6, -3, 2]),
        ("Clip", {"x_min": 0, "x_max": 2}, [X[0]], [1, 0, 2]),
        ("OneHot", {"num_classes": 2, "axis": -1, "sparse": False}, [1], [0, 1]),
        ("Einsum", {"subscripts": "ij,j->i"}, [X, X[0]], [14, -13]),
    ],
)
def test_an_op_in_a_file_of_keras_3_is_found(class_name, config, arguments, expected):
    assert function_for(class_name, config)(*arguments).numpy().tolist() == expected


@pytest.mark.parametrize("class_name, config", [("CTCLoss", {}), ("OneHot", {"sparse": True})])
def test_one_that_minitf_lacks_is_named(class_name, config):
    with pytest.raises(ValueError, match=class_name):
        function_for(class_name, config)


def test_numpy_decides_where_keras_departs_from_it():
    assert ops.vstack([X[0], X[1]]).numpy().tolist() == X.tolist()
