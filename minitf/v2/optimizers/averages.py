"""`tf.train.ExponentialMovingAverage`: a slowly following copy of each of some variables."""

from collections.abc import Iterable
from typing import Any

from ...base.dtypes import float32
from ...base.errors import UnimplementedError
from ...core.variable import Variable
from ...ops import optimizer_rules
from ...ops.arithmetic import minimum
from ...ops.creation import zeros
from .updater import beside, scalar, updates_as_one


class ExponentialMovingAverage:
    """A copy of each of some variables, which keeps the share `decay` of itself at each `apply`."""

    def __init__(
        self,
        decay: Any,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        if zero_debias:
            raise UnimplementedError("minitf's moving averages do not support zero_debias")
        self.decay, self.num_updates, self.name = decay, num_updates, name
        self._averages: dict[int, tuple[Any, Variable]] = {}

    def apply(self, var_list: Iterable[Any] | None = None) -> Any:
        """Move each average towards its variable. In a graph, tensors can be averaged too."""
        followed = list(self._default_variables() if var_list is None else var_list)
        if len(set(map(id, followed))) < len(followed):
            raise ValueError("A moving average is asked for twice for the same variable")

        def update() -> None:
            decay = scalar(self.decay, float32)
            if self.num_updates is not None:  # early on, follow more closely
                count = scalar(self.num_updates, float32)
                decay = minimum(decay, (1 + count) / (10 + count))
            for x in followed:
                average = self.average(x)
                average = self._start(x) if average is None else average
                value = x.read_value() if x.is_variable else x
                optimizer_rules.MOVING_AVERAGE([average], [value], [scalar(1 - decay, x.dtype)])

        return updates_as_one(update, followed, self.name)

    def _start(self, x: Any) -> Variable:
        if not x.dtype.is_floating:
            raise TypeError(f"Only floating-point values can be averaged, not {x!r:.80}")
        if not x.is_variable and x.graph is None:
            raise TypeError("Outside a graph, only variables can be averaged, not tensors")
        with beside(x):
            if not x.is_variable:
                first = zeros(x.shape, x.dtype)
            else:
                # In a graph, the variable itself has no value yet when the initializers run.
                first = x if x.graph is None else x.initial_value
            average = Variable(first, trainable=False, name=self.average_name(x))
        self._averages[id(x)] = x, average
        return average

    def _default_variables(self) -> list[Variable]:
        raise ValueError("Name the variables to average: apply(var_list)")

    def average(self, var: Any) -> Variable | None:
        """The variable that holds the average of `var`, or None before the first `apply`."""
        return self._averages.get(id(var), (None, None))[1]

    def average_name(self, var: Any) -> str:
        """The name that the average of `var` has, or will have."""
        average = self.average(var)
        name = f"{var.name.partition(':')[0]}/{self.name}" if average is None else average.name
        return name.partition(":")[0]
