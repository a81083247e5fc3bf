"""`predict` joins its batches, whether or not they fit the room that the first one suggests."""

import numpy as np
import pytest

import minitf as tf

WIDE = np.arange(23 * 9000, dtype=np.float32).reshape(23, 9000)


class Batches(tf.keras.utils.Sequence):
    def __init__(self, ends):
        super().__init__()
        self.parts = np.split(WIDE, ends)

    def __len__(self):
        return len(self.parts)

    def __getitem__(self, index):
        return self.parts[index]


@pytest.mark.parametrize("ends", [[8, 16], [2, 12, 13], [1, 12], [4, 8, 20, 21], []])
def test_large_outputs_in_batches_of_any_sizes(ends):
    model = tf.keras.Sequential([tf.keras.layers.Rescaling(2.0)])
    first = model.predict(Batches(ends), verbose=0)
    some = model.predict(WIDE + 1, batch_size=5, steps=3, verbose=0)
    np.testing.assert_array_equal(first, 2 * WIDE)
    np.testing.assert_array_equal(some, 2 * WIDE[:15] + 2)


def test_a_value_that_the_program_keeps_is_not_overwritten_by_an_output_of_its_shape():
    kept = []

    class Keeping(tf.keras.Model):
        def call(self, x):
            kept.append(x + 1)
            return 2 * kept[-1]

    model = Keeping()
    model.run_eagerly = True
    np.testing.assert_array_equal(model.predict(WIDE, batch_size=5, verbose=0), 2 * WIDE + 2)
    np.testing.assert_array_equal(np.concatenate(kept[-5:]), WIDE + 1)
