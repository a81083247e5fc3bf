"""Boxes in images, each as (top, left, bottom, right): what object detectors need."""

import math
from typing import Any

import numpy as np

from ...base import dtypes
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import alike, as_tensor, static
from ...core.tensor import Tensor
from .. import creation
from ..arithmetic import ceil, clip_by_value, floor, maximum
from ..joining import size_along, stack
from ..logic import cast, equal, select
from ..nn.sliding import IMAGES
from ..scattering import gather_nd
from ..shape import broadcast_to, shape
from ..size_arithmetic import Size, integer_list, of_rank


def _survivors_spec(boxes: Spec, scores: Spec, *thresholds: Spec, limit: Any) -> Spec:
    rules.common_dtype([boxes, scores, *thresholds], "f")
    count, corners = rules.with_rank(boxes, 2, "the boxes")
    rules.same_size(corners, 4, "a box has 4 numbers, not {}")
    rules.same_size(count, rules.with_rank(scores, 1, "the scores")[0], "{} boxes have {} scores")
    rules.as_sizes((limit,))
    return Spec(dtypes.int32, (None,))


def _survivors(
    boxes: np.ndarray, scores: np.ndarray, overlap: np.ndarray, score: np.ndarray, limit: int
) -> np.ndarray:
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])
    areas, order = (high - low).prod(1), np.argsort(-scores, kind="stable")
    waiting, kept = order[scores[order] > score], list[int]()
    while waiting.size and len(kept) < limit:
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        sides = np.minimum(high[best], high[waiting]) - np.maximum(low[best], low[waiting])
        shared = sides.clip(0).prod(1)
        waiting = waiting[~(shared / (areas[best] + areas[waiting] - shared) > overlap)]
    return np.array(kept, np.int32)


SURVIVORS = Op("NonMaxSuppression", _survivors_spec, _survivors)


def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    name: str | None = None,
) -> Tensor:
    """The indices of the best boxes, without those that overlap a better one too much."""
    operands = alike(boxes, scores, iou_threshold, score_threshold, hint=dtypes.float32)
    return apply(SURVIVORS, *operands, limit=static(max_output_size), name=name)


def _samples(first: Tensor, last: Tensor, count: Size, length: Size) -> tuple[Tensor, Tensor]:
    """Evenly spaced places, in pixels, along a side of each box; and which are in the image."""
    steps, gaps, end = (
        cast(n, dtypes.float32) for n in (creation.range(count), count - 1, length - 1)
    )
    spaced = first * end + steps * ((last - first) * end / maximum(gaps, 1))
    places = select(equal(gaps, 0), (first + last) * 0.5 * end, spaced)
    return clip_by_value(places, 0, end), (places >= 0) & (places <= end)


def crop_and_resize(
    image: Any,
    boxes: Any,
    box_indices: Any,
    crop_size: Any,
    method: str = "bilinear",
    extrapolation_value: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """Box i, in fractions of the image `box_indices[i]`, resized to `crop_size`."""
    if method not in ("bilinear", "nearest"):
        raise ValueError(f'method must be "bilinear" or "nearest", not {method!r}')
    x, boxes = of_rank(image, 4, IMAGES), of_rank(as_tensor(boxes, dtypes.float32), 2, "boxes")
    (rows, row_inside), (columns, column_inside) = (
        _samples(boxes[:, axis, None], boxes[:, axis + 2, None], n, size_along(x, 1 + axis))
        for axis, n in enumerate(integer_list(crop_size, "crop_size", 2))
    )
    rows, columns = rows[:, :, None], columns[:, None, :]
    grid, images = shape(rows + columns), of_rank(box_indices, 1, "box_indices")[:, None, None]

    def pixels(*place: Tensor) -> Tensor:
        coordinates = [broadcast_to(cast(at, dtypes.int32), grid) for at in (images, *place)]
        return cast(gather_nd(x, stack(coordinates, -1)), dtypes.float32)

    def between(before: Tensor, after: Tensor, places: Tensor) -> Tensor:
        return before + (after - before) * (places - floor(places))[..., None]

    def across(row: Tensor) -> Tensor:
        return between(pixels(row, floor(columns)), pixels(row, ceil(columns)), columns)

    if method == "nearest":
        crops = pixels(*(cast(places, dtypes.float64) + 0.5 for places in (rows, columns)))
    else:
        crops = between(across(floor(rows)), across(ceil(rows)), rows)
    inside = row_inside[:, :, None, None] & column_inside[:, None, :, None]
    return select(inside, crops, extrapolation_value, name)
