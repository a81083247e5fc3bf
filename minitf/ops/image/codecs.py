"""Image files to pixels and back: through Pillow, and PyPNG where Pillow has only 8 bits."""

import io
import zlib
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError, ShapeError, UnimplementedError
from ...base.extras import extra
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..text.files import TEXT, one_string_each
from .colors import LUMINANCE, convert_image_dtype

MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # Pillow's names, by the number of channels
FORMATS = ("JPEG", "PNG", "BMP", "GIF")
PNG_DEPTH_AT = 24  # the byte of a PNG file that gives its bits to a sample
WHITE = 0xFFFF


def pillow() -> Any:
    return extra("PIL.Image", "image")


def _eight_bits(image: Any, channels: int) -> np.ndarray:
    own = (1 if image.mode in ("1", "L", "LA") else 3) + image.has_transparency_data
    return np.atleast_3d(np.array(image.convert(MODES[channels or own])))


def _sixteen_bits(image: Any, file: bytes, channels: int) -> np.ndarray:
    if image.mode.startswith("I") and not image.has_transparency_data:
        pixels = np.array(image, np.uint16)[..., None]
    else:
        image.load()  # which refuses a damaged file
        png = extra("png", "image")
        try:
            width, height, rows, _ = png.Reader(bytes=file).asDirect()
            pixels = np.array(list(rows), np.uint16).reshape(height, width, -1)
        except (png.Error, zlib.error) as error:
            raise OSError(error) from None
    channels = channels or pixels.shape[2]
    colors, alpha = np.split(pixels, [1 if pixels.shape[2] < 3 else 3], 2)
    if channels >= 3:
        colors = np.broadcast_to(colors, (*colors.shape[:2], 3))
    elif colors.shape[2] == 3:
        colors = np.rint(np.average(colors, 2, LUMINANCE, keepdims=True)).astype(np.uint16)
    alpha = alpha if alpha.size else np.full_like(colors[..., :1], WHITE)
    return np.concatenate([colors, alpha], 2)[..., :channels]


def _pixels(contents: np.ndarray, channels: int, dtype: dtypes.DType, frames: str) -> np.ndarray:
    """Of an animation, `frames` asks for the "first", for "all", or allows "none"."""
    Image, file = pillow(), contents.item()
    try:
        image = Image.open(io.BytesIO(file), formats=FORMATS)
        if image.format == "PNG" and file[PNG_DEPTH_AT] == 16:
            pixels = _sixteen_bits(image, file, channels)
        elif image.format != "GIF":
            pixels = _eight_bits(image, channels)
        elif frames == "none":
            raise ShapeError("a GIF has an axis of frames: pass expand_animations=False")
        else:
            count = image.n_frames if frames == "all" else 1
            shown = [image.seek(at) or _eight_bits(image, channels or 3) for at in range(count)]
            pixels = np.stack(shown) if frames == "all" else shown[0]
    except (OSError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        kinds = ", ".join(FORMATS)
        raise InvalidArgumentError(f"this is not a sound {kinds} file: {error}") from None
    white = np.iinfo(pixels.dtype).max
    if dtype.is_floating:
        return pixels * np.float32(1 / white)
    if white == dtype.max:
        return pixels
    return pixels >> 8 if white == WHITE else pixels * np.uint16(WHITE // white)


def _pixels_spec(channels: int, dtype: dtypes.DType, frames: str) -> Spec:
    if channels and channels not in MODES:
        raise InvalidArgumentError(f"an image has from 1 to 4 channels, not {channels}")
    return Spec(dtype, None if frames == "all" else (None, None, channels or None))


DECODE_IMAGE = Op("DecodeImage", one_string_each(_pixels_spec), _pixels)


def _decoded(contents: Any, channels: Any, dtype: Any, frames: str, name: str | None) -> Tensor:
    dtype = dtypes.as_dtype(dtype)
    native = dtype if dtype in (dtypes.uint8, dtypes.float32) else dtypes.uint16
    attrs: Any = {"channels": channels or 0, "dtype": native, "frames": frames}
    return convert_image_dtype(apply(DECODE_IMAGE, as_tensor(contents), **attrs), dtype, name=name)


def decode_png(
    contents: Any, channels: Any = 0, dtype: Any = dtypes.uint8, name: str | None = None
) -> Tensor:
    """A file's pixels, as (height, width, channels). `dtype=tf.uint16` keeps all of 16 bits.

    As in TensorFlow, JPEG, BMP and GIF files are read too.
    """
    return _decoded(contents, channels, dtype, "first", name)


def decode_jpeg(
    contents: Any, channels: Any = 0, *, dct_method: str = "", name: str | None = None
) -> Tensor:
    """A file's pixels, as uint8 (height, width, channels). 0 `channels` means the file's own.

    >>> file = tf.io.encode_jpeg(tf.zeros([4, 6, 1], tf.uint8))
    >>> tf.io.decode_jpeg(file, channels=3).shape
    TensorShape([4, 6, 3])
    """
    if dct_method not in ("", "INTEGER_ACCURATE"):
        raise UnimplementedError(
            f'JPEG files are decoded by "INTEGER_ACCURATE", not {dct_method!r}'
        )
    return decode_png(contents, channels, name=name)


def decode_image(
    contents: Any,
    channels: Any = None,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """The pixels of a JPEG, PNG, BMP or GIF file, as (height, width, channels).

    With `expand_animations` a GIF has a first axis of frames, which only eager code allows.
    """
    contents = as_tensor(contents)
    frames = "first" if not expand_animations else "none" if contents.graph else "all"
    return _decoded(contents, channels, dtype, frames, name)


def _file_spec(image: Spec, format: str, options: Any) -> Spec:
    channels = rules.with_rank(image, 3, "the image")[2]
    kinds = (dtypes.uint8, dtypes.uint16) if format == "PNG" else (dtypes.uint8,)
    counts = tuple(MODES) if format == "PNG" else (1, 3)
    if image.dtype not in kinds or channels not in (None, *counts) or image.size == 0:
        raise InvalidArgumentError(
            f"a {format} file takes pixels of {list(kinds)}, with {list(counts)} channels"
        )
    return TEXT


def _file(pixels: np.ndarray, format: str, options: Any) -> np.ndarray:
    file, options = io.BytesIO(), dict(options)
    height, width, channels = pixels.shape
    if pixels.dtype == np.uint16:
        layout = {"greyscale": channels < 3, "alpha": channels % 2 == 0, "bitdepth": 16}
        writer = extra("png", "image").Writer(
            width, height, compression=options["compress_level"], **layout
        )
        writer.write_packed(file, pixels.astype(">u2").view(np.uint8).reshape(height, -1))
    else:
        image = pillow().fromarray(pixels[..., 0] if channels == 1 else pixels)
        image.save(file, format, **options)
    return np.array(file.getvalue(), object)


ENCODE_IMAGE = Op("EncodeImage", _file_spec, _file)


def encode_png(image: Any, compression: int = -1, name: str | None = None) -> Tensor:
    """The bytes of a PNG file, from uint8 or uint16 pixels of shape (height, width, channels)."""
    options = (("compress_level", compression),)
    return apply(ENCODE_IMAGE, as_tensor(image), format="PNG", options=options, name=name)


def encode_jpeg(image: Any, *, quality: int = 95, name: str | None = None) -> Tensor:
    """The bytes of a JPEG file, from uint8 pixels of shape (height, width, 1 or 3)."""
    options = (("quality", quality),)
    return apply(ENCODE_IMAGE, as_tensor(image), format="JPEG", options=options, name=name)
