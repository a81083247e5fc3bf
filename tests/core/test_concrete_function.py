"""Which calls share a trace, and what one trace takes."""

import collections
import dataclasses

import pytest

import minitf as tf
from minitf.core import trace_cache


def test_the_same_arguments_give_the_same_object():
    double = tf.function(lambda a, times=2: a * times)
    concrete = double.get_concrete_function(tf.constant(1))
    assert concrete is double.get_concrete_function(a=tf.TensorSpec([], tf.int32), times=2)
    assert concrete is not double.get_concrete_function(tf.constant(1), 3)


def test_a_python_argument_may_be_left_out_but_not_changed():
    power = tf.function(lambda x, p: x**p).get_concrete_function(tf.TensorSpec([]), 2)
    assert float(power(3.0)) == float(power(tf.constant(3.0), p=2)) == 9
    with pytest.raises(TypeError, match=r"\(p\): 3 does not fit"):
        power(tf.constant(3.0), 3)
    with pytest.raises(TypeError, match="does not fit"):
        power(tf.constant(3))
    with pytest.raises(TypeError, match="missing"):
        power()


def test_a_variable_is_an_argument():
    first, second = tf.Variable(1.0), tf.Variable(10.0)
    bump = tf.function(lambda v, by: v.assign_add(by)).get_concrete_function(
        first, tf.constant(1.0)
    )
    assert [float(bump(v, 2.0)) for v in (first, second, first)] == [3, 12, 5]


def test_signatures_print():
    @tf.function
    def scale(x, by=2):
        return x * by

    concrete = scale.get_concrete_function(tf.TensorSpec([None]))
    assert concrete.structured_input_signature == ((tf.TensorSpec([None], name="x"), 2), {})
    assert "by (POSITIONAL_OR_KEYWORD): Literal[2]" in str(concrete)
    assert scale.pretty_printed_concrete_signatures() == str(concrete.function_type)
    assert repr(concrete).startswith("<ConcreteFunction (x: TensorSpec(shape=(None,)")


def test_its_graph_can_be_read():
    graph = tf.function(lambda a: a + a).get_concrete_function(tf.constant(1.0)).graph
    assert [node.input for node in graph.as_graph_def().node] == [[], ["a", "a"], ["add"]]
    assert isinstance(graph, tf.Graph)
    assert graph.get_operation_by_name("a").outputs[0] is graph.get_tensor_by_name("a:0")
    cube = tf.function(lambda x: x**3).get_concrete_function(tf.constant(2.0))
    assert [node.name for node in cube.graph.get_operations()] == ["x", "pow/y", "pow", "Identity"]
    assert cube.function_def.signature.input_arg[0].name == "x"


def test_a_call_takes_a_trace_of_unknown_sizes_that_it_fits():
    total = tf.function(lambda x: tf.reduce_sum(x))
    total.get_concrete_function(tf.TensorSpec([None]))
    assert [float(total(tf.ones([n]))) for n in (2, 3)] == [2, 3]
    assert total.experimental_get_tracing_count() == 1


def test_reduce_retracing_gives_up_the_sizes_that_change():
    total = tf.function(lambda x: tf.reduce_sum(x), reduce_retracing=True)
    assert [float(total(tf.ones([n, 2]))) for n in range(1, 6)] == [2, 4, 6, 8, 10]
    assert [x.inputs[0].shape for x in total.concrete_functions()] == [(1, 2), (None, 2)]


class Settings:
    k = 1.0


@dataclasses.dataclass
class Record:
    k: float = 1.0


@pytest.mark.parametrize("kind", [Settings, Record, tf.Module])
def test_a_changed_object_gives_no_stale_result(kind):
    config, scaled = type("Own", (kind,), {})(), tf.function(lambda config, x: x * config.k)
    for config.k in (1.0, 2.0, 1.0):
        assert float(scaled(config, tf.constant(5.0))) == 5 * config.k
    assert scaled.experimental_get_tracing_count() == 2
    concrete = scaled.get_concrete_function(config, tf.constant(5.0))
    config.k = 3.0
    with pytest.raises(TypeError):
        concrete(config, tf.constant(5.0))


def test_an_object_may_say_what_its_kind_is():
    class Fruit(Record):
        def __tf_tracing_type__(self, context):
            return "any fruit"

    weigh = tf.function(lambda fruit, x: x)
    concrete = weigh.get_concrete_function(Fruit(1.0), tf.TensorSpec([]))
    assert concrete is weigh.get_concrete_function(Fruit(2.0), tf.TensorSpec([]))
    assert float(concrete.inference_fn(tf.constant(3.0))) == 3  # given its tensors alone


def test_changed_containers_give_no_stale_result():
    frames, names = collections.deque([tf.constant(1.0)], maxlen=1), {"a"}
    weighted = tf.function(lambda frames, names: frames[0] * len(names))
    assert float(weighted(frames, names)) == 1
    frames.append(tf.constant(5.0))
    names.add("b")
    assert float(weighted(frames, names)) == 10


def test_what_a_function_does_to_its_argument_causes_no_new_trace():
    counter = Record(0)

    @tf.function
    def count(counter):
        counter.k += 1

    for _ in range(3):
        count(counter)
    assert counter.k == 1


def test_any_mapping_is_a_structure():
    total = tf.function(lambda parts: parts["a"] + parts["b"])
    assert [int(total(collections.UserDict(a=tf.constant(n), b=1))) for n in (1, 2)] == [2, 3]


def test_the_trace_that_made_a_variable_is_not_the_one_that_runs():
    made = []

    @tf.function
    def count():
        if not made:
            made.append(tf.Variable(0.0))
            made[0].assign_add(100.0)
        made[0].assign_add(1.0)

    count(), count()
    assert float(made[0]) == 2


@pytest.mark.filterwarnings("ignore:.*traced again")
def test_a_cycle_of_more_shapes_than_fit_still_finds_most_of_its_traces(monkeypatch):
    monkeypatch.setattr(trace_cache, "MAX_NODES", 51 * trace_cache.NODES_FOR_A_TRACE)
    same = tf.function(lambda n: n)
    for _ in range(2):
        before = same.experimental_get_tracing_count()
        assert [int(same(n)) for n in range(55)] == list(range(55))
    assert 5 <= same.experimental_get_tracing_count() - before < 25
