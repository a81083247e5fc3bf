"""A decision tree for the species of an iris (2.x).

A tree asks questions such as "is the petal at most 2.45 cm long?". At each node it picks the one
that leaves the two groups purest, and a single matrix product tries them all.
"""

from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np

import minitf as tf
from minitf.course import check
from minitf.datasets import load_iris
from minitf.datasets.tables import IRIS_FEATURES, IRIS_SPECIES

flowers, species = load_iris()
one_hot_species = tf.one_hot(species, 3, dtype=tf.float64)

# Every question worth asking puts a threshold midway between two values of a feature.
values = [np.unique(column) for column in flowers.T]
FEATURE = np.concatenate([np.full(len(v) - 1, i) for i, v in enumerate(values)])
THRESHOLD = np.concatenate([(v[1:] + v[:-1]) / 2 for v in values])
answers = tf.cast(flowers.T[FEATURE] <= THRESHOLD[:, None], tf.float64)  # Question by flower.


class Split(NamedTuple):
    feature: int
    threshold: float
    gain: float
    yes: "Split | int"  # A leaf is the number of a species.
    no: "Split | int"


def impurity(counts):
    """A group's size times its Gini index, the chance that two of its flowers differ."""
    size = tf.reduce_sum(counts, axis=-1)
    return size - tf.reduce_sum(tf.square(counts), axis=-1) / tf.maximum(size, 1)


@tf.function
def try_questions(weights):
    """A node's count of each species, and how much impurity each question would remove."""
    members = weights[:, None] * one_hot_species
    counts = tf.reduce_sum(members, axis=0)
    yes = tf.matmul(answers, members)
    return counts, impurity(counts) - impurity(yes) - impurity(counts - yes)


def grow(weights, depth=20, choose_features=lambda: [0, 1, 2, 3]):
    """A tree for the flowers, each counted `weights` times: 0 keeps one out of this node."""
    counts, gains = (result.numpy() for result in try_questions(weights))
    gains = gains * np.isin(FEATURE, choose_features())
    best = gains.argmax()
    if depth == 0 or gains[best] < 1e-9:
        return int(counts.argmax())
    yes = flowers[:, FEATURE[best]] <= THRESHOLD[best]
    branches = [grow(weights * side, depth - 1, choose_features) for side in (yes, ~yes)]
    return Split(FEATURE[best], THRESHOLD[best], gains[best], *branches)


def predict(tree, rows):
    if not isinstance(tree, Split):
        return np.full(len(rows), tree)
    yes = rows[:, tree.feature] <= tree.threshold
    return np.where(yes, predict(tree.yes, rows), predict(tree.no, rows))


def describe(tree, indent=""):
    if not isinstance(tree, Split):
        return f"{indent}{IRIS_SPECIES[tree]}"
    yes, no = describe(tree.yes, indent + "    "), describe(tree.no, indent + "    ")
    question = f"{IRIS_FEATURES[tree.feature]} <= {tree.threshold:.2f}"
    return f"{indent}if {question}:\n{yes}\n{indent}else:\n{no}"


if __name__ == "__main__":
    tree = grow(np.ones(150), depth=2)
    print(describe(tree))
    first_group = species[flowers[:, tree.feature] <= tree.threshold]
    check("species in the first group", np.bincount(first_group, minlength=3), [50, 0, 0])
    check("second feature, threshold", [tree.no.feature, tree.no.threshold], [3, 1.75], within=1e-9)
    check("right, of 150", np.sum(predict(tree, flowers) == species), 144, "scikit-learn")

    length, width = np.meshgrid(np.linspace(0.5, 7.2, 300), np.linspace(0, 2.7, 300))
    grid = np.column_stack([np.zeros((length.size, 2)), length.ravel(), width.ravel()])
    regions = predict(tree, grid).reshape(length.shape)
    plt.figure("decision_tree")
    plt.contourf(length, width, regions, [-1, 0.5, 1.5, 3], colors=["C0", "C1", "C2"], alpha=0.2)
    for number, name in enumerate(IRIS_SPECIES):
        plt.plot(*flowers[species == number, 2:].T, "o", label=name)
    plt.gca().set(title="Two questions", xlabel="petal length (cm)", ylabel="petal width (cm)")
    plt.legend()
    plt.show()
