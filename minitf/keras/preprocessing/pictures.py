"""Image files and arrays, through Pillow."""

import os
from typing import Any

import numpy as np

from ...ops.image.aspect import resize_to_fit
from ...ops.image.codecs import pillow
from .. import config

MODES = {"grayscale": "L", "rgb": "RGB", "rgba": "RGBA"}
CHANNELS = {"grayscale": 1, "rgb": 3, "rgba": 4}
_FILTERS = ("nearest", "bilinear", "bicubic", "hamming", "box", "lanczos")


def channels_come_first(data_format: str | None) -> bool:
    chosen = data_format or config.image_data_format()
    return config.one_of(chosen, config.DATA_FORMATS, "data_format") == "channels_first"


def load_img(
    path: Any,
    color_mode: str = "rgb",
    target_size: Any = None,
    interpolation: str = "nearest",
    keep_aspect_ratio: bool = False,
) -> Any:
    """A Pillow image. `target_size` is its height and width, to which `keep_aspect_ratio` crops
    the image in place of stretching it."""
    mode = MODES[config.one_of(color_mode, tuple(MODES), "color_mode")]
    with pillow().open(path) as file:
        is_deep_gray = mode == "L" and file.mode in ("I", "I;16")
        image = file.copy() if is_deep_gray else file.convert(mode)
    if target_size is None:
        return image
    method = pillow().Resampling[config.one_of(interpolation, _FILTERS, "interpolation").upper()]
    (width, height), (rows, columns), box = image.size, target_size[:2], None
    if keep_aspect_ratio:
        across, down = min(width, height * columns // rows), min(height, width * rows // columns)
        left, top = (width - across) // 2, (height - down) // 2
        box = left, top, left + across, top + down
    return image.resize((columns, rows), method, box)


def smart_resize(x: Any, size: Any, interpolation: str = "bilinear") -> Any:
    """Images at this height and width, cropped about their middles so that nothing is stretched."""
    resized = resize_to_fit(x, size, interpolation, crops=True)
    return resized.numpy() if isinstance(x, np.ndarray) else resized


def img_to_array(img: Any, data_format: str | None = None, dtype: Any = None) -> np.ndarray:
    """A Pillow image as floats of (height, width, channels)."""
    x = np.array(img, dtype or config.floatx())
    if x.ndim not in (2, 3):
        raise ValueError(f"An image has two or three axes, not the shape {x.shape}")
    x = np.atleast_3d(x)
    return np.moveaxis(x, -1, 0) if channels_come_first(data_format) else x


def array_to_img(
    x: Any, data_format: str | None = None, scale: bool = True, dtype: Any = None
) -> Any:
    """A Pillow image from (height, width, channels). `scale` stretches the values to 0 to 255."""
    x = np.asarray(x, dtype or config.floatx())
    x = np.moveaxis(x, 0, -1) if channels_come_first(data_format) else x
    if x.ndim != 3 or x.shape[-1] not in CHANNELS.values():
        raise ValueError(f"An image has three axes and 1, 3 or 4 channels, not the shape {x.shape}")
    if scale:
        x = (x - x.min()) / (np.ptp(x) or 1) * 255
    if x.shape[-1] == 1:
        return pillow().fromarray(x[..., 0].astype(np.int32 if x.max() > 255 else np.uint8))
    return pillow().fromarray(x.astype(np.uint8))


def save_img(
    path: Any,
    x: Any,
    data_format: str | None = None,
    file_format: str | None = None,
    scale: bool = True,
    **options: Any,
) -> None:
    """Write an array of (height, width, channels) as an image file. See `array_to_img`."""
    image = array_to_img(x, data_format, scale)
    kind = (file_format or os.path.splitext(path)[1][1:]).lower()
    if kind in ("jpg", "jpeg"):
        image, file_format = image.convert("RGB") if image.mode == "RGBA" else image, "jpeg"
    image.save(path, file_format, **options)
