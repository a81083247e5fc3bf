"""Model files: what is saved comes back, and a bad file costs nothing but an error."""

import contextlib
import json
import os
import zipfile

import h5py
import numpy as np
import pytest

import minitf as tf
from minitf import keras
from minitf.keras import layers as L
from minitf.keras.models import load_model

from . import zoo

X = np.arange(6, dtype="float32").reshape(2, 3)


def small(*units):
    return keras.Sequential([keras.Input((3,)), *[L.Dense(n) for n in units or (2, 1)]])


def same(first, second):
    for a, b in zip(tf.nest.flatten(first), tf.nest.flatten(second), strict=True):
        np.testing.assert_array_equal(a, b)


def with_config(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    config = json.loads(members["config.json"])
    change(config["config"]["layers"][1])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"config.json": json.dumps(config)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize("make", zoo.MODELS)
def test_a_model_comes_back_with_its_optimizer(make, tmp_path):
    model = zoo.trained(make, keras)
    x, _ = zoo.data_for(model)
    for name in "m.keras", "m.h5":
        model.save(tmp_path / name)
        loaded = load_model(tmp_path / name)
        same(loaded(x), model(x))
        same(loaded.optimizer.get_weights(), model.optimizer.get_weights())
        assert loaded.get_config() == model.get_config()


@pytest.mark.parametrize("name", ["w.weights.h5", "w.h5", "folder/w.ckpt"])
def test_weights_come_back_and_a_mismatch_changes_none(name, tmp_path):
    model, twin, other = small(), small(), small(2, 4)
    model.save_weights(tmp_path / name)
    twin.load_weights(tmp_path / name)
    same(twin.get_weights(), model.get_weights())
    before = other.get_weights()
    with pytest.raises(ValueError, match="shape|does not fit"):
        other.load_weights(tmp_path / name)
    same(other.get_weights(), before)


@pytest.mark.parametrize("name", ["w.weights.h5", "w.h5"])
def test_a_file_with_more_or_fewer_layers_is_refused(name, tmp_path):
    for saved, loading in ((2, 2), (2,)), ((2,), (2, 2)):
        small(*saved).save_weights(tmp_path / name)
        with pytest.raises(ValueError, match="weights"):
            small(*loading).load_weights(tmp_path / name)


class Net(keras.Model):
    def __init__(self, units=2):
        super().__init__()
        self.hidden, self.rest = L.Dense(units), [L.Dense(1)]

    def call(self, x):
        return self.rest[0](self.hidden(x))


def test_weights_are_where_keras_looks_for_them(tmp_path):
    model = Net()
    model.tail = keras.Sequential([keras.Input((2, 1)), L.Bidirectional(L.GRU(1, use_bias=False))])
    model(X)
    model.save_weights(tmp_path / "w.weights.h5")
    found = []
    with h5py.File(tmp_path / "w.weights.h5") as file:
        file.visit(found.append)
    # Attributes count in alphabetical order, and a model's `layers` is one of them.
    assert [path for path in found if path.endswith("/1")] == [
        "hidden/vars/1",
        "layers/dense_1/vars/1",
        "layers/sequential/layers/bidirectional/backward_layer/cell/vars/1",
        "layers/sequential/layers/bidirectional/forward_layer/cell/vars/1",
    ]


def test_a_checkpoint_waits_for_a_model_to_be_built(tmp_path):
    model, twin = Net(), Net()
    want = model(X)
    model.save_weights(tmp_path / "ckpt")
    twin.load_weights(tf.train.latest_checkpoint(tmp_path))
    same(twin(X), want)


def test_only_a_checkpoint_may_be_written_before_a_model_is_built(tmp_path):
    Net().save_weights(tmp_path / "ckpt")
    assert tf.train.latest_checkpoint(tmp_path)
    with pytest.raises(ValueError, match="not built"):
        Net().save_weights(tmp_path / "w.weights.h5")


def test_a_checkpoint_resumes_dropout_where_it_was(tmp_path):
    model, twin = (keras.Sequential([L.Dense(50), L.Dropout(0.5)]) for _ in range(2))
    step = tf.function(lambda: model(X, training=True))
    step()
    model.save_weights(tmp_path / "ckpt")
    twin.load_weights(tmp_path / "ckpt")
    same(twin(X, training=True), step())


@pytest.mark.parametrize("steps", [None, 0, 1])
def test_weights_resume_dropout_unless_the_model_was_just_compiled(steps, tmp_path):
    model, twin, fresh = (
        keras.Sequential([keras.Input((3,)), L.Dense(3), L.Dropout(0.5, seed=n)]) for n in (1, 2, 2)
    )
    model.save_weights(tmp_path / "w.weights.h5")
    fresh.set_weights(model.get_weights())
    if steps is not None:
        twin.compile("sgd", "mse")
    if steps:
        twin.train_on_batch(X, X)
    twin.load_weights(tmp_path / "w.weights.h5")
    same(twin(X, training=True), (fresh if steps == 0 else model)(X, training=True))


def test_a_loaded_model_has_its_loss_as_an_object(tmp_path):
    model = small()
    model.compile("sgd", keras.losses.Huber(2.0))
    model.save(tmp_path / "m.keras")
    assert load_model(tmp_path / "m.keras").loss.get_config() == model.loss.get_config()


def test_an_early_config_is_a_bare_list_of_layers():
    layers = [{"class_name": "Dense", "config": {"units": 2, "batch_input_shape": [None, 3]}}]
    text = json.dumps({"class_name": "Sequential", "config": layers})
    assert keras.models.model_from_json(text).output_shape == (None, 2)


def test_a_loaded_model_trains_on_bit_for_bit(tmp_path):
    model = keras.Sequential([keras.Input((3,)), L.Dense(50), L.Dropout(0.5), L.Dense(3)])
    model.compile("adam", "mse")
    model.train_on_batch(X, X)
    model.save(tmp_path / "m.keras")
    loaded = load_model(tmp_path / "m.keras")
    for each in model, loaded:
        each.train_on_batch(X, X)
    same(loaded.get_weights(), model.get_weights())


@pytest.mark.parametrize("name", ["m.keras", "m.h5"])
def test_a_programs_own_class_must_be_handed_over(name, tmp_path):
    model = Net(4)
    want = model(X)
    model.save(tmp_path / name)
    with pytest.raises(ValueError, match="'Net'.*custom_objects"):
        load_model(tmp_path / name)
    same(load_model(tmp_path / name, custom_objects={"Net": Net})(X), want)


def test_a_registered_layer_needs_no_handing_over(tmp_path):
    @keras.saving.register_keras_serializable("tests")
    class Times(L.Layer):
        def __init__(self, factor, **kwargs):
            super().__init__(**kwargs)
            self.factor = factor

        def call(self, x):
            return x * self.factor

    keras.Sequential([keras.Input((3,)), Times(3.0)]).save(tmp_path / "m.keras")
    same(load_model(tmp_path / "m.keras")(X), 3 * X)


def test_a_namesake_of_a_built_in_layer_is_not_taken_for_it(tmp_path):
    class Attention(L.Layer):
        def call(self, inputs):
            return inputs[0] + inputs[1]

    x = keras.Input((3, 1))
    model = keras.Model(x, [Attention()([x, x]), L.Attention()([x, x])])
    for name in "m.keras", "m.h5":
        model.save(tmp_path / name)
        with pytest.raises(ValueError, match="'Attention' is the program's own"):
            load_model(tmp_path / name)
        same(load_model(tmp_path / name, {"Attention": Attention})(X), model(X))


def test_a_namesake_of_a_built_in_function_is_not_taken_for_it(tmp_path):
    def gelu(x):
        return x + 1

    def mean_squared_error(y, guess):
        return 7 + 0 * guess

    path, own = tmp_path / "m.keras", {"gelu": gelu, "mean_squared_error": mean_squared_error}
    for first in L.Activation(gelu), L.Lambda(gelu):
        model = keras.Sequential([keras.Input((3,)), first, L.Activation("gelu")])
        model.compile("sgd", mean_squared_error)
        model.save(path)
        for name in own:
            with pytest.raises(ValueError, match="custom_objects"):
                load_model(path, {name: own[name]})
        loaded = load_model(path, own)
        same(loaded(X), model(X))
        assert loaded.evaluate(X, X, verbose=0) == 7


def line(optimizer):
    """y = w * x, with w = 1."""
    model = keras.Sequential([keras.Input((1,)), L.Dense(1, None, False, "ones")])
    model.compile(optimizer, "mse")
    return model


@pytest.mark.parametrize("name", ["a.weights.h5", "a.keras", "a.h5"])
def test_loading_weights_leaves_a_new_optimizer_alone(name, tmp_path):
    old, new = line(keras.optimizers.Adam(0.1)), line(keras.optimizers.Adam(1e-5))
    old.train_on_batch(X[:, 1:2], 0 * X[:, :1])
    (old.save_weights if "weights" in name else old.save)(tmp_path / name)
    new.load_weights(tmp_path / name)
    new.train_on_batch(X[:, 1:2], 0 * X[:, :1])
    assert new.get_weights()[0].item() == pytest.approx(0.89999, abs=2e-6)


def test_an_optimizer_in_use_takes_back_only_a_state_of_its_own_kind(tmp_path):
    path, batch = tmp_path / "a.weights.h5", (X[:, 1:2], 0 * X[:, :1])
    saved, other = line("adam"), line("adamax")
    for model in saved, other:
        model.train_on_batch(*batch)
    saved.save_weights(path)
    states = [model.optimizer.get_weights() for model in (saved, other)]
    saved.train_on_batch(*batch)
    for model, state in zip((saved, other), states):
        model.load_weights(path)
        same(model.optimizer.get_weights(), state)


def test_a_lambda_is_saved_without_its_code(tmp_path):
    model = keras.Sequential([keras.Input((3,)), L.Lambda(lambda x: x * 2, name="double")])
    model.save(tmp_path / "m.keras")
    with pytest.raises(ValueError, match="double.*runs no code"):
        load_model(tmp_path / "m.keras", safe_mode=False)
    same(load_model(tmp_path / "m.keras", {"double": lambda x: x + x})(X), 2 * X)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda layer: layer.update(module="os", class_name="getcwd"), "Unknown layer"),
        (lambda layer: layer["config"].update(activation="eval"), "Unknown activation"),
        (lambda layer: layer["config"].update(units=10**9), "more than the file can hold"),
    ],
)
def test_a_config_can_name_only_known_things_of_a_possible_size(change, complaint, tmp_path):
    small().save(tmp_path / "m.keras")
    with_config(tmp_path / "m.keras", change)
    with pytest.raises(ValueError, match=complaint):
        load_model(tmp_path / "m.keras")


@pytest.mark.parametrize("how", ["link", "external", "unwritten"])
def test_values_must_be_in_the_file_itself(how, tmp_path):
    path, other, key = tmp_path / "w.weights.h5", tmp_path / "o.weights.h5", "layers/dense/vars/0"
    for name in path, other:
        small().save_weights(name)
    with h5py.File(path, "a") as file:
        del file[key]
        if how == "link":
            file[key] = h5py.ExternalLink(other, key)
        else:
            file.create_dataset(
                key, (3, 2), "f", external=str(other) if how == "external" else None
            )
    with pytest.raises(ValueError, match="link|plain array|claims"):
        small().load_weights(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    model, path = small(), tmp_path / "m.keras"
    model.save(path)

    def full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="space"):
        small().save(path)
    same(load_model(path)(X), model(X))
    assert list(tmp_path.iterdir()) == [path]


def test_a_damaged_file_gives_a_clear_error_or_the_right_model(tmp_path):
    model, path, generator = small(), tmp_path / "m.keras", np.random.default_rng(0)
    model.save(path)
    whole = path.read_bytes()
    for place in generator.integers(0, len(whole), 100):
        path.write_bytes(whole[:place])
        with pytest.raises(ValueError, match="Cannot load"):
            load_model(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :])
        try:
            loaded = load_model(path)
        except ValueError as error:
            assert "Cannot load" in str(error)
        else:
            same(loaded.get_weights(), model.get_weights())


def test_a_garbled_config_gives_only_value_errors(tmp_path):
    model, path = small(), tmp_path / "m.keras"
    for key in model.layers[0].get_config():
        for junk in None, -1, "x", [[]], {"class_name": "function"}, 1e300:
            model.save(path)
            with_config(path, lambda layer, k=key, v=junk: layer["config"].update({k: v}))
            with contextlib.suppress(ValueError):
                same(load_model(path).get_weights(), model.get_weights())
