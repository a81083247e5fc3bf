"""Branches and loops as the compiler runs them: natively, with eager code's results."""

import _thread
import threading
import time

import numpy as np
import pytest

import minitf as tf
import minitf.v1 as v1
from minitf.compiler import loops, passes, plan, settings
from minitf.compiler.ir import Node
from minitf.compiler.plan_cache import Plans
from minitf.compiler.segment import Segment

RNG = np.random.default_rng(0)
X = RNG.normal(size=(7, 3))
W = RNG.normal(size=(3, 3)) / 2


def parts_of(function, *arguments):
    trace, data = function.trace_for(*arguments)
    program = trace.program
    specs = program.specs_of([*trace.captures, *data])
    return list(plan.split(passes.optimise(passes.prune(program.subgraph), specs)))


def is_one_table(function, *arguments):
    (part, *others) = parts_of(function, *arguments)
    return not others and type(part) is Segment and not any(x.on_pause for x in part.calls)


def rnn(x, w, n):
    state = tf.zeros([3], tf.float64)
    states = tf.TensorArray(tf.float64, 7)
    for i in tf.range(n):
        state = tf.tanh(x[i] + tf.linalg.matvec(w, state))
        states = states.write(i, state)
    return states.stack()


def branch_in_loop(x, w, n):
    total = x[0]
    for i in tf.range(n):
        if x[i, 0] > 0:
            total = tf.sin(total) * x[i]
        elif x[i, 1] > 0:
            total = tf.linalg.matvec(w, total * total)
    return total


def loop_in_branch(x, w, n):
    if n > 2:
        while tf.reduce_sum(x * x) < 1e3:
            x = x * (1.5 + tf.tanh(x @ w) ** 2)
    return x


def conditional_write(x, w, n):
    array = tf.TensorArray(tf.float64, 7, element_shape=[3])
    for i in tf.range(n):
        if x[i, 2] < 0.5:
            array = array.write(i, tf.exp(x[i]) * w[0] + array.read(tf.maximum(i - 1, 0)))
    return array.stack()


def nested_counts(x, w, n):
    total = tf.zeros([3], tf.float64)
    for row in x:
        for column in w:
            total = tf.sin(total + row * column)
    return total


def swapping(x, w, n):
    a, b = x[0], x[1]
    for _ in tf.range(n):
        a, b = b, tf.sin(a) * b + w[-1]
    return a * b


def columns_and_gathers(x, w, n):
    total = tf.constant(1.0, tf.float64)
    for i in tf.range(n):
        picked = tf.gather(x, [i, 0]) * w[:, -1 - i % 3]
        total = tf.sin(total) + tf.reduce_sum(picked * picked[::-1]) * x[i, 1]
    return total


def two_readers(x, w, n):
    array = tf.TensorArray(tf.float64, 7).unstack(x * x)
    total = array.read(0) * w[0]
    for i in tf.range(n):
        total = tf.sin(total) * array.read(i)
    for i in tf.range(n):
        if i % 2 == 0:
            total = tf.cos(total) + array.read(i) * total
    return total * array.stack()


def growing_array(x, w, n):
    array = tf.TensorArray(tf.float64, 0, dynamic_size=True).write(0, w[0])
    for row in x[:n]:
        array = array.write(array.size(), tf.sin(row * array.read(array.size() - 1)))
    return array.stack()


def triangle(x, w, n):
    total = w[0]
    for i in tf.range(n):
        for j in tf.range(i):
            total = tf.sin(total * x[j]) + x[i]
    return total


def uneven_batches(x, w, n):
    total = w[0]
    for start in tf.range(0, n, 3):
        batch = x[start : start + 3]
        total = tf.sin(total) * tf.reduce_sum(batch @ w, 0)
    return total


def growing_shape(x, w, n):
    def turn(i, rows):
        return i + 1, tf.concat([rows, tf.tanh(rows[-1:] @ w) * x[i]], 0)

    shapes = [[], [None, 3]]
    return tf.while_loop(lambda i, _: i < n, turn, (0, x[:1]), shapes)[1]


def joined_pieces(x, w, n):
    pieces = tf.TensorArray(tf.float64, n, infer_shape=False)
    for i in tf.range(n):
        pieces = pieces.write(i, tf.sin(x[: i + 1] @ w))
    return pieces.concat()


def switching(x, w, n):
    def turn(i, y):
        choices = [lambda: y * y, lambda: tf.tanh(y @ w), lambda: tf.sin(y) + x]
        return i + 1, tf.switch_case(i % 4, choices)

    return tf.while_loop(lambda i, _: i < n, turn, (0, x / 3))[1]


NATIVE = [rnn, branch_in_loop, loop_in_branch, conditional_write, nested_counts, swapping]
NATIVE += [columns_and_gathers, two_readers, switching]
OTHERS = [growing_array, triangle, uneven_batches, growing_shape, joined_pieces]


def derivatives(function, order):
    def differentiated(x, w, n):
        with tf.GradientTape() as tape:
            tape.watch([x, w])
            results = derivatives(function, order - 1)(x, w, n)
            loss = tf.add_n([tf.reduce_sum(tf.sin(y)) for y in results])
        return list(map(tf.convert_to_tensor, tape.gradient(loss, [x, w], None, "zero")))

    return differentiated if order else lambda *arguments: [function(*arguments)]


def assert_same(found, expected):
    for got, want in zip(found, expected, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("order", [0, 1, 2])
@pytest.mark.parametrize("function", NATIVE + OTHERS)
def test_values_and_derivatives_are_the_eager_ones(function, order):
    eager = derivatives(function, order)
    x, w = tf.constant(X), tf.constant(W)
    traced = tf.function(eager)
    for count in 7, 2:
        assert_same(traced(x, w, tf.constant(count)), eager(x, w, count))
    assert_same(traced(x, w, 5), eager(x, w, 5))
    vague = [tf.TensorSpec([None, 3], tf.float64)] * 2 + [tf.TensorSpec([], tf.int32)]
    assert_same(tf.function(eager, vague)(x, w, 4), eager(x, w, 4))
    if function in NATIVE and order < 2:
        assert is_one_table(traced, x, w, tf.constant(7))


@pytest.mark.parametrize("function", [rnn, branch_in_loop, triangle])
def test_a_third_derivative(function):
    eager = derivatives(function, 3)
    arguments = tf.constant(X), tf.constant(W), tf.constant(3)
    assert_same(tf.function(eager)(*arguments), eager(*arguments))


@pytest.mark.parametrize("function", NATIVE + OTHERS)
def test_no_pass_changes_a_result(function):
    eager = derivatives(function, 1)
    arguments = tf.constant(X), tf.constant(W), tf.constant(6)
    with settings.switched_off():
        assert_same(tf.function(eager)(*arguments), eager(*arguments))


@pytest.mark.parametrize("function", [rnn, branch_in_loop, conditional_write, swapping])
def test_a_loop_may_take_no_turn(function):
    arguments = tf.constant(X), tf.constant(W), tf.constant(0)
    _, by_w = tf.function(derivatives(function, 1))(*arguments)
    assert not np.any(by_w)


def test_a_second_derivative_repeats_no_effect():
    runs = tf.Variable(0)

    @tf.function
    def derivatives(x):
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(x)
                y = x
                for _ in tf.range(2):
                    if x > 0:
                        runs.assign_add(1)
                        y = y * x * tf.random.uniform([], 1, 2)
            first = inner.gradient(y, x)
        return y, first, outer.gradient(first, x)

    y, first, second = derivatives(tf.constant(2.0))
    np.testing.assert_allclose([first, second], [3 * y / 2, 6 * y / 4], rtol=1e-6)
    assert runs == 2


def test_training_with_random_batches_and_an_optimizer_is_one_table():
    w = tf.Variable(np.zeros((3, 1)))
    losses = tf.Variable(np.zeros(400))
    optimizer = tf.optimizers.Adam(0.05)
    optimizer.build([w])
    x, y = tf.constant(X), tf.constant(X @ [[1.0], [-2.0], [0.5]])

    @tf.function
    def train(steps):
        for step in tf.range(steps):
            rows = tf.random.uniform([4], 0, 7, tf.int32, seed=1)
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((tf.gather(x, rows) @ w - tf.gather(y, rows)) ** 2)
            assert loss < 1e3
            optimizer.apply_gradients([(tape.gradient(loss, w), w)])
            losses[step].assign(loss)

    train(tf.constant(400))
    np.testing.assert_allclose(w.numpy().ravel(), [1, -2, 0.5], atol=1e-3)
    assert losses[0] > 0.1 > losses[-1]
    assert is_one_table(train, tf.constant(400))


def test_a_print_only_pauses_a_loop(capsys):
    total = tf.Variable([0.0, 0.0])
    seen = []

    @tf.function
    def count(n):
        for i in tf.range(n):
            total.assign_add([1.0, 2.0])
            if i % 2 == 0:
                tf.print("at", i, total)
                tf.py_function(lambda: seen.append(total.read_value()), [], [])

    count(tf.constant(4))
    assert capsys.readouterr().err == "at 0 [1 2]\nat 2 [3 6]\n"
    assert [x.numpy().tolist() for x in seen] == [[1, 2], [3, 6]]


def test_slices_of_one_length_are_planned_once_for_all_offsets():
    @tf.function
    def total(x, size):
        result = 0.0
        for start in tf.range(0, 1000, size):
            result += tf.reduce_sum(x[start : start + size])
        return result

    x = tf.ones([1000])
    before = Plans.made
    assert total(x, tf.constant(3)) == 1000
    assert Plans.made - before < 12


def test_a_list_grows_as_long_as_it_must():
    @tf.function
    def squares(n):
        array = tf.TensorArray(tf.int64, 0, dynamic_size=True)
        for i in tf.range(n):
            array = array.write(tf.cast(i, tf.int32), [i, i * i])
        return array.stack()

    first = squares(tf.constant(30_000, tf.int64))
    assert squares(tf.constant(2, tf.int64)).numpy().tolist() == [[0, 0], [1, 1]]
    np.testing.assert_array_equal(first[:, 1], np.arange(30_000) ** 2)


def collatz(limit):
    longest = 0
    for start in tf.range(1, limit):
        n, steps = tf.cast(start, tf.int64), 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        longest = tf.maximum(longest, steps)
    return longest


def test_a_loop_on_scalars_is_one_kernel_and_goes_on_after_a_pause():
    function = tf.function(collatz)
    assert function(tf.constant(100_000)) == 350
    (segment,) = parts_of(function, tf.constant(1))
    assert [call.label for call in segment.calls if call.target] == ["While"]
    with settings.switched_off("scalar_loops"):
        assert function(tf.constant(1000)) == 178


@pytest.mark.parametrize("shape", [[], [2]])
def test_an_error_stops_a_loop_and_keeps_what_was_done(shape):
    done = tf.Variable(tf.zeros(shape, tf.int32))

    @tf.function
    def walk(x, n):
        for i in tf.range(n):
            done.assign_add(x[i])

    with pytest.raises(tf.errors.InvalidArgumentError, match="slice index 3 of dimension 0"):
        walk(tf.ones([3, *shape], tf.int32), tf.constant(5))
    assert np.all(done.numpy() == 3)


def test_an_index_beyond_a_tensor_array_is_refused():
    @tf.function
    def fill(size, n):
        array = tf.TensorArray(tf.int32, size)
        for i in tf.range(n):
            array = array.write(i, i)
        return array.stack()

    for size in 3, tf.constant(3):
        with pytest.raises(tf.errors.InvalidArgumentError, match="no index 3"):
            fill(size, tf.constant(4))


def test_what_does_not_run_raises_nothing():
    @tf.function(input_signature=[tf.TensorSpec(None, x) for x in (tf.int32, tf.bool, tf.int32)])
    def first_or_zero(x, wanted, divisor):
        total = tf.cond(wanted, lambda: tf.reshape(x[0], []), lambda: 0)
        for _ in tf.range(tf.reshape(divisor, [])):
            total += tf.reshape(6 // divisor, [])
        return total

    assert first_or_zero(tf.zeros([0], tf.int32), tf.constant(False), tf.constant(0)) == 0


@pytest.mark.parametrize("start", [1.0, [1.0, 2.0]])
def test_ctrl_c_stops_an_endless_loop(start):
    def spin(x):
        return tf.while_loop(lambda x: tf.reduce_max(x) > 0, lambda x: [x * 1.0 + 0], [x])

    loop = tf.function(spin)
    loop(tf.constant(start) * 0)
    threading.Timer(0.1, _thread.interrupt_main).start()
    began = time.process_time()
    with pytest.raises(KeyboardInterrupt):
        loop(tf.constant(start))
    assert time.process_time() - began < 1


def test_threads_may_run_one_long_loop_at_once():
    @tf.function
    def count(x):
        for _ in tf.range(300_000):
            x += 1
        return x

    results = {}

    def run(start):
        results[start] = count(tf.constant([start, 0])).numpy().tolist()

    run(0)
    threads = [threading.Thread(target=run, args=[start]) for start in (1, 2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {start: [start + 300_000, 300_000] for start in range(3)}


def test_only_a_short_loop_whose_shapes_change_is_unrolled():
    def loops_in(function, turns):
        traced = tf.function(function)
        arguments = tf.constant(X), tf.constant(W), turns
        graph = traced.get_concrete_function(*arguments).graph
        assert "While" in [node.type for node in graph.get_operations()]
        parts = parts_of(traced, *arguments)
        return any(type(x) is Node or any(c.target for c in getattr(x, "calls", ())) for x in parts)

    assert loops_in(swapping, 2)
    assert not loops_in(growing_shape, 5)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loops, "MAX_UNROLLED_NODES", 10)
        assert loops_in(growing_shape, 5)


def test_a_fed_constant_steers_a_branch_and_a_loop():
    with v1.Graph().as_default(), v1.Session() as session:
        flag, x, count = map(v1.constant, (False, 1.0, 2))
        branch = v1.cond(flag, lambda: x * 2, lambda: x * 3)
        turns = v1.while_loop(lambda i: i < count, lambda i: i + 1, [0])
        assert session.run([branch, turns]) == [3, 2]
        assert session.run([branch, turns], {flag: True, count: 5}) == [2, 5]


def test_a_branch_may_ask_whether_a_variable_has_a_value():
    with v1.Graph().as_default(), v1.Session() as session:
        variable = v1.Variable(2.0)
        value = v1.cond(v1.is_variable_initialized(variable), lambda: variable + 1, lambda: -1.0)
        assert session.run(value) == -1
        session.run(variable.initializer)
        assert session.run(value) == 3


def test_a_loop_over_a_dataset_may_train_a_layer_that_takes_moments():
    layer = tf.keras.layers.BatchNormalization(momentum=0.0)
    layer.build([None, 1])

    @tf.function
    def run(dataset):
        for batch in dataset:
            layer(batch, training=True)

    run(tf.data.Dataset.from_tensor_slices(np.float32([[1], [2], [3], [5], [7]])).batch(3))
    assert layer.moving_mean.numpy().tolist() == [6]
