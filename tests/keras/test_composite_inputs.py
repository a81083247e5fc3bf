"""Ragged and sparse tensors between the layers of a functional model. The values are Keras's."""

import numpy as np
import pytest

import minitf as tf

keras, L = tf.keras, tf.keras.layers
ROWS = [[1.0, 2, 3], [4]]


def test_an_own_layer_is_shown_a_sparse_input_as_one():
    def spread(x):
        return tf.sparse.sparse_dense_matmul(x, tf.ones([3, 2])) + tf.reduce_sum(x.values)

    inputs = keras.Input([3], sparse=True)
    model = keras.Model(inputs, L.Lambda(spread)(inputs))
    assert model.output_shape == (None, 2)
    assert model(tf.ragged.constant(ROWS).to_sparse()).numpy().tolist() == [[16, 16], [14, 14]]


@pytest.mark.parametrize("first", [lambda: [keras.Input([None], ragged=True)], list])
def test_a_result_stays_ragged_from_layer_to_layer(first):
    model = keras.Sequential(
        [*first(), L.Lambda(lambda x: x * 2), L.Lambda(lambda x: x.to_tensor())]
    )
    assert model.predict(tf.ragged.constant(ROWS), verbose=0).tolist() == [[2, 4, 6], [8, 0, 0]]


@pytest.mark.parametrize(
    "numbered",
    [
        lambda x: L.TextVectorization(vocabulary=["a", "b"], ragged=True)(x),
        lambda x: L.StringLookup(vocabulary=["a", "b"])(L.Lambda(tf.strings.split)(x)),
        lambda x: L.StringLookup(vocabulary=["a", "b"])(tf.strings.split(x)),
    ],
)
def test_the_layers_after_a_ragged_result_are_trained(numbered):
    inputs, embedding = keras.Input([], dtype="string"), L.Embedding(4, 1, "ones")
    model = keras.Model(inputs, L.GlobalAveragePooling1D()(embedding(numbered(inputs))))
    model.compile(keras.optimizers.SGD(0.5), "mse")
    model.fit(tf.constant(["a b", "b"]), np.zeros((2, 1)), verbose=0)
    assert sorted(embedding.get_weights()[0].ravel()) == [0.25, 0.75, 1, 1]


def test_a_model_with_a_ragged_input_is_saved(tmp_path):
    stack = [L.Embedding(5, 2), L.GRU(2)]
    model = keras.Sequential([keras.Input([None], dtype="int32", ragged=True), *stack])
    model.save(tmp_path / "m.keras")
    ids = tf.ragged.constant([[1, 2, 3], [4]])
    np.testing.assert_array_equal(keras.models.load_model(tmp_path / "m.keras")(ids), model(ids))
