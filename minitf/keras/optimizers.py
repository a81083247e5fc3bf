"""`keras.optimizers`, which are those of `tf.optimizers`."""

# ruff: noqa: F401
from ..v2.optimizers import (
    SGD,
    Adadelta,
    Adagrad,
    Adam,
    Adamax,
    AdamW,
    Ftrl,
    LossScaleOptimizer,
    Nadam,
    Optimizer,
    RMSprop,
    deserialize,
    experimental,
    get,
    legacy,
    schedules,
    serialize,
)

# Stand-alone Keras 2 also had these in lower case.
sgd, rmsprop, adagrad, adadelta = SGD, RMSprop, Adagrad, Adadelta
adam, adamax, adamw, nadam, ftrl = Adam, Adamax, AdamW, Nadam, Ftrl
