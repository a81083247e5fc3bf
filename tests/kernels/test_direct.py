"""Kernels that run without a plan, each between guards."""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minitf as tf
from minitf.compiler.plan_cache import forget_plans
from minitf.kernels import hashing, strings, uneven
from minitf.kernels.runtime import direct, entry

from ..trust import guards

STRINGS = st.lists(st.text("a\0", max_size=18).map(str.encode), max_size=20)
PAGES = os.environ.get("GUARD_PAGES")  # set for the runs in a process of their own, below


@pytest.fixture(autouse=True, scope="module")
def guarded():
    with guards.guarded(PAGES):
        yield


@given(STRINGS, STRINGS)
def test_a_table_of_strings_is_a_dict(keys, others):
    places = {key: place for place, key in enumerate(keys)}
    known, tokens = np.array(keys, object), np.array(others + keys, object)
    found = hashing.find(hashing.slots_for(known), known, tokens, -1)
    assert found.tolist() == [places.get(token, -1) for token in tokens]


@given(st.lists(st.integers(-(2**63), 2**63 - 1)), st.sampled_from([(), (3, 2**64 - 1)]))
def test_an_integer_is_hashed_as_its_digits(numbers, key):
    digits = np.array([b"%d" % n for n in numbers], object)
    found = hashing.hashes(np.array(numbers, np.int64), np.int64(1009), key)
    np.testing.assert_array_equal(found, hashing.hashes(digits, 1009, key))


def test_what_is_no_string_or_integer_is_an_error():
    with pytest.raises(TypeError, match="bytes"):
        hashing.hashes(np.array([b"a", None], object))
    with pytest.raises(TypeError, match="integer"):
        hashing.hashes(np.arange(2), 2.5)


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 4))))
def test_coordinates_are_numbered_as_numpy_numbers_them(pairs):
    indices = np.array(pairs, np.int64).reshape(-1, 2)
    places = uneven.row_major(indices, np.array([3, 4]))
    assert places.tolist() == [4 * i + j if 0 <= i < 3 and 0 <= j < 4 else -1 for i, j in pairs]
    np.testing.assert_array_equal(
        uneven.coordinates(places[places >= 0], (3, 4)), indices[places >= 0]
    )
    rows, numbers = uneven.distinct(indices, np.lexsort(indices.T[::-1]))
    assert list(map(tuple, rows.tolist())) == sorted(set(pairs))
    np.testing.assert_array_equal(rows[numbers], indices)
    assert uneven.are_in_order(indices) == (pairs == sorted(pairs))


@given(st.lists(st.binary(max_size=40) | st.text("@AZ[`az{", max_size=99).map(str.encode)))
def test_lengths_and_cases_are_those_of_python(texts):
    x = tf.constant(texts, tf.string)
    assert tf.strings.length(x).numpy().tolist() == list(map(len, texts))
    assert tf.strings.lower(x).numpy().tolist() == list(map(bytes.lower, texts))
    assert tf.strings.upper(x).numpy().tolist() == list(map(bytes.upper, texts))
    assert x.numpy().tolist() == texts


def test_a_lone_capital_is_found_anywhere():
    texts = [b"a" * at + b"B" + b"c" * rest for at in range(26) for rest in range(18)]
    assert tf.strings.lower(texts).numpy().tolist() == list(map(bytes.lower, texts))


def test_a_result_owns_its_strings():
    texts = np.array([bytes(9), b"MADE"], object)
    before = sys.getrefcount(texts[0])
    with mock.patch.object(direct, "run_at", guards.run_at):  # a shadow keeps its references
        lowered = strings.recased(texts, "A")
    counts = sys.getrefcount(texts[0]), sys.getrefcount(lowered[1])
    assert counts == (before + 1, before)


@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.int64, np.uint64])
def test_integers_are_spelt_as_python_spells_them(dtype):
    numbers = [np.iinfo(dtype).min, 0, 9, 10, np.iinfo(dtype).max]
    spelt = tf.strings.as_string(np.array([numbers], dtype)).numpy().tolist()
    assert spelt == [[b"%d" % n for n in numbers]]


@given(
    st.lists(st.lists(st.sampled_from(["", "a", "word" * 9]), max_size=4), max_size=4),
    st.lists(st.integers(1, 5), min_size=1, max_size=2),
    st.sampled_from([None, 0, 1, 3]),
    st.booleans(),
)
def test_ngrams_are_the_runs_of_each_padded_row(rows, widths, padding, keeps):
    def runs(row, width, margin):
        row = ["<"] * margin + row + [">"] * margin
        return ["--".join(row[at : at + width]).encode() for at in range(len(row) - width + 1)]

    most = max(widths) - 1 if padding is None else padding
    expected = [[x for n in widths for x in runs(row, n, min(most, n - 1))] for row in rows]
    for row, found in zip(rows, expected):
        found += runs(row, len(row) + 2 * most, most) if keeps and row and not found else []
    words = tf.ragged.constant(rows, tf.string, ragged_rank=1)
    pads = None if padding == 0 else ("<", ">")
    assert (
        tf.strings.ngrams(words, widths, "--", pads, padding or None, keeps).to_list() == expected
    )


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3)), unique=True))
def test_filling_rows_keeps_the_order_within_each(pairs):
    x = tf.SparseTensor(np.int64(pairs).reshape(-1, 2), np.arange(len(pairs)), [5, 4])
    filled, is_empty = tf.sparse.fill_empty_rows(x, -1)
    empty = [row for row in range(5) if row not in dict(pairs)]
    expected = [*zip(pairs, range(20)), *[((row, 0), -1) for row in empty]]
    found = zip(map(tuple, filled.indices.numpy().tolist()), filled.values.numpy())
    assert list(found) == sorted(expected, key=lambda entry: entry[0][0])
    assert np.flatnonzero(is_empty).tolist() == empty


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_a_sparse_product_of_every_width(dtype):
    x = tf.sparse.from_dense(dense := np.array([[0, 2, 0], [1, 0, 3]], dtype))
    for width in range(36):
        table = np.arange(3 * width, dtype=dtype).reshape(3, width)
        np.testing.assert_array_equal(tf.sparse.sparse_dense_matmul(x, table), dense @ table)


SPARSE_OPS = [
    tf.sparse.to_dense,
    lambda x: tf.sparse.to_dense(x, validate_indices=False),
    lambda x: tf.sparse.reshape(x, [-1]),
    lambda x: tf.sparse.fill_empty_rows(x, 0),
    lambda x: tf.sparse.reduce_sum(x, 1),
    lambda x: tf.sparse.reduce_max(x, 1),
    lambda x: tf.sparse.sparse_dense_matmul(x, tf.ones([3, 5])),
    lambda x: tf.sparse.sparse_dense_matmul(x, tf.ones([2, 5]), adjoint_a=True),
]


@pytest.mark.parametrize("row", [-1, 2, 2**62, -(2**63)])
def test_an_index_outside_a_sparse_tensor_is_refused(row):
    x = tf.SparseTensor([[0, 0], [row, 1]], [1.0, 2], [2, 3])
    for op in SPARSE_OPS:
        for function in op, tf.function(op, input_signature=[tf.SparseTensorSpec([None, None])]):
            with pytest.raises(tf.errors.InvalidArgumentError, match=str(row)):
                function(x)


def test_nothing_at_all_is_fine():
    x = tf.SparseTensor(np.zeros((0, 2), np.int64), tf.zeros([0]), [2, 3])
    for op in *SPARSE_OPS, tf.sparse.reorder, tf.sparse.softmax, lambda x: tf.sparse.add(x, x):
        parts = tf.nest.flatten(op(x), expand_composites=True)
        assert not any(part.numpy().any() for part in parts if part.dtype == tf.float32)
    assert tf.strings.to_hash_bucket_fast(tf.zeros([0, 2], tf.string), 3).shape == (0, 2)
    assert tf.ragged.constant([[], []]).to_tensor().shape == (2, 0)


@pytest.mark.parametrize("splits", [[0, 99], [0, 3, 1, 2], [-5, 2], [0, 2**62, 2], []])
def test_malformed_row_splits_reach_no_memory(splits):
    """A tensor that is put together from its parts is not checked."""
    parts = [tf.constant(["a", "b"]), tf.constant(splits, tf.int64)]
    x = tf.nest.pack_sequence_as(tf.ragged.constant([["a"]]), parts, expand_composites=True)
    for op in lambda: x.to_tensor(shape=[None, 4]), lambda: tf.strings.ngrams(x, 2):
        with pytest.raises(tf.errors.InvalidArgumentError):
            op()


def test_what_is_no_string_is_neither_read_nor_copied():
    texts, ends = np.array([b"A", "text", None, 7], object), np.array([0, 4])
    for op in (
        strings.lengths,
        hashing.slots_for,
        lambda x: strings.recased(x, "A"),
        lambda x: strings.joined(x, ends[:1], ends[1:], b" "),
    ):
        with pytest.raises(TypeError, match="bytes"):
            op(texts)


def test_a_strided_array_is_refused():
    with mock.patch.object(direct, "run_at", guards.run_at), pytest.raises(TypeError):
        strings.joined(np.array([b"a"], object), np.zeros(4, int)[::2], np.ones(2, int), b"")


@pytest.mark.parametrize("shape", [(), (1, 1), (5,), (3, 37), (200, 130)])
def test_an_elementwise_op_needs_no_table_for_the_same_bits(shape):
    x = tf.constant(np.random.default_rng(0).normal(size=shape), tf.float32)
    is_positive = x > 0
    for op in (
        lambda: tf.exp(x),
        lambda: 3 / x,
        lambda: x < x,
        lambda: tf.cast(x, tf.int64),
        lambda: tf.where(is_positive, x, 0.5),
    ):
        forget_plans()
        with mock.patch.object(entry, "make_entry", wraps=entry.make_entry) as make_entry:
            first, count = op(), make_entry.call_count
            second, third = op(), op()
        assert (count, make_entry.call_count) == (0, 1)
        assert first.shape == second.shape == shape and first.dtype == second.dtype
        assert first.numpy().tobytes() == second.numpy().tobytes() == third.numpy().tobytes()


@pytest.mark.skipif(os.name != "posix" or bool(PAGES), reason="needs mprotect")
@pytest.mark.parametrize("side", ["before", "after"])
def test_no_kernel_reads_outside_its_arrays(side):
    """Such a read would end the process. Python's debug allocator guards the strings' ends."""
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-x", __file__]
    environment = {**os.environ, "GUARD_PAGES": side, "PYTHONMALLOC": "debug"}
    root = Path(__file__).parents[2]
    result = subprocess.run(command, env=environment, cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[:2000]
