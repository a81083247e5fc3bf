"""tf.data. TensorFlow's own answers are in conformance/v2_data.jsonl and v1_data.jsonl."""

import collections
import gc
import gzip
import tracemalloc
import warnings
import weakref
from types import MappingProxyType

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minitf as tf
import minitf.v1 as v1
from minitf.v2.data import chunks

Dataset = tf.data.Dataset


def listed(dataset):
    return [np.asarray(x).tolist() for x in dataset.as_numpy_iterator()]


def one_by_one(count):
    return Dataset.from_generator(lambda: range(count), tf.int64, ())


def groups(xs, n):
    return [xs[at : at + n] for at in range(0, len(xs), n)]


# Each transformation, and what it does to a list.
STAGES = [
    (lambda d, n: d.take(3 * n), lambda xs, n: xs[: 3 * n]),
    (lambda d, n: d.skip(n), lambda xs, n: xs[n:]),
    (lambda d, n: d.repeat(n % 3), lambda xs, n: xs * (n % 3)),
    (lambda d, n: d.shard(n, n - 1), lambda xs, n: xs[n - 1 :: n]),
    (lambda d, n: d.map(lambda x: x + n), lambda xs, n: [x + n for x in xs]),
    (lambda d, n: d.filter(lambda x: x % n == 0), lambda xs, n: [x for x in xs if x % n == 0]),
    (lambda d, n: d.batch(n).unbatch(), lambda xs, n: xs),
    (lambda d, n: d.batch(n).batch(1).unbatch().unbatch(), lambda xs, n: xs),
    (lambda d, n: d.batch(n).map(tf.reduce_sum), lambda xs, n: list(map(sum, groups(xs, n)))),
    (
        lambda d, n: d.batch(3).rebatch(n).map(tf.reduce_max),
        lambda xs, n: list(map(max, groups(xs, n))),
    ),
    (lambda d, n: d.cache(), lambda xs, n: xs),
    (lambda d, n: d.concatenate(d.take(n)), lambda xs, n: xs + xs[:n]),
    (
        lambda d, n: Dataset.zip(d, d.skip(n)).map(tf.subtract),
        lambda xs, n: [a - b for a, b in zip(xs, xs[n:])],
    ),
    (
        lambda d, n: d.window(2, n).flat_map(lambda window: window),
        lambda xs, n: [x for at in range(0, len(xs), n) for x in xs[at : at + 2]],
    ),
]
SOURCES = [Dataset.range, one_by_one, lambda n: Dataset.from_tensor_slices(np.arange(n))]


@given(
    st.sampled_from(SOURCES),
    st.integers(0, 80),
    st.lists(st.tuples(st.sampled_from(STAGES), st.integers(1, 7)), max_size=4),
    st.integers(1, 9),
)
def test_any_pipeline_does_what_lists_do(source, count, stages, size):
    dataset, expected = source(count), list(range(count))
    for (transform, on_list), number in stages:
        dataset, expected = transform(dataset, number), on_list(expected, number)
    assert listed(dataset) == expected
    assert listed(dataset.batch(size)) == groups(expected, size)
    assert int(dataset.cardinality()) in (len(expected), tf.data.UNKNOWN_CARDINALITY)


@given(st.integers(0, 120), st.integers(1, 50), st.integers(1, 99))
def test_shuffle_picks_from_its_buffer_however_the_elements_arrive(count, buffer, seed):
    first, *others = [listed(source(count).shuffle(buffer, seed)) for source in SOURCES]
    assert sorted(first) == list(range(count))
    assert all(value < place + buffer for place, value in enumerate(first))
    assert others == [first, first]


def test_a_batch_is_one_gather_even_with_a_map_before_the_shuffle(monkeypatch):
    taken, take = [], chunks.Arrays.take
    monkeypatch.setattr(chunks.Arrays, "take", lambda *a: taken.append(len(a[1])) or take(*a))
    images, labels = np.arange(3000, dtype=np.uint8).reshape(1000, 3), np.arange(1000)
    dataset = Dataset.from_tensor_slices((images, labels))
    dataset = dataset.map(lambda x, y: (tf.cast(x, tf.float32) / 2, y))
    for x, y in dataset.repeat().shuffle(300).batch(128).take(20):
        np.testing.assert_array_equal(x, images[y] / 2)
    assert taken == [128] * 20


def test_a_map_is_traced_once_and_its_random_ops_draw_for_each_element():
    calls = []
    dataset = Dataset.range(20).map(
        lambda x: calls.append(x) or tf.random.uniform([], dtype="float64")
    )
    assert len(set(listed(dataset.repeat(2)))) == 40
    assert len(calls) == 1


def test_a_map_reads_a_variable_for_each_element():
    scale = tf.Variable(1.0)
    iterator = iter(Dataset.from_tensor_slices([1.0, 2.0]).map(lambda x: x * scale))
    first = next(iterator)
    scale.assign(10.0)
    assert (first, next(iterator)) == (1, 20)


def doubled_if_odd(x):
    if x % 2 == 1:
        return tf.stack([x, x])
    return tf.stack([x])


@pytest.mark.parametrize("function", [doubled_if_odd, tf.function(doubled_if_odd)])
def test_a_map_may_branch_in_python(function):
    dataset = Dataset.range(4).map(function)
    assert dataset.element_spec == tf.TensorSpec([None], tf.int64)
    assert listed(dataset) == [[0], [1, 1], [2], [3, 3]]
    assert listed(Dataset.range(9).filter(lambda x: x > 2 and x < 5)) == [3, 4]


def test_a_loop_over_a_dataset_in_a_function_runs_once_on_every_call():
    calls = tf.Variable(0)

    @tf.function
    def total(values):
        calls.assign_add(1)
        result = 0.0
        for batch in Dataset.from_tensor_slices(values).map(lambda x: x * values[0]).batch(2):
            result += tf.reduce_sum(batch)
        return result

    assert total(tf.constant([1.0, 2.0, 3.0])) == 6
    assert total(tf.constant([2.0, 2.0, 3.0])) == 14
    assert calls == 2
    assert total.experimental_get_tracing_count() == 1


def test_a_function_keeps_the_python_values_that_it_was_traced_with():
    rows = Dataset.from_tensor_slices(([1.0, 2.0, 3.0, 4.0], [0, 1, 0, 1]))
    parts = [rows.filter(lambda x, y: y == label and x > 0) for label in range(2)]  # noqa: B023
    assert [[int(y) for _, y in part] for part in parts] == [[0, 0], [1, 1]]


def test_len_in_a_map_is_each_elements_own():
    batches = Dataset.from_tensor_slices([1.0, 2.0, 3.0, 4.0, 5.0]).batch(3)
    columns = batches.map(lambda x: tf.reshape(x, (len(x), 1)))
    assert listed(columns.map(lambda x: tf.reduce_sum(x) / float(len(x)))) == [2, 4.5]


@pytest.mark.parametrize("mapping", [collections.UserDict, collections.ChainMap, MappingProxyType])
def test_any_mapping_is_a_structure(mapping):
    specs = {"a": tf.TensorSpec([], tf.int32)}
    for rows in (
        Dataset.from_tensor_slices(mapping({"a": [1, 2]})),
        Dataset.from_tensor_slices([1, 2]).map(lambda x: mapping({"a": x})),
        Dataset.from_generator(lambda: [mapping({"a": n}) for n in (1, 2)], output_signature=specs),
        Dataset.zip(mapping({"a": Dataset.range(1, 3)})),
    ):
        assert next(iter(rows.batch(2)))["a"].numpy().tolist() == [1, 2]


def test_a_split_after_a_shuffle_warns_only_if_the_parts_would_mix():
    rows = Dataset.range(10).shuffle(10).batch(1)
    with pytest.warns(UserWarning, match="shuffle") as said:
        rows.take(8), rows.skip(8)
    assert said[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        rows.take(1), rows.skip(5)
        for fixed in (Dataset.range(10).shuffle(10, reshuffle_each_iteration=False), rows.cache()):
            fixed.take(8), fixed.skip(8)


def test_a_list_of_datasets_can_be_sliced():
    datasets = Dataset.from_tensor_slices([Dataset.range(2), Dataset.range(5, 8)])
    assert listed(datasets.interleave(lambda x: x, 2)) == [0, 5, 1, 6, 7]


def test_options_change_no_element():
    options = tf.data.Options()
    options.deterministic, options.threading.private_threadpool_size = False, 2
    assert listed(Dataset.range(3).with_options(options)) == [0, 1, 2]


def wide(count):
    """Rows of a kilobyte, each of which is made only when it is read."""
    return Dataset.range(count).map(lambda n: n + np.zeros(128, np.int64))


@pytest.mark.parametrize(
    "make",
    [
        lambda: wide(9).concatenate(wide(60000)).shuffle(100).take(500),
        lambda: wide(9).concatenate(wide(60000)).window(2).flat_map(lambda x: x).take(500),
        lambda: wide(15000).take_while(lambda x: x[0] >= 0).shard(64, 0).cache(),
    ],
    ids=["shuffle", "window", "cache"],
)
def test_a_stage_holds_only_the_elements_that_it_needs(make):
    dataset = make().batch(10)
    next(iter(dataset))
    tracemalloc.start()
    try:
        collections.deque(dataset, 0)
        assert tracemalloc.get_traced_memory()[1] < 4e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("initial", [None, [0.9, 0.1]])
def test_resampling_gives_the_classes_their_shares(initial):
    labels = Dataset.range(4000).map(lambda n: int(n % 10 == 0))
    pairs = np.array(listed(labels.rejection_resample(lambda x: x, [0.5, 0.5], initial, seed=1)))
    assert (pairs[:, 0] == pairs[:, 1]).all()
    assert pairs[:, 0].sum() == 400 and abs(pairs[:, 0].mean() - 0.5) < 0.07


def test_next_in_a_function_stays_compiled():
    step = tf.function(lambda iterator: next(iterator) * 2)
    iterator = iter(Dataset.range(3))
    assert [step(iterator) for _ in range(3)] == [0, 2, 4]
    assert step.experimental_get_tracing_count() == 1


def test_changing_an_array_never_changes_a_dataset():
    array = np.zeros((2, 2))
    dataset = Dataset.from_tensor_slices(array).cache()
    array += 1
    next(dataset.as_numpy_iterator())[:] = 5
    assert listed(dataset) == [[0, 0], [0, 0]]

    def reusing():
        for array[0, 0] in range(3):
            yield array[0]

    assert listed(Dataset.from_generator(reusing, tf.float64).batch(3)) == [
        [[0, 1], [1, 1], [2, 1]]
    ]


def test_cache_keeps_only_a_whole_pass():
    passes = []
    dataset = Dataset.from_generator(lambda: passes.append(1) or range(3), tf.int32).cache()
    assert [listed(d) for d in (dataset.take(1), dataset, dataset)] == [[0], [0, 1, 2], [0, 1, 2]]
    assert len(passes) == 2


def test_a_dataset_is_freed_with_its_last_reference():
    tensor = tf.ones([100, 3])
    reference = weakref.ref(tensor)
    Dataset.from_tensor_slices(tensor).map(tf.square).batch(7).reduce(0, lambda n, x: n + 1)
    del tensor
    gc.collect()
    assert reference() is None


def test_text_lines_as_people_save_them(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbfone\r\n\r\ntwo")
    (tmp_path / "b.txt").write_bytes(b"three\r4\r")
    (tmp_path / "c.gz").write_bytes(gzip.compress(b"four\n"))
    files = Dataset.list_files(str(tmp_path / "*.txt"), shuffle=False)
    lines = [b"one", b"", b"two", b"three", b"4"]
    assert listed(tf.data.TextLineDataset(files)) == lines
    assert listed(files.flat_map(tf.data.TextLineDataset)) == lines
    assert listed(tf.data.TextLineDataset(files, num_parallel_reads=2).take(2)) == [
        b"one",
        b"three",
    ]
    assert listed(tf.data.TextLineDataset(tmp_path / "c.gz", "GZIP")) == [b"four"]


def test_an_initializer_copies_what_was_fed():
    with v1.Graph().as_default(), v1.Session() as session:
        values, fed = v1.placeholder(v1.float32, [None]), np.ones(2, np.float32)
        iterator = v1.data.Dataset.from_tensor_slices(values).make_initializable_iterator()
        session.run(iterator.initializer, {values: fed})
        fed[:] = 0
        assert session.run(iterator.get_next()) == 1


def test_a_one_shot_iterator_computes_its_tensors_once_a_session():
    calls = []
    with v1.Graph().as_default():
        values = v1.py_func(lambda: calls.append(1) or np.arange(3), [], v1.int64)
        dataset = v1.data.Dataset.from_tensor_slices(values)
        noisy = dataset.map(lambda x: x + v1.random_uniform([], 0, 1, v1.int64))
        element = noisy.make_one_shot_iterator().get_next()
        for session in (v1.Session(), v1.Session()):
            assert [session.run(element) for _ in range(3)] == [0, 1, 2]
    assert len(calls) == 2


def test_eager_iteration_of_a_graphs_dataset_names_the_cause():
    with v1.Graph().as_default():
        dataset = v1.data.Dataset.from_tensor_slices(v1.placeholder(v1.float32, [None]))
    with pytest.raises(RuntimeError, match="make_initializable_iterator"):
        list(dataset)


def test_compat_v1_stays_eager_beside_a_default_graph():
    v1.constant(1)
    try:
        assert tf.compat.v1.data.Dataset.range(3, 5).make_one_shot_iterator().get_next() == 3
    finally:
        v1.reset_default_graph()
