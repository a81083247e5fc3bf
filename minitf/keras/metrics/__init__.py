"""`keras.metrics`: scores that are kept up to date batch by batch. Any loss can serve as one."""

# ruff: noqa: F401
from typing import Any

from ...v2 import missing
from .. import losses
from ..serialization import getter, serialize, snake_case, subclasses
from .base import Mean, MeanMetricWrapper, Metric, Sum
from .confusion import (
    AUC,
    F1Score,
    FalseNegatives,
    FalsePositives,
    FBetaScore,
    Precision,
    PrecisionAtRecall,
    Recall,
    RecallAtPrecision,
    SensitivityAtSpecificity,
    SpecificityAtSensitivity,
    TrueNegatives,
    TruePositives,
)
from .means import (
    Accuracy,
    BinaryAccuracy,
    BinaryCrossentropy,
    CategoricalAccuracy,
    CategoricalCrossentropy,
    CategoricalHinge,
    CosineSimilarity,
    Hinge,
    KLDivergence,
    LogCoshError,
    MeanAbsoluteError,
    MeanAbsolutePercentageError,
    MeanSquaredError,
    MeanSquaredLogarithmicError,
    Poisson,
    RootMeanSquaredError,
    SparseCategoricalAccuracy,
    SparseCategoricalCrossentropy,
    SparseTopKCategoricalAccuracy,
    SquaredHinge,
    TopKCategoricalAccuracy,
    accuracy,
    binary_accuracy,
    categorical_accuracy,
    cosine_similarity,
    sparse_categorical_accuracy,
    sparse_top_k_categorical_accuracy,
    top_k_categorical_accuracy,
)
from .overlap import BinaryIoU, IoU, MeanIoU, OneHotIoU, OneHotMeanIoU
from .regression import R2Score

_CLASSES = subclasses(globals(), Metric)
_SCORES = {name: x for name, x in globals().items() if name.endswith(("accuracy", "similarity"))}
_SPELLINGS = {snake_case(name): kind for name, kind in _CLASSES.items()}  # "auc", "f1_score"
get = deserialize = getter(_SPELLINGS | losses.BY_NAME | _SCORES | _CLASSES, "metric")


def __getattr__(name: str) -> Any:
    if name not in losses.BY_NAME:
        raise missing.not_in_2x(f"metrics.{name}")
    return losses.BY_NAME[name]
