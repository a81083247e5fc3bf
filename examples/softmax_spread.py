"""How much the softmax model's accuracy owes to the shuffle (2.x).

One run is one draw. Twenty at each rate show which of them can be relied on.
"""

import matplotlib.pyplot as plt
import numpy as np
from softmax_mnist import COURSE_RATE, STABLE_RATE, accuracy, check_accuracy, train

from minitf.course import check_bounds

SHUFFLES = 20

plt.figure("softmax_spread")
results = {}
for rate in (COURSE_RATE, STABLE_RATE):
    results[rate] = sorted(accuracy(train(rate)[1]) for _ in range(SHUFFLES))
    worst, median, best = np.percentile(results[rate], [0, 50, 100])
    print(f"rate {rate}: from {worst:.4f} to {best:.4f}, median {median:.4f}")
    plt.plot(range(1, SHUFFLES + 1), results[rate], "o", label=f"rate {rate}")

check_accuracy(f"worst at rate {STABLE_RATE}", min(results[STABLE_RATE]))
ratio = np.ptp(results[COURSE_RATE]) / np.ptp(results[STABLE_RATE])
check_bounds("ratio of the spreads", ratio, "the course's rate is less steady", low=1)

plt.gca().set(
    title="Twenty shuffles", xlabel="runs, worst first", ylabel="test accuracy", xticks=[]
)
plt.legend()
plt.show()
