"""`tf.experimental`: the shapes of ragged tensors."""

from ..ops.ragged.partition import RowPartition
from ..ops.ragged.shapes import DynamicRaggedShape
from . import missing as _missing

__all__ = ["DynamicRaggedShape", "RowPartition"]
__getattr__ = _missing.refuser("experimental")
