"""`tf.keras`: layers, models and their training, as a thin layer on the public ops."""

from . import (
    activations,
    backend,
    callbacks,
    config,
    constraints,
    datasets,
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
