"""`tf.ragged`: tensors whose rows differ in length."""
# ruff: noqa: F401

from ..ops.ragged.construction import (
    boolean_mask,
    constant,
    map_flat_values,
    range,
    row_splits_to_segment_ids,
    segment_ids_to_row_splits,
    stack_dynamic_partitions,
)
from ..ops.ragged.rearranging import stack
from ..ops.ragged.tensor import RaggedTensor, RaggedTensorSpec
from . import missing as _missing

__getattr__ = _missing.refuser("ragged")
