"""TensorFlow 1's optimizers: the shared rules with that era's defaults, slots and `minimize`."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..base import nest
from ..core.apply import graph_of
from ..core.context import context
from ..core.tensor import Tensor
from ..core.variable import Variable
from ..ops import optimizer_rules
from ..ops.shape import identity
from ..ops.updates import Update
from ..v2.optimizers.classes import check_ftrl
from ..v2.optimizers.updater import (
    Updater,
    beside,
    like,
    scalar,
    taped_gradients,
    updates_as_one,
    working_dtype,
)
from .graph import GraphKeys, get_default_graph
from .placeholders import gradients
from .schedules import *  # noqa: F403
from .schedules import __all__ as _schedules

__all__ = [
    "AdadeltaOptimizer",
    "AdagradOptimizer",
    "AdamOptimizer",
    "FtrlOptimizer",
    "GradientDescentOptimizer",
    "MomentumOptimizer",
    "Optimizer",
    "RMSPropOptimizer",
]
__all__ += _schedules


class Optimizer(Updater):
    """The base of the 1.x optimizers, which build a training step as nodes of the graph."""

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)  # all gradients are always read before any update
    _by_rows = True

    def __init__(self, use_locking: bool, name: str, learning_rate: Any = None) -> None:
        super().__init__()
        self._name, self._learning_rate = name, learning_rate

    def get_name(self) -> str:
        """The name that its slots and its step carry."""
        return self._name

    def _rate(self) -> Any:
        return self._learning_rate() if self._rate_is_computed() else self._learning_rate

    def _rate_is_computed(self) -> bool:
        return callable(self._learning_rate)

    def minimize(
        self,
        loss: Any,
        global_step: Variable | None = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> Any:
        """An op that takes one step down `loss`, and adds 1 to `global_step` if there is one."""
        pairs = self.compute_gradients(loss, var_list, grad_loss=grad_loss)
        return self.apply_gradients(pairs, global_step, name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> list[tuple[Any, Variable]]:
        """(gradient, variable) for each of `var_list`, by default the trainable variables."""
        if callable(loss):
            return taped_gradients(loss, var_list, seed=grad_loss)
        graph = graph_of([loss])
        if graph is None:
            raise RuntimeError(
                f"The loss is a value, {loss!r:.60}, and not part of a graph. With eager "
                "execution, pass a function that computes it."
            )
        if not loss.dtype.is_floating:
            raise ValueError(f"A loss must be floating-point, not {loss.dtype!r}")
        if var_list is None:
            var_list = get_default_graph() if graph.is_function else graph
            var_list = var_list.get_collection(GraphKeys.TRAINABLE_VARIABLES)
        variables = nest.flatten(var_list if nest.is_nested(var_list) else _listed(var_list))
        if not variables:
            raise ValueError("No variables to optimize.")
        with graph.as_default():
            return list(zip(gradients(loss, variables, grad_loss), variables))

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, Variable]],
        global_step: Variable | None = None,
        name: str | None = None,
    ) -> Any:
        """An op that updates each variable by its gradient, from (gradient, variable) pairs."""
        pairs = list(grads_and_vars)
        if not pairs:
            raise ValueError("No variables provided.")
        given, variables = zip(*pairs)

        def count() -> None:
            if global_step is not None:
                optimizer_rules.count(global_step)

        def update() -> None:
            converted, trained = self._with_gradients(given, variables)
            self._add_missing_slots(trained)
            self._step(converted, trained)
            count()

        if self._repeat(given, variables):
            return count()
        operands = [*variables, *(getattr(g, "values", g) for g in given)]
        step = updates_as_one(update, operands, name or self._name)
        if step is not None and not step.graph.is_function:
            step.graph.add_to_collection(GraphKeys.TRAIN_OP, step)
        return step

    def _add_missing_slots(self, variables: Sequence[Variable]) -> None:
        for variable in variables:
            for name, value in self._slot_values().items():
                if self.get_slot(variable, name) is None:
                    label = f"{variable.name.partition(':')[0]}/{self._name}"
                    self._add_slot(variable, name, value, label)

    def checkpoint_children(self) -> dict[str, Any]:
        """Its state other than slots, by name."""
        return {}

    def variables(self) -> list[Variable]:
        """All its state, sorted by name."""
        own = nest.flatten(self.checkpoint_children())
        return sorted([*own, *(slot for _, _, slot in self._slots)], key=lambda x: x.name)


def _listed(variables: Any) -> list[Any]:
    return [variables] if isinstance(variables, Variable) else list(variables)


class GradientDescentOptimizer(Optimizer):
    """Plain gradient descent: variable -= learning_rate * gradient.

    >>> with v1.Graph().as_default(), v1.Session() as session:
    ...     w = v1.Variable(1.0)
    ...     step = v1.train.GradientDescentOptimizer(0.25).minimize(w * w)
    ...     session.run(w.initializer)
    ...     session.run(step)
    ...     print(session.run(w))
    0.5
    """

    def __init__(
        self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent"
    ) -> None:
        super().__init__(use_locking, name, learning_rate)

    def _rule(self) -> Update:
        return optimizer_rules.DESCENT


class MomentumOptimizer(Optimizer):
    """Gradient descent along a velocity: momentum * velocity + gradient."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name, learning_rate)
        self._momentum, self._use_nesterov = momentum, use_nesterov

    def _rule(self) -> Update:
        return optimizer_rules.momentum(bool(self._use_nesterov))

    def _slot_values(self) -> dict[str, float]:
        return {"momentum": 0}

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        return [self._momentum, -1, rate]


class AdamOptimizer(Optimizer):
    """Adam: steps along the running mean of the gradient, over the root of that of its square.

    >>> with v1.Graph().as_default(), v1.Session() as session:
    ...     w = v1.Variable(1.0)
    ...     step = v1.train.AdamOptimizer(0.1).minimize(w * w)
    ...     session.run(v1.global_variables_initializer())  # after minimize, which makes variables
    ...     session.run(step)
    ...     print(f"{session.run(w):.2f}")
    0.90
    """

    _by_rows = False

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(use_locking, name, learning_rate)
        self._beta1, self._beta2, self._epsilon = beta1, beta2, epsilon
        self._powers: list[Variable] = []

    @property
    def _lr(self) -> Any:
        return self._learning_rate

    def _rule(self) -> Update:
        return optimizer_rules.ADAM

    def _slot_values(self) -> dict[str, float]:
        return {"m": 0, "v": 0}

    def checkpoint_children(self) -> dict[str, Any]:
        return dict(zip(["beta1_power", "beta2_power"], self._powers))

    def _add_missing_slots(self, variables: Sequence[Variable]) -> None:
        with beside(variables[0]):
            if not self._powers or self._powers[0].graph is not context.graph:
                betas = {"beta1_power": self._beta1, "beta2_power": self._beta2}
                self._powers = [
                    Variable(identity(scalar(beta, working_dtype(variables))), False, name=name)
                    for name, beta in betas.items()
                ]
        super()._add_missing_slots(variables)

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        betas = like(rate, self._beta1, self._beta2)
        return [*optimizer_rules.adam_by_powers(*self._powers, rate, *betas), self._epsilon]


class RMSPropOptimizer(Optimizer):
    """Steps along the gradient over the root of the running mean of its square, which starts at
    1."""

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(use_locking, name, learning_rate)
        self._decay, self._momentum = decay, momentum
        self._epsilon, self._centered = epsilon, centered

    def _rule(self) -> Update:
        return optimizer_rules.rmsprop(True, bool(self._centered))

    def _slot_values(self) -> dict[str, float]:
        return {"rms": 1, "momentum": 0} | ({"mg": 0} if self._centered else {})

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        return [rate, 1 - self._decay, self._momentum, self._epsilon]


class AdagradOptimizer(Optimizer):
    """Steps along the gradient over the root of the sum of all its squares so far."""

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        if initial_accumulator_value <= 0:
            raise ValueError(
                f"initial_accumulator_value must be positive: {initial_accumulator_value}"
            )
        super().__init__(use_locking, name, learning_rate)
        self._first_total = initial_accumulator_value

    def _rule(self) -> Update:
        return optimizer_rules.ADAGRAD

    def _slot_values(self) -> dict[str, float]:
        return {"accumulator": self._first_total}

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        return [rate, 0]


class AdadeltaOptimizer(Optimizer):
    """Scales each gradient by the ratio of the running sizes of past updates and gradients."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(use_locking, name, learning_rate)
        self._rho, self._epsilon = rho, epsilon

    def _rule(self) -> Update:
        return optimizer_rules.ADADELTA

    def _slot_values(self) -> dict[str, float]:
        return {"accum": 0, "accum_update": 0}

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        return [rate, 1 - self._rho, self._epsilon]


class FtrlOptimizer(Optimizer):
    """Follow the regularized leader, whose L1 penalty gives weights of exactly zero."""

    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        super().__init__(use_locking, name, learning_rate)
        self._power, self._first_total = learning_rate_power, initial_accumulator_value
        self._strengths = (
            l1_regularization_strength,
            l2_regularization_strength,
            l2_shrinkage_regularization_strength,
        )
        check_ftrl(self._power, self._first_total, self._strengths)

    def _rule(self) -> Update:
        return optimizer_rules.FTRL

    def _slot_values(self) -> dict[str, float]:
        return {"accum": self._first_total, "linear": 0}

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        return [rate, self._power, *self._strengths, 0]
