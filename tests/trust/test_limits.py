"""Long programs, long runs and huge tensors. MINITF_FULL_SIZE=1 runs them at their full sizes."""

import gc
import os
import tracemalloc
import weakref

import numpy as np
import pytest

import minitf as tf
from minitf.compiler import plan_cache
from minitf.core import trace_cache
from minitf.v1.compat import v1

from . import processes

FULL_SIZE = bool(os.environ.get("MINITF_FULL_SIZE"))
CHAIN = 100_000 if FULL_SIZE else 3000  # which is still past Python's limit on recursion


def chain(x):
    for _ in range(CHAIN // 2):
        x = x * np.float64(1.00001) + 1
    return x


def chain_gradient(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = chain(x)
    return tape.gradient(y, x)


def chain_gradient_in_session(value):
    with v1.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float64, [])
        return session.run(v1.gradients(chain(x), x)[0], {x: value.numpy()})


@pytest.mark.parametrize(
    "mode",
    [
        lambda: chain_gradient,
        lambda: tf.function(chain_gradient),
        lambda: chain_gradient_in_session,
    ],
)
def test_a_long_chain_differentiates(mode):
    gradient = mode()(tf.constant(1.0, tf.float64))
    assert float(gradient) == pytest.approx(1.00001 ** (CHAIN // 2), rel=1e-10)


def growth(work):
    """The bytes that are still held after `work`, by Python and by NumPy."""
    gc.collect()
    tracemalloc.start()
    try:
        work()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def eager_step():
    w, x, optimizer = tf.Variable(tf.ones([3, 2])), tf.ones([4, 3]), tf.optimizers.Adam()

    def step(number):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(x @ w - number))
        optimizer.apply_gradients([(tape.gradient(loss, w), w)])
        return loss

    return step


def function_step():
    step = tf.function(eager_step())
    return lambda number: step(np.array(number, np.float32))


def session_step():
    with v1.Graph().as_default():
        w, number = v1.Variable(tf.ones([3, 2])), v1.placeholder(tf.float32, [])
        loss = tf.reduce_mean(tf.square(w - number))
        train, session = v1.train.AdamOptimizer().minimize(loss), v1.Session()
        session.run(v1.global_variables_initializer())
    return lambda value: session.run([train, loss], {number: value})


def keras_step():
    model, x = tf.keras.Sequential([tf.keras.layers.Dense(2)]), np.ones((4, 3), np.float32)
    model.compile("adam", "mse")
    return lambda value: model.train_on_batch(x, x[:, :2] * value)


@pytest.mark.parametrize("make", [eager_step, function_step, session_step, keras_step])
def test_memory_stays_flat_over_many_steps(make):
    step = make()

    def steps(count):
        for number in range(count):
            step(number % 100 / 7)

    steps(200)
    assert growth(lambda: steps(1_000_000 if FULL_SIZE else 3000)) < 10_000


@tf.custom_gradient
def halved_gradient(x):
    return x + 0, lambda gradient: gradient * tf.ones_like(x) / 2


def through_tensor_array(x):
    return tf.TensorArray(x.dtype, 1).write(0, x).read(0)


@pytest.mark.parametrize(
    "layer",
    [
        tf.tanh,
        halved_gradient,
        through_tensor_array,
        lambda x: tf.nn.dropout(x, 0.5),
        lambda x: tf.py_function(lambda y: y * x, [x], x.dtype),
        lambda x: tf.map_fn(lambda row: row * x[0], x),
        lambda x: tf.function(lambda: x * x)(),
        lambda x: tf.function(lambda y: tf.cond(y[0, 0] > 0, lambda: x * y, lambda: x))(x),
        lambda x: next(iter(tf.data.Dataset.from_tensors(x).map(lambda y: y * x))) * x,
    ],
)
@pytest.mark.parametrize("wrap", [lambda step: step, lambda step: tf.function(step)])
def test_no_cache_keeps_a_finished_step_s_tensors(layer, wrap):
    """A store of plans that did so would hold far more than it counts."""

    def step():
        x = tf.constant(np.ones((2, 50_000), np.float32))

        def gradient():
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = tf.reduce_sum(layer(x))
            return tape.gradient(y, x)

        wrap(gradient)()
        return weakref.ref(x.array)

    arrays = [step() for _ in range(12)]
    gc.collect()
    assert [array() is None for array in arrays] == [True] * 12


def dense_step(x, w):
    with tf.GradientTape() as tape:
        tape.watch(w)
        loss = tf.reduce_mean(tf.nn.softmax(tf.tanh(x @ w) + tf.zeros_like(x)))
    return tape.gradient(loss, w)


def in_session(step):
    with v1.Graph().as_default():
        x = v1.placeholder(tf.float32, [None, 4])
        result, session = step(x, tf.ones([4, 4])), v1.Session()
    return lambda batch, w: session.run(result, {x: batch})


BY_BATCH_SIZE = {
    "eager": lambda: dense_step,
    "function": lambda: tf.function(dense_step),
    "signature": lambda: tf.function(dense_step, [tf.TensorSpec([None, 4]), tf.TensorSpec([4, 4])]),
    "session": lambda: in_session(dense_step),
    "python steps": lambda: in_session(
        lambda x, w: dense_step(tf.boolean_mask(x, x[:, 0] > 0) % 2, w)
    ),
}


@pytest.mark.filterwarnings("ignore:.*traced again")
@pytest.mark.parametrize("mode", BY_BATCH_SIZE)
def test_plans_for_ever_new_batch_sizes_stay_within_their_bound(mode, monkeypatch):
    """Measured against real memory, so this also shows that plans own up to their sizes."""
    if not FULL_SIZE:
        monkeypatch.setattr(plan_cache, "MAX_PLAN_BYTES", 200_000)
        monkeypatch.setattr(trace_cache, "MAX_NODES", 2000)
    step, w = BY_BATCH_SIZE[mode](), tf.ones([4, 4])

    def steps(sizes):
        for rows in sizes:
            step(np.ones((rows, 4), np.float32), w)

    sizes = range(1, 6000 if FULL_SIZE else 40)
    steps(sizes[:3])
    plan_cache.forget_plans()
    traces = trace_cache.MAX_NODES * 40 * (mode == "function")  # these have a bound of their own
    assert growth(lambda: steps(sizes)) < plan_cache.MAX_PLAN_BYTES + traces


def test_an_impossible_allocation_is_refused_and_harms_nothing():
    """Under a limit on address space, since some systems promise any amount of memory."""
    pytest.importorskip("resource")
    program = """
        import resource, numpy as np, minitf as tf
        from minitf.compat import v1

        resource.setrlimit(resource.RLIMIT_AS, (16 << 30, 16 << 30))
        column, row, w = tf.ones([500_000, 1]), tf.ones([1, 500_000]), tf.Variable(1.0)

        def in_session():
            with v1.Graph().as_default():
                x = v1.placeholder(tf.float32, [None, 1])
                return v1.Session().run(x * tf.transpose(x), {x: column.numpy()})

        attempts = [
            lambda: tf.zeros([10**6, 10**6, 10**6]),
            lambda: tf.zeros([2**62, 2**62, 0])[1:] + tf.zeros([2**39]),
            lambda: tf.ones([10**6, 10**5]),
            lambda: tf.range(2**38),
            lambda: tf.eye(500_000),
            lambda: tf.random.normal([10**6, 10**5]),
            lambda: tf.Variable(tf.zeros([10**6, 10**5])),
            lambda: column + row,
            lambda: column @ row,
            lambda: tf.cast(column, tf.float16) + tf.cast(row, tf.float16),
            lambda: tf.broadcast_to(tf.constant(1, tf.float16), [10**6, 10**5]),
            lambda: tf.tile(column, [1, 500_000]),
            lambda: tf.constant(np.broadcast_to(np.float32(1), (10**6, 10**5))),
            tf.function(lambda: (w.assign_add(1), column * row * w)),
            tf.function(lambda: tf.reduce_sum(tf.transpose(column * row * w) @ column)),
            in_session,
        ]
        for number, attempt in enumerate(attempts):
            try:
                attempt()
                print(number, "was not refused")
            except tf.errors.ResourceExhaustedError:
                pass
            except Exception as error:
                print(number, repr(error))
        print(float(w + tf.reduce_sum(row)))
    """
    assert processes.run(program) == "500001.0"


@pytest.mark.skipif(not FULL_SIZE, reason="needs 12 GB of memory")
def test_more_than_two_billion_values():
    size = 2**31 + 40
    x = tf.concat([tf.zeros([size - 2], tf.uint8), np.uint8([7, 3])], 0)
    assert x.shape == (size,) and int(tf.size(x, tf.int64)) == size
    for measure in (tf.size, tf.shape, lambda x: tf.argmax(x, output_type=tf.int32)):
        with pytest.raises(tf.errors.InvalidArgumentError):  # it does not fit an int32
            measure(x)
    assert (int(tf.reduce_sum(x)), int(tf.argmax(x)), int(x[-2])) == (10, size - 2, 7)
    assert tf.gather(x, [size - 1, size - 2]).numpy().tolist() == [3, 7]
    assert (x[::-1] + 1)[:3].numpy().tolist() == [4, 8, 1]
    pairs = tf.reshape(x, [-1, 8])
    assert tf.reduce_max(pairs, 0).numpy().tolist() == [0] * 6 + [7, 3]
    assert int(tf.transpose(pairs)[6, -1]) == 7
    mean = tf.function(lambda x: tf.reduce_mean(tf.cast(x, tf.float32)))
    assert float(mean(x)) == pytest.approx(10 / size)
    ones = tf.function(lambda x: tf.reduce_sum(tf.cast(x < 9, tf.float32)))
    assert float(ones(x)) == pytest.approx(size)
