"""Kernels that run without a plan."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minitf.kernels import hashing, uneven

STRINGS = st.lists(st.text("a\0", max_size=18).map(str.encode), max_size=20)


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
