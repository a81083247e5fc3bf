"""Optimizers, beyond TensorFlow's recorded numbers in conformance/*_training.jsonl."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minitf as tf
import minitf.v1 as v1
from minitf.compiler import plan_cache as compiler
from minitf.compiler.passes import stages
from minitf.compiler.plan import split
from minitf.v2 import optimizers

START = np.float32([1.0, -2.0, 0.5])
MAKERS = {
    "nesterov": lambda: optimizers.SGD(0.01, 0.9, True),
    "adam": lambda: optimizers.Adam(0.1, clipvalue=2.0),
    "adamw": lambda: optimizers.AdamW(optimizers.schedules.InverseTimeDecay(0.1, 2, 0.5)),
    "nadam": lambda: optimizers.Nadam(0.1),
    "1.x adam": lambda: v1.train.AdamOptimizer(0.1),
    "1.x rmsprop": lambda: v1.train.RMSPropOptimizer(0.1),
}


def step_for(optimizer, w):
    return lambda: optimizer.apply_gradients([(w * w * w, w)])


def descend(optimizer, w, steps=5, wrap=lambda step: step):
    step = wrap(step_for(optimizer, w))
    for _ in range(steps):
        step()
    return w.numpy()


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_eager_and_traced_steps_agree_to_the_bit(make):
    eager = descend(make(), tf.Variable(START))
    assert not np.array_equal(eager, START)
    np.testing.assert_array_equal(descend(make(), tf.Variable(START), wrap=tf.function), eager)


def test_a_session_agrees_with_eager_steps():
    with v1.Graph().as_default(), v1.Session() as session:
        w = v1.Variable(START)
        step = step_for(v1.train.AdamOptimizer(0.1), w)()
        session.run(v1.global_variables_initializer())
        for _ in range(5):
            session.run(step)
        result = session.run(w)
    np.testing.assert_array_equal(result, descend(v1.train.AdamOptimizer(0.1), tf.Variable(START)))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float16", 1e-2)])
def test_adam_follows_the_paper(dtype, tolerance):
    w, m, v = START.astype(np.float64), 0, 0
    for t in range(1, 6):
        m, v = 0.5 * m + 0.5 * w**3, 0.75 * v + 0.25 * w**6
        w = w - 0.125 * (m / (1 - 0.5**t)) / np.sqrt(v / (1 - 0.75**t))
    result = descend(optimizers.Adam(0.125, 0.5, 0.75, 0.0), tf.Variable(START.astype(dtype)))
    np.testing.assert_allclose(result, w, atol=tolerance)


def test_later_eager_steps_plan_nothing():
    optimizer, w = optimizers.Adam(), tf.Variable(START)
    descend(optimizer, w, 1)
    revision, optimizer.learning_rate = optimizer.revision, 0.5
    made = compiler.Plans.made
    descend(optimizer, w)
    assert (compiler.Plans.made, optimizer.revision) == (made, revision)
    assert optimizer.iterations.numpy() == 6


def test_an_adam_step_is_one_call_for_its_rate_and_one_for_each_variable():
    optimizer, variables = optimizers.Adam(), [tf.Variable(START) for _ in range(3)]
    step = tf.function(lambda g: optimizer.apply([g] * 3, variables))
    subgraph = step.trace_for(tf.constant(START))[0].program.subgraph
    *_, (_, subgraph) = stages(subgraph, [x.spec for x in subgraph.inputs])
    (part,) = split(subgraph)
    assert [call.label for call in part.calls] == ["AdamRate"] + ["ApplyAdam"] * 3


def test_changed_settings_are_obeyed():
    optimizer, w = optimizers.SGD(1.0), tf.Variable(0.0)
    moves = []
    for name, value in [("lr", 1), ("lr", 2), ("clipvalue", 0.25), ("momentum", 0.5), ("lr", 2)]:
        setattr(optimizer, name, value)
        w.assign(0.0)
        optimizer.apply([tf.constant(-1.0)], [w])
        moves.append(float(w))
    assert moves == [1, 2, 0.5, 0.5, 0.75]


def test_a_rate_function_runs_at_every_eager_step():
    rates, w = iter([1.0, 2.0, 4.0]), tf.Variable(0.0)
    optimizer = optimizers.SGD(lambda: next(rates))
    for _ in range(3):
        optimizer.apply([tf.constant(-1.0)], [w])
    assert float(w) == 7


def test_an_edited_schedule_is_obeyed():
    schedule, w = optimizers.schedules.InverseTimeDecay(1.0, 1, 0.0), tf.Variable(0.0)
    optimizer = optimizers.SGD(schedule)
    for rate in (1.0, 1.0, 4.0):
        schedule.initial_learning_rate = rate
        optimizer.apply([tf.constant(-1.0)], [w])
    assert float(w) == 6


def test_a_keras_optimizer_in_a_session():
    with v1.Graph().as_default(), v1.Session() as session:
        w = v1.Variable(START)
        step = step_for(optimizers.Adam(0.1), w)()
        session.run(v1.global_variables_initializer())
        for _ in range(5):
            session.run(step)
        result = session.run(w)
    np.testing.assert_array_equal(result, descend(optimizers.Adam(0.1), tf.Variable(START)))


def test_old_spellings():
    optimizer, w = optimizers.SGD(lr=1, decay=1.0), tf.Variable(0.0)
    for _ in range(2):
        optimizer.minimize(lambda: -w, [w])
    assert float(w) == 1 + 1 / 2
    assert float(optimizer.lr) == 1 and len(optimizer.variables()) == 2


def test_every_gradient_is_read_before_any_update():
    a, b, optimizer = tf.Variable(1.0), tf.Variable(10.0), optimizers.SGD(1.0)
    seen = []
    for _ in range(3):  # the later steps take the cached path
        optimizer.apply_gradients([(b, a), (a, b)])
        seen.append((float(a), float(b)))
    assert seen == [(-9, 9), (-18, 18), (-36, 36)]


def test_tensors_read_earlier_do_not_change():
    optimizer, w = optimizers.SGD(1.0), tf.Variable(0.0)
    history = []
    for _ in range(3):
        history.append(w.read_value())
        optimizer.apply([tf.constant(-1.0)], [w])
    assert list(map(float, history)) == [0, 1, 2]


def test_one_optimizer_serves_two_lists_of_variables():
    optimizer, a, b = optimizers.SGD(1.0, 0.5), tf.Variable(0.0), tf.Variable(0.0)
    for w in (a, b, a, b, a):
        optimizer.apply([tf.constant(-1.0)], [w])
    assert (float(a), float(b)) == (1 + 1.5 + 1.75, 1 + 1.5)


@settings(max_examples=25)
@given(
    indices=st.lists(st.integers(0, 5), max_size=40),
    width=st.sampled_from([(), (3,), (2, 17)]),
    dtype=st.sampled_from(["float32", "float16"]),
)
def test_slices_update_only_their_rows_with_the_sum_of_repeats(indices, width, dtype):
    rows = np.random.default_rng(0).integers(-4, 5, (len(indices), *width)).astype(dtype)
    w, optimizer = tf.Variable(np.ones((6, *width), dtype)), v1.train.MomentumOptimizer(1.0, 0.5)
    optimizer.apply_gradients([(tf.ones_like(w), w)])
    optimizer.apply_gradients([(tf.IndexedSlices(rows, np.int32(indices)), w)])
    expected = np.zeros((6, *width))
    np.subtract.at(expected, np.int32(indices), rows)
    expected[sorted(set(indices))] -= 0.5
    np.testing.assert_array_equal(w.numpy(), expected)


def test_a_sparse_step_does_no_work_for_the_rest_of_the_table():
    table, optimizer = tf.Variable(np.zeros((100_000, 4), "float32")), optimizers.Adagrad()
    step = tf.function(lambda i: optimizer.minimize(lambda: tf.gather(table, i), [table]))
    subgraph = step.trace_for(tf.constant([1, 1, 7]))[0].program.subgraph
    *_, (_, subgraph) = stages(subgraph, [x.spec for x in subgraph.inputs])
    (part,) = split(subgraph)
    assert max(call.items for call in part.calls) <= 12


@pytest.mark.parametrize(
    "gradient",
    [
        lambda: tf.ones([2]),
        lambda: tf.IndexedSlices([1.0], [3]),
        lambda: tf.IndexedSlices([1.0], [-1]),
        lambda: tf.IndexedSlices([1.0, 1.0], [0]),
    ],
)
def test_a_gradient_that_does_not_fit_changes_nothing(gradient):
    optimizer, w = optimizers.Adagrad(), tf.Variable(START)
    with pytest.raises(tf.errors.InvalidArgumentError):
        optimizer.apply([gradient()], [w])
    np.testing.assert_array_equal(w.numpy(), START)
    assert optimizer.iterations.numpy() == 0


def test_no_gradients_names_the_variables_and_the_causes():
    w = tf.Variable(START, name="weights")
    with pytest.raises(ValueError, match=r"weights:0 \(3,\).*NumPy"):
        optimizers.SGD().minimize(lambda: tf.constant(w.numpy().sum()), [w])
    with v1.Graph().as_default():
        loss = v1.cast(v1.argmax(v1.Variable(START, name="weights")), v1.float32)
        with pytest.raises(ValueError, match=r"(?s)weights:0.*argmax"):
            v1.train.AdamOptimizer().minimize(loss)


def test_some_missing_gradients_warn():
    a, b = tf.Variable(1.0), tf.Variable(1.0, name="idle")
    with pytest.warns(UserWarning, match="idle"):
        optimizers.SGD(1.0).minimize(lambda: a * 1, [a, b])
    assert (float(a), float(b)) == (0, 1)


@pytest.mark.parametrize(
    "name", ["sgd", "adam", "adamw", "adamax", "nadam", "rmsprop", "adagrad", "adadelta", "ftrl"]
)
def test_a_config_makes_the_same_optimizer(name):
    schedule = optimizers.schedules.PiecewiseConstantDecay([2], [0.1, 0.01])
    original = type(optimizers.get(name))(schedule, clipvalue=1.5)
    other = optimizers.deserialize(optimizers.serialize(original))
    assert other.get_config() == original.get_config()
    assert other.clipvalue == 1.5 and float(other.learning_rate) == pytest.approx(0.1)


def test_a_deep_copy_carries_on_alone():
    optimizer, w = optimizers.Adam(0.1), tf.Variable(START)
    descend(optimizer, w)
    copies = copy.deepcopy((optimizer, w))
    np.testing.assert_array_equal(descend(*copies), descend(optimizer, w))


def test_an_optimizer_of_ones_own():
    class Signs(optimizers.Optimizer):
        def build(self, variables):
            super().build(variables)
            self.totals = [self.add_variable_from_reference(x, "total") for x in variables]

        def update_step(self, gradient, variable, learning_rate):
            total = self.totals[self._get_variable_index(variable)]
            self.assign_add(total, tf.sign(gradient))
            self.assign_sub(variable, learning_rate * total)

    for wrap in (lambda step: step, tf.function):
        assert descend(Signs(1.0), tf.Variable(10.0), 3, wrap) == 10 - 1 - 2 - 3


def test_options_that_are_not_supported_are_refused():
    with pytest.raises(NotImplementedError, match="gradient_accumulation_steps"):
        optimizers.Adam(gradient_accumulation_steps=2)
    with pytest.raises(TypeError, match="schedule"):
        optimizers.SGD(optimizers.schedules.CosineDecay(0.1, 5)).learning_rate = 0.3


class Momentum(tf.optimizers.legacy.Optimizer):
    """As one was written up to TensorFlow 2.10."""

    def __init__(self, learning_rate=0.1, momentum=0.5, name="Own", **kwargs):
        super().__init__(name, **kwargs)
        self._set_hyper("learning_rate", kwargs.get("lr", learning_rate))
        self._set_hyper("decay", self._initial_decay)
        self._set_hyper("momentum", momentum)

    def _create_slots(self, var_list):
        for var in var_list:
            self.add_slot(var, "speed")

    @tf.function
    def _resource_apply_dense(self, grad, var):
        speed, dtype = self.get_slot(var, "speed"), var.dtype.base_dtype
        speed.assign(speed * self._get_hyper("momentum", dtype) - self._decayed_lr(dtype) * grad)
        var.assign_add(speed)

    def _resource_apply_sparse(self, grad, var, indices, apply_state):
        rate = apply_state[var.device, var.dtype]["lr_t"]
        var.scatter_sub(tf.IndexedSlices(rate * tf.sign(grad), indices))

    def get_config(self):
        names = "learning_rate", "decay", "momentum"
        return super().get_config() | {x: self._serialize_hyperparameter(x) for x in names}


class LaterMomentum(tf.optimizers.Optimizer):
    """As one was written from TensorFlow 2.11 to 2.15."""

    def __init__(self, learning_rate=0.1, name="Own", **kwargs):
        super().__init__(name=name, **kwargs)
        self._learning_rate = self._build_learning_rate(learning_rate)

    def build(self, var_list):
        super().build(var_list)
        self.speeds = [
            self.add_variable_from_reference(model_variable=x, variable_name="m") for x in var_list
        ]

    def update_step(self, gradient, variable):
        speed = self.speeds[self._index_dict[self._var_key(variable)]]
        speed.assign(speed * 0.5 - self.learning_rate * gradient)
        self.assign(variable, variable + speed)


@pytest.mark.parametrize("kind", [Momentum, LaterMomentum])
def test_an_own_optimizer_for_keras_2_trains_like_the_built_in(kind):
    def losses(optimizer):
        model = tf.keras.Sequential([tf.keras.layers.Dense(1, kernel_initializer="ones")])
        model.compile(optimizer, "mse")
        return model.fit(np.ones((1, 1)), np.zeros(1), epochs=4, verbose=0).history["loss"]

    own = kind.from_config(kind().get_config())
    assert losses(own) == pytest.approx(losses(tf.optimizers.SGD(0.1, 0.5)), rel=1e-4)
    assert own.name == "Own" and own.iterations == 4


def test_an_own_optimizer_for_keras_2_gets_each_row_of_a_sparse_gradient_once():
    table = tf.Variable([0.0, 0.0, 0.0])
    Momentum(1.0).apply_gradients([(tf.IndexedSlices([1.0, 2.0, -4.0], [0, 0, 2]), table)])
    assert table.numpy().tolist() == [-1, 0, 1]


@pytest.mark.parametrize(
    ("pattern", "left"), [("^bias$", [0.9, 1]), ("dense", [0.9, 0.9]), ("dense/kernel", [1, 0.9])]
)
def test_names_exempt_from_weight_decay_in_either_keras_s_form(pattern, left):
    dense = tf.keras.layers.Dense(
        1, kernel_initializer="ones", bias_initializer="ones", name="dense"
    )
    dense.build((None, 1))
    adamw = tf.optimizers.AdamW(0.1, weight_decay=1.0)
    adamw.exclude_from_weight_decay(var_names=[pattern])
    adamw.apply_gradients([(tf.zeros_like(x), x) for x in dense.weights])
    assert [x.item() for x in dense.get_weights()] == pytest.approx(left)
