"""Image files of 16 bits, and animations."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import minitf as tf

PIXELS = np.array([7, 300, 1000, 50000, 65535, 0, 256, 511], np.uint16).reshape(2, 1, 4)


def png16(pixels):
    """Written here, so that a fault in the encoder cannot hide one in the decoder."""
    color_type = {1: 0, 2: 4, 3: 2, 4: 6}[pixels.shape[2]]
    header = struct.pack(">IIBBBBB", pixels.shape[1], len(pixels), 16, color_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels))
    chunks = b"IHDR" + header, b"IDAT" + data, b"IEND"
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bits_are_kept(channels):
    pixels = PIXELS[..., :channels]
    for file in (png16(pixels), tf.io.encode_png(pixels)):
        np.testing.assert_array_equal(tf.io.decode_png(file, dtype=tf.uint16), pixels, strict=True)
        np.testing.assert_array_equal(tf.io.decode_png(file), pixels >> 8)
        np.testing.assert_allclose(tf.io.decode_image(file, dtype=tf.float32), pixels / 65535, 1e-6)


def test_channels_of_16_bits_are_added_and_dropped():
    gray = tf.io.decode_png(png16(PIXELS[..., :1]), 4, tf.uint16)
    assert gray.numpy()[0, 0].tolist() == [7, 7, 7, 65535]
    np.testing.assert_array_equal(tf.io.decode_png(png16(PIXELS), 3, tf.uint16), PIXELS[..., :3])


def test_white_of_8_bits_is_white_in_16():
    file = tf.io.encode_png(np.uint8([[[255], [1]]]))
    assert tf.io.decode_png(file, dtype=tf.uint16).numpy().ravel().tolist() == [65535, 257]


def test_a_cut_file_is_refused():
    with pytest.raises(tf.errors.InvalidArgumentError, match="not a sound"):
        tf.io.decode_png(png16(PIXELS)[:50], dtype=tf.uint16)


def test_an_animation_has_an_axis_of_frames():
    first, second = (Image.new("RGB", (3, 2), (level, 0, 0)) for level in (10, 200))
    first.save(file := io.BytesIO(), "GIF", save_all=True, append_images=[second])
    gif = tf.constant(file.getvalue())
    assert tf.io.decode_image(gif)[:, 0, 0].numpy().tolist() == [[10, 0, 0], [200, 0, 0]]
    assert tf.io.decode_image(gif, expand_animations=False).shape == (2, 3, 3)
    with pytest.raises(ValueError, match="expand_animations=False"):
        tf.function(tf.io.decode_image)(gif)
