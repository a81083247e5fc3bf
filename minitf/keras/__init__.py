"""`tf.keras`: layers, models and their training, as a thin layer on the public ops."""

# ruff: noqa: F401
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
from .layer import Layer
from .layers import Input, InputSpec
from .models import Model, Sequential

__version__ = saving.KERAS_VERSION
__getattr__, __dir__ = loader(globals(), "keras", {"datasets": "datasets"})
