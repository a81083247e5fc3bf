"""`tf.image`: for one image of (height, width, channels), or a batch of them."""
# ruff: noqa: F401

from . import missing as _missing
from .ops.colors import (
    adjust_brightness,
    adjust_contrast,
    adjust_gamma,
    adjust_hue,
    adjust_saturation,
    convert_image_dtype,
    grayscale_to_rgb,
    hsv_to_rgb,
    random_brightness,
    random_contrast,
    random_hue,
    random_saturation,
    rgb_to_grayscale,
    rgb_to_hsv,
)
from .ops.decoding import decode_image, decode_jpeg, decode_png, encode_jpeg, encode_png
from .ops.filtering import extract_patches
from .ops.images import (
    central_crop,
    crop_to_bounding_box,
    flip_left_right,
    flip_up_down,
    image_gradients,
    pad_to_bounding_box,
    per_image_standardization,
    psnr,
    random_crop,
    random_flip_left_right,
    random_flip_up_down,
    resize_with_crop_or_pad,
    resize_with_pad,
    rot90,
    total_variation,
    transpose,
)
from .ops.resizing import ResizeMethod, resize

__getattr__ = _missing.refuser("image")
