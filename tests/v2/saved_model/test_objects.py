"""Saving objects with their functions, and loading them without their code."""

import collections
import subprocess
import sys

import numpy as np
import pytest

import minitf as tf
from minitf.v2.saved_model.encoding import Unsavable

VECTOR, SCALAR = tf.TensorSpec([None], tf.float32), tf.TensorSpec([], tf.float32)


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(obj, **options):
        tf.saved_model.save(obj, tmp_path / "saved", **options)
        return tf.saved_model.load(tmp_path / "saved")

    return save_and_load


def module_of(**parts):
    module = tf.Module()
    vars(module).update(parts)
    return module


class Scaler(tf.Module):
    def __init__(self):
        self.scale = tf.Variable(2.0, name="scale")

    @tf.function
    def __call__(self, x, squared=False):
        return (x * x if squared else x) * self.scale

    @tf.function(input_signature=[SCALAR])
    def set(self, value):
        self.scale.assign(value)


class Halver(tf.Module):
    """A branch within a loop, a TensorArray and a custom gradient."""

    def __init__(self):
        self.rate, self.calls = tf.Variable(0.5), tf.Variable(0, trainable=False)

    @tf.function(input_signature=[VECTOR])
    def __call__(self, x):
        self.calls.assign_add(1)
        totals = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[])
        while tf.reduce_sum(x) > 1:
            if x[0] > 2:  # noqa: SIM108
                x = x * self.rate
            else:
                x = x * self.rate * self.rate
            totals = totals.write(totals.size(), tf.reduce_sum(x))
        return tenfold_gradient(totals.stack())


@tf.custom_gradient
def tenfold_gradient(x):
    return tf.identity(x), lambda dy: 10 * dy


def value_and_slope(function, variable):
    with tf.GradientTape() as tape:
        y = function(tf.constant([8.0, 1.0]))
    return [*y.numpy().tolist(), float(tape.gradient(y, variable))]


def test_a_fresh_process_runs_and_differentiates_branches_and_loops(tmp_path):
    halver = Halver()
    expected = value_and_slope(halver, halver.rate)
    tf.saved_model.save(halver, tmp_path)
    source = (
        "import sys, minitf as tf\n"
        "loaded = tf.saved_model.load(sys.argv[1])\n"
        "with tf.GradientTape() as tape:\n"
        "    y = loaded([8.0, 1.0])\n"
        "print(*loaded([8.0, 1.0]).numpy(), tape.gradient(y, loaded.rate).numpy())\n"
        "print(loaded.calls.numpy())"
    )
    command = [sys.executable, "-c", source, tmp_path]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert expected[:3] == [4.5, 2.25, 0.5625]
    np.testing.assert_allclose(list(map(float, done.stdout.split())), [*expected, 3])


def test_a_call_picks_the_trace_for_its_arguments(reloaded):
    scaler = Scaler()
    scaler(tf.constant(1.0)), scaler(tf.constant(1.0), True)
    scaler.__call__.get_concrete_function(VECTOR)
    loaded = reloaded(scaler)
    assert [loaded(3.0), loaded(tf.constant(3.0), squared=True)] == [6, 18]
    assert [len(loaded(np.ones(size))) for size in range(9)] == list(range(9))
    assert vars(loaded)["__call__"]._trace_count == 3
    with pytest.raises(ValueError, match=r"No trace of __call__.*\n.*squared"):
        loaded(tf.ones([2]), True)
    loaded.set(5)
    assert [loaded(1.0), scaler.scale.numpy(), loaded.scale.name] == [5, 2, "scale:0"]


def test_a_trace_for_one_size_is_not_used_for_another_inside_a_function(reloaded):
    module = module_of(mean=tf.function(lambda x: tf.reduce_sum(x) / x.shape[0]))
    module.mean(tf.ones([2]))
    loaded = reloaded(module)
    outer = tf.function(loaded.mean, [VECTOR])
    assert outer([1.0, 3.0]) == 2
    with pytest.raises(tf.errors.InvalidArgumentError):
        outer([1.0, 3.0, 5.0])


def test_the_loaded_function_has_the_same_graph(reloaded):
    module = Halver()
    loaded = vars(reloaded(module))["__call__"]
    graphs = [f.get_concrete_function().graph for f in (module.__call__, loaded)]
    before, after = ([node.type for node in graph.nodes] for graph in graphs)
    assert before == after


def test_a_loaded_object_is_trained_and_saved_again(reloaded):
    scaler = Scaler()
    signature = scaler.__call__.get_concrete_function(VECTOR)
    loaded, optimizer = reloaded(scaler, signatures=signature), tf.optimizers.SGD(0.25)

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum((loaded([1.0]) - 7) ** 2)
        variables = loaded.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))

    step(), step()
    again = reloaded(loaded)
    assert again([1.0]) == again.signatures["serving_default"](x=[1.0])["output_0"] == 5.75


def test_a_saved_training_step_goes_on_from_its_optimizers_state(reloaded):
    module = module_of(w=tf.Variable(1.0), optimizer=tf.optimizers.Adam(0.1))

    @tf.function
    def step():
        module.optimizer.apply_gradients([(2 * module.w, module.w)])
        return module.w.read_value()

    module.step = step
    step()
    loaded = reloaded(module)
    assert [loaded.step(), loaded.step()] == [step(), step()]


def test_containers_shared_parts_and_nested_arguments(reloaded):
    inner, pair = Scaler(), collections.namedtuple("Pair", "low high")
    untracked, constant = tf.Variable(10), tf.constant([b"a\xff", b""])

    @tf.function
    def mixed(data, *more, name="x", act=tf.nn.relu):
        return {name: pair(data["a"], act(more[0]) + untracked), "rest": [None, constant]}

    root = module_of(parts=[3, inner], named={"a": (inner.scale,), 4: inner}, mixed=mixed)
    inner.parent = root
    mixed({"a": tf.constant(1.0)}, tf.constant(-2))
    loaded = reloaded(root)
    assert loaded.parts[1] is loaded.named[4] and loaded.named[4].parent is loaded
    assert loaded.named["a"][0] is loaded.parts[1].scale
    found = loaded.mixed({"a": 4.0}, 5)
    assert (found["x"].low, found["x"].high, found["rest"][0]) == (4, 15, None)
    assert found["rest"][1].numpy().tolist() == [b"a\xff", b""]
    with pytest.raises(AttributeError, match=r"has no 'other'.*mixed"):
        _ = loaded.other


def test_ragged_and_sparse_arguments_and_results(reloaded):
    module = module_of(
        ragged=tf.function(lambda x: x * 2),
        sparse=tf.function(tf.sparse.to_dense, [tf.SparseTensorSpec([None], tf.int32)]),
    )
    module.ragged(tf.ragged.constant([[1], [2, 3]]))
    loaded = reloaded(module)
    assert loaded.ragged(tf.ragged.constant([[4, 5, 6, 7], []])).to_list() == [[8, 10, 12, 14], []]
    assert loaded.sparse(tf.SparseTensor([[1]], [5], [3])).numpy().tolist() == [0, 5, 0]


def test_a_function_that_makes_its_variables_when_traced(reloaded):
    class Lazy(tf.Module):
        w = None

        @tf.function(input_signature=[SCALAR])
        def __call__(self, x):
            self.w = tf.Variable(3.0) if self.w is None else self.w
            return x * self.w

    loaded = reloaded(Lazy())
    assert loaded(2.0) == 6 and loaded.w.numpy() == 3


def test_random_ops_start_over_and_generators_go_on(reloaded):
    generator = tf.random.Generator.from_seed(1)
    module = module_of(
        generator=generator,
        seeded=tf.function(lambda: tf.random.uniform([], seed=1)),
        drawn=tf.function(lambda: generator.normal([])),
    )
    first, _ = module.seeded(), module.drawn()
    loaded = reloaded(module)
    assert loaded.seeded() == first != loaded.seeded()
    assert loaded.drawn() == module.drawn()


def test_signatures(reloaded):
    named = tf.TensorSpec([None], tf.float32, "the/input")
    module = module_of(
        one=tf.function(lambda z, a: {"sum": z + a, "gap": z - a}, [named, SCALAR]),
        two=tf.function(lambda x: (x, x + 1)),
    )
    default = reloaded(module).signatures["serving_default"]
    assert default.structured_input_signature[1].keys() == {"the/input", "a"}
    assert default.structured_outputs["gap"] == tf.TensorSpec([None], tf.float32, "gap")
    assert default(**{"the/input": [5.0], "a": 2.0}) == {"sum": 7, "gap": 3}
    with pytest.raises(TypeError, match="takes the keywords"):
        default(a=1.0)
    given = {"two": module.two.get_concrete_function(SCALAR), "one": module.one}
    signatures = reloaded(module, signatures=given).signatures
    assert list(signatures) == ["two", "one"]
    assert signatures["two"](tf.constant(1.0)) == {"output_0": 1, "output_1": 2}
    assert not reloaded(Scaler()).signatures
    with pytest.raises(ValueError, match="get_concrete_function"):
        reloaded(module, signatures=module.two)


def test_the_variables_are_an_ordinary_checkpoint(tmp_path):
    scaler, other = Scaler(), Scaler()
    scaler.set(7.0)
    tf.saved_model.save(scaler, tmp_path)
    tf.train.Checkpoint(other).read(tmp_path / "variables" / "variables").assert_consumed()
    assert other.scale.numpy() == 7


@pytest.mark.parametrize("in_branch", [False, True])
def test_a_python_function_is_refused_at_the_save(tmp_path, in_branch):
    def python(x):
        return tf.reshape(tf.py_function(lambda y: y, [x], tf.float32), [])

    body = (lambda x: tf.cond(x > 0, lambda: python(x), lambda: x)) if in_branch else python
    with pytest.raises(Unsavable, match=r"py_function that was made at .*test_objects.py"):
        tf.saved_model.save(module_of(f=tf.function(body, [SCALAR])), tmp_path / "saved")
    assert not any(tmp_path.iterdir())


def test_only_an_object_can_be_saved(tmp_path):
    with pytest.raises(ValueError, match=r"attribute of a tf\.Module"):
        tf.saved_model.save(tf.function(lambda: 1), tmp_path)
