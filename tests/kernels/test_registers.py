"""A kernel's loops and branches mean what they mean in Python."""

import numpy as np
import pytest

from minitf.kernels.runtime import direct


def _walk():
    def kernel(items, arguments):
        out, start, stop, step = arguments[0]
        count, previous, turns = 0, -1, range(start, stop, step)
        for at in turns:
            if at == 7:
                continue
            if at > 40:
                break
            if at % 2:
                odd = at  # set on some paths only
            for inner in range(items):
                out[count] += at * inner + previous
            if at % 2:
                out[count] += odd
            count, previous = count + 1, at
        for position, at in enumerate(turns):
            out[99] += position * at

    return kernel


@pytest.mark.parametrize(
    "bounds", [(0, 10, 1), (3, 60, 4), (9, -4, -2), (5, 5, 1), (5, 2, 1), (2, 5, -1), (0, 1, 2**40)]
)
def test_a_range_is_walked_as_in_python(bounds):
    expected, found = np.zeros((2, 100), np.int64)
    _walk()(3, [(expected, *bounds)])
    direct.run((_walk,), 3, found, *bounds)
    assert found.tolist() == expected.tolist()
