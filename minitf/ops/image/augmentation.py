"""Random changes to images. Each has a stateless form, which only draws from elsewhere."""

import math
from collections.abc import Callable
from typing import Any

from ...base import dtypes
from ...base.errors import ShapeError
from ...base.help import documented
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..arithmetic import maximum
from ..array import rearranging
from ..control import cond
from ..joining import unstack
from ..logic import select
from ..random.seeded import uniform
from ..random.stateless import stateless_uniform
from ..shape import shape
from ..size_arithmetic import integer_list
from . import colors
from .geometry import flip_left_right, flip_up_down
from .resizing import as_images

Draw = Callable[..., Tensor]  # uniform or stateless_uniform, called by keywords
Change = Callable[..., Tensor]


def _flip(flip: Change, draw: Draw) -> Change:
    def function(image: Any, seed: Any = None) -> Tensor:
        x = as_images(image)
        tosses = draw(shape(x)[:-3], seed=seed)
        # TensorFlow reads the coin one way for an image and the other way for a batch.
        if x.ndim == 4:
            flipped = select(tosses[:, None, None, None] >= 0.5, flip(x), x)
        else:
            flipped = cond(tosses < 0.5, lambda: flip(x), lambda: x)
        flipped.set_shape(x.shape)
        return flipped

    return function


def _crop(draw: Draw) -> Change:
    def function(value: Any, size: Any, seed: Any = None, name: str | None = None) -> Tensor:
        x = as_tensor(value)
        wanted = integer_list(size, "random_crop: size", x.ndim)
        sizes = list(zip(wanted, x.spec.shape or ()))
        if any(type(new) is type(old) is int and new > old for new, old in sizes):
            raise ShapeError(f"random_crop: {x.spec} is too small for a crop of {wanted}")
        draws = draw([len(wanted)], maxval=dtypes.int32.max, dtype=dtypes.int32, seed=seed)
        starts: list[Any] = unstack(draws % maximum(shape(x) - wanted + 1, 1), len(wanted))
        for axis, (new, old) in enumerate(sizes):
            starts[axis] = 0 if type(new) is int and new == old else starts[axis]
        return rearranging.slice(x, starts, wanted, name)

    return function


def _offset(adjust: Change, limit: float, draw: Draw) -> Change:
    def function(image: Any, max_delta: float, seed: Any = None) -> Tensor:
        if not 0 <= max_delta <= limit:
            raise ValueError(f"max_delta must be between 0 and {limit}, not {max_delta}")
        return adjust(image, draw([], minval=-max_delta, maxval=max_delta, seed=seed))

    return function


def _factor(adjust: Change, draw: Draw) -> Change:
    def function(image: Any, lower: float, upper: float, seed: Any = None) -> Tensor:
        if not 0 <= lower < upper:
            raise ValueError(f"It must be that 0 <= lower < upper, unlike {lower} and {upper}")
        return adjust(image, draw([], minval=lower, maxval=upper, seed=seed))

    return function


def _both(name: str, doc: str, make: Callable[..., Change], *arguments: Any) -> list[Change]:
    stateless = f"{doc} The same `seed`, a pair of integers, always gives the same result."
    return [
        documented(make(*arguments, uniform), name, doc),
        documented(make(*arguments, stateless_uniform), f"stateless_{name}", stateless),
    ]


random_flip_left_right, stateless_random_flip_left_right = _both(
    "random_flip_left_right",
    "Mirror each image sideways, on the toss of a coin.",
    _flip,
    flip_left_right,
)
random_flip_up_down, stateless_random_flip_up_down = _both(
    "random_flip_up_down",
    "Turn each image upside down, on the toss of a coin.",
    _flip,
    flip_up_down,
)
random_crop, stateless_random_crop = _both(
    "random_crop", "A block of shape `size`, from a random place.", _crop
)
random_brightness, stateless_random_brightness = _both(
    "random_brightness",
    "Add one random amount, of up to max_delta either way, to every value.",
    _offset,
    colors.adjust_brightness,
    math.inf,
)
random_hue, stateless_random_hue = _both(
    "random_hue",
    "Turn the hues by one random amount, of up to max_delta either way.",
    _offset,
    colors.adjust_hue,
    0.5,
)
random_contrast, stateless_random_contrast = _both(
    "random_contrast",
    "Scale the contrast by one random factor between the limits.",
    _factor,
    colors.adjust_contrast,
)
random_saturation, stateless_random_saturation = _both(
    "random_saturation",
    "Scale the saturation by one random factor between the limits.",
    _factor,
    colors.adjust_saturation,
)
