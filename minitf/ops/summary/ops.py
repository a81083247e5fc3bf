"""1.x's ops, which give a summary as bytes, and 2.x's, which writes one to a file."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import DTypeError, InvalidArgumentError
from ...compiler.ir import Op, Spec
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from . import encoding


def checked(name: str, data: Any, is_text: bool = False) -> Tensor:
    data = as_tensor(data)
    if (data.dtype is dtypes.string) != is_text or data.dtype.is_complex:
        kind = "text" if is_text else "real numbers"
        raise DTypeError(f"The summary {name!r} takes {kind}, not {data.spec}")
    return data


def _bytes_op(name: str, compute: Callable[..., bytes]) -> Op:
    return Op(
        name,
        infer=lambda *specs, **attrs: Spec(dtypes.string, ()),
        python=lambda *arrays, **attrs: np.array(compute(*arrays, **attrs), object),
    )


def _histogram(values: np.ndarray, tag: str) -> bytes:
    value = encoding.histogram(tag, values)
    if value["histo"]["num"] < values.size:
        raise InvalidArgumentError(f"Nan or infinity in summary histogram for: {tag}")
    return encoding.serialized([value])


def _pixels(image: np.ndarray) -> np.ndarray:
    """Floats are stretched to fill the range; if any is negative, zero becomes mid-grey."""
    if image.dtype == np.uint8:
        return image
    image = np.nan_to_num(image.astype(np.float64), posinf=0, neginf=0)
    scale, offset = (127, 128) if image.min() < 0 else (255, 0)
    return (image / (np.abs(image).max() or 1) * scale + offset).astype(np.uint8)


def _images(images: np.ndarray, tag: str, limit: int) -> bytes:
    encoding.check_images(tag, images.shape)
    sizes = dict(zip(["height", "width", "colorspace"], images.shape[1:]))
    values = [
        {
            "tag": f"{tag}/image/{number}" if limit > 1 else f"{tag}/image",
            "image": {**sizes, "encoded_image_string": encoding.png(_pixels(image))},
        }
        for number, image in enumerate(images[:limit])
    ]
    return encoding.serialized(values)


SCALAR = _bytes_op("ScalarSummary", lambda x, tag: encoding.serialized([encoding.scalar(tag, x)]))
TEXT = _bytes_op("TextSummary", lambda x, tag: encoding.serialized([encoding.strings(tag, x)]))
HISTOGRAM, IMAGE = _bytes_op("HistogramSummary", _histogram), _bytes_op("ImageSummary", _images)
MERGE = _bytes_op("MergeSummary", lambda *parts: b"".join(x for part in parts for x in part.flat))


def _write(wanted: np.ndarray, step: np.ndarray, data: np.ndarray, file: Any, encode: Any) -> Any:
    if wanted:
        file.add(step.item(), encoding.serialized([encode(data)]))
    return wanted


WRITE = Op("WriteSummary", lambda *specs, **attrs: Spec(dtypes.bool, ()), _write, effect=True)
