"""`tf.optimizers.schedules`: the learning rate as a function of the step.

They are made of ordinary ops, so a compiled training step computes its own rate. TensorFlow 1's
decay functions are these same classes, called at once.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Self

from ...base.dtypes import float32
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ...ops.arithmetic import ceil, floor, log, maximum, minimum, pow
from ...ops.logic import cast, equal, select
from ...ops.math.special import cos

edits = 0  # counts changes to the schedules below, which put a traced step out of date

_NAMES = {"PiecewiseConstantDecay": "PiecewiseConstant", "CosineDecayRestarts": "SGDRDecay"}


class LearningRateSchedule:
    """The base of schedules. A subclass writes `__call__(step)`, which gives that step's rate."""

    def __call__(self, step: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(self, step)")

    def get_config(self) -> dict[str, Any]:
        """The arguments that make it again."""
        raise NotImplementedError(f"{type(self).__name__} must define get_config to be saved")

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """A new schedule, from what `get_config` gave."""
        return cls(**config)


@dataclasses.dataclass(eq=False)
class _BuiltIn(LearningRateSchedule):
    def __setattr__(self, name: str, value: Any) -> None:
        global edits
        edits += name in vars(self)
        super().__setattr__(name, value)

    def get_config(self) -> dict[str, Any]:
        config = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        kind = type(self).__name__
        return config | {"name": config["name"] or _NAMES.get(kind, kind)}


def _floats(rate: Any, *others: Any) -> list[Tensor]:
    """All in the rate's dtype."""
    rate = as_tensor(rate)
    dtype = rate.dtype if rate.dtype.is_floating else float32
    return [cast(as_tensor(x, dtype), dtype) for x in (rate, *others)]


def _between(start: Any, end: Any, share_left: Tensor) -> Tensor:
    return (start - end) * share_left + end


def _cosine(progress: Tensor) -> Tensor:
    """From 1 down to 0 along half a wave."""
    return 0.5 * (1 + cos(math.pi * progress))


@dataclasses.dataclass(eq=False)
class _ByPeriods(_BuiltIn):
    initial_learning_rate: Any
    decay_steps: Any
    decay_rate: Any
    staircase: bool = False
    name: str | None = None

    def _terms(self, step: Any) -> tuple[Tensor, Tensor, Tensor]:
        """The first rate, the decay, and the number of periods gone by."""
        rate, decay, step, period = _floats(
            self.initial_learning_rate, self.decay_rate, step, self.decay_steps
        )
        return rate, decay, floor(step / period) if self.staircase else step / period


class ExponentialDecay(_ByPeriods):
    """initial_learning_rate * decay_rate ** (step / decay_steps). `staircase` rounds that power
    down."""

    def __call__(self, step: Any) -> Tensor:
        rate, decay, periods = self._terms(step)
        return rate * pow(decay, periods)


class InverseTimeDecay(_ByPeriods):
    """initial_learning_rate / (1 + decay_rate * step / decay_steps). `staircase` rounds the
    quotient of steps down."""

    def __call__(self, step: Any) -> Tensor:
        rate, decay, periods = self._terms(step)
        return rate / (1 + decay * periods)


@dataclasses.dataclass(eq=False)
class PiecewiseConstantDecay(_BuiltIn):
    """`values[0]` up to the step `boundaries[0]`, then `values[1]`, and so on."""

    boundaries: Sequence[Any]
    values: Sequence[Any]
    name: str | None = None

    def __post_init__(self) -> None:
        if len(self.values) != len(self.boundaries) + 1:
            raise ValueError(
                f"{len(self.boundaries)} boundaries need {len(self.boundaries) + 1} values, "
                f"not {len(self.values)}"
            )

    def __call__(self, step: Any) -> Tensor:
        step, (rate, *later) = as_tensor(step), _floats(*self.values)
        for boundary, value in zip(self.boundaries, later):
            rate = select(step > cast(boundary, step.dtype), value, rate)
        return rate


@dataclasses.dataclass(eq=False)
class PolynomialDecay(_BuiltIn):
    """From the first rate to the last over `decay_steps`: along a line if `power` is 1."""

    initial_learning_rate: Any
    decay_steps: Any
    end_learning_rate: Any = 0.0001
    power: Any = 1.0
    cycle: bool = False
    name: str | None = None

    def __call__(self, step: Any) -> Tensor:
        rate, end, power, step, period = _floats(
            self.initial_learning_rate, self.end_learning_rate, self.power, step, self.decay_steps
        )
        if self.cycle:
            period *= maximum(ceil(step / period), 1)
        return _between(rate, end, pow(1 - minimum(step, period) / period, power))


@dataclasses.dataclass(eq=False)
class CosineDecay(_BuiltIn):
    """Down half a cosine wave, to the share `alpha` of the first rate. With a `warmup_target`,
    it first rises to that along a line."""

    initial_learning_rate: Any
    decay_steps: Any
    alpha: Any = 0.0
    name: str | None = None
    warmup_target: Any = None
    warmup_steps: Any = 0

    def __call__(self, step: Any) -> Tensor:
        warms_up = self.warmup_target is not None
        peak, warmup = (self.warmup_target, self.warmup_steps)
        if not warms_up:
            peak, warmup = self.initial_learning_rate, 0
        rate, peak, warmup, alpha, step, period = _floats(
            self.initial_learning_rate, peak, warmup, self.alpha, step, self.decay_steps
        )
        falling = peak * _between(1, alpha, _cosine(minimum(step - warmup, period) / period))
        if not warms_up:
            return falling
        return select(step < warmup, _between(peak, rate, step / warmup), falling)


@dataclasses.dataclass(eq=False)
class CosineDecayRestarts(_BuiltIn):
    """Cosine decays, one after another: each `t_mul` times as long and `m_mul` times as high."""

    initial_learning_rate: Any
    first_decay_steps: Any
    t_mul: Any = 2.0
    m_mul: Any = 1.0
    alpha: Any = 0.0
    name: str | None = None

    def __call__(self, step: Any) -> Tensor:
        rate, growth, shrink, alpha, step, period = _floats(
            self.initial_learning_rate,
            *(self.t_mul, self.m_mul, self.alpha, step, self.first_decay_steps),
        )
        # The periods are a geometric series, whose sum is solved for the number of restarts.
        time, is_even = step / period, equal(growth, 1)
        restarts = floor(select(is_even, time, log(1 - time * (1 - growth)) / log(growth)))
        length = pow(growth, restarts)
        start = select(is_even, restarts, (1 - length) / (1 - growth))
        return rate * _between(1, alpha, pow(shrink, restarts) * _cosine((time - start) / length))


_CLASSES = [
    CosineDecay,
    CosineDecayRestarts,
    ExponentialDecay,
    InverseTimeDecay,
    PiecewiseConstantDecay,
    PolynomialDecay,
]


def is_built_in(schedule: Any) -> bool:
    return type(schedule) in _CLASSES


def described(thing: Any, module: str) -> dict[str, Any]:
    """A schedule or an optimizer, in the form that Keras's files have."""
    kind = type(thing)
    is_ours = kind.__module__.startswith(__package__)
    return {
        "module": module if is_ours else None,
        "class_name": kind.__name__,
        "config": thing.get_config(),
        "registered_name": None if is_ours else kind.__name__,
    }


def serialize(learning_rate_schedule: LearningRateSchedule) -> dict[str, Any]:
    """A schedule's class and settings, as a dict that JSON can hold."""
    return described(learning_rate_schedule, "keras.optimizers.schedules")


def deserialize(
    config: dict[str, Any], custom_objects: dict[str, Any] | None = None
) -> LearningRateSchedule:
    """A new schedule, from what `serialize` gave."""
    known = {**{kind.__name__: kind for kind in _CLASSES}, **(custom_objects or {})}
    if config["class_name"] not in known:
        raise ValueError(f"No schedule is called {config['class_name']!r}: pass custom_objects")
    return known[config["class_name"]].from_config(config["config"])
