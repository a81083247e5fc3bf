"""The kernels for models of sequences, on awkward shapes, against ordinary ops in float64."""

import numpy as np
import pytest

import minitf as tf
from minitf.compiler import settings
from minitf.kernels.runtime import threads
from minitf.ops.nn import fused_rnn
from minitf.ops.nn.rnn_steps import over_time, swap_batch_and_time
from minitf.ops.nn.row_formulas import layer_norm

from ..trust import guards


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def with_gradients(function):
    def both(*operands):
        with tf.GradientTape() as tape:
            tape.watch(operands)
            results = function(*operands)
            loss = sum(tf.reduce_sum(y * tf.cast(noise(*y.shape), y.dtype)) for y in results)
        return [*results, *tape.gradient(loss, operands)]

    return both


def run(function, arrays, kernel=None):
    """The results, which are the same bits on any number of threads."""
    try:
        threads.set_count(1)
        with guards.guarded() as calls:
            results = [y.numpy() for y in tf.function(function)(*arrays)]
        assert kernel is None or any(kernel in call.name for call in calls)
        threads.set_count(3)
        for result, again in zip(results, tf.function(function)(*arrays), strict=True):
            np.testing.assert_array_equal(result, again)
    finally:
        threads.set_count(0)
    return results


def assert_near(results, function, arrays):
    exact = function(*[tf.constant(x, tf.float64) for x in arrays])
    for result, value in zip(results, exact, strict=True):
        np.testing.assert_allclose(result, value, rtol=0, atol=4e-6 * np.abs(value).max())


def recurrent_case(cell, batch, length, features, width):
    """The op, the same as a loop, and their operands."""
    columns, mask = cell.gates * width, noise(batch, length) > -0.6
    mask[0], mask[:, 1] = False, False

    def fused(x, kernel, weights, bias, *first):
        outputs, last = fused_rnn.recurrence(cell, x, (kernel, weights, bias), first, mask)
        return [outputs, *last]

    def loop(x, kernel, weights, bias, *first):
        def step(x, states):
            new = cell.step(x @ kernel, states[0] @ weights + bias, *states)
            return new[0], list(new)

        steps = swap_batch_and_time(x), list(first), tf.constant(mask.T)
        outputs, _, last = over_time(step, *steps, first_output=first[0])
        return [swap_batch_and_time(outputs), *last]

    weights = [noise(n, columns) / np.float32(n**0.5) for n in (features, width)]
    first = [noise(n, batch, width)[0] for n in range(1, 2 + (cell is fused_rnn.LSTM))]
    return fused, loop, [noise(batch, length, features), *weights, noise(columns), *first]


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("lstm", (37, 9, 21, 19)),
        ("lstm", (70, 5, 1, 33)),
        ("gru", (13, 6, 70, 23)),
        ("simple", (5, 4, 3, 7)),
    ],
)
def test_a_cell_over_whole_sequences(name, sizes):
    fused, loop, arrays = recurrent_case(fused_rnn.CELLS[name], *sizes)
    results = run(with_gradients(fused), arrays, "sequence")
    assert_near(results, with_gradients(loop), arrays)
    for result, unsaved in zip(results, run(fused, arrays)):
        np.testing.assert_array_equal(result, unsaved)
    with settings.switched_off("whole_sequences"):
        assert_near(run(with_gradients(fused), arrays), with_gradients(loop), arrays)


def test_a_nan_reaches_the_later_steps_of_its_own_sequence_unless_it_is_padding():
    fused, _, (x, *others) = recurrent_case(fused_rnn.LSTM, 37, 9, 21, 19)
    step = 2 + np.argmax(noise(37, 9)[5, 2:] > -0.6)
    x[5, step, 0] = x[6, 1, 0] = x[0, 4, 0] = np.nan
    is_nan = np.isnan(run(fused, [x, *others])[0])
    assert is_nan[5, step:].all() and is_nan.sum() == is_nan[5, step:].size


@pytest.mark.parametrize(("rows", "width", "picks"), [(4001, 17, 900), (701, 96, 5003)])
def test_sorting_the_picks_changes_no_bit_of_their_sums(rows, width, picks):
    values, indices = noise(picks, width), np.random.default_rng(0).integers(rows, size=picks)
    indices[::3], indices[-1], values[7, 2] = 0, rows - 1, np.nan
    expected = np.zeros((rows, width), np.float32)
    np.add.at(expected, indices, values)

    def sums(values, indices):
        return [tf.convert_to_tensor(tf.IndexedSlices(values, indices, [rows, width]))]

    np.testing.assert_array_equal(run(sums, [values, indices], "sum_sorted")[0], expected)
    with pytest.raises(tf.errors.InvalidArgumentError, match="the index -1 is not in"):
        sums(values, indices - 1)


@pytest.mark.parametrize("name", ["Adam", "Adamax"])
def test_an_embedding_learns_the_same_bits_from_sorted_picks(name):
    indices = np.random.default_rng(0).integers(0, 3001, 700) // 7
    gradient = tf.IndexedSlices(noise(700, 23), indices, [3001, 23])

    def trained():
        table, optimizer = tf.Variable(noise(3001, 23)), getattr(tf.optimizers, name)()
        with guards.guarded() as calls:
            for _ in range(2):
                optimizer.apply_gradients([(gradient, table)])
        return table.numpy(), any("sum_sorted" in call.name for call in calls)

    table, is_sorted = trained()
    with settings.switched_off("sorted_scatter"):
        plain, is_still_sorted = trained()
    assert is_sorted and not is_still_sorted
    np.testing.assert_array_equal(table, plain)


def normalised(x, gamma, beta):
    return [tf.nn.softmax(layer_norm(x, gamma, beta, 1e-3))]


def normalised_by_parts(x, gamma, beta):
    centred = x - tf.reduce_mean(x, -1, True)
    y = tf.exp(centred / tf.sqrt(tf.reduce_mean(centred**2, -1, True) + 1e-3) * gamma + beta)
    return [y / tf.reduce_sum(y, -1, True)]


@pytest.mark.parametrize("shape", [(5,), (3, 37, 3), (301, 16), (35, 149), (3, 2500), (2, 8195)])
def test_formulas_with_sums_along_rows(shape):
    arrays = [noise(*shape) + 1, noise(shape[-1]), noise(1, shape[-1])[0]]
    results = run(with_gradients(normalised), arrays, "by_rows" if shape[-1] < 8000 else None)
    assert_near(results, with_gradients(normalised_by_parts), arrays)
    with settings.switched_off("row_sums"):
        results = run(with_gradients(normalised), arrays)
    assert_near(results, with_gradients(normalised_by_parts), arrays)


def test_a_bad_value_spoils_only_its_own_row():
    x = noise(40, 21)
    x[3, 20], x[17, 0] = np.nan, np.inf
    y, to_x, _, _ = run(with_gradients(normalised), [x, noise(21), noise(21)])
    for values in y, to_x:
        assert np.isnan(values[[3, 17]]).all() and np.isfinite(values).sum() == 38 * 21


@pytest.mark.parametrize("name", ["rows", *fused_rnn.CELLS])
def test_second_derivatives_are_those_of_ordinary_ops(name):
    if name == "rows":
        fused, plain, arrays = normalised, normalised_by_parts, [noise(4, 5), *noise(2, 5)]
    else:
        fused, plain, arrays = recurrent_case(fused_rnn.CELLS[name], 5, 4, 2, 3)
    results = with_gradients(with_gradients(fused))(*map(tf.constant, arrays))
    assert_near(results, with_gradients(with_gradients(plain)), arrays)


@pytest.mark.parametrize(("count", "taps", "length"), [(112, 3, 131), (70, 5, 700)])
def test_a_convolution_over_padding_that_repeats(count, taps, length):
    def convolved(x, filters):
        return [tf.nn.conv1d(x, filters, 1, "SAME")]

    x, filters = noise(5, length, 53), noise(taps, 53, count)
    x[0, 20:], x[1], x[2, :50], x[3, 9:90] = (x[4, 0],) * 4
    x[1, 77, -1] += 1  # the one value in which a tile differs
    results = run(convolved, [x, filters], "winograd")
    assert_near(results, convolved, [x, filters])
    x[3, 9:90, 7] = np.inf
    is_finite = np.isfinite(run(convolved, [x, filters])[0]).all(-1)
    assert (~is_finite).sum() == (~is_finite[3, 9 - taps // 2 : 90 + taps // 2]).sum() == 80 + taps
