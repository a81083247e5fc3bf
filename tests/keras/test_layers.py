"""What layers do besides arithmetic, which the conformance cases cover."""

import copy
import gc
import inspect
import pickle
import random
import weakref

import numpy as np
import pytest

import minitf as tf
from minitf import keras, v1
from minitf.keras import layers as L
from minitf.keras import masking

from . import zoo

X = np.random.default_rng(0).normal(size=(4, 5, 3)).astype("float32")
ROWS = X[:, 0]


def close(got, want):
    for a, b in zip(tf.nest.flatten(got), tf.nest.flatten(want), strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(a), tf.convert_to_tensor(b), 1e-4, 1e-5)


class Scaled(L.Layer):
    def __init__(self, factor=2.0):
        super().__init__()
        self.factor = factor

    def build(self, input_shape):
        self.w = self.add_variable("w", [input_shape[-1]], initializer="ones")

    def call(self, x):
        self.add_loss(tf.reduce_sum(x))
        return x * self.w * self.factor


class Net(keras.Model):
    def __init__(self):
        super().__init__()
        self.blocks = {"first": [L.Dense(3, kernel_regularizer="l2"), Scaled()]}
        self.drop, self.offset = L.Dropout(0.5), tf.Variable(0.0)

    def call(self, x):
        for layer in self.blocks["first"]:
            x = layer(x)
        return self.drop(x) + self.offset


@pytest.mark.parametrize("make", zoo.MODELS)
def test_a_model_is_the_same_eagerly_traced_and_copied(make):
    model = make(keras)
    x, _ = zoo.data_for(model)
    for twin in tf.function(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        close(twin(x), model(x))
    clone = keras.models.clone_model(model)
    assert [w.shape for w in clone.weights] == [w.shape for w in model.weights]
    assert not {id(w) for w in clone.weights} & {id(w) for w in model.weights}


def test_a_subclass_finds_its_weights_and_losses():
    net = Net()
    net.build((None, 3))
    assert [w.shape for w in net.trainable_variables] == [(), (3, 3), (3,), (3,)]
    assert len(net.losses) == 1
    net(ROWS)
    net(ROWS)
    assert len(net.losses) == 2  # the first call's has gone
    net.blocks["first"][0].trainable = False
    assert (len(net.trainable_weights), len(net.non_trainable_weights)) == (2, 2)


def test_training_is_handed_down_through_calls_that_do_not_take_it():
    net = Net()
    assert np.all(net(X).numpy() != 0)
    assert np.any(net(X, training=True).numpy() == 0)


def test_training_may_be_a_tensor():
    model = keras.Sequential([L.BatchNormalization(), L.Dropout(0.5)])
    step = tf.function(lambda flag: model(X, training=flag))
    close(step(tf.constant(False)), X / np.sqrt(1.001))
    assert not model.get_weights()[2].any()
    assert np.any(step(tf.constant(True)).numpy() == 0)
    close(model.get_weights()[2], 0.01 * X.mean((0, 1)))
    assert step.experimental_get_tracing_count() <= 2


def test_layers_train_in_a_session():
    with v1.Graph().as_default():
        x, flag = v1.placeholder("float32", [None, 3]), v1.placeholder("bool", [])
        norm = L.BatchNormalization()
        loss = v1.reduce_mean((L.Dense(1)(norm(x, training=flag)) - 1) ** 2)
        with v1.control_dependencies(v1.get_collection(v1.GraphKeys.UPDATE_OPS)):
            train = v1.train.GradientDescentOptimizer(0.1).minimize(loss)
        with v1.Session() as session:
            session.run(v1.global_variables_initializer())
            losses = [session.run([loss, train], {x: ROWS, flag: True})[0] for _ in range(30)]
            assert norm.get_weights()[2].any()
    assert losses[-1] < losses[0] / 10


def test_plain_ops_and_symbolic_losses_are_part_of_a_functional_model():
    inputs = keras.Input((3,))
    hidden = L.Dense(2, name="hidden")(inputs)
    model = keras.Model(inputs, tf.reshape(tf.tanh(hidden), [tf.shape(hidden)[0], 2, 1])[:, 0])
    model.add_loss(tf.reduce_sum(hidden))
    probe = keras.Model(model.input, model.get_layer("hidden").output)
    assert model.output_shape == (None, 1)
    close(model(ROWS), np.tanh(probe(ROWS))[:, :1])
    close(model.losses, [np.sum(probe(ROWS))])
    close(keras.Model(hidden, model.output)(probe(ROWS)), model(ROWS))


def test_inputs_may_be_given_by_name():
    a, b = keras.Input((3,), name="a"), keras.Input((1,), name="b")
    model = keras.Model([b, a], {"sum": a + b})
    close(model({"a": ROWS, "b": np.arange(4)})["sum"], ROWS + np.arange(4, dtype="f")[:, None])
    with pytest.raises(ValueError, match="lacks"):
        model({"a": ROWS})
    with pytest.raises(ValueError, match="disconnected.*'b'"):
        keras.Model(a, a + b)


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (L.Dense(2, name="culprit"), (4, 5, 2)),
        (L.Conv1D(2, 5, name="culprit"), (4, 3, 3)),
        (L.LSTM(2, name="culprit"), (4, 5, 2)),
        (L.Reshape((15,), name="culprit"), (4, 5, 2)),
        (L.BatchNormalization(name="culprit"), (4, 5, 1)),
        (keras.Sequential([keras.Input((5, 3))], name="culprit"), (4, 3, 5)),
    ],
)
def test_a_wrong_shape_names_the_layer(layer, shape):
    layer(X)
    with pytest.raises(ValueError, match="culprit"):
        layer(np.zeros(shape))


def test_a_word_outside_the_table_names_the_layer():
    layer = L.Embedding(3, 2, name="table")
    for call in layer, tf.function(layer):
        with pytest.raises(tf.errors.InvalidArgumentError, match="'table' has input_dim=3.* 7"):
            call(np.array([[7]]))


def test_a_copy_trains_on_as_the_original_does():
    model = keras.Sequential([L.Dense(1)])
    model.compile("adam", lambda y, guess: (y - guess) ** 2, metrics=["mae"])
    x = np.arange(4.0)
    model.train_on_batch(x, x)
    twin = copy.deepcopy(model)
    for each in model, twin:
        each.train_on_batch(x, x)
    close(twin.get_weights(), model.get_weights())


def test_a_missing_feature_is_refused_by_name():
    with pytest.raises(NotImplementedError, match="renorm"):
        L.BatchNormalization(renorm=True)


def test_set_weights_changes_all_or_nothing():
    layer = L.Dense(2)
    before = layer(ROWS)
    with pytest.raises(ValueError, match="bias"):
        layer.set_weights([np.ones((3, 2)), np.ones(3)])
    close(layer(ROWS), before)


@pytest.mark.parametrize("kind", [L.SimpleRNN, L.LSTM, L.GRU])
@pytest.mark.parametrize(("batch", "length", "units"), [(1, 1, 1), (3, 4, 17), (50, 3, 40)])
def test_the_whole_sequence_op_agrees_with_the_loops(kind, batch, length, units):
    generator = np.random.default_rng(1)
    x = tf.constant(generator.normal(size=(batch, length, 2)), "float32")
    mask = generator.random((batch, length)) < 0.8
    options = {"return_sequences": True, "return_state": True}
    whole, looped = kind(units, **options), kind(units, lambda x: tf.tanh(x), **options)
    for layer in whole, looped:
        layer.build(x.shape)
    weights = [generator.normal(size=w.shape) / units**0.5 for w in whole.weights]
    for layer in whole, looped:
        layer.set_weights(weights)

    def run(layer, x, mask):
        with tf.GradientTape() as tape:
            tape.watch(x)
            outputs = layer(x, mask=mask)
            total = sum(tf.reduce_mean(y * y) for y in outputs)
        return outputs, tape.gradient(total, [x, *layer.weights])

    want = run(looped, x, mask)
    close(run(whole, x, mask), want)
    signature = [tf.TensorSpec([None, None, 2]), tf.TensorSpec([None, None], "bool")]
    for layer in whole, looped:
        close(tf.function(lambda x, m, layer=layer: run(layer, x, m), signature)(x, mask), want)


def test_tracing_a_standard_cell_does_not_grow_with_the_sequence():
    traced = tf.function(L.LSTM(2))
    graphs = [traced.get_concrete_function(tf.TensorSpec([1, n, 1])).graph for n in (2, 500)]
    assert len(graphs[0].nodes) == len(graphs[1].nodes)


@pytest.mark.parametrize(
    "middle",
    [
        lambda: L.GRU(2, return_sequences=True),
        lambda: L.Bidirectional(L.LSTM(2, return_sequences=True)),
        lambda: L.RNN(L.SimpleRNNCell(2, "relu", bias_initializer="ones"), return_sequences=True),
        lambda: L.TimeDistributed(L.Dense(2)),
    ],
)
def test_padding_changes_nothing_after_a_layer_over_steps(middle):
    model = keras.Sequential([L.Embedding(3, 2, "ones", mask_zero=True), middle(), L.GRU(2)])
    for call in model, tf.function(model):
        close(call(np.array([[1, 2, 0, 0]])), call(np.array([[1, 2]])))


def test_padding_after_an_lstm_is_left_out_of_the_loss():
    stack = [L.Embedding(3, 2, mask_zero=True), L.LSTM(2, return_sequences=True)]
    model = keras.Sequential([*stack, L.Dense(1, kernel_initializer="zeros")])
    model.compile("sgd", "mae")
    assert model.evaluate(np.array([[1, 2, 0]]), np.array([[[1.0], [1], [9]]]), verbose=0) == 1


def test_padded_words_and_sentences_change_nothing():
    words = L.TimeDistributed(L.Embedding(3, 2, "ones", mask_zero=True))
    model = keras.Sequential([words, L.TimeDistributed(L.GRU(2)), L.GRU(2)])
    close(model(np.array([[[1, 2, 0], [2, 1, 0], [0, 0, 0]]])), model(np.array([[[1, 2], [2, 1]]])))


@pytest.mark.parametrize("backwards", [False, True])
def test_ragged_rows_give_what_each_gives_alone(backwards):
    rows = [[1, 2, 0], [2], [0, 1]]
    inner = L.GRU(2, return_sequences=True, go_backwards=backwards)
    stack = [L.Embedding(3, 2), L.Dense(2, "softmax"), inner, L.Bidirectional(L.LSTM(2))]
    model = keras.Sequential([keras.Input((None,), dtype="int32", ragged=True), *stack])
    alone = np.concatenate([model(np.array([row])) for row in rows])
    for call in model, tf.function(model):
        close(call(tf.ragged.constant(rows)), alone)
    with pytest.raises(TypeError, match="ragged"):
        L.GlobalMaxPooling1D()(stack[0](tf.ragged.constant(rows)))


def test_a_sparse_input_gives_what_the_dense_one_does():
    x = np.maximum(ROWS, 0)
    for first in L.Dense(2), L.Rescaling(2.0):
        model = keras.Sequential([keras.Input((3,), sparse=True), first])
        close(model(tf.sparse.from_dense(x)), model(x))


def test_the_base_classes_and_the_table_of_own_objects():
    assert keras.constraints.Constraint()(3.0) == 3 and keras.regularizers.Regularizer()(3.0) == 0
    assert L.StackedRNNCells([L.GRUCell(2), L.LSTMCell(5)]).output_size == 5
    close(L.InputLayer((3,))(ROWS), ROWS)
    keras.utils.get_custom_objects()["halved"] = lambda x: x / 2
    try:
        close(L.Activation("halved")(ROWS), ROWS / 2)
    finally:
        del keras.utils.get_custom_objects()["halved"]


def test_distributions_that_keras_draws_otherwise_have_their_means():
    seeds, shape = keras.random.SeedGenerator(0), (4000,)
    drawn = [
        keras.random.gamma(shape, 3.0, seed=seeds),
        keras.random.beta(shape, 1.0, 3.0, seed=seeds),
        keras.random.binomial(shape, 10, 0.3, seed=seeds),
    ]
    assert list(map(np.mean, drawn)) == pytest.approx([3, 0.25, 3], rel=0.05)
    close(type(seeds).from_config(seeds.get_config()).next(), np.int64([0, 0]))


def test_a_keras_tensor_is_any_symbolic_one():
    y = L.Dense(2)(keras.symbolic.KerasTensor((None, 3)))
    assert y.shape == (None, 2) and isinstance(y, keras.symbolic.KerasTensor)
    assert not isinstance(tf.ones(2), keras.symbolic.KerasTensor)


def test_attention_may_be_made_causal_when_it_is_made():
    close(L.Attention(causal=True)([X, X]), L.Attention()([X, X], use_causal_mask=True))
    close(L.Attention(causal=True)([X, X])[:, 0], X[:, 0])


def test_seed_generators_in_layers_and_configs():
    drawn = keras.random.dropout(X, 0.5, seed=L.Dropout(0.1, seed=3).seed_generator)
    close(drawn, L.Dropout(0.5, seed=3)(X, training=True))
    made = keras.initializers.HeNormal(keras.random.SeedGenerator(3))
    close(keras.initializers.get(keras.initializers.serialize(made))((2,)), made((2,)))


def test_help_shows_a_layers_real_arguments():
    names = list(inspect.signature(L.Dense).parameters)
    assert names[:4] == ["units", "activation", "use_bias", "kernel_initializer"]
    assert list(inspect.signature(Scaled).parameters) == ["factor"]


def test_tensorflows_seed_alone_makes_weights_repeatable():
    def weights():
        tf.random.set_seed(5)
        return [L.Dense(2)(ROWS) for _ in range(2)]

    weights()  # an earlier test may have seeded Python, which then counts
    first, second = weights()
    close(weights(), [first, second])
    assert not np.allclose(first, second)


def test_a_1x_program_keeps_pythons_random_numbers():
    state = random.getstate()
    with v1.Graph().as_default():
        L.Dropout(0.5)(L.Dense(2)(v1.placeholder("float32", [None, 3])))
    assert random.getstate() == state


def test_a_compiled_call_keeps_its_losses_and_flag():
    class Compiled(Net):
        @tf.function
        def call(self, x):
            return super().call(x)

    net = Compiled()
    assert np.all(net(X).numpy() != 0)
    with tf.GradientTape():
        assert np.any(net(X, training=True).numpy() == 0)
    assert len(net.losses) == 2


def test_a_cell_of_the_programs_own():
    class Total(L.Layer):
        state_size = 3

        def call(self, inputs, states):
            return inputs + states[0], [inputs + states[0]]

    close(L.RNN(Total(), return_sequences=True)(X), X.cumsum(1))


def test_recurrent_dropout_takes_the_same_units_at_every_step():
    layer = L.SimpleRNN(
        8, None, kernel_initializer="identity", recurrent_initializer="identity",
        recurrent_dropout=0.5, return_sequences=True,
    )  # fmt: skip
    outputs = layer(np.ones((4, 3, 8)), training=True).numpy()
    assert set(map(tuple, outputs.transpose(0, 2, 1).reshape(-1, 3))) == {(1, 1, 1), (1, 3, 7)}


def test_summary():
    lines = []
    model = keras.Sequential([L.Dense(400, name="wide"), L.BatchNormalization()], name="net")
    model(ROWS)
    model.summary(print_fn=lines.append)
    assert lines[3].split() == ["wide", "(Dense)", "(None,", "400)", "1,600"]
    assert lines[-3:] == [
        "Total params: 3,200",
        "Trainable params: 2,400",
        "Non-trainable params: 800",
    ]


def test_nothing_outlives_a_model():
    gc.collect()
    count = len(masking.masks), len(masking.logits["softmax"])
    model = keras.Sequential(
        [keras.Input((2,)), L.Embedding(3, 2, mask_zero=True), L.GRU(2), L.Dense(2, "softmax")]
    )
    tf.function(model)(np.ones((1, 2)))
    reference = weakref.ref(model.layers[0])
    del model
    gc.collect()
    assert reference() is None
    assert (len(masking.masks), len(masking.logits["softmax"])) <= count


@pytest.mark.parametrize(
    ("name", "stddev"),
    [
        ("glorot_uniform", (2 / 300) ** 0.5),
        ("glorot_normal", (2 / 300) ** 0.5),
        ("he_normal", (2 / 200) ** 0.5),
        ("he_uniform", (2 / 200) ** 0.5),
        ("lecun_normal", (1 / 200) ** 0.5),
        ("orthogonal", (1 / 200) ** 0.5),
        ("random_normal", 0.05),
        ("uniform", 0.05 / 3**0.5),
    ],
)
def test_initializers_have_their_spread(name, stddev):
    seeded = type(keras.initializers.get(name))(seed=3)
    assert np.std(seeded((200, 100))) == pytest.approx(stddev, rel=0.03)
    close(seeded((2, 2)), seeded((2, 2)))
