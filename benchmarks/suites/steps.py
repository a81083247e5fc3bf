"""One training step, from the same weights on the same batch.

Session.run and tf.function meet the fastest of all rivals; eager steps meet PyTorch's.
"""

from collections.abc import Callable, Iterator
from functools import partial

from ..measuring import Result, Settings, Trial, sample_changes, seconds_per_call
from ..models import Workload, workloads
from ..trainers import MODES, Trainer

LIBRARIES = list(MODES)
# Adam divides by a gradient's size, so rounding in a gradient near zero shows at full scale.
TOLERANCE = 0.02
CHECKED_STEPS = 3


def train(mode: Callable[[Workload], Trainer], work: Workload, settings: Settings) -> Result:
    trainer = mode(work)
    for _ in range(CHECKED_STEPS):
        trainer.step()
    changes = sample_changes(work.weights, trainer.weights())
    return Result(seconds_per_call(trainer.step, settings), changes, work.flops)


def trials(library: str, settings: Settings) -> Iterator[Trial]:
    for work in workloads(settings.seed):
        for name, mode in MODES[library].items():
            if not (settings.quick and name == "compile"):
                against = "PyTorch eager" if name == "eager" else ""
                yield Trial(work.name, name, partial(train, mode, work, settings), against)
