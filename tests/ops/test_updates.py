"""An update of some rows is the whole update, for those rows."""

import contextlib

import numpy as np
import pytest

import minitf as tf
from minitf.compiler.ir import OPS

UPDATES = {name: op.lower.__self__ for name, op in OPS.items() if name.startswith("SparseApply")}


def scalar_count(update):
    """A formula unpacks its operands, so only with all of them does it give each slot a value."""
    for count in range(8):
        operands = np.full((update.written + update.gradients + count, 1), 0.5)
        with contextlib.suppress(TypeError, ValueError, IndexError):
            if len(update.formula(*operands)) == update.written:
                return count


@pytest.mark.parametrize("name", UPDATES)
def test_an_update_by_rows_sums_repeats_and_leaves_the_other_rows(name):
    update, rng = UPDATES[name], np.random.default_rng(0)
    scalars = list(map(tf.constant, [0.1] * scalar_count(update)))
    # Each slot is below the one before, as a mean's square must be below a mean square.
    start = [np.float32(rng.uniform(1, 1.1, (3, 2)) / 4**n) for n in range(update.written)]
    rows = np.float32(rng.uniform(0.1, 0.2, (update.gradients, 3, 2)))
    slices = [tf.IndexedSlices(x, [2, 0, 2], [3, 2]) for x in rows]
    sparse, dense = ([tf.Variable(x) for x in start] for _ in range(2))
    update(sparse, slices, scalars)
    update(dense, list(map(tf.convert_to_tensor, slices)), scalars)
    for before, by_rows, whole in zip(start, sparse, dense):
        assert np.isfinite(whole.numpy()).all() and (whole.numpy() != before).any()
        np.testing.assert_allclose(by_rows.numpy()[::2], whole.numpy()[::2], rtol=1e-6)
        assert by_rows.numpy()[1].tolist() == before[1].tolist()
