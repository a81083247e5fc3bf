"""Keras models as saved graphs."""

import numpy as np
import pytest

import minitf as tf
from minitf import keras
from minitf.keras import layers

X = np.random.default_rng(0).normal(size=(8, 3)).astype("float32")
Y = X.sum(1, keepdims=True)


class Own(keras.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.hidden = layers.Dense(4, kernel_regularizer="l2")
        self.norm, self.out = layers.BatchNormalization(), layers.Dense(1)

    def call(self, x, training=False):
        return self.out(self.norm(self.hidden(x), training=training))


def sequential():
    parts = [layers.Dense(4, "tanh"), layers.Dropout(0.5), layers.Dense(1, name="last")]
    return keras.Sequential([keras.Input((3,), name="features"), *parts])


def trained(model):
    model.compile(keras.optimizers.Adam(0.05), "mse", metrics=["mae"])
    model.fit(X, Y, epochs=2, shuffle=False, verbose=0)
    return model


def assert_same(first, second):
    np.testing.assert_allclose(first, second, rtol=1e-5, atol=1e-6)


def test_export_serves_any_batch_under_the_names_of_keras_3(tmp_path, capsys):
    model = sequential()
    model.export(tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    assert "'serve'" in capsys.readouterr().out
    assert list(loaded.signatures) == ["serve", "serving_default"]
    assert_same(loaded.serve(X), model(X))
    assert_same(loaded.signatures["serve"](features=X[:2])["output_0"], model(X[:2]))
    assert [x.shape for x in loaded.variables] == [x.shape for x in model.variables]


def test_saved_model_save_gives_the_call_and_the_names_of_both_keras(tmp_path):
    model = sequential()
    tf.saved_model.save(model, tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    serve = loaded.signatures["serving_default"]
    assert list(serve(inputs=X)) == ["output_0"]
    assert_same(serve(features=X)["last"], model(X))
    assert_same(loaded(X), model(X))
    assert not np.allclose(loaded(X, training=True), loaded(X, training=True))


IMAGES = np.random.default_rng(1).normal(size=(2, 6, 6, 3)).astype("float32")
WORDS = np.array([[1, 2, 0], [3, 0, 0]], "int32")


def text_layers():
    return [layers.TextVectorization(vocabulary=["a", "b"]), layers.Embedding(4, 2)]


@pytest.mark.parametrize(
    ("make", "x"),
    [
        (lambda: [layers.Conv2D(2, 3), layers.BatchNormalization(), layers.MaxPool2D()], IMAGES),
        (
            lambda: [layers.RandomFlip(), layers.Resizing(4, 4), layers.Conv2DTranspose(1, 2)],
            IMAGES,
        ),
        (lambda: [layers.Embedding(4, 2, mask_zero=True), layers.LSTM(2)], WORDS),
        (lambda: [layers.Embedding(4, 2), layers.Bidirectional(layers.GRU(2))], WORDS),
        (lambda: [layers.Embedding(4, 2), layers.SimpleRNN(2, "relu")], WORDS),
        (lambda: [layers.Lambda(lambda x: x**2), layers.LayerNormalization()], X),
        (text_layers, tf.constant(["A b!", "c"])),
    ],
)
def test_models_of_the_usual_layers(tmp_path, make, x):
    model = keras.Sequential(make())
    expected = model(x, training=False)
    tf.saved_model.save(model, tmp_path)
    assert_same(tf.saved_model.load(tmp_path)(x), expected)


def test_several_inputs_and_outputs(tmp_path):
    a, b = keras.Input((3,), name="a"), keras.Input((1,), name="b")
    model = keras.Model({"a": a, "b": b}, {"sum": a + b, "dense": layers.Dense(1)(a)})
    model.export(tmp_path, verbose=False)
    for endpoint in ("serve", "serving_default"):
        found = layers.TFSMLayer(tmp_path, endpoint)({"a": X, "b": Y})
        assert_same(found["sum"], X + Y)
    with pytest.raises(ValueError, match=r"no endpoint 'other'.*serve"):
        layers.TFSMLayer(tmp_path, "other")


@pytest.mark.parametrize("trainable", [True, False])
def test_an_exported_model_trains_further_as_a_layer(tmp_path, trainable):
    sequential().export(tmp_path, verbose=False)
    base = layers.TFSMLayer(tmp_path, trainable=trainable)
    before = base.get_weights()
    trained(keras.Sequential([keras.Input((3,)), base, layers.Dense(1)]))
    assert len(before) == 4
    assert all((old != new).any() == trainable for old, new in zip(before, base.get_weights()))


@pytest.mark.parametrize("known", [{"Own": Own}, None])
def test_a_folder_goes_on_training_with_or_without_the_class(tmp_path, known):
    model = trained(Own())
    model.save(tmp_path / "folder")
    loaded = keras.models.load_model(tmp_path / "folder", known)
    assert isinstance(loaded, Own) == bool(known) and type(loaded).__name__ == "Own"
    assert len(loaded.trainable_weights) == 6 and len(loaded.non_trainable_weights) == 2
    assert_same(loaded.evaluate(X, Y, verbose=0), model.evaluate(X, Y, verbose=0))
    for each in model, loaded:
        each.fit(X, Y, epochs=2, shuffle=False, verbose=0)
    assert_same(loaded.predict(X, verbose=0), model.predict(X, verbose=0))
    loaded.save(tmp_path / "again")
    assert_same(keras.models.load_model(tmp_path / "again")(X), model(X))


def test_a_folder_gives_back_its_layers_and_is_also_a_saved_model(tmp_path):
    model, other = trained(sequential()), sequential()
    model.save(tmp_path, save_format="tf")
    loaded = keras.models.load_model(tmp_path)
    assert loaded.get_layer("last").units == 1 and int(loaded.optimizer.iterations) == 2
    other.load_weights(tmp_path)
    for each in loaded, other, tf.saved_model.load(tmp_path):
        assert_same(each(X), model(X))


def test_what_cannot_be_saved_or_loaded_says_why(tmp_path):
    with pytest.raises(ValueError, match="Call it on some data"):
        Own().export(tmp_path)
    sequential().export(tmp_path, verbose=False)
    with pytest.raises(ValueError, match="TFSMLayer"):
        keras.models.load_model(tmp_path)
