"""`keras.wrappers`: Keras 2's adapters to other libraries."""

from . import scikit_learn as scikit_learn
