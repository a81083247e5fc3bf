"""Datasets and iterators in traced functions and in checkpoints."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minitf as tf

Dataset, Checkpoint = tf.data.Dataset, tf.train.Checkpoint


def taken(iterator, count):
    return [np.asarray(x).tolist() for x in itertools.islice(iterator, count)]


@tf.function
def total(elements):
    result = tf.constant(0, tf.int64)
    for x in elements:
        result += tf.reduce_sum(x)
    return result


def test_datasets_of_one_structure_share_a_trace():
    function = tf.function(total.python_function)
    datasets = [Dataset.range(count).batch(2) for count in (5, 0, 4, 5)]
    assert [int(function(x)) for x in datasets] == [10, 0, 6, 10]
    assert function.experimental_get_tracing_count() == 1


def test_a_loop_goes_on_from_where_an_iterator_is_and_leaves_it_where_it_stops():
    @tf.function
    def up_to_five(iterator):
        for x in iterator:
            if x == 5:
                break

    iterator = iter(Dataset.range(9))
    up_to_five(iterator)
    assert [next(iterator), total(iterator), total(iterator)] == [6, 15, 0]


def test_a_dataset_in_a_closure_starts_afresh_and_is_reshuffled_on_each_call():
    dataset = Dataset.range(20).shuffle(20, seed=1).batch(20)
    first = tf.function(lambda: next(iter(dataset)))
    orders = [first().numpy().tolist() for _ in range(2)]
    assert orders[0] != orders[1] and sorted(orders[0]) == sorted(orders[1]) == list(range(20))


def test_datasets_and_iterators_come_out_of_a_function():
    @tf.function
    def multiples(step):
        dataset = Dataset.range(3).map(lambda x: x * step)
        return dataset, iter(dataset)

    (twos, iterator), (threes, _) = (multiples(tf.constant(n, tf.int64)) for n in (2, 3))
    assert (taken(twos, 9), taken(threes, 9), len(twos)) == ([0, 2, 4], [0, 3, 6], 3)
    assert taken(iterator, 9) == [0, 2, 4]


def test_a_signature_of_a_dataset_with_reduce_and_cardinality():
    @tf.function(input_signature=[tf.data.DatasetSpec(tf.TensorSpec([], tf.int64))])
    def mean(dataset):
        return dataset.reduce(np.int64(0), lambda a, b: a + b) / dataset.cardinality()

    assert [mean(Dataset.range(5)), mean(Dataset.range(2, 4))] == [2, 2.5]


def test_an_optional_in_a_function():
    @tf.function
    def next_or_minus_one(iterator):
        optional = iterator.get_next_as_optional()
        return optional.get_value() if optional.has_value() else tf.constant(-1, tf.int64)

    iterator = iter(Dataset.range(2))
    assert [int(next_or_minus_one(iterator)) for _ in range(3)] == [0, 1, -1]
    with pytest.raises(tf.errors.InvalidArgumentError, match="no more elements"):
        iterator.get_next_as_optional().get_value()


def test_training_in_a_loop_over_a_dataset():
    w, optimizer = tf.Variable(0.0), tf.optimizers.SGD(0.25)

    @tf.function
    def epoch(dataset):
        for step, (x, y) in enumerate(dataset):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((w * x - y) ** 2)
            optimizer.apply_gradients([(tape.gradient(loss, w), w)])
            tf.debugging.assert_less(int(step), 2)

    epoch(Dataset.from_tensor_slices(([1.0, 1, 1], [4.0, 4, 4])).batch(2))
    assert w == 3


def test_a_python_loop_without_autograph_is_refused(monkeypatch):
    monkeypatch.setattr("minitf.v2.data.iterator.MOST_STEPS_TRACED", 9)
    with pytest.raises(TypeError, match="AutoGraph"):
        tf.function(total.python_function, autograph=False)(Dataset.range(3))


PIPELINES = [
    lambda: Dataset.range(7).shuffle(4).repeat().batch(3),
    lambda: Dataset.range(7).repeat().shuffle(9).map(lambda x: tf.py_function(abs, [x], tf.int64)),
    lambda: Dataset.range(7).shuffle(7).cache().shuffle(2).repeat(),
    lambda: Dataset.range(3).repeat().interleave(lambda x: Dataset.range(x + 3).shuffle(5), 2),
    lambda: Dataset.from_generator(lambda: range(9), tf.int32).filter(lambda x: x > 1).repeat(3),
    lambda: Dataset.sample_from_datasets([Dataset.range(99), Dataset.range(5).shuffle(5).repeat()]),
]


@pytest.fixture(scope="module", params=[None, 1])
def global_seed(request):
    tf.random.set_seed(request.param)


@pytest.mark.usefixtures("global_seed")
@pytest.mark.parametrize("make", PIPELINES)
@settings(max_examples=8)
@given(st.lists(st.integers(0, 16), min_size=3, max_size=3), st.booleans())
def test_an_iterator_resumes_at_the_same_element(tmp_path_factory, make, counts, is_anew):
    """Even with no seeds, after other readers, and from a checkpoint of a restored iterator."""
    path, dataset = tmp_path_factory.mktemp("iterator") / "c", make()
    taken(dataset, counts[0])
    iterator = iter(dataset)
    for count in counts[1:]:
        taken(iterator, count)
        Checkpoint(iterator=iterator).write(path)
        rest_of_pass = taken(iterator, 3)
        iterator = iter(make()) if is_anew else iterator
        Checkpoint(iterator=iterator).read(path).assert_consumed()
        assert taken(iterator, 3) == rest_of_pass


@pytest.mark.usefixtures("global_seed")
def test_later_epochs_are_shuffled_as_they_would_have_been(tmp_path):
    first, second = (Dataset.range(9).shuffle(9).repeat().as_numpy_iterator() for _ in range(2))
    taken(first, 12)
    Checkpoint(iterator=second).read(Checkpoint(iterator=first).write(tmp_path / "c"))
    assert taken(second, 40) == taken(first, 40)


def test_the_stored_version_1_position_still_resumes():
    """It was saved after one whole pass of the dataset, and then 7 elements of this iterator."""
    iterator = iter(Dataset.range(5).shuffle(5).repeat())
    Checkpoint(iterator=iterator).read(Path(__file__).parent / "samples" / "iterator_version_1")
    assert taken(iterator, 8) == [0, 4, 1, 3, 1, 2, 4, 0]


def test_resuming_does_not_compute_the_elements_that_it_skips(tmp_path):
    calls = []

    def noted(x):
        tf.py_function(calls.append, [x], [])
        return x

    iterator = iter(Dataset.range(100).map(noted).batch(2))
    taken(iterator, 40)
    state = Checkpoint(iterator=iterator)
    state.read(state.write(tmp_path / "c"))
    calls.clear()
    assert tf.function(lambda: next(iterator))().numpy().tolist() == calls == [80, 81]
