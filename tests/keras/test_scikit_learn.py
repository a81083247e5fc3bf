"""Models as scikit-learn estimators."""

import numpy as np
import pytest

from minitf import keras
from minitf.keras.wrappers.scikit_learn import KerasClassifier, KerasRegressor

X = np.array([[0.0, 1], [1, 0], [0, 2], [2, 0]])


def build(units=1, activation=None, loss="mse"):
    model = keras.Sequential([keras.layers.Dense(units, activation, kernel_initializer="zeros")])
    model.compile(keras.optimizers.SGD(0.1), loss, metrics=["accuracy"])
    return model


def test_a_regressor_passes_each_argument_to_whoever_takes_it():
    regressor = KerasRegressor(build, loss="mae", epochs=2, verbose=0)
    assert len(regressor.fit(X, X[:, 0] + 1).epoch) == 2
    np.testing.assert_allclose(regressor.predict(X), [0.35, 0.35, 0.5, 0.5], 1e-6)
    assert regressor.score(X, X[:, 0] + 1) == pytest.approx(-1.325)
    assert KerasRegressor(**regressor.get_params()).sk_params == regressor.sk_params
    with pytest.raises(ValueError, match="'depth'"):
        regressor.set_params(depth=3)


@pytest.mark.parametrize(
    "head",
    [
        (1, "sigmoid", "binary_crossentropy"),
        (2, "softmax", "categorical_crossentropy"),
        (2, "softmax", "sparse_categorical_crossentropy"),
    ],
)
def test_a_classifier_takes_labels_of_any_kind(head):
    labels = ["no", "yes", "no", "yes"]
    classifier = KerasClassifier(lambda: build(*head), verbose=0)
    classifier.fit(X, labels)
    assert classifier.predict(X).ravel().tolist() == labels
    assert classifier.predict_proba(X).argmax(1).tolist() == [0, 1, 0, 1]
    assert classifier.score(X, ["no", "yes", "no", "no"]) == 0.75
    with pytest.raises(ValueError, match="maybe"):
        classifier.score(X, ["maybe"] * 4)
