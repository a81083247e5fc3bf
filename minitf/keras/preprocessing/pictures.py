"""Image files and arrays, through Pillow."""

import os
from typing import Any

import numpy as np

from ...ops.text.decoding import pillow
from .. import config

MODES = {"grayscale": "L", "rgb": "RGB", "rgba": "RGBA"}
CHANNELS = {"grayscale": 1, "rgb": 3, "rgba": 4}
_FILTERS = ("nearest", "bilinear", "bicubic", "hamming", "box", "lanczos")


def channels_come_first(data_format: str | None) -> bool:
    chosen = data_format or config.image_data_format()
    return config.one_of(chosen, config.DATA_FORMATS, "data_format") == "channels_first"


def load_img(
    path: Any, color_mode: str = "rgb", target_size: Any = None, interpolation: str = "nearest"
) -> Any:
    """A Pillow image. `target_size` is its height and width."""
    mode = MODES[config.one_of(color_mode, tuple(MODES), "color_mode")]
    with pillow().open(path) as file:
        is_deep_gray = mode == "L" and file.mode in ("I", "I;16")
        image = file.copy() if is_deep_gray else file.convert(mode)
    if target_size is None:
        return image
    method = pillow().Resampling[config.one_of(interpolation, _FILTERS, "interpolation").upper()]
    return image.resize((target_size[1], target_size[0]), method)


def img_to_array(img: Any, data_format: str | None = None, dtype: Any = None) -> np.ndarray:
    x = np.array(img, dtype or config.floatx())
    if x.ndim not in (2, 3):
        raise ValueError(f"An image has two or three axes, not the shape {x.shape}")
    x = np.atleast_3d(x)
    return np.moveaxis(x, -1, 0) if channels_come_first(data_format) else x


def array_to_img(
    x: Any, data_format: str | None = None, scale: bool = True, dtype: Any = None
) -> Any:
    """With `scale`, the values are stretched to run from 0 to 255."""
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
    image = array_to_img(x, data_format, scale)
    kind = (file_format or os.path.splitext(path)[1][1:]).lower()
    if kind in ("jpg", "jpeg"):
        image, file_format = image.convert("RGB") if image.mode == "RGBA" else image, "jpeg"
    image.save(path, file_format, **options)
