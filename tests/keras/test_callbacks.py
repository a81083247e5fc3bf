"""Callbacks, and what `fit` prints."""

import csv
import re
import sys

import numpy as np
import pytest

from minitf import keras
from minitf.keras import callbacks
from minitf.keras.training import progress

X = np.linspace(-1, 1, 8, dtype="float32")[:, None]


def fit(*listeners, rate=0.1, **options):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, kernel_initializer="zeros")])
    model.compile(keras.optimizers.SGD(rate), "mse")
    options = {"batch_size": 4, "epochs": 3, "verbose": 0, "shuffle": False, **options}
    model.fit(X, 3 * X, callbacks=listeners, **options)
    return model


def test_hooks_come_in_order():
    seen = []
    hooks = {name: lambda *_, name=name: seen.append(name[3:]) for name in callbacks.base.HOOKS}
    spy = callbacks.LambdaCallback(**hooks)
    fit(spy, epochs=1, batch_size=8, validation_data=(X, X)).predict(X, verbose=0, callbacks=[spy])
    expected = """train_begin epoch_begin train_batch_begin train_batch_end
        test_begin test_batch_begin test_batch_end test_end epoch_end train_end
        predict_begin predict_batch_begin predict_batch_end predict_end"""
    assert seen == expected.split()


def test_metrics_are_read_once_an_epoch_unless_a_callback_watches_batches(monkeypatch):
    reads, result = [], keras.metrics.Mean.result
    model = fit()
    monkeypatch.setattr(keras.metrics.Mean, "result", lambda x: reads.append(1) or result(x))
    model.fit(X, X, 4, 3, 0, callbacks=[callbacks.EarlyStopping("loss", patience=9)])
    assert len(reads) == 3
    model.fit(X, X, 4, 3, 0, callbacks=[callbacks.TerminateOnNaN()])
    assert len(reads) == 3 + 3 * 3


def test_a_batch_hook_stops_at_once():
    model = fit(callbacks.TerminateOnNaN(), rate=1e30, batch_size=1)
    assert model.history.epoch == [0] and model.optimizer.iterations.numpy() == 2


@pytest.mark.parametrize(
    ("monitor", "epochs"), [("val_acc", 3), ("val_accuracy", 3), ("accuracy_loss", 2)]
)
def test_auto_mode_knows_which_way_is_better(monitor, epochs):
    def rise(epoch, logs):
        logs["val_accuracy"] = logs["accuracy_loss"] = epoch / 10

    model = fit(callbacks.LambdaCallback(on_epoch_end=rise), callbacks.EarlyStopping(monitor))
    assert len(model.history.epoch) == epochs


def dice(y_true, y_pred):
    return 1 - keras.losses.mae(y_true, y_pred)


@pytest.mark.parametrize("kind", ["ModelCheckpoint", "EarlyStopping", "ReduceLROnPlateau"])
def test_the_direction_of_an_own_metric_is_not_guessed(kind, tmp_path):
    path = tmp_path / "best.keras"
    options = {"filepath": path, "save_best_only": True} if kind == "ModelCheckpoint" else {}
    model = fit()
    model.compile("sgd", "mse", metrics=[dice])
    with pytest.raises(ValueError, match="mode='max' or mode='min'"):
        model.fit(X, X, callbacks=[getattr(callbacks, kind)(monitor="dice", **options)], verbose=0)
    assert not path.exists()


@pytest.mark.parametrize(
    ("metric", "is_higher"),
    [
        ("cosine_similarity", True),
        (keras.losses.cosine_similarity, False),
        ("hinge", False),
        (keras.losses.Huber(name="h"), False),
        (keras.metrics.BinaryIoU(name="overlap"), True),
    ],
)
def test_a_built_in_metric_knows_its_direction_under_any_output(metric, is_higher):
    x = keras.Input((1,))
    model = keras.Model(x, [keras.layers.Dense(1, name=name)(x) for name in "ab"])
    model.compile("sgd", "mse", metrics={"b": [metric]})
    (name,) = model.evaluate(X, [X, X > 0], verbose=0, return_dict=True).keys() - {
        "loss",
        "a_loss",
        "b_loss",
    }
    stopping = callbacks.EarlyStopping(f"val_{name}")
    stopping.set_model(model)
    assert stopping._beats(1, 0) == is_higher


def test_a_missing_monitor_is_named():
    with pytest.warns(UserWarning, match="`val_loss`, which is not available"):
        fit(callbacks.EarlyStopping())


def test_checkpoints_keep_the_best_model_and_name_epochs(tmp_path):
    best, each = tmp_path / "best.keras", tmp_path / "each" / "{epoch:02d}.weights.h5"
    model = fit(
        callbacks.ModelCheckpoint(best, save_best_only=True),
        callbacks.ModelCheckpoint(each, save_weights_only=True, save_freq=3),
        validation_data=(X, -X),  # on which training only does harm
    )
    losses = model.history.history["val_loss"]
    saved = keras.models.load_model(best).evaluate(X, -X, 4, verbose=0)
    assert saved == pytest.approx(losses[0]) and losses[0] < losses[-1]
    assert sorted(x.name for x in each.parent.iterdir()) == ["02.weights.h5", "03.weights.h5"]


def test_a_schedule_may_take_the_epoch_alone():
    history = fit(callbacks.LearningRateScheduler(lambda epoch: 0.5**epoch / 8)).history.history
    assert history["lr"] == [1 / 8, 1 / 16, 1 / 32]


def test_csv_logger_appends_under_one_header(tmp_path):
    for _ in range(2):
        logger = callbacks.CSVLogger(tmp_path / "log.csv", append=True)
        history = fit(logger, validation_data=(X, X), validation_freq=2).history.history
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert [float(row["loss"]) for row in rows] == history["loss"] * 2
    assert [row["val_loss"] for row in rows[:2]] == ["NA", str(history["val_loss"][0])]


def test_tensorboard_writes_both_runs(tmp_path):
    fit(callbacks.TensorBoard(tmp_path, histogram_freq=1, update_freq=2), validation_data=(X, X))
    train, validation = (
        next((tmp_path / x).iterdir()).read_bytes() for x in ("train", "validation")
    )
    assert train.count(b"epoch_loss") == train.count(b"batch_loss") == train.count(b"kernel") == 3
    assert validation.count(b"epoch_loss") == 3


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_log_gets_two_lines_an_epoch_and_a_terminal_a_bar(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr(progress, "REDRAW_SECONDS", 0)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    fit(epochs=1, verbose=1)
    out = capsys.readouterr().out
    assert ("\r" in out) == is_terminal
    line = r"2/2 - \d+s - \d+[um]?s/step - loss: \d\.\d{4}\n"
    assert re.fullmatch(r"Epoch 1/1\n(\r[^\n]*\r)?" + line, out)


def test_progbar_averages_by_steps(capsys):
    bar = keras.utils.Progbar(4, stateful_metrics=["rate"])
    bar.add(3, [("loss", 1.0), ("rate", 1.0)])
    bar.add(1, [("loss", 5.0), ("rate", 5.0)])
    assert capsys.readouterr().out.endswith("loss: 2.0000 - rate: 5.0000\n")


def test_a_list_of_callbacks_serves_a_loop_of_one_s_own():
    listeners, model = callbacks.CallbackList(add_history=True), fit()
    listeners.set_model(model)
    listeners.set_params({"epochs": 1})
    listeners.on_train_begin()
    listeners.on_epoch_end(0, logs={"loss": 2.0})
    (history,) = listeners.callbacks
    assert (history.model, history.params, history.history) == (model, {"epochs": 1}, {"loss": [2]})
