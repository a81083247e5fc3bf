"""`keras.losses`: each loss as a function of one sample, and as a class that reduces a batch."""

# ruff: noqa: F401
from inspect import isfunction

from ..serialization import getter, serialize, subclasses
from .classes import (
    BinaryCrossentropy,
    BinaryFocalCrossentropy,
    CategoricalCrossentropy,
    CategoricalFocalCrossentropy,
    CategoricalHinge,
    CosineSimilarity,
    Dice,
    Hinge,
    Huber,
    KLDivergence,
    LogCosh,
    Loss,
    LossFunctionWrapper,
    MeanAbsoluteError,
    MeanAbsolutePercentageError,
    MeanSquaredError,
    MeanSquaredLogarithmicError,
    Poisson,
    Reduction,
    SparseCategoricalCrossentropy,
    SparseCategoricalFocalCrossentropy,
    SquaredHinge,
)
from .functions import (
    BCE,
    KLD,
    MAE,
    MAPE,
    MSE,
    MSLE,
    bce,
    binary_crossentropy,
    binary_focal_crossentropy,
    categorical_crossentropy,
    categorical_focal_crossentropy,
    categorical_hinge,
    cosine_similarity,
    dice,
    hinge,
    huber,
    huber_loss,
    kl_divergence,
    kld,
    kullback_leibler_divergence,
    log_cosh,
    logcosh,
    mae,
    mape,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_squared_error,
    mean_squared_logarithmic_error,
    mse,
    msle,
    poisson,
    sparse_categorical_crossentropy,
    sparse_categorical_focal_crossentropy,
    squared_hinge,
)

_FUNCTIONS = {
    name: x for name, x in globals().items() if isfunction(x) and "losses" in x.__module__
}
BY_NAME = subclasses(globals(), Loss) | _FUNCTIONS
get = deserialize = getter(BY_NAME, "loss")
