"""Ragged and sparse tensors through functions, sessions, tapes and datasets, and lookup tables."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minitf as tf
from minitf.compiler import uneven

v1 = tf.compat.v1
ROWS = [[[3.0, 1, 4], [], [5, 9]], [[2.0], [7, 1, 8, 2]]]


def plain(value):
    if isinstance(value, tf.SparseTensor):
        value = tf.sparse.to_dense(value)
    return value.to_list() if isinstance(value, tf.RaggedTensor) else value.numpy().tolist()


def gradient(function, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


ON_RAGGED = {
    "arithmetic": lambda x: tf.where(x > 2, x * x, x - tf.reduce_sum(x, 1, keepdims=True)),
    "columns": lambda x: tf.reduce_max(x, 0),
    "slices": lambda x: x[1:, :-1],
    "row": lambda x: x[-1],
    "join": lambda x: tf.concat([x, tf.reverse(x, [1])], 1),
    "stack": lambda x: tf.stack([x, x[::-1]]),
    "padding": lambda x: tf.RaggedTensor.from_tensor(x.to_tensor(-1), padding=-1),
    "sparse": lambda x: tf.RaggedTensor.from_sparse(x.to_sparse() * 2),
    "embedding": lambda x: tf.reduce_sum(
        tf.gather(tf.eye(10), tf.cast(x, tf.int32)) @ tf.eye(10), 1
    ),
    "shape": lambda x: tf.reshape(tf.range(tf.size(x)), tf.shape(x)),
    "map to scalars": lambda x: tf.map_fn(tf.reduce_sum, x, fn_output_signature=tf.float32),
    "map to rows": lambda x: tf.map_fn(tf.square, x),
    "words": lambda x: tf.strings.split(tf.strings.reduce_join(tf.as_string(x), 1, separator=" ")),
    "gradient": lambda x: gradient(lambda x: tf.reduce_sum(x * x, 1), x),
    "branch": lambda x: tf.cond(tf.size(x) > 4, lambda: x[:, :1], lambda: -x),
}
ON_SPARSE = {
    "product": lambda x: tf.sparse.sparse_dense_matmul(x, tf.ones([tf.shape(x)[1], 2])),
    "sum": lambda x: tf.sparse.add(x, x * 2),
    "rows": lambda x: tf.sparse.reduce_sum(x, 1),
    "layout": lambda x: tf.sparse.concat(0, [tf.sparse.transpose(x)] * 2),
    "gradient": lambda x: gradient(lambda x: tf.sparse.to_dense(x) ** 2, x),
}


def check_one_trace_serves(function, spec, values):
    traced = tf.function(function, input_signature=[spec])
    for x in values:
        assert plain(traced(x)) == plain(tf.function(function)(x)) == plain(function(x))
    assert traced.experimental_get_tracing_count() == 1


@pytest.mark.parametrize("name", ON_RAGGED)
def test_a_function_of_a_ragged_tensor_gives_eager_results(name):
    values = map(tf.ragged.constant, ROWS)
    check_one_trace_serves(ON_RAGGED[name], tf.RaggedTensorSpec([None, None]), values)


@pytest.mark.parametrize("name", ON_SPARSE)
def test_a_function_of_a_sparse_tensor_gives_eager_results(name):
    values = [tf.ragged.constant(rows).to_sparse() for rows in ROWS]
    check_one_trace_serves(ON_SPARSE[name], tf.SparseTensorSpec([None, None]), values)


ends = st.none() | st.integers(-6, 6)
slices = st.builds(slice, ends, ends, st.sampled_from([None, 1, 2, -1, -3]))


@given(st.lists(st.lists(st.integers(0, 9), max_size=5), max_size=4), slices, slices)
def test_slices_are_pythons(rows, outer, inner):
    x = tf.ragged.constant(rows, tf.int32, ragged_rank=1)
    assert x[outer, inner].to_list() == [row[inner] for row in rows[outer]]


def test_a_function_checks_the_rows_that_it_squeezes():
    squeeze = tf.function(lambda x: tf.squeeze(x, [1]))
    assert plain(squeeze(tf.ragged.constant([[1], [2]]))) == [1, 2]
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot be squeezed"):
        squeeze(tf.ragged.constant([[1, 2], []]))


def test_another_number_of_values_is_no_reason_to_trace_again():
    total = tf.function(lambda x, y: tf.reduce_sum(x) + tf.sparse.reduce_sum(y))
    for n in range(1, 4):
        x, y = tf.ragged.constant([[1] * n, []]), tf.sparse.from_dense([1] * n + [0] * (4 - n))
        assert total(x, y) == 2 * n
    assert total.experimental_get_tracing_count() == 1


def test_a_session_is_fed_and_returns_them():
    with v1.Graph().as_default(), v1.Session() as session:
        x = v1.sparse_placeholder(tf.float32, [None, 2])
        fed = v1.SparseTensorValue([[1, 0]], [3.0], [2, 2])
        twice, rows = session.run([x * 2, tf.RaggedTensor.from_sparse(x)], {x: fed})
    assert isinstance(twice, v1.SparseTensorValue) and twice.values.tolist() == [6]
    assert rows.to_list() == [[], [3]]


def test_a_dataset_slices_maps_and_batches_them():
    x = tf.ragged.constant([[[1], [2, 3]], [], [[], [4]]])
    rows = tf.data.Dataset.from_tensor_slices((x, x.to_sparse()))
    ((ragged, sparse),) = rows.map(lambda a, b: (a + 1, b * 2)).batch(3)
    assert plain(ragged) == plain(x + 1) and plain(sparse) == plain(x.to_tensor() * 2)


def test_an_op_that_cannot_take_one_says_what_to_do():
    x = tf.ragged.constant(ROWS[0])
    with pytest.raises(TypeError, match="Transpose does not take a RaggedTensor.*to_tensor"):
        tf.transpose(x)
    tf.exp(tf.ones([3, 3]))  # a kernel for its shape is at hand, and must not be used
    with pytest.raises(TypeError, match="Exp does not take a SparseTensor.*to_dense"):
        tf.exp(x.to_sparse())


def test_splits_that_were_not_validated_still_reach_no_kernel():
    x = tf.RaggedTensor.from_row_splits([1.0, 2], [0, 9], validate=False)
    for use in (x.to_tensor, lambda: x[:, 1:], lambda: tf.reduce_sum(x, 1)):
        with pytest.raises(tf.errors.InvalidArgumentError):
            use()


def test_they_print_as_in_tensorflow():
    x = tf.ragged.constant([[0.1, 2], []])
    assert repr(x) == "<tf.RaggedTensor [[0.1, 2.0], []]>"
    assert repr(tf.shape(x)) == "<DynamicRaggedShape lengths=[2, (2, 0)] num_row_partitions=1>"
    spec = tf.RaggedTensorSpec.from_value(x)
    assert repr(spec) == "RaggedTensorSpec(TensorShape([2, None]), tf.float32, 1, tf.int64)"


def test_a_ragged_shape_can_be_made_and_cut():
    shape = tf.experimental.DynamicRaggedShape.from_lengths([2, 1, (2, 0), 3])
    assert tf.ones(shape[:3], tf.int32).to_list() == [[[1, 1]], [[]]]
    assert [int(shape[axis]) for axis in (0, 1, 3)] == [2, 1, 3]
    with pytest.raises(ValueError, match="not uniform"):
        shape[2]


def test_a_sparse_tensor_costs_what_its_values_do():
    x = tf.SparseTensor([[0, 5], [10**9 - 1, 5]], [1.0, 2.0], [10**9, 10**9])
    total = tf.sparse.reduce_sum(tf.sparse.add(x, tf.sparse.transpose(x)), 0, output_is_sparse=True)
    assert total.values.numpy().tolist() == [1, 3, 2]


@pytest.mark.parametrize("start, end", [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
def test_a_table_from_a_file(tmp_path, start, end):
    (path := tmp_path / "words.txt").write_bytes(start + b"ant\t1.5" + end + b"bee\t2" + end)
    for dtype, index, want in ((tf.float32, 1, [2, 1.5, -1]), (tf.int64, -1, [1, 0, -1])):
        contents = tf.lookup.TextFileInitializer(path, tf.string, 0, dtype, index)
        table = tf.lookup.StaticHashTable(contents, -1)
        assert plain(table[tf.constant(["bee", "ant", "cat"])]) == want
        assert plain(table.export()[0]) == [b"ant", b"bee"]
    with pytest.raises(tf.errors.InvalidArgumentError, match="Line 1"):
        tf.lookup.TextFileInitializer(path, tf.string, 2, tf.int64, -1)


def test_a_table_in_a_session():
    with v1.Graph().as_default(), v1.Session() as session:
        contents = v1.lookup.KeyValueTensorInitializer(v1.constant(["a", "b"]), np.int64([0, 1]))
        table, words = v1.lookup.StaticVocabularyTable(contents, 1), v1.placeholder(tf.string)
        session.run([table.initializer, v1.tables_initializer()])
        assert session.run(table.lookup(words), {words: ["b", "z"]}).tolist() == [1, 2]


@pytest.mark.parametrize("keys", [[5, 0, -1], [5, -7, 2**40]])
def test_integer_keys_near_and_far_are_found(keys):
    initializer = tf.lookup.KeyValueTensorInitializer(np.int64(keys), np.int64([10, 20, 30]))
    table, absent = tf.lookup.StaticHashTable(initializer, -9), [1, 6, -2, 2**63 - 1, -(2**63)]
    assert (
        table.lookup(tf.constant(keys + absent, tf.int64)).numpy().tolist()
        == [10, 20, 30] + [-9] * 5
    )
    assert table.lookup(tf.constant(5, tf.int64)) == 10


def test_a_large_table_finds_every_key_and_no_other():
    numbers = np.random.default_rng(0).permutation(6000) << 20
    for keys in numbers, tf.as_string(numbers):
        contents = tf.lookup.KeyValueTensorInitializer(keys[:4096], np.arange(4096))
        found = tf.lookup.StaticHashTable(contents, -1).lookup(tf.constant(keys))
        assert plain(found) == [*range(4096), *[-1] * 1904]


def test_indices_of_another_rank_than_the_shape_reach_no_kernel():
    @tf.function(input_signature=[tf.TensorSpec(None, tf.int64)] * 2)
    def dense(indices, sizes):
        return tf.sparse.to_dense(tf.SparseTensor(indices, [1.0], sizes))

    with pytest.raises(tf.errors.InvalidArgumentError, match="1 axes cannot fill 2"):
        dense([[1]], [2, 2])


def test_a_shape_tells_the_rank_of_the_indices():
    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.int64)])
    def largest(indices):
        def reduce(values):
            return tf.sparse.reduce_max(tf.SparseTensor(indices, values, [3, 1, 3]), [0, 1])

        values = tf.constant([-3.0, -1, -1, 2])
        return reduce(values), gradient(reduce, values)

    results = largest([[0, 0, 0], [1, 0, 0], [2, 0, 0], [2, 0, 2]])
    assert list(map(plain, results)) == [[-1, 0, 2], [0, 0.5, 0.5, 1]]


def train_on_uneven_batches(form):
    """The weights after a step on each of a dozen counts of values, and the number of plans."""
    rng = np.random.default_rng(0)
    weights = [
        tf.Variable(rng.normal(size=shape), dtype="float32") for shape in [(900, 20), (20, 3)]
    ]
    optimizer = tf.optimizers.SGD(0.1) if form == "sparse" else tf.optimizers.Adam(0.1)

    @tf.function
    def step(ids):
        with tf.GradientTape() as tape:
            pooled = POOLINGS[form](weights[0], ids)
            loss = tf.reduce_mean(tf.nn.log_softmax(tf.tanh(pooled) @ weights[1])[:, 0])
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))

    for most in range(2, 14):
        ids = tf.ragged.constant(
            [rng.integers(900, size=n) for n in (most, 1, 40 * most)], tf.int64
        )
        step(ids)
    return [x.numpy().tobytes() for x in weights], len(step.trace_for(ids)[0].program.plans)


POOLINGS = {
    "mean": lambda table, ids: tf.reduce_mean(tf.gather(table, ids), 1),
    "dense": lambda table, ids: tf.reduce_max(tf.tanh(tf.gather(table, ids) @ table[:20]), 1),
    "padded": lambda table, ids: tf.reduce_sum(tf.gather(table, ids).to_tensor() ** 2, 1),
    "sparse": lambda table, ids: tf.nn.embedding_lookup_sparse(table, ids.to_sparse(), None),
}


@pytest.mark.parametrize("form", POOLINGS)
def test_one_plan_serves_any_number_of_values_with_the_same_bits(form, monkeypatch):
    shared, plans = train_on_uneven_batches(form)
    assert plans == uneven.EXACT_PLANS + 1
    monkeypatch.setattr(uneven, "EXACT_PLANS", 100)
    exact, plans = train_on_uneven_batches(form)
    assert plans > 10 and exact == shared


@given(st.text("ab^]\\-w.é\n", max_size=5), st.lists(st.text("ab^]\\-w.é\nZ")))
def test_deleting_a_class_of_characters_is_as_matching_them(members, texts):
    def outcome(pattern):
        try:
            return plain(tf.strings.regex_replace(tf.constant([*texts, "a"]), pattern, ""))
        except tf.errors.InvalidArgumentError:
            return "refused"

    with warnings.catch_warnings(action="ignore"):  # of what Python may one day make of "--"
        assert outcome(f"[{members}]") == outcome([f"[{members}]"])
