"""Association rules in five shopping baskets (2.x).

For the rule "whoever buys A buys b": support is the share of baskets with both, confidence is the
share of A's baskets that have b, and lift is how many times likelier A makes b.
"""

from itertools import product

import matplotlib.pyplot as plt
import numpy as np

import minitf as tf
from minitf.course import check

BASKETS = [
    {"Beer", "Nuts", "Diaper"},
    {"Beer", "Coffee", "Diaper"},
    {"Beer", "Diaper", "Eggs"},
    {"Nuts", "Eggs", "Milk"},
    {"Nuts", "Coffee", "Diaper", "Eggs", "Milk"},
]
items = np.array(sorted(set().union(*BASKETS)))

# A set of items is a row of zeros and ones. Six items make only 64 sets, so try them all.
baskets = tf.constant([[float(item in basket) for item in items] for basket in BASKETS], tf.float64)
sets = tf.constant(list(product([0.0, 1.0], repeat=len(items))), tf.float64)
missing = tf.matmul(sets, 1 - baskets, transpose_b=True)  # Set by basket.
holds = tf.cast(tf.equal(missing, 0), tf.float64)

together = tf.matmul(holds, baskets)  # Set by item: how many baskets have both.
support = together / len(BASKETS)
confidence = together / tf.maximum(tf.reduce_sum(holds, axis=1, keepdims=True), 1)
lift = confidence / tf.reduce_mean(baskets, axis=0)
chosen = ((support >= 0.1) & (confidence >= 0.8) & tf.equal(sets, 0)).numpy()

rules = {}
for row, item in np.argwhere(chosen):
    rule = f"{{{', '.join(items[sets.numpy()[row] > 0])}}} => {items[item]}"
    rules[rule] = [score.numpy()[row, item] for score in (support, confidence, lift)]

print(f"{'rule':<42} support  confidence  lift")
for rule in sorted(rules, key=lambda rule: (-rules[rule][0], -rules[rule][2])):
    print("{:<42} {:7.1f} {:11.1f} {:5.2f}".format(rule, *rules[rule]))
check("rules", len(rules), 46)
check("{Beer} => Diaper", rules["{Beer} => Diaper"], [0.6, 1, 1.25], "by hand", within=1e-12)

spots, counts = np.unique(np.array(list(rules.values()))[:, [0, 2]], axis=0, return_counts=True)
plt.figure("association_rules")
plt.scatter(*spots.T, s=200 + 80 * counts, alpha=0.4)
for spot, count in zip(spots, counts):
    plt.text(*spot, count, ha="center", va="center")
plt.margins(0.12)
plt.gca().set(title="How many rules have each support and lift", xlabel="support", ylabel="lift")
plt.show()
