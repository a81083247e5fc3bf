"""Training under default settings: what learns, what is read when, and in which precision."""

import collections
import copy
import pickle
import tracemalloc
import types

import numpy as np
import pytest

import minitf as tf
from minitf import keras
from minitf.keras import layers

ONE, ZERO = np.ones((1, 1), "float32"), np.zeros((1, 1), "float32")


def scale():
    return layers.Dense(1, use_bias=False, kernel_initializer="ones")


def line(optimizer="sgd", loss="mse", **options):
    """y = w * x, with w = 1."""
    model = keras.Sequential([keras.Input((1,)), scale()])
    model.compile(optimizer, loss, **options)
    return model


def values(model):
    return [x.item() for x in model.get_weights()]


def reloaded(model, folder):
    model.save(folder / "model.keras")
    return keras.models.load_model(folder / "model.keras")


@pytest.mark.parametrize("passed_on", [lambda x, _: x, lambda x, _: copy.deepcopy(x), reloaded])
def test_a_layer_unfrozen_inside_a_frozen_base_learns(passed_on, tmp_path):
    base = keras.Sequential([keras.Input((1,)), scale(), scale()])
    base.trainable = False
    base.layers[-1].trainable = True
    model = passed_on(keras.Sequential([keras.Input((1,)), base, scale()]), tmp_path)
    model.compile(keras.optimizers.SGD(0.1), "mse")
    model.train_on_batch(ONE, ZERO)
    assert values(model) == pytest.approx([1, 0.8, 0.8]) and not base.trainable_weights


def test_layers_that_a_frozen_layer_makes_later_stay_frozen():
    class Block(layers.Layer):
        def build(self, input_shape):
            self.inner, self.shift = scale(), tf.Variable(0.0)

        def call(self, x):
            return self.inner(x) + self.shift

    model = keras.Sequential([keras.Input((1,)), Block(trainable=False), scale()])
    assert (len(model.trainable_weights), len(model.weights)) == (1, 3)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("is_frozen_first", [False, True])
def test_a_copy_carries_on_with_its_optimizer_after_a_change_of_freezing(copied, is_frozen_first):
    model = keras.Sequential([keras.Input((1,)), scale(), scale()])
    model.compile("nadam", "mse")
    model.layers[0].trainable = not is_frozen_first
    model.train_on_batch(ONE, ZERO)
    model.layers[0].trainable = is_frozen_first
    other = copied(model)
    for each in model, other:
        each.train_on_batch(3 * ONE, ZERO)
    assert values(other) == values(model)


@pytest.mark.parametrize("eagerly", [False, True])
def test_a_stateful_layer_sees_the_first_batch_once(eagerly):
    ones = {"kernel_initializer": "ones", "recurrent_initializer": "ones"}
    rnn = layers.SimpleRNN(1, activation=None, stateful=True, **ones)
    model = keras.Sequential([keras.Input((1, 1), batch_size=1), rnn])
    model.compile("sgd", "mae", run_eagerly=eagerly)
    assert model.evaluate(ONE[None], ZERO, batch_size=1, verbose=0) == pytest.approx(1.0)


def test_fit_calls_the_model_only_to_train():
    flags = []

    class Spy(keras.Model):
        def call(self, x, training=None):
            flags.append(training)
            return x

    model = Spy()
    model.compile("sgd", "mse", run_eagerly=True)
    with pytest.warns(UserWarning, match="trainable weights"):
        model.fit(ONE, ZERO, epochs=2, verbose=0)
    assert flags == [True, True]


@pytest.mark.parametrize("hook", ["on_epoch_begin", "on_batch_begin"])
@pytest.mark.parametrize("source", ["dataset", "generator", "sequence"])
def test_a_batch_is_read_after_the_callbacks_before_it(hook, source):
    target = tf.Variable(0.0)

    class Batches(keras.utils.Sequence):
        def __len__(self):
            return 1

        def __getitem__(self, index):
            return ONE, ONE * target.numpy()

    data = {
        "dataset": tf.data.Dataset.from_tensors((ONE, ONE)).map(lambda x, y: (x, y * target)),
        "generator": (Batches()[0] for _ in range(2)),
        "sequence": Batches(),
    }[source]
    setter = keras.callbacks.LambdaCallback(**{hook: lambda *_: target.assign_add(11.0)})
    model = line(keras.optimizers.SGD(0.0))
    history = model.fit(data, epochs=2, steps_per_epoch=1, callbacks=[setter], verbose=0)
    assert history.history["loss"] == [100, 441]


def test_data_without_batches_is_refused():
    with pytest.raises(ValueError, match="no batches"):
        line().predict(iter([]), verbose=0)


@pytest.mark.parametrize("form", [np.asarray, tf.data.Dataset.from_tensors, lambda x: iter([(x,)])])
@pytest.mark.parametrize("has_input", [False, True])
def test_a_float64_model_gets_its_data_unrounded(form, has_input):
    dense = layers.Dense(1, dtype="float64", kernel_initializer="ones")
    model = keras.Sequential([keras.Input((1,), dtype="float64")] * has_input + [dense])
    times = np.array([[1700000001.0], [1700000002.0]])
    assert model.predict(form(times), verbose=0).tolist() == times.tolist()
    assert model.predict_on_batch(times).tolist() == times.tolist()


@pytest.mark.parametrize("kind", [collections.UserDict, types.MappingProxyType])
def test_any_mapping_serves_as_a_dict(kind):
    a, b = keras.Input((1,), name="a"), keras.Input((1,), name="b")
    model = keras.Model([b, a], layers.Subtract(name="gap")([a, b]))
    model.compile("sgd", kind({"gap": "mae"}))
    x = kind({"a": 5 * ONE, "b": ONE})
    assert model(x) == 4 and model.evaluate(x, kind({"gap": ONE}), verbose=0) == 3


@pytest.mark.parametrize("name", ["accuracy", "acc", "binary_accuracy"])
def test_accuracy_cuts_logits_at_zero(name):
    model = line(loss=keras.losses.BinaryCrossentropy(from_logits=True), metrics=[name, "ce"])
    loss, accuracy, entropy = model.evaluate(np.array([[0.2], [-1.0]]), np.array([1, 0]), verbose=0)
    assert accuracy == 1 and entropy == pytest.approx(loss)


@pytest.mark.parametrize("key", ["cat", 0.5, None])
def test_a_class_weight_needs_a_class_number(key):
    with pytest.raises(ValueError, match="`class_weight` has the key"):
        line().fit(ONE, ZERO, class_weight={key: 2.0}, verbose=0)


@pytest.mark.parametrize("key", [0, "0", 0.0, np.int64(0), False])
def test_a_class_number_in_any_form(key):
    assert line().train_on_batch(ONE, ZERO, class_weight={key: 2.0}) == 2


BINARY = {"thresholds": np.linspace(0, 1, 101).tolist()}
METRICS = {name: {} for name in keras.metrics._CLASSES if "IoU" not in name} | {
    "Precision": BINARY,
    "Recall": {"top_k": 5},
    "PrecisionAtRecall": {"recall": 0.5},
    "RecallAtPrecision": {"precision": 0.5},
    "SensitivityAtSpecificity": {"specificity": 0.5},
    "SpecificityAtSensitivity": {"sensitivity": 0.5},
    "BinaryIoU": {},
    "OneHotMeanIoU": {"num_classes": 20},
}


@pytest.mark.parametrize("name", sorted(METRICS.keys() - {"Metric", "MeanMetricWrapper"}))
def test_a_metric_s_memory_is_in_proportion_to_its_input(name):
    scores = np.random.default_rng(0).random((5000, 20), "float32")
    labels = scores.argmin(1) if name.startswith("Sparse") else scores.round()
    metric = getattr(keras.metrics, name)(**METRICS[name])
    metric.update_state(labels, scores)  # which loads the kernels
    tracemalloc.start()
    try:
        metric.update_state(labels[1:], scores[1:])
        assert tracemalloc.get_traced_memory()[1] < 20 * scores.nbytes
    finally:
        tracemalloc.stop()


def test_many_thresholds_count_as_few_do():
    rng, cuts = np.random.default_rng(0), [0.5, 0.1, 1.0, 0.0, 0.3, 0.5, 0.7]
    scores = np.append(rng.integers(0, 11, 99) / 10, np.nan)
    data = rng.integers(0, 2, 100), scores, rng.random(100)
    for name in "TruePositives", "TrueNegatives", "FalsePositives", "FalseNegatives":
        kind = getattr(keras.metrics, name)
        np.testing.assert_allclose(kind(cuts)(*data), [kind(x)(*data) for x in cuts], rtol=1e-5)


class Transposed(layers.Layer):
    def __init__(self, dense):
        self.dense = dense
        super().__init__()

    def build(self, input_shape):
        assert self.dense.input.shape[-1] == self.dense.input_shape[-1]
        self.bias = self.add_weight(
            name="bias", shape=self.dense.input_shape[-1], initializer="zeros"
        )

    def call(self, x):
        return tf.matmul(x, self.dense.weights[0], transpose_b=True) + self.bias


def test_a_layer_may_tie_its_weights_to_another_s():
    dense = scale()
    model = keras.Sequential([keras.Sequential([dense]), keras.Sequential([Transposed(dense)])])
    model.compile(keras.optimizers.SGD(0.1), "mse")
    model.fit(ONE, ZERO, verbose=0)
    assert values(model) == pytest.approx([0.6, -0.2])


def test_the_layers_of_a_sequential_that_data_built_have_symbolic_ends():
    model = keras.Sequential([layers.Dense(3), layers.Dense(2)])
    model(ONE)
    assert keras.Model(model.layers[0].input, model.layers[0].output).output_shape == (None, 3)


def test_add_metric_takes_a_metric_s_result_without_a_name():
    outside = keras.metrics.Sum("outside")

    class Measuring(keras.Model):
        def __init__(self):
            super().__init__()
            self.inside = keras.metrics.Mean("inside")

        def call(self, x):
            self.add_metric(self.inside(x))
            self.add_metric(outside(x))
            return x

    model, x = Measuring(), np.arange(4.0)[:, None]
    model.compile("sgd", "mse")
    for _ in range(2):
        logs = model.evaluate(x, x, 2, verbose=0, return_dict=True)
        assert logs == {"inside": 1.5, "loss": 0, "outside": 6}
    with pytest.raises(ValueError, match="needs a name"):
        model.add_metric(tf.constant(1.0))


def test_mixed_precision_is_computed_in_float32():
    keras.mixed_precision.set_global_policy("mixed_float16")
    try:
        assert keras.mixed_precision.global_policy().name == "mixed_float16"
        model = line(keras.mixed_precision.LossScaleOptimizer(keras.optimizers.SGD(0.1)))
    finally:
        keras.backend.clear_session()
    model.fit(ONE, ZERO, verbose=0)
    assert model(ONE).dtype == tf.float32 and values(model) == pytest.approx([0.8])
    assert layers.Dense(1, dtype=keras.DTypePolicy("mixed_bfloat16")).dtype_policy.name == "float32"
    assert keras.config.dtype_policy().name == "float32"
