"""Patches are cut in one of two ways, as the windows tile the image or do not."""

import numpy as np
import pytest

import minitf as tf


@pytest.mark.parametrize(
    ("size", "strides"), [((2, 4), (2, 4)), ((3, 1), (3, 1)), ((4, 3), (4, 3)), ((3, 2), (1, 2))]
)
def test_each_patch_is_its_window_laid_flat(size, strides):
    x = np.arange(2 * 6 * 8 * 3, dtype=np.float32).reshape(2, 6, 8, 3)
    windows = np.lib.stride_tricks.sliding_window_view(x, size, (1, 2))
    windows = np.moveaxis(windows[:, :: strides[0], :: strides[1]], 3, 5)
    patches = tf.image.extract_patches(x, [1, *size, 1], [1, *strides, 1], [1] * 4, "VALID")
    np.testing.assert_array_equal(patches, windows.reshape(*windows.shape[:3], -1))
