"""Rotating, zooming and moving images: each new pixel is read from some place in the old image."""

from ...base import dtypes
from ...base.errors import ShapeError
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply, per_input
from ...core.tensor import Tensor
from ...kernels import resampling
from ..logic import cast

FILL_MODES = ("reflect", "wrap", "constant", "nearest")
INTERPOLATIONS = ("bilinear", "nearest")


def _warped(x: Spec, matrices: Spec, **how: str | bool) -> Spec:
    count, height, width, _ = rules.with_rank(x, 4, "the images")
    for sizes in zip(rules.with_rank(matrices, 3, "the matrices"), (count, 2, 3)):
        rules.same_size(*sizes, "each image needs a 2 by 3 matrix, but a size of {} is not {}")
    if (height or 1) * (width or 1) > dtypes.int32.max:
        raise ShapeError("an image has too many pixels to warp")
    return Spec(rules.common_dtype([x, matrices], "f"), x.shape)


WARP: Op = Op(
    "Warp",
    infer=_warped,
    lower=resampling.warp,
    gradient=per_input(
        lambda g, y, x, matrices, transposed, **how: apply(
            WARP, g, matrices, transposed=not transposed, **how
        )
    ),
)


def warp(
    images: Tensor, matrices: Tensor, fill_mode: str, interpolation: str, fill_value: float = 0
) -> Tensor:
    """Each image's 2 by 3 matrix takes (y, x, 1) to the place to read, both from the centre.

    `fill_mode` says what lies outside the image. No gradient flows to the matrices.
    """
    if fill_mode == "constant" and fill_value:
        return warp(images - fill_value, matrices, fill_mode, interpolation) + fill_value
    dtype = dtypes.float32 if images.dtype is dtypes.float16 else images.dtype
    how = {"fill_mode": fill_mode, "interpolation": interpolation}
    warped = apply(WARP, cast(images, dtype), cast(matrices, dtype), transposed=False, **how)
    return cast(warped, images.dtype)
