"""Checkpoints that TensorFlow 1.15, 2.3 and 2.22 wrote, with the answers that they then gave."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import minitf as tf
import minitf.v1 as v1
from minitf.base.errors import DataLossError, NotFoundError

from . import tensorflow_files as written

SAMPLES = Path(__file__).parent / "samples"
Checkpoint, layers = tf.train.Checkpoint, tf.keras.layers


@pytest.fixture(params=["1.15", "2.3", "2.22"])
def folder(request):
    return SAMPLES / f"tensorflow_{request.param}"


@pytest.fixture
def copied(tmp_path):
    return Path(shutil.copytree(SAMPLES / "tensorflow_2.3", tmp_path / "copy"))


def answers(folder):
    return json.loads((folder / "answers.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("is_built", [False, True])
def test_models_predict_as_they_did(folder, is_built):
    models = written.models(tf)
    if folder.name.endswith("2.22"):
        del models["stacked"]
    for model, x in models.values() if is_built else ():
        model(x)
    status = Checkpoint(**{name: pair[0] for name, pair in models.items()}).read(folder / "models")
    for name, (model, x) in models.items():
        np.testing.assert_allclose(model(x), answers(folder)[name], 1e-5, err_msg=name)
    status.assert_consumed()


def test_weights_that_tensorflow_failed_to_save_are_named(caplog):
    """Keras 3 leaves layers that are held in a list out of a checkpoint."""
    models = {name: pair[0] for name, pair in written.models(tf).items()}
    Checkpoint(**models).read(SAMPLES / "tensorflow_2.22" / "models").expect_partial()
    assert "has no values for" in caplog.text and "recurrent_kernel" in caplog.text


@pytest.mark.parametrize("version", ["1.15", "2.3"])
def test_load_weights(version):
    folder, (model, x) = SAMPLES / f"tensorflow_{version}", written.models(tf)["sequential"]
    model.load_weights(folder / "weights").assert_consumed()
    np.testing.assert_allclose(model(x), answers(folder)["sequential"], 1e-5)


def test_optimizers_take_the_next_step(folder):
    state, step = written.optimizers(tf)
    status = state.restore(tf.train.latest_checkpoint(folder))
    found, expected = step(), answers(folder)["step"]
    status.assert_existing_objects_matched()
    assert int(state.save_counter) == 1
    if folder.name.endswith("2.22"):
        status.assert_consumed()
    else:  # Keras 2's Nadam is another formula, with a setting that ours lacks
        with pytest.raises(AssertionError, match=r"\['Nadam/optimizer/decay/[^,]*\]"):
            status.expect_partial().assert_consumed()
        del found["Nadam"]
    for name in found:
        np.testing.assert_allclose(found[name], expected[name], 1e-5, err_msg=name)


def test_a_saver_and_the_readers_get_every_dtype(folder):
    prefix = folder / "saver"
    assert tf.train.list_variables(prefix) == sorted(
        (name, list(x.shape)) for name, x in written.PLAIN.items()
    )
    with v1.Graph().as_default(), v1.Session() as session:
        blanks = {
            k: np.full_like(x, b"" if x.dtype == object else 0) for k, x in written.PLAIN.items()
        }
        variables = {name: v1.Variable(x, name=name) for name, x in blanks.items()}
        v1.train.Saver().restore(session, prefix)
        for name, value in session.run(variables).items():
            np.testing.assert_array_equal(value, written.PLAIN[name], strict=True)
            np.testing.assert_array_equal(tf.train.load_variable(prefix, name), value)


def test_a_layer_with_other_attributes_is_named_and_changes_nothing(folder):
    models = written.models(tf)
    model, other = models["own"][0], models["sequential"][0]
    model(written.X)
    model.head = model.top
    del model.top
    before = other.get_weights()
    with pytest.raises(NotFoundError, match=r"no match for .*kernel.*own/top"):
        Checkpoint(own=model, sequential=other).read(folder / "models")
    np.testing.assert_equal(other.get_weights(), before)


def test_an_unbuilt_model_with_other_layers_is_refused(folder):
    model = tf.keras.Sequential([layers.Dense(3), layers.Dense(3)])
    with pytest.raises(tf.errors.FailedPreconditionError, match="Build"):
        Checkpoint(unbuilt=model).read(folder / "models")
    model(written.X)
    Checkpoint(unbuilt=model).read(folder / "models").expect_partial()
    assert all(w.min() >= 0.1 for w in model.get_weights())


@pytest.mark.parametrize("name", ["saver.index", "saver.data-00000-of-00001"])
def test_a_changed_or_missing_byte_is_noticed(copied, name):
    sound = (copied / name).read_bytes()
    padding = range(len(sound) - 44, len(sound) - 8) if name.endswith("index") else ()
    for at in (at for at in range(0, len(sound), 3) if at not in padding):
        for data in (sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :], sound[:at]):
            (copied / name).write_bytes(data)
            with pytest.raises(DataLossError, match="saver"):
                tf.train.load_checkpoint(copied / "saver")


def test_a_missing_data_file_is_named(copied):
    (copied / "saver.data-00000-of-00001").unlink()
    with pytest.raises(NotFoundError, match="saver.data-00000-of-00001"):
        tf.train.list_variables(copied / "saver")


def test_a_save_replaces_all_of_tensorflows_files(copied):
    (copied / "saver.meta").write_bytes(b"a graph")
    v1.train.Saver({"w": tf.Variable(1.0)}).save(None, copied / "saver", write_meta_graph=False)
    assert [name for name in os.listdir(copied) if name.startswith("saver")] == ["saver.index"]
    assert tf.train.list_variables(copied / "saver") == [("w", [])]


def test_a_manager_goes_on_from_tensorflows_and_deletes_it_in_turn(copied):
    state, _ = written.optimizers(tf)
    manager = tf.train.CheckpointManager(state, copied, 1, checkpoint_name="optimizers")
    state.restore(manager.latest_checkpoint).expect_partial()
    manager.save()
    assert [x for x in os.listdir(copied) if x.startswith("optim")] == ["optimizers-2.index"]
