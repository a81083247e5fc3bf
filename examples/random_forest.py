"""A random forest: out-of-bag error, confusion matrix, importances (2.x).

A hundred trees vote. Each grows on a bootstrap sample and may use two random features at a split,
so they err in different ways. The flowers that a tree never saw, its "out of bag", test it free.
"""

import matplotlib.pyplot as plt
import numpy as np
from decision_tree import Split, flowers, grow, predict, species

import minitf as tf
from minitf.course import check, check_bounds
from minitf.datasets.tables import IRIS_FEATURES

random = np.random.default_rng(0)
train, test = np.split(random.permutation(150), [112])

bags = np.array([np.bincount(random.choice(train, len(train)), minlength=150) for _ in range(100)])
forest = [
    grow(bag.astype(float), choose_features=lambda: random.choice(4, 2, replace=False))
    for bag in bags
]
out_of_bag = (bags == 0) & np.isin(np.arange(150), train)  # Tree by flower.


def opinions(rows):
    return np.array([predict(tree, rows) for tree in forest])


def vote(opinions, may_vote):
    ballots = tf.one_hot(opinions, 3) * tf.cast(may_vote, tf.float32)[:, :, None]
    return tf.argmax(tf.reduce_sum(ballots, axis=0), axis=1).numpy()


def gini_gains(tree):
    """The impurity that each feature's splits removed."""
    if not isinstance(tree, Split):
        return np.zeros(4)
    return tree.gain * np.eye(4)[tree.feature] + gini_gains(tree.yes) + gini_gains(tree.no)


def permutation_loss(feature):
    """The accuracy that a tree loses out of bag when one feature's values are shuffled."""
    shuffled = flowers.copy()
    shuffled[train, feature] = random.permutation(flowers[train, feature])
    before, after = opinions(flowers) == species, opinions(shuffled) == species
    return before[out_of_bag].mean() - after[out_of_bag].mean()


# The course's split is another draw of 112 flowers, so its figures are only a guide.
error = np.mean(vote(opinions(flowers), out_of_bag)[train] != species[train])
check_bounds("out-of-bag error", error, "course 0.0446", high=0.1)

verdicts = vote(opinions(flowers[test]), may_vote=np.ones((100, len(test))))
confusion = tf.matmul(tf.one_hot(species[test], 3), tf.one_hot(verdicts, 3), transpose_a=True)
print("Test flowers, by species (rows) and verdict (columns):", confusion.numpy(), sep="\n")
check_bounds("right, of 38", np.trace(confusion), "course 37", low=32)

importances = {
    "Gini": np.mean([gini_gains(tree) for tree in forest], axis=0),
    "permutation": np.array([permutation_loss(feature) for feature in range(4)]),
}
_, panels = plt.subplots(1, 2, num="random_forest", figsize=(9, 3), sharey=True, layout="tight")
for panel, (name, importance) in zip(panels, importances.items()):
    check(f"top features by {name}", sorted(importance.argsort()[2:]), [2, 3], "the petal's:")
    panel.barh(IRIS_FEATURES, importance)
    panel.set_title(f"Importance by {name}")
plt.show()
