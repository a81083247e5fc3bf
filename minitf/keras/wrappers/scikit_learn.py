"""Models as scikit-learn's estimators, for its cross-validation, searches and pipelines."""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any, Self

import numpy as np

from .. import losses
from ..models import Model
from ..utils import to_categorical


class _Estimator:
    def __init__(self, build_fn: Callable[..., Model], **sk_params: Any) -> None:
        self.build_fn = build_fn
        self.sk_params: dict[str, Any] = {}
        self.set_params(**sk_params)

    def __sklearn_tags__(self) -> Any:
        return import_module("sklearn.base").BaseEstimator().__sklearn_tags__()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {"build_fn": self.build_fn, **self.sk_params}

    def set_params(self, **params: Any) -> Self:
        """Change some of the constructor's arguments."""
        self.build_fn = params.pop("build_fn", self.build_fn)
        takers: Any = self.build_fn, Model.fit, Model.evaluate
        if unknown := set(params).difference(*(inspect.signature(f).parameters for f in takers)):
            raise ValueError(f"{min(unknown)!r} is an argument of neither build_fn nor fit")
        self.sk_params |= params
        return self

    def _call(self, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
        taken = inspect.signature(function).parameters
        return function(*args, **{k: v for k, v in self.sk_params.items() if k in taken} | options)

    def _targets(self, y: Any) -> Any:
        return y

    def fit(self, x: Any, y: Any, **options: Any) -> Any:
        """Build a new `model` and train it. Returns its `History`."""
        self.model = self._call(self.build_fn)
        self.history_ = self._call(self.model.fit, x, self._targets(y), **options)
        return self.history_

    def _logs(self, x: Any, y: Any, options: dict[str, Any]) -> dict[str, float]:
        return self._call(self.model.evaluate, x, self._targets(y), return_dict=True, **options)


class KerasRegressor(_Estimator):
    """A regressor whose model is made and compiled by `build_fn`. Each further argument goes to
    whichever of `build_fn`, `fit`, `evaluate` and `predict` takes it."""

    def predict(self, x: Any, **options: Any) -> np.ndarray:
        """The model's outputs, without their axes of size 1."""
        return np.squeeze(self._call(self.model.predict, x, **options))

    def score(self, x: Any, y: Any, **options: Any) -> float:
        """Minus the loss, so that more is better."""
        return -self._logs(x, y, options)["loss"]


class KerasClassifier(_Estimator):
    """As `KerasRegressor`, for labels of any kind or one-hot rows."""

    def fit(self, x: Any, y: Any, **options: Any) -> Any:
        """Note the `classes_`, build a new `model` and train it. Returns its `History`."""
        self.classes_ = np.arange(np.shape(y)[1]) if _is_one_hot(y) else np.unique(y)
        self.n_classes_ = len(self.classes_)
        return super().fit(x, y, **options)

    def _targets(self, y: Any) -> Any:
        if _is_one_hot(y):
            return y
        if len(unseen := np.setdiff1d(y, self.classes_)):
            raise ValueError(f"The label {unseen[0]} was not among those given to fit")
        numbers, loss = np.searchsorted(self.classes_, y), losses.get(self.model.loss)
        wants_rows = getattr(loss, "fn", loss) is losses.categorical_crossentropy
        return to_categorical(numbers, self.n_classes_) if wants_rows else numbers

    def predict(self, x: Any, **options: Any) -> np.ndarray:
        """The likeliest label for each sample."""
        return self.classes_[self._call(self.model.predict_classes, x, **options)]

    def predict_proba(self, x: Any, **options: Any) -> np.ndarray:
        """A column of probabilities for each class, even if the model has one output for two."""
        scores = self._call(self.model.predict_proba, x, **options)
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores

    def score(self, x: Any, y: Any, **options: Any) -> float:
        """The accuracy, which the model must have been compiled to measure."""
        logs = self._logs(x, y, options)
        if (accuracy := logs.get("accuracy", logs.get("acc"))) is None:
            raise ValueError("A classifier's score needs compile(metrics=['accuracy'])")
        return accuracy


def _is_one_hot(y: Any) -> bool:
    return np.ndim(y) == 2 and np.shape(y)[1] > 1
