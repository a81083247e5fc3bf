"""`tf.train`: checkpoints, moving averages, and the messages that TFRecord files hold.

objects      finding variables by the attributes that lead to them
format       our file; bundle and translation read TensorFlow's
folder       which of a folder's checkpoints is newest, and which to delete
values       from arrays into variables, all or none
restoration  matching saved objects with live ones, now and as they are made
checkpoint   Checkpoint and CheckpointManager
"""

import typing as _typing

from ..namespaces import loader
from ..optimizers.averages import ExponentialMovingAverage
from .checkpoint import Checkpoint, CheckpointManager
from .folder import get_checkpoint_state, latest_checkpoint
from .values import list_variables, load_checkpoint, load_variable

if _typing.TYPE_CHECKING:
    from ...ops.text.protos import (  # noqa: F401
        BytesList,
        Example,
        Feature,
        FeatureList,
        FeatureLists,
        Features,
        FloatList,
        Int64List,
        SequenceExample,
    )

__all__ = [
    "Checkpoint",
    "CheckpointManager",
    "ExponentialMovingAverage",
    "get_checkpoint_state",
    "latest_checkpoint",
    "list_variables",
    "load_checkpoint",
    "load_variable",
]
__getattr__, __dir__ = loader(globals(), "train")
