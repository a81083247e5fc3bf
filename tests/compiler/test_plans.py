"""Speed is tested by counting: plans made, kernels compiled, Python calls and allocations."""

import subprocess
import sys
import threading
import tracemalloc
import weakref

import numpy as np
import pytest

import minitf as tf
import minitf.v1 as v1
from minitf.compiler import ir, lowerings, memory, passes, plan, plan_cache, settings
from minitf.kernels.runtime import cache, threads, working


def network(widths, batch, seed=0):
    rng = np.random.default_rng(seed)
    weights = [tf.Variable(rng.normal(0, 0.1, s).astype("f4")) for s in zip(widths, widths[1:])]
    x = tf.constant(rng.normal(size=(batch, widths[0])).astype("f4"))

    def step(x):
        with tf.GradientTape() as tape:
            for w in weights:
                x = tf.tanh(x @ w + 0.1)
            loss = tf.reduce_mean(tf.square(x))
        for w, gradient in zip(weights, tape.gradient(loss, weights)):
            w.assign_sub(0.1 * gradient)
        return loss

    return tf.function(step), x, weights


def segment_of(function, *arguments):
    program = function.trace_for(*arguments)[0].program
    *_, (_, subgraph) = passes.stages(program.subgraph, [x.spec for x in program.subgraph.inputs])
    (part,) = plan.split(subgraph)
    return part


def trained(widths, batch):
    step, x, weights = network(widths, batch)
    return b"".join(value.numpy().tobytes() for value in [step(x), step(x), *weights])


def test_a_repeated_step_enters_native_code_once_and_allocates_only_its_result():
    step, x, _ = network([64, 64, 64], 512)
    step(x)
    events = []
    sys.setprofile(lambda frame, event, target: events.append((event, target)))
    step(x)
    sys.setprofile(None)
    assert [target.__name__ for event, target in events if event == "c_call"] == [
        "plan",
        "setprofile",
    ]
    tracemalloc.start()
    step(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000


def test_no_compile_depends_on_the_model():
    trained([64, 128, 64, 64], 512)  # a product has a kernel for each of a few widths of tile
    before = cache.address.cache_info().currsize
    trained([128, 64, 256, 64, 64, 64], 300)
    assert cache.address.cache_info().currsize == before


def test_an_eager_op_is_planned_once():
    x = tf.ones([3, 5, 7])
    x * x * x  # the first time, it runs without a table
    before = plan_cache.Plans.made
    x * x
    assert plan_cache.Plans.made == before


@pytest.mark.parametrize("name", settings.OPTIONAL)
def test_each_pass_can_be_switched_off(name):
    expected = trained([70, 90, 20], 300)
    with settings.switched_off(name):
        assert trained([70, 90, 20], 300) == expected


def test_results_are_the_same_bits_on_any_number_of_threads():
    results = set()
    try:
        for count in (1, 2, 3, 7):
            threads.set_count(count)
            settings.forget_plans()
            total = tf.reduce_sum(tf.sigmoid(tf.range(1_000_003.0) * 1e-6))
            results.add(trained([300, 500, 10], 257) + total.numpy().tobytes())
    finally:
        threads.set_count(0)
        settings.forget_plans()
    assert len(results) == 1


def test_an_elementwise_chain_is_one_step_of_blocks():
    chain = tf.function(lambda x: tf.tanh(x * x + 1) - x)
    with settings.switched_off("merge_chains"):
        (step,) = segment_of(chain, tf.ones([1000, 1000])).steps()
    assert len(step.calls) == 4
    assert step.block * 50 < step.items


def test_small_steps_never_wake_the_pool():
    step, x, _ = network([4, 10, 1], 50)
    assert not any(part.parallel for part in segment_of(step, x).steps())


def test_dead_common_and_constant_nodes_go():
    def wasteful(x):
        tf.exp(x)
        return tf.tanh(x) * (tf.constant(2.0) * 3) + tf.tanh(x) * 1

    labels = [call.label for call in segment_of(tf.function(wasteful), tf.ones([3])).calls]
    assert labels == ["Tanh", "Mul", "Add"]


def test_no_rewrite_loses_a_nan():
    f = tf.function(lambda x: [x * 0, x - x, tf.zeros([1, 1]) @ x[:, None]])
    assert all(np.isnan(y).all() for y in f(tf.constant([np.inf])))


def test_a_bad_index_stops_the_run_before_the_updates_after_it():
    steps = tf.Variable(0)

    @tf.function
    def pick(index):
        value = tf.gather([1.0, 2.0], index + 1)
        steps.assign_add(1)
        return value

    assert float(pick(tf.constant(0))) == 2
    with pytest.raises(tf.errors.InvalidArgumentError, match="Gather.*index 2 is not in"):
        pick(tf.constant(1))
    assert int(steps) == 1


def test_importing_is_silent_and_loads_neither_numba_nor_matplotlib():
    tf.constant([1.0]) + 1  # so that the cache is warm
    program = (
        "import sys, minitf as tf; tf.constant([1.0]) + 1;"
        "sys.exit(bool({'numba', 'matplotlib'} & set(sys.modules)))"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_a_first_value_may_come_through_a_python_step():
    with v1.Graph().as_default(), v1.Session() as session:
        v = v1.Variable(v1.sort(v1.random_uniform([3], 1, 2) + 1))
        session.run(v.initializer)
        assert (session.run(v) >= 2).all()


def _layers(x, weights):
    with tf.GradientTape() as tape:
        for w in weights:
            x = tf.tanh(x @ w + 1)
        loss = tf.reduce_mean(x * x)
    for w, gradient in zip(weights, tape.gradient(loss, weights)):
        w.assign_sub(gradient)
    return loss


def _training_step():
    rng = np.random.default_rng(0)
    weights = [tf.Variable(rng.normal(size=(8, 8)).astype(np.float32)) for _ in range(4)]
    return tf.function(lambda x: _layers(x, weights), [tf.TensorSpec([None, 8])]), weights


def test_one_copy_of_the_graph_gives_what_the_passes_give_one_by_one():
    trace, data = _training_step()[0].trace_for(tf.ones([5, 8]))
    graph, specs = trace.program.subgraph, trace.program.specs_of([*trace.captures, *data])
    *_, (_, slowly) = passes.stages(graph, specs)
    quickly = passes.optimise(passes.prune(graph), specs)
    assert [node.op for node in quickly.nodes] == [node.op for node in slowly.nodes]


def test_equal_nodes_are_lowered_once_and_give_the_same_bits(monkeypatch):
    def train():
        step, weights = _training_step()
        step(tf.ones([3, 8]))
        lowered.clear()
        step(tf.ones([5, 8]))
        return [w.numpy().tobytes() for w in weights]

    lowered, lower = [], lowerings.lower
    monkeypatch.setattr(
        lowerings, "lower", lambda node, *rest: lowered.append(node.op) or lower(node, *rest)
    )
    shared = train()
    assert lowered.count(ir.OPS["Tanh"]) == 1
    assert ir.OPS["AssignSub"] not in lowered
    monkeypatch.setattr("minitf.compiler.segment.lower_once", lambda memo, *rest: lower(*rest))
    assert train() == shared


def test_a_cycle_over_more_shapes_than_are_kept_still_finds_most_of_them(monkeypatch):
    double = tf.function(lambda x: x * 2, [tf.TensorSpec([None])])
    batches = [tf.constant(np.ones(size, np.float32)) for size in range(1, 101)]
    plan_cache.forget_plans()
    for x in batches:
        double(x)
    monkeypatch.setattr(plan_cache, "MAX_PLAN_BYTES", plan_cache.Plans.total_bytes * 9 // 10)
    plan_cache.forget_plans()
    for _ in range(3):
        before = plan_cache.Plans.made
        for x in batches:
            double(x)
    assert plan_cache.Plans.made - before < 50


def _counted_steps(x, weights):
    """With a loop that pauses, and a Python step between two segments."""
    x = tf.while_loop(lambda x: tf.reduce_max(x) > 0.5, lambda x: [x / 2], [x])[0]
    return _layers(tf.cast(tf.cast(x, tf.float16), tf.float32), weights)


@pytest.mark.parametrize("body", [_layers, _counted_steps])
def test_compressed_plans_hold_more_shapes_and_give_the_same_bits(body, monkeypatch):
    def two_epochs():
        plan_cache.forget_plans()
        weights = _training_step()[1]
        step = tf.function(lambda x: body(x, weights), [tf.TensorSpec([None, 8])])
        for _ in range(2):
            before = plan_cache.Plans.made
            held = [(step(tf.ones([n, 8])), weights[0].read_value()) for n in range(1, 30)]
        assert plan_cache.Plans.made == before
        return plan_cache.Plans.total_bytes, np.array([x for _, x in held]).tobytes()

    plain_bytes, plain_bits = two_epochs()
    monkeypatch.setattr(plan, "MANY_PLANS", 0)
    monkeypatch.setattr(plan_cache.Plans, "is_crowded", lambda: True)
    fewer_bytes, bits = two_epochs()
    assert bits == plain_bits and fewer_bytes < 0.8 * plain_bytes


@pytest.mark.parametrize("rows", [1, 8, 37, 256])
def test_a_step_gives_the_same_bits_whichever_shapes_came_before(rows):
    def after(sizes):
        step, weights = _training_step()
        start = [w.numpy() for w in weights]
        for size in (*sizes, rows):
            for w, values in zip(weights, start):
                w.assign(values)
            step(tf.reshape(tf.sin(tf.range(size * 8.0)), [size, 8]))
        return [w.numpy().tobytes() for w in weights]

    assert after([]) == after([8, 3]) == after([600, 1, 40])


def test_plans_that_outgrow_the_arena_share_one_block_until_they_rest(monkeypatch):
    monkeypatch.setattr(memory, "ARENA_BYTES", 0)
    monkeypatch.setattr(working, "_keeper", threading.Thread())
    monkeypatch.setattr(working, "IDLE_SECONDS", 0.5)
    step, x, _ = network([30, 40, 20], 70)
    step(x)
    block = weakref.ref(working._block)
    step(x)
    assert block() is working._block and block().size
    working._keeper.join(30)
    assert block() is None
