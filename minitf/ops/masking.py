"""`x[mask]`, whose result has a size that depends on values.

Only the search for indices runs on NumPy. The values are then gathered, which gives the gradient.
"""

from typing import Any

import numpy as np

from ..base import dtypes, shapes
from ..base.errors import ShapeError
from ..compiler.ir import Op, Spec
from ..core.apply import apply
from ..core.convert import Convertible, as_tensor
from ..core.tensor import Tensor
from .gathering import gather
from .size_arithmetic import axis_of, merge_axes, rank_of


def check_leading(x: Spec, selector: Spec, axis: int, what: str) -> None:
    if x.shape is not None and selector.shape is not None:
        covered = x.shape[axis : axis + len(selector.shape)]
        if not shapes.compatible(covered, selector.shape):
            raise ShapeError(f"Shapes {covered} and {selector.shape} are incompatible: {what}")


def _kept_spec(x: Spec, mask: Spec, axis: int) -> Spec:
    check_leading(x, mask, axis, "a mask has the shape of the axes that it picks from")
    return Spec(dtypes.int64, (None,))


MASK_POSITIONS = Op("MaskPositions", _kept_spec, lambda x, mask, axis: np.flatnonzero(mask))


def boolean_mask(
    tensor: Convertible, mask: Convertible, axis: Any = None, name: str = "boolean_mask"
) -> Tensor:
    """The entries of `tensor` where `mask` is true. The axes that the mask covers, from `axis` on,
    become one."""
    x, mask = as_tensor(tensor), as_tensor(mask)
    if rank_of(mask, "boolean_mask") == 0:
        raise ValueError("boolean_mask: the mask cannot be a scalar")
    axis = 0 if axis is None else axis_of(x, axis, "boolean_mask")
    kept = apply(MASK_POSITIONS, x, mask, axis=axis)
    return gather(merge_axes(x, axis, mask.ndim), kept, axis=axis, name=name)
