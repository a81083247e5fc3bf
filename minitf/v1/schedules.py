"""The global step, and what TensorFlow 1 works out from it: decayed rates and moving averages."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..base import dtypes
from ..core.context import context
from ..core.variable import Variable
from ..ops.arithmetic import exp, negative
from ..ops.logic import cast
from ..ops.shape import named
from ..v2.initializers import Zeros
from ..v2.optimizers import averages, schedules
from ..v2.optimizers.updater import scalar
from .graph import GraphKeys, get_default_graph
from .scopes import get_variable, no_regularizer, variable_scope
from .variables import assign, assign_sub

__all__ = [
    "ExponentialMovingAverage",
    "cosine_decay",
    "cosine_decay_restarts",
    "create_global_step",
    "exponential_decay",
    "get_global_step",
    "get_or_create_global_step",
    "global_step",
    "inverse_time_decay",
    "natural_exp_decay",
    "piecewise_constant",
    "piecewise_constant_decay",
    "polynomial_decay",
]


def get_global_step(graph: Any = None) -> Variable | None:
    """The variable that counts the graph's training steps, or None."""
    graph = graph or get_default_graph()
    everything = graph.get_collection(GraphKeys.GLOBAL_VARIABLES)
    by_name = [x for x in everything if x.name == "global_step:0"]
    return next(iter(graph.get_collection(GraphKeys.GLOBAL_STEP) or by_name), None)


def create_global_step(graph: Any = None) -> Variable:
    """Make the int64 variable that counts training steps, for `minimize` to add to."""
    if get_global_step(graph) is not None:
        raise ValueError('"global_step" already exists.')
    with context.using(graph=graph or context.graph):
        name = "global_step" if context.graph is None else "global_step/"  # under no scope
        step = Variable(0, trainable=False, name=name, dtype=dtypes.int64)
    (graph or get_default_graph()).add_to_collection(GraphKeys.GLOBAL_STEP, step)
    return step


def get_or_create_global_step(graph: Any = None) -> Variable:
    """The variable that counts training steps, which is made if there is none."""
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step


def global_step(sess: Any, global_step_tensor: Any) -> int:
    """The step counter's value in a session, as an int."""
    is_eager = global_step_tensor.graph is None
    return int(global_step_tensor.numpy() if is_eager else sess.run(global_step_tensor))


def _at(step: Any, schedule: Callable[[Any], Any], name: str | None) -> Any:
    """In a graph, the rate's tensor. Eagerly, a function that gives the rate at the time."""
    if step is None:
        raise ValueError("A decaying learning rate needs a global_step")
    return (lambda: schedule(step)) if context.graph is None else named(schedule(step), name)


def exponential_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """learning_rate * decay_rate ** (global_step / decay_steps); in whole steps with
    `staircase`."""
    schedule = schedules.ExponentialDecay(learning_rate, decay_steps, decay_rate, staircase)
    return _at(global_step, schedule, name or "ExponentialDecay")


def natural_exp_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """learning_rate * exp(-decay_rate * global_step / decay_steps)."""
    factor = exp(negative(scalar(decay_rate, dtypes.float32)))
    return exponential_decay(learning_rate, global_step, decay_steps, factor, staircase, name)


def inverse_time_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """learning_rate / (1 + decay_rate * global_step / decay_steps)."""
    schedule = schedules.InverseTimeDecay(learning_rate, decay_steps, decay_rate, staircase)
    return _at(global_step, schedule, name)


def piecewise_constant(
    x: Any, boundaries: Sequence[Any], values: Sequence[Any], name: str | None = None
) -> Any:
    """values[i] for the first boundaries[i] that `x` does not exceed, and after them values[-1]."""
    return _at(x, schedules.PiecewiseConstantDecay(boundaries, values), name)


piecewise_constant_decay = piecewise_constant


def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 0.0001,
    power: Any = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Any:
    """A rate that falls to `end_learning_rate` over `decay_steps`; in a line if `power` is 1."""
    settings = learning_rate, decay_steps, end_learning_rate, power, cycle
    return _at(global_step, schedules.PolynomialDecay(*settings), name)


def cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Any:
    """A rate that falls along half a cosine over `decay_steps`, to `alpha` times its start."""
    return _at(global_step, schedules.CosineDecay(learning_rate, decay_steps, alpha), name)


def cosine_decay_restarts(
    learning_rate: Any,
    global_step: Any,
    first_decay_steps: Any,
    t_mul: Any = 2.0,
    m_mul: Any = 1.0,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Any:
    """Cosine decay that starts over, each period `t_mul` times as long and `m_mul` as high."""
    settings = learning_rate, first_decay_steps, t_mul, m_mul, alpha
    return _at(global_step, schedules.CosineDecayRestarts(*settings), name)


def assign_moving_average(
    variable: Any, value: Any, decay: Any, zero_debias: bool = True, name: str | None = None
) -> Any:
    """With `zero_debias`, the average is corrected for having started from zero, as Adam's are."""
    rate = cast(1.0 - decay, variable.dtype)
    if zero_debias:
        with variable_scope(None, variable.name.removesuffix(":0")) as scope:
            scope.reuse = False  # every call keeps totals of its own
            biased, step = (
                get_variable(label, shape, variable.dtype, Zeros, no_regularizer, False)
                for label, shape in [("biased", variable.shape), ("local_step", ())]
            )
        total = assign_moving_average(biased, value, decay, zero_debias=False)
        return assign(variable, total / (1 - (1 - rate) ** step.assign_add(1)), name=name)
    return assign_sub(variable, (variable - value) * rate, name=name or "AssignMovingAvg")


class ExponentialMovingAverage(averages.ExponentialMovingAverage):
    """Keeps a slowly moving copy of each variable: run `apply`'s op, and read `average`."""

    def _default_variables(self) -> list[Variable]:
        return get_default_graph().get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def _start(self, x: Any) -> Variable:
        if x.is_variable and context.graph is not None:
            get_default_graph().add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, x)
        return super()._start(x)

    def variables_to_restore(
        self, moving_avg_variables: Iterable[Variable] | None = None
    ) -> dict[str, Variable]:
        """For a Saver that loads each average into the variable that it followed."""
        collection = get_default_graph().get_collection
        if moving_avg_variables is None:
            already = collection(GraphKeys.MOVING_AVERAGE_VARIABLES)
            moving_avg_variables = self._default_variables() + already
        averaged = {self.average_name(x): x for x in moving_avg_variables}
        taken = set(map(id, averaged.values()))
        rest = [x for x in collection(GraphKeys.GLOBAL_VARIABLES) if id(x) not in taken]
        return {x.name.partition(":")[0]: x for x in rest} | averaged
