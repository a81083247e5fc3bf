"""Large elements are copied into their batch as they are made."""

import numpy as np
import pytest

import minitf as tf

PICTURES = np.random.default_rng(0).random((11, 90, 90), np.float32)
SPECS = tf.TensorSpec([None, 90]), tf.TensorSpec([], tf.string)


def one_by_one(pictures=PICTURES):
    named = [(picture, str(number)) for number, picture in enumerate(pictures)]
    return tf.data.Dataset.from_generator(lambda: named, output_signature=SPECS)


@pytest.mark.parametrize("size", [1, 4, 11, 2**30])
def test_each_batch_keeps_its_own_elements(size):
    batches = list(one_by_one().batch(size).as_numpy_iterator())
    assert len(batches) == -(-11 // size)
    np.testing.assert_array_equal(np.concatenate([x for x, _ in batches]), PICTURES)
    assert [int(name) for _, names in batches for name in names] == list(range(11))


def test_such_batches_can_be_taken_apart_again():
    shuffled = list(one_by_one().batch(4).unbatch().shuffle(4, seed=1).batch(4).unbatch())
    assert sorted(int(name.numpy()) for _, name in shuffled) == list(range(11))
    for picture, name in shuffled:
        np.testing.assert_array_equal(picture, PICTURES[int(name.numpy())])


def test_shapes_may_change_between_batches_but_not_within_one():
    pictures = [*PICTURES[:2], *PICTURES[2:4, :80]]
    assert [x.shape[1] for x, _ in one_by_one(pictures).batch(2)] == [90, 80]
    with pytest.raises(tf.errors.InvalidArgumentError, match="different shapes"):
        list(one_by_one(pictures).batch(3))
