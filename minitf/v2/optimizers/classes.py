"""TensorFlow 2's optimizers: each is its settings, with Keras 3's defaults, and a rule."""

from collections.abc import Sequence
from typing import Any

from ...core.tensor import Tensor
from ...core.variable import Variable
from ...ops import optimizer_rules
from ...ops.updates import Update
from .optimizer import Optimizer
from .updater import like, working_dtype

EPSILON = 1e-7


def _fraction(name: str, value: Any) -> Any:
    if isinstance(value, int | float) and not 0 <= value <= 1:
        raise ValueError(f"`{name}` must be between 0 and 1, not {value}")
    return value


def _not_negative(name: str, value: float) -> float:
    if value < 0:
        raise ValueError(f"`{name}` cannot be negative, but is {value}")
    return value


def _or_default(epsilon: float | None) -> float:
    return EPSILON if epsilon is None else epsilon  # older programs pass None


def _is_on(setting: Any) -> bool:
    return isinstance(setting, Variable) or bool(setting)


class SGD(Optimizer):
    """Gradient descent: w -= learning_rate * gradient. With `momentum`, that share of the last
    step is repeated.

    >>> w = tf.Variable(1.0)
    >>> _ = tf.keras.optimizers.SGD(0.25).apply_gradients([(tf.constant(2.0), w)])
    >>> float(w)
    0.5
    """

    def __init__(
        self, learning_rate: Any = 0.01, momentum: Any = 0.0, nesterov: bool = False, **options: Any
    ) -> None:
        super().__init__(learning_rate, **{"name": "SGD", **options})
        self.momentum, self.nesterov = _fraction("momentum", momentum), nesterov

    @property
    def _by_rows(self) -> bool:  # type: ignore[override]
        return not _is_on(self.momentum)

    def _rule(self) -> Update:
        return (
            optimizer_rules.momentum(bool(self.nesterov))
            if _is_on(self.momentum)
            else optimizer_rules.DESCENT
        )

    def _slot_values(self) -> dict[str, float]:
        return {"momentum": 0} if _is_on(self.momentum) else {}

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        return [self.momentum, rate, -1] if _is_on(self.momentum) else [rate]


class _WithMoments(Optimizer):
    """Adam and its kin keep running averages of the gradient and of its size."""

    _counts_steps = True

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: Any = 0.9,
        beta_2: Any = 0.999,
        epsilon: float | None = EPSILON,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        self.beta_1, self.beta_2, self.epsilon = beta_1, beta_2, _or_default(epsilon)

    def _slot_values(self) -> dict[str, float]:
        return {"momentum": 0, "velocity": 0}


class Adam(_WithMoments):
    """Steps along the gradient's running mean, divided by the root of its running mean square.
    `beta_1` and `beta_2` are the shares of those that each step keeps.

    >>> w = tf.Variable(1.0)
    >>> _ = tf.keras.optimizers.Adam(0.1).apply_gradients([(tf.constant(50.0), w)])
    >>> round(float(w), 3)
    0.9
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: Any = 0.9,
        beta_2: Any = 0.999,
        epsilon: float | None = EPSILON,
        amsgrad: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, beta_1, beta_2, epsilon, **options)
        self.amsgrad = amsgrad

    def _rule(self) -> Update:
        return optimizer_rules.AMSGRAD if self.amsgrad else optimizer_rules.ADAM

    def _slot_groups(self) -> list[list[str]]:
        return [["momentum", "velocity"], ["velocity_hat"] if self.amsgrad else []]

    def _slot_values(self) -> dict[str, float]:
        return {name: 0 for group in self._slot_groups() for name in group}

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        betas = like(rate, self.beta_1, self.beta_2)
        (rate,) = optimizer_rules.adam_by_count(self.iterations, rate, *betas)
        return [rate, 1 - self.beta_1, 1 - self.beta_2, self.epsilon]


class AdamW(Adam):
    """Adam, after each weight has shrunk by the share `weight_decay * learning_rate`."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        weight_decay: float = 0.004,
        beta_1: Any = 0.9,
        beta_2: Any = 0.999,
        epsilon: float | None = EPSILON,
        amsgrad: bool = False,
        **options: Any,
    ) -> None:
        if weight_decay is None:
            raise ValueError("AdamW needs a number for `weight_decay`; Adam does without")
        options = {"name": "adamw", "weight_decay": weight_decay, **options}
        super().__init__(learning_rate, beta_1, beta_2, epsilon, amsgrad, **options)


class Adamax(_WithMoments):
    """Adam with a fading maximum of the gradient's size in place of its root mean square."""

    def _rule(self) -> Update:
        return optimizer_rules.ADAMAX

    def _slot_values(self) -> dict[str, float]:
        return {"momentum": 0, "norm": 0}

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        (rate,) = optimizer_rules.adamax_by_count(self.iterations, rate, *like(rate, self.beta_1))
        return [rate, 1 - self.beta_1, self.beta_2, self.epsilon]


class Nadam(_WithMoments):
    """Adam with Nesterov's momentum, which looks one step ahead."""

    def _rule(self) -> Update:
        return optimizer_rules.NADAM

    def _add_missing_slots(self, variables: Sequence[Variable]) -> None:
        super()._add_missing_slots(variables)
        if variables and not self._own_variables:
            self.add_variable((), "ones", working_dtype(variables), "momentum_product")

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        betas = like(rate, self.beta_1, self.beta_2)
        rates = optimizer_rules.nadam_by_count(
            self.iterations, self._own_variables[0], rate, *betas
        )
        return [*rates, *betas, self.epsilon]


class RMSprop(Optimizer):
    """Steps along the gradient, divided by the root of its running mean square, of which each
    step keeps `rho`."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: float | None = EPSILON,
        centered: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **{"name": "rmsprop", **options})
        self.rho, self.momentum = _fraction("rho", rho), _fraction("momentum", momentum)
        self.epsilon, self.centered = _or_default(epsilon), centered

    def _rule(self) -> Update:
        return optimizer_rules.rmsprop(_is_on(self.momentum), bool(self.centered))

    def _slot_values(self) -> dict[str, float]:
        uses = {"velocity": 1, "momentum": self.momentum, "average_gradient": self.centered}
        return {name: 0 for name, setting in uses.items() if _is_on(setting)}

    def _slot_groups(self) -> list[list[str]]:
        return [[name] for name in self._slot_values()]

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        return [rate, 1 - self.rho, self.momentum, self.epsilon]


class Adagrad(Optimizer):
    """Steps along the gradient, divided by the root of the sum of all its squares so far."""

    _by_rows = True

    def __init__(
        self,
        learning_rate: Any = 0.001,
        initial_accumulator_value: float = 0.1,
        epsilon: float | None = EPSILON,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        first = _not_negative("initial_accumulator_value", initial_accumulator_value)
        self.initial_accumulator_value, self.epsilon = first, _or_default(epsilon)

    def _rule(self) -> Update:
        return optimizer_rules.ADAGRAD

    def _slot_values(self) -> dict[str, float]:
        return {"accumulator": self.initial_accumulator_value}

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        return [rate, self.epsilon]


class Adadelta(Optimizer):
    """Like RMSprop, with each step also scaled by the running size of the earlier steps."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: float | None = EPSILON,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        self.rho, self.epsilon = _fraction("rho", rho), _or_default(epsilon)

    def _rule(self) -> Update:
        return optimizer_rules.ADADELTA

    def _slot_values(self) -> dict[str, float]:
        return {"accumulated_grad": 0, "accumulated_delta_var": 0}

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        return [rate, 1 - self.rho, self.epsilon]


class Ftrl(Optimizer):
    """Follow the regularized leader: like Adagrad, with an L1 penalty that gives exact zeros."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        l2_shrinkage_regularization_strength: float = 0.0,
        beta: float = 0.0,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        strengths = (
            l1_regularization_strength,
            l2_regularization_strength,
            l2_shrinkage_regularization_strength,
        )
        check_ftrl(learning_rate_power, initial_accumulator_value, strengths)
        self.learning_rate_power, self.beta = learning_rate_power, beta
        self.initial_accumulator_value = initial_accumulator_value
        self.l1_regularization_strength, self.l2_regularization_strength = strengths[:2]
        self.l2_shrinkage_regularization_strength = strengths[2]

    def _rule(self) -> Update:
        return optimizer_rules.FTRL

    def _slot_values(self) -> dict[str, float]:
        return {"accumulator": self.initial_accumulator_value, "linear": 0}

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        l1, l2 = self.l1_regularization_strength, self.l2_regularization_strength
        shrinkage = self.l2_shrinkage_regularization_strength
        return [rate, self.learning_rate_power, l1, l2, shrinkage, self.beta]


def check_ftrl(rate_power: float, first_total: float, strengths: Sequence[float]) -> None:
    _not_negative("-learning_rate_power", -rate_power)
    _not_negative("initial_accumulator_value", first_total)
    _not_negative("a regularization strength", min(strengths))
