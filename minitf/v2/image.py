"""`tf.image`: for one image of (height, width, channels), or a batch of them."""
# ruff: noqa: F401

from ..ops.image.augmentation import (
    random_brightness,
    random_contrast,
    random_crop,
    random_flip_left_right,
    random_flip_up_down,
    random_hue,
    random_saturation,
    stateless_random_brightness,
    stateless_random_contrast,
    stateless_random_crop,
    stateless_random_flip_left_right,
    stateless_random_flip_up_down,
    stateless_random_hue,
    stateless_random_saturation,
)
from ..ops.image.boxes import crop_and_resize, non_max_suppression
from ..ops.image.codecs import decode_image, decode_jpeg, decode_png, encode_jpeg, encode_png
from ..ops.image.colors import (
    adjust_brightness,
    adjust_contrast,
    adjust_gamma,
    adjust_hue,
    adjust_saturation,
    convert_image_dtype,
    grayscale_to_rgb,
    hsv_to_rgb,
    rgb_to_grayscale,
    rgb_to_hsv,
    rgb_to_yuv,
    yuv_to_rgb,
)
from ..ops.image.geometry import (
    central_crop,
    crop_to_bounding_box,
    flip_left_right,
    flip_up_down,
    image_gradients,
    pad_to_bounding_box,
    per_image_standardization,
    psnr,
    resize_with_crop_or_pad,
    resize_with_pad,
    rot90,
    sobel_edges,
    ssim,
    total_variation,
    transpose,
)
from ..ops.image.resizing import ResizeMethod, resize
from ..ops.nn.other_convolutions import extract_patches
from . import missing as _missing

__getattr__ = _missing.refuser("image")
