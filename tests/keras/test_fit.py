"""What `fit` promises beyond Keras's numbers, which the conformance cases hold it to."""

import copy
import io
import signal
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import minitf as tf
from minitf import keras
from minitf.compiler.plan_cache import Plans
from minitf.keras import callbacks, layers

RNG = np.random.default_rng(0)
X = RNG.normal(size=(20, 3)).astype("float32")
Y = X @ np.array([[1.0], [-2.0], [0.5]], "float32")
LABELS = X.argmax(1)
QUIET = {"verbose": 0, "shuffle": False}


def regressor(optimizer="sgd", kind=keras.Model, **options):
    keras.utils.set_random_seed(0)
    x = keras.Input((3,))
    model = kind(x, layers.Dense(1, name="out")(layers.Dense(4, name="hidden")(x)))
    model.compile(optimizer, "mse", **options)
    return model


def classifier():
    keras.utils.set_random_seed(0)
    parts = [keras.Input((3,)), layers.BatchNormalization(), layers.Dense(3, "softmax")]
    model = keras.Sequential(parts)
    model.compile("adam", "sparse_categorical_crossentropy", ["accuracy"])
    return model


def same(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


class Batches(keras.utils.Sequence):
    epochs_ended = 0

    def __len__(self):
        return 3

    def __getitem__(self, index):
        return X[8 * index : 8 * index + 8], Y[8 * index : 8 * index + 8]

    def on_epoch_end(self):
        self.epochs_ended += 1


FORMS = {
    "lists": lambda: (X.tolist(), Y.tolist()),
    "float64": lambda: (X.astype("float64"), Y[:, 0].astype("float64")),
    "strided and big-endian": lambda: (np.asfortranarray(X), Y.astype(">f4")),
    "pandas": lambda: (pd.DataFrame(X, index=range(20, 0, -1)), pd.Series(Y[:, 0])),
    "tensors": lambda: (tf.constant(X), tf.constant(Y)),
    "lists of rows": lambda: (list(X), list(Y)),
    "in lists": lambda: ([X], [Y]),
    "by name": lambda: (X, {"out": Y}),
    "dataset": lambda: (tf.data.Dataset.from_tensor_slices((X.astype("float64"), Y)).batch(8),),
    "generator": lambda: (iter(Batches()),),
    "sequence": lambda: (Batches(),),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_data_trains_alike(form):
    expected, model = regressor(), regressor()
    expected.fit(X, Y, batch_size=8, **QUIET)
    model.fit(*FORMS[form](), batch_size=8, **QUIET)
    assert same(model.get_weights(), expected.get_weights())


def test_a_sequence_is_told_of_each_epoch():
    batches = Batches()
    regressor().fit_generator(batches, epochs=2, verbose=0, workers=2)
    assert batches.epochs_ended == 2


def test_a_generator_that_runs_out_ends_the_fit():
    with pytest.warns(UserWarning, match="ran out of data"):
        history = regressor().fit(iter(Batches()), epochs=5, steps_per_epoch=2, verbose=0)
    assert history.epoch == [0, 1]


@pytest.mark.parametrize("batch_size", [7, 300, 5000])
def test_shuffling_keeps_rows_together_and_uses_each_once(batch_size):
    seen = []

    class Spy(keras.Model):
        def train_step(self, data):
            seen.append(np.stack([data[0].numpy()[:, -1], data[1].numpy()], 1))
            return {}

    spy, numbers = Spy(), np.arange(1000.0)
    spy.compile(run_eagerly=True)
    spy.fit(numbers[:, None] * np.ones(200), numbers, batch_size, epochs=2, verbose=0)
    first, second = np.split(np.concatenate(seen), 2)
    assert (first[:, 0] == first[:, 1]).all() and not np.array_equal(first, second)
    assert sorted(first[:, 0]) == sorted(second[:, 0]) == list(numbers)


def test_the_seed_repeats_a_shuffled_fit():
    def losses(seed):
        model = regressor()
        tf.random.set_seed(seed)
        return model.fit(X, Y, 4, verbose=0).history["loss"]

    assert losses(1) == losses(1) != losses(2)


def test_a_step_is_one_native_plan_without_results_and_is_made_once():
    model = classifier()
    model.fit(X, LABELS, 5, verbose=0)
    (step,) = [x for x in model._training.steps.current(model).values() if hasattr(x, "run")]
    (trace,) = step._traces.values()
    (plan,) = trace.program.plans.values()
    assert hasattr(plan, "enter") and not trace.outputs
    made = Plans.made
    model.fit(X, LABELS, 5, epochs=3, verbose=0)
    assert Plans.made == made


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": LABELS[:19]}, "`x` has 20, `y` has 19"),
        ({"sample_weight": np.ones(3)}, "`sample_weight` has 3"),
        ({"y": np.append(LABELS[:19], 3)}, r"`y` has the label 3, .* \[0, 3\)"),
        ({"y": np.append(LABELS[:19], -1)}, "`y` has the label -1"),
        ({"y": np.eye(3)[LABELS]}, "`y` of shape"),
        ({"y": ["cat"] * 20}, "`y` must be numbers"),
        ({"y": None}, "needs labels"),
        ({"x": X[:, :2]}, 'layer "?.?sequential|batch_normalization'),
        ({"x": [[1, 2, 3], [4]]}, "`x` must be numbers"),
        ({"x": X[:0], "y": LABELS[:0]}, "at least one"),
        ({"validation_data": (X, LABELS + 1)}, "`y` has the label 3"),
        ({"validation_data": (X[:, :2], LABELS)}, "sequential|batch_normalization"),
        ({"validation_split": 0.99}, "leaves one side empty"),
        ({"batch_size": 0}, "`batch_size`"),
        ({"x": tf.data.Dataset.from_tensors((X, LABELS)).repeat(), "y": None}, "steps_per_epoch"),
    ],
)
def test_bad_data_is_refused_before_any_weight_changes(arguments, message):
    model = classifier()
    before = model.get_weights()
    with pytest.raises(ValueError, match=message):
        model.fit(**{"x": X, "y": LABELS, "batch_size": 5, **QUIET, **arguments})
    assert same(model.get_weights(), before)


def test_a_bad_label_in_a_later_batch_does_not_even_move_batch_statistics():
    model, expected = classifier(), classifier()
    expected.train_on_batch(X[:5], LABELS[:5])
    with pytest.raises(tf.errors.InvalidArgumentError, match="`y` has the label"):
        model.fit(iter([(X[:5], LABELS[:5]), (X[5:10], LABELS[5:10] + 3)]), verbose=0)
    assert same(model.get_weights(), expected.get_weights())


def moved(model, train):
    before = model.get_weights()
    train()
    return [not np.array_equal(a, b) for a, b in zip(before, model.get_weights())]


def test_freezing_is_never_ignored_and_both_steps_are_kept():
    model = regressor("adam")
    for turn in range(3):
        made = Plans.made
        for trainable in False, True:
            model.get_layer("hidden").trainable = trainable
            assert moved(model, lambda: model.train_on_batch(X, Y)) == [trainable] * 2 + [True] * 2
        assert turn < 2 or Plans.made == made
    model.weights[-1].trainable = False
    assert moved(model, lambda: model.train_on_batch(X, Y)) == [True, True, True, False]


def test_a_discriminator_frozen_within_a_gan_learns_only_by_its_own_steps():
    judge = regressor()
    judge.trainable = False
    gan = keras.Sequential([keras.layers.Dense(X.shape[1]), judge])
    gan.compile("sgd", "mse")
    for turn in range(3):
        made = Plans.made
        assert all(moved(judge, lambda: judge.train_on_batch(X, Y)))
        assert not any(moved(judge, lambda: gan.train_on_batch(X, Y)))
        assert turn < 2 or Plans.made == made
    assert all(moved(judge, lambda: judge.fit(X, Y, **QUIET))) and not judge.trainable_weights


def test_the_outputs_of_a_nested_model_are_logged_apart():
    inner, outer = keras.Input((1,)), keras.Input((1,))
    model = keras.Model(outer, keras.Model(inner, [inner * 1, inner * 2], name="part")(outer))
    model.compile("sgd", "mse")
    logs = model.evaluate(np.ones(2), [np.zeros(2)] * 2, verbose=0, return_dict=True)
    assert logs == {"loss": 5, "part_loss": 1, "part_1_loss": 4}


def test_a_callback_may_freeze_a_layer_between_batches():
    model, expected = regressor(), regressor()
    expected.train_on_batch(X[:5], Y[:5])
    hidden = model.get_layer("hidden")
    freeze = callbacks.LambdaCallback(on_batch_end=lambda *_: setattr(hidden, "trainable", False))
    model.fit(X, Y, 5, callbacks=[freeze], **QUIET)
    assert same(hidden.get_weights(), expected.get_weights()[:2])


def test_new_rates_settings_and_compiles_take_effect():
    model = regressor(keras.optimizers.SGD(0.01, momentum=0.9))

    def train():
        model.fit(X, Y, **QUIET)

    assert all(moved(model, train))
    model.optimizer.learning_rate = 0.0
    assert all(moved(model, train))  # by momentum alone
    model.optimizer.momentum = 0.0
    assert not any(moved(model, train))
    model.compile("sgd", "mae")
    error = np.abs(model.predict(X, verbose=0) - Y).mean()
    assert model.evaluate(X, Y, verbose=0) == pytest.approx(error)
    assert all(moved(model, train))


class Branching(keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = layers.Dense(1, kernel_initializer="zeros")

    def call(self, x):
        return self.dense(x) if tf.reduce_sum(x) > 0 else 2 * self.dense(x)


def test_a_model_that_branches_on_a_tensor_trains():
    model, expected = Branching(), Branching()
    model.compile("sgd", "mse")
    expected.compile("sgd", "mse", run_eagerly=True)
    history = model.fit(X, Y, 4, 3, **QUIET).history
    np.testing.assert_allclose(
        model.predict(X, 4, 0), np.vstack([model(x) for x in np.split(X, 5)]), 1e-5
    )
    assert history["loss"] == pytest.approx(expected.fit(X, Y, 4, 3, **QUIET).history["loss"])
    assert history["loss"][-1] < history["loss"][0]


class KerasTwoStep(keras.Model):
    def train_step(self, data):
        x, y = data
        with tf.GradientTape() as tape:
            y_pred = self(x, training=True)
            loss = self.compiled_loss(y, y_pred, regularization_losses=self.losses)
        self.optimizer.apply_gradients(zip(tape.gradient(loss, self.weights), self.weights))
        self.compiled_metrics.update_state(y, y_pred)
        return {metric.name: metric.result() for metric in self.metrics}


class KerasThreeStep(keras.Model):
    def train_step(self, data):
        x, y = data
        with tf.GradientTape() as tape:
            y_pred = self(x, training=True)
            loss = self.compute_loss(y=y, y_pred=y_pred)
        self.optimizer.apply(tape.gradient(loss, self.weights), self.weights)
        for metric in self.metrics:
            metric.update_state(*[loss] if metric.name == "loss" else [y, y_pred])
        return {metric.name: metric.result() for metric in self.metrics}


@pytest.mark.parametrize("kind", [KerasTwoStep, KerasThreeStep])
def test_a_custom_step_in_either_style_matches_the_built_in(kind):
    got = regressor(kind=kind, metrics=["mae"]).fit(X, Y, 5, 2, **QUIET).history
    expected = regressor(metrics=["mae"]).fit(X, Y, 5, 2, **QUIET).history
    assert got == {name: pytest.approx(values) for name, values in expected.items()}


def test_a_model_s_own_metrics_and_loss_are_used_and_reset_each_epoch():
    class Counting(keras.Sequential):
        def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None):
            self.rows.update_state(tf.ones_like(y))
            return 0 * tf.reduce_sum(y_pred) + 7

    model = Counting([layers.Dense(1)])
    model.rows = keras.metrics.Sum("rows")
    model.compile("sgd")
    assert model.fit(X, Y, 8, 2, **QUIET).history == {"loss": [7, 7], "rows": [20, 20]}
    assert len(model.weights) == 2


def test_ctrl_c_stops_a_long_fit_and_leaves_a_usable_model():
    model = regressor()
    model.fit(X, Y, 1, verbose=0)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            model.fit(X, Y, 1, epochs=10**9, verbose=0)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert time.monotonic() - start < 1.1 and tf.executing_eagerly()
    assert model.fit(X, Y, 1, verbose=0).history["loss"][0] < 1e-3


def test_eight_threads_predict_on_one_model_that_is_not_built_yet():
    model = keras.Sequential([layers.Dense(4, "tanh"), layers.Dense(2)])
    counts = [1 + turn % 8 for turn in range(200)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda rows: model.predict(X[:rows], 3, verbose=0), counts))
    expected = model(X).numpy()
    for rows, result in zip(counts, results):
        np.testing.assert_allclose(result, expected[:rows], rtol=1e-5, atol=1e-6)


def test_predictions_belong_to_the_caller():
    model, x = keras.Sequential([layers.Activation("linear")]), X.copy()
    model.predict(x, verbose=0)[:] = 0
    first = model.predict_on_batch(x)
    model.predict_on_batch(-x)
    assert np.array_equal(x, X) and np.array_equal(first, X)


def test_a_copy_trains_its_own_weights():
    class Line(Branching):
        def call(self, x):
            return self.dense(x)

    model = Line()
    model.compile("adam", "mse", ["mae"])
    model.fit(X, Y, **QUIET)
    other = copy.deepcopy(model)
    assert not any(moved(model, lambda: other.fit(X, Y, **QUIET)))
    model.fit(X, Y, **QUIET)
    assert same(model.get_weights(), other.get_weights())


def test_compile_survives_its_config():
    model, other = regressor(), regressor()
    loss, scores = keras.losses.Huber(0.5), ["mae", keras.metrics.AUC(9), keras.losses.mse]
    scores += [keras.metrics.MeanMetricWrapper(keras.losses.huber, delta=0.1)]
    model.compile(keras.optimizers.Adam(0.1), loss, metrics=scores)
    other.compile_from_config(model.get_compile_config())
    assert other.fit(X, Y, 5, **QUIET).history == model.fit(X, Y, 5, **QUIET).history


def test_what_keras_2_programs_write():
    model = classifier()
    history = model.fit(X, LABELS, nb_epoch=2, validation_split=0.2, verbose=0).history
    assert history["val_acc"] == history.get("val_acc") == history["val_accuracy"]
    assert len(history["acc"]) == 2 and model.metrics_names == ["loss", "accuracy"]
    assert np.array_equal(model.predict_classes(X), model.predict_proba(X).argmax(1))
    assert keras.utils.np_utils.to_categorical([1], 3).tolist() == [[0, 1, 0]]


def test_fit_works_in_a_1x_program_with_its_optimizers():
    import minitf.v1 as v1

    start, expected = regressor().get_weights(), regressor().fit(X, Y, 5, 2, **QUIET).history
    with v1.Graph().as_default(), v1.Session():
        for optimizer in v1.train.GradientDescentOptimizer(0.01), v1.keras.optimizers.SGD(0.01):
            model = v1.keras.Sequential([layers.Dense(4, input_dim=3), layers.Dense(1)])
            model.compile(optimizer, lambda y, y_pred: v1.losses.mean_squared_error(y, y_pred))
            model.set_weights(start)
            assert model.fit(X, Y, 5, 2, **QUIET).history["loss"] == pytest.approx(expected["loss"])
            assert model.predict(X, verbose=0).shape == (20, 1)


def test_a_frozen_model_warns_and_stays():
    model = regressor()
    model.trainable = False
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert not any(moved(model, lambda: model.fit(X, Y, **QUIET)))
    assert "trainable weights" in str(caught[0].message)


def test_an_output_may_go_without_labels_or_loss():
    x = keras.Input((3,))
    model = keras.Model(x, [layers.Dense(1, name=name)(x) for name in ("used", "spare")])
    model.compile("sgd", {"used": "mse"}, None, ["mae"])  # in Keras 3's order
    logs = model.evaluate(X, {"used": Y}, verbose=0, return_dict=True)
    assert list(logs) == ["loss", "used_loss", "used_mae"]


def test_a_swapped_layer_is_used_at_once():
    model = keras.Sequential([keras.Input((3,)), layers.Activation("linear")])
    for factor in range(5):
        model.add(layers.Lambda(lambda x, factor=factor: factor * x))
        assert np.array_equal(model.predict(X, verbose=0), factor * X)
        model.pop()


def test_plot_model_draws_a_row_for_each_layer(tmp_path):
    from matplotlib.image import imread

    shown = dict.fromkeys(["show_shapes", "show_layer_activations", "show_trainable"], True)
    picture = keras.utils.plot_model(regressor(), tmp_path / "model.png", dpi=10, **shown)
    assert imread(io.BytesIO(picture._repr_png_())).shape[:2] == (33, 32)  # what a notebook shows
    assert imread(tmp_path / "model.png").shape[:2] == (33, 32)


def test_a_count_does_not_stall():
    mean = keras.metrics.Mean()
    mean(0.0, sample_weight=2**24)
    for _ in range(8):
        mean(1.0)
    assert mean.count.numpy() == 2**24 + 8


def test_a_custom_metric_in_keras_2_s_spelling():
    class Largest(keras.metrics.Metric):
        def __init__(self):
            super().__init__(name="largest")
            self.value = self.add_weight("value", initializer="zeros")

        def update_state(self, y_true, y_pred, sample_weight=None):
            self.value.assign(tf.maximum(self.value, tf.reduce_max(y_true)))

        def result(self):
            return self.value

        def reset_states(self):
            super().reset_states()
            self.value.assign(-100.0)

    assert regressor(metrics=[Largest()]).evaluate(X, Y - 50, verbose=0)[1] == (Y - 50).max()


def test_added_metrics_are_logged():
    class Measuring(keras.layers.Layer):
        def call(self, inputs):
            self.add_metric(tf.reduce_max(inputs), name="top", aggregation="mean")
            return inputs

    inputs = keras.Input((1,))
    model = keras.Model(inputs, keras.layers.Dense(1)(Measuring()(inputs)))
    model.add_metric(inputs * 2, name="twice")
    model.compile("sgd", "mse")
    x = np.arange(4.0)[:, None]
    logs = model.fit(x, x, batch_size=2, epochs=2, shuffle=False, verbose=0).history
    assert (logs["top"], logs["twice"]) == ([2, 2], [3, 3])


def test_a_binary_metric_takes_flat_labels_as_in_keras_2():
    model = keras.Sequential([keras.layers.Dense(1, "sigmoid")])
    model.compile("sgd", "binary_crossentropy", ["binary_crossentropy"])
    loss, metric = model.evaluate(np.eye(3), np.array([0, 1, 1]), verbose=0)
    assert metric == pytest.approx(loss)


def test_a_model_of_plain_arithmetic_takes_a_scalar_as_in_keras_2():
    inputs = keras.Input((1,))
    assert keras.Model(inputs, inputs * 3)(5.0).numpy() == 15


def test_the_keywords_of_keras_1():
    inputs = keras.Input((2,))
    model = keras.Model(input=inputs, output=keras.layers.Dense(output_dim=3, init="ones")(inputs))
    assert model.predict(np.ones((1, 2)), verbose=0).tolist() == [[2, 2, 2]]
    assert keras.Model.from_config(model.get_config()).output_shape == (None, 3)
    steps = keras.Sequential([keras.layers.LSTM(output_dim=3, input_dim=2, input_length=5)])
    assert (steps.input_shape, steps.output_shape) == ((None, 5, 2), (None, 3))


@pytest.mark.parametrize(("needs_sizes", "most_traces"), [(False, 10), (True, 22)])
def test_ever_new_lengths_are_not_traced_again(needs_sizes, most_traces):
    shapes = []

    class Mean(layers.Layer):
        def call(self, x):
            shapes.append(x.shape)
            return tf.reduce_sum(x, 1) / float(x.shape[1]) if needs_sizes else tf.reduce_mean(x, 1)

    model = keras.Sequential([Mean()])
    model.compile("sgd", "mae")
    batches = [(np.arange(n + 1.0).reshape(1, -1, 1), np.zeros(1)) for n in range(20)]
    for _ in range(2):
        assert model.evaluate(iter(batches), verbose=0) == pytest.approx(np.mean(range(20)) / 2)
        assert len(shapes) <= most_traces


ROWS = [[1, 2, 3], [2], [3, 1], [1, 1, 2, 2], [3], [2, 3]]


@pytest.mark.parametrize("form", ["whole", "dataset"])
@pytest.mark.parametrize("kind", ["ragged", "sparse"])
def test_ragged_and_sparse_data_train_as_their_dense_form_does(kind, form):
    def results(x):
        keras.utils.set_random_seed(0)
        ragged = [keras.Input((None,), dtype="int32"), layers.Embedding(4, 2, mask_zero=True)]
        first = [*ragged, layers.GRU(2)] if kind == "ragged" else [keras.Input((4,))]
        model = keras.Sequential([*first, layers.Dense(1)])
        model.compile("sgd", "mse")
        data = [x, Y[:6]]
        if form == "dataset":
            data = [tf.data.Dataset.from_tensor_slices(tuple(data)).batch(4)]
        losses = model.fit(*data, batch_size=4, epochs=2, **QUIET).history["loss"]
        return [
            *losses,
            *model.predict(x, 4, verbose=0).ravel(),
            *model.predict_on_batch(x).ravel(),
        ]

    x = tf.ragged.constant(ROWS)
    dense = x.to_tensor() if kind == "ragged" else tf.cast(x.to_tensor(), tf.float32)
    x = x if kind == "ragged" else tf.sparse.from_dense(dense)
    assert results(x) == pytest.approx(results(dense), rel=1e-4)


def test_ragged_rows_are_shuffled_split_and_predicted():
    model, x = keras.Sequential([layers.Embedding(4, 1, "ones")]), tf.ragged.constant(ROWS)
    assert model.predict(x, 4, verbose=0).to_list() == [[[1]] * len(row) for row in ROWS]
    model = keras.Sequential([model, layers.Lambda(lambda rows: tf.reduce_sum(rows, 1))])
    model.compile(keras.optimizers.SGD(0.0), "mae")
    logs = model.fit(x, np.zeros(6), 2, validation_split=0.3, verbose=0).history
    assert logs == {"loss": [2.5], "val_loss": [1.5]}


def test_an_only_compiled_metric_answers_in_the_list_as_in_keras_2():
    model = regressor(metrics=[keras.metrics.AUC(curve="PR")])
    model.evaluate(X, Y, verbose=0)
    assert model.metrics[-1].curve == "PR"


@pytest.mark.parametrize(("steps", "passes"), [(None, [0, 2, 4]), (3, [0, 1, 2])])
def test_epochs_use_the_same_passes_of_a_seeded_shuffle_as_in_keras(steps, passes):
    def shuffled():
        return tf.data.Dataset.range(9).shuffle(9, seed=1).batch(3)

    class Spy(keras.Model):
        def train_step(self, data):
            seen.extend(data.numpy())
            return {}

    seen, spy, reference = [], Spy(), shuffled()
    orders = [np.concatenate(list(reference)) for _ in range(5)]
    spy.compile(run_eagerly=True)
    spy.fit(shuffled(), epochs=3, steps_per_epoch=steps, verbose=0)
    assert seen == [x for number in passes for x in orders[number]]


def test_the_step_that_builds_a_model_serves_the_next_epoch():
    calls = []
    model = keras.Sequential([layers.Dense(1), layers.Lambda(lambda x: calls.append(1) or x)])
    model.compile("adam", "mse")
    counts = callbacks.LambdaCallback(on_epoch_end=lambda _, logs: logs.update(calls=len(calls)))
    assert model.fit(X, Y, 8, 2, callbacks=[counts], **QUIET).history["calls"] == [3, 3]


def test_the_generator_methods_and_symbolic_ends_of_keras_2():
    model = regressor()
    assert model.evaluate_generator(Batches()) == pytest.approx(model.evaluate(X, Y, 8, verbose=0))
    assert np.array_equal(model.predict_generator(Batches()), model.predict(X, 8, verbose=0))
    out = model.get_layer("out")
    head = keras.backend.function([out.get_input_at(0)], [out.get_output_at(0)])
    assert np.array_equal(head([np.zeros((1, 4))]), [[0]]) and "name=out" in repr(out)


def test_resetting_a_model_s_states_reaches_its_layers():
    model = keras.Sequential([keras.Input((2, 3), 10), layers.SimpleRNN(1, stateful=True)])
    first, second = (model.predict_on_batch(X.reshape(10, 2, 3)) for _ in range(2))
    model.reset_states()
    assert same([model.predict_on_batch(X.reshape(10, 2, 3))], [first]) and not same(first, second)


def test_the_global_settings_reach_layers_and_losses():
    config = keras.backend
    try:
        config.set_epsilon(0.25)
        config.set_image_data_format("channels_first")
        config.set_learning_phase(True)
        assert keras.losses.mape([0.0], [1.0]) == 400 and config.image_dim_ordering() == "th"
        assert layers.GlobalMaxPool2D()(tf.ones([1, 5, 2, 2])).shape == (1, 5)
        assert tf.reduce_max(layers.Dropout(0.5, seed=0)(tf.ones([1, 50]))) == 2
    finally:
        config.set_epsilon(1e-7)
        config.set_image_data_format("channels_last")
        config.clear_session()
    assert layers.Dense(1).name == "dense" and not config.learning_phase()


@pytest.mark.parametrize("loss, want", [("mse", 10.0), (["mse", None], 9.0), ([None, "mse"], 1.0)])
def test_one_array_of_labels_serves_every_output_as_in_keras_2(loss, want):
    x = keras.Input((2,))
    model = keras.Model(x, [layers.Dense(1, kernel_initializer=k)(x) for k in ("zeros", "ones")])
    model.compile("sgd", loss)
    assert model.evaluate(np.ones((4, 2)), np.full((4, 1), 3), verbose=0)[0] == want
