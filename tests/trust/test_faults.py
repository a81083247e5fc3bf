"""Threads, forks, Ctrl-C and exit."""

import gc
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minitf as tf
from minitf.compiler import plan_cache
from minitf.core.context import context
from minitf.kernels.runtime import recycled
from minitf.v1.compat import v1

from . import processes

THREADS = 8
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and CPU affinity")

# The start of a program whose steps are large enough to use the pool.
TRAINING = """
        import os, sys, time
        import numpy as np, minitf as tf

        w, x = tf.Variable(tf.ones([300, 300]) / 300), tf.ones([256, 300])
        step = tf.function(lambda: tf.reduce_sum(w.assign_sub(1e-6 * tf.matmul(x, x @ w, True))))
"""


def in_threads(work):
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(work, range(THREADS)))
    finally:
        sys.setswitchinterval(before)


def session_counter(size):
    with v1.Graph().as_default():
        total, amount = v1.Variable(tf.zeros([size])), v1.placeholder(tf.float32)
        update, session = total.assign_add(tf.fill([size], amount)), v1.Session()
    session.run(total.initializer)
    return lambda x: session.run(update, {amount: x}), lambda: session.run(total)


def eager_counter(size, wrap=lambda function: function):
    total = tf.Variable(tf.zeros([size]))
    add = wrap(lambda amount: total.assign_add(tf.fill([size], amount)).read_value())
    return add, total.numpy


@pytest.mark.parametrize("size", [3, 50_000])
@pytest.mark.parametrize(
    "counter", [eager_counter, lambda size: eager_counter(size, tf.function), session_counter]
)
def test_no_update_is_lost_among_threads(counter, size):
    add, total = counter(size)

    def work(_):
        seen = [add(np.float32(1)) for _ in range(50)]  # keeping them forces copies on write
        assert all(np.ptp(x) == 0 for x in seen), "a read saw half of an update"
        assert (np.diff([np.asarray(x)[0] for x in seen]) > 0).all()

    in_threads(work)
    assert (total() == 50 * THREADS).all()


def test_threads_can_trace_plan_and_drop_plans_at_once(monkeypatch):
    monkeypatch.setattr(plan_cache, "MAX_PLAN_BYTES", 100_000)
    w = np.random.default_rng(0).standard_normal((40, 40)).astype(np.float32)

    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.reduce_sum(tf.tanh(x @ w))
        return tape.gradient(y, x)

    batches = [tf.constant(np.resize(w, (rows, 40))) for rows in (1, 5, 64, 300, 700)]
    expected = [gradient(x).numpy() for x in batches]
    calls = [gradient, tf.function(gradient), tf.function(gradient, [tf.TensorSpec([None, 40])])]

    def work(thread):
        for turn in range(thread, thread + 45):
            np.testing.assert_array_equal(calls[turn % 3](batches[turn % 5]), expected[turn % 5])

    in_threads(work)


def test_threads_that_make_the_first_call_together_share_its_variables():
    made = []

    @tf.function
    def count():
        if not made:
            time.sleep(0.01)
            made.append(tf.Variable(0))
        made[0].assign_add(1)

    in_threads(lambda _: count())
    assert [int(variable) for variable in made] == [THREADS]


def small_model():
    layers = tf.keras.layers
    model = tf.keras.Sequential([layers.Input((4,)), layers.Dense(8, "relu"), layers.Dense(1)])
    model.compile("adam", "mse")
    return model, np.random.default_rng(0).standard_normal((64, 4)).astype(np.float32)


def test_threads_can_share_a_model():
    model, x = small_model()
    expected = model(x).numpy()
    for result in in_threads(lambda thread: model.predict(x, batch_size=8 + thread, verbose=0)):
        np.testing.assert_allclose(result, expected, atol=1e-6)
    in_threads(lambda _: [model.train_on_batch(x, x[:, :1]) for _ in range(20)])
    assert int(model.optimizer.iterations) == 20 * THREADS


@linux_only
def test_a_forked_child_trains_on_with_a_pool_of_its_own():
    program = """
        import threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # of fork among threads
        tf.config.threading.set_intra_op_parallelism_threads(3)
        step()
        threading.Thread(target=lambda: [x @ x[0, :, None] for _ in range(999)]).start()
        child = os.fork()
        if child:
            assert os.waitpid(child, 0)[1] == 0
        print([float(step()) for _ in range(20)][-1], float(tf.reduce_max(x * 3)), flush=True)
        if not child:
            os._exit(len(os.listdir("/proc/self/task")) < 3)
    """
    child, parent = processes.run(TRAINING + program).splitlines()
    assert child == parent


@pytest.mark.parametrize("ending", ["", "time.sleep(0.05)", "sys.exit(0)"])
def test_the_process_ends_cleanly_with_workers_alive(ending):
    program = f"""
        import threading
        tf.config.threading.set_intra_op_parallelism_threads(4)
        step()
        threading.Thread(target=lambda: [step() for _ in range(10**9)], daemon=True).start()
        print("done")
        {ending}
    """
    assert processes.run(TRAINING + program) == "done"


@linux_only
def test_the_pool_keeps_to_its_cores_and_sleeps_when_idle():
    program = """
        def tasks():
            return set(map(int, os.listdir("/proc/self/task")))

        step()
        assert tasks() == {os.getpid()}
        tf.config.threading.set_intra_op_parallelism_threads(3)
        tf.function(step.python_function)()
        assert len(tasks()) == 3 and all(os.sched_getaffinity(x) == {core} for x in tasks())
        time.sleep(0.3)
        before = time.process_time()
        time.sleep(0.3)
        print(time.process_time() - before)
    """
    pinning = """
        import os
        core = min(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {core})
    """
    assert float(processes.run(pinning + TRAINING + program)) < 0.01


def endless_fit():
    model, x = small_model()
    x = np.tile(x, (2000, 1))
    model.fit(x[:64], x[:64, :1], epochs=1, verbose=0)
    return (
        lambda: model.fit(x, x[:, :1], epochs=10**6, verbose=0),
        lambda: model.fit(x[:64], x[:64, :1], verbose=0).history["loss"],
    )


def endless_loop():
    @tf.function
    def count(limit):
        return tf.while_loop(lambda i: i < limit, lambda i: (i + 1,), (limit * 0,))[0]

    count(tf.constant(2, tf.int64))
    return lambda: count(tf.constant(2**60, tf.int64)), lambda: count(tf.constant(2, tf.int64))


def endless_steps():
    w, x = tf.Variable(tf.ones([200, 200])), tf.ones([200, 200])

    def steps(count):
        for _ in range(count):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.tanh(x @ w))
            w.assign_sub(tape.gradient(loss, w))
        return loss

    steps(20)
    return lambda: steps(10**9), lambda: steps(1)


@pytest.mark.skipif(os.name != "posix", reason="needs an interval timer")
@pytest.mark.parametrize("prepare", [endless_fit, endless_loop, endless_steps])
def test_ctrl_c_stops_within_a_second_and_leaves_things_usable(prepare):
    endless, brief = prepare()
    # The handler of Ctrl-C on a timer of CPU time, so that a busy machine cannot fail the test.
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for delay in (0.2, 0.02, 0.03, 0.05):
            start = time.process_time()
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, delay)
                endless()
            assert time.process_time() - start < delay + 1
            gc.collect()  # the traceback holds the interrupted frames
            assert tf.executing_eagerly() and np.isfinite(brief()).all() and not context.tapes
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def test_ctrl_c_while_a_result_is_allocated_is_still_ctrl_c(monkeypatch):
    def interrupted(shape, dtype):
        raise KeyboardInterrupt

    x = tf.ones([recycled.LARGE])
    monkeypatch.setattr(recycled, "empty", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tf.function(lambda x: x + x)(x)


def test_ctrl_c_in_the_first_compile_leaves_things_usable(tmp_path):
    """Numba cannot be imported again once its import has been cut short."""
    program = """
        import signal, sys, minitf as tf

        def press_ctrl_c(event, arguments):
            if event == "import" and arguments[0] == "numba.core.cpu" and not pressed:
                pressed.append(True)
                signal.raise_signal(signal.SIGINT)

        pressed = []
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(press_ctrl_c)
        try:
            tf.exp([0.0] * 17)
        except KeyboardInterrupt:
            print(tf.exp([0.0] * 17).numpy().sum())
    """
    assert processes.run(program, MINITF_CACHE_DIR=tmp_path) == "17.0"
