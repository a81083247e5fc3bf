"""`tf.train`: checkpoints, and moving averages.

format      the file
folder      which of a folder's checkpoints is newest, and which to delete
values      from arrays into variables, all or none
objects     finding variables by their attributes, now and as they are made
checkpoint  Checkpoint and CheckpointManager
"""

from ..missing import refuser
from ..optimizers.averages import ExponentialMovingAverage
from .checkpoint import Checkpoint, CheckpointManager
from .folder import get_checkpoint_state, latest_checkpoint
from .values import list_variables, load_checkpoint, load_variable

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
__getattr__ = refuser("train")
