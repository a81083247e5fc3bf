"""`tf.keras`: layers, models and their training, as a thin layer on the public ops."""

# ruff: noqa: F401
from typing import TYPE_CHECKING

from ..v2.namespaces import loader
from . import (
    activations,
    backend,
    callbacks,
    config,
    constraints,
    initializers,
    layers,
    losses,
    metrics,
    models,
    optimizers,
    preprocessing,
    regularizers,
    saving,
    utils,
)
from .config import DTypePolicy
from .layer import Layer
from .layers import Input, InputSpec
from .losses import Loss
from .metrics import Metric
from .models import Model, Sequential
from .optimizers import Optimizer
from .symbolic import KerasTensor
from .variable import Variable

if TYPE_CHECKING:
    from .. import datasets
    from . import applications, export, mixed_precision, ops, random, wrappers

__version__ = saving.KERAS_VERSION
__getattr__, __dir__ = loader(globals(), "keras")
