"""`tf.keras.optimizers.Optimizer`: what TensorFlow 2's optimizers add around their update rules."""

from __future__ import annotations

import functools
import inspect
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from ...base import dtypes
from ...base.errors import UnimplementedError
from ...core.context import context, init_scope
from ...core.convert import as_tensor
from ...core.tape import GradientTape
from ...core.tensor import Tensor
from ...core.variable import Variable
from ...ops import optimizer_rules
from ...ops.arithmetic import clip_by_value
from ...ops.autograph import converted
from ...ops.gathering import IndexedSlices
from ...ops.logic import cast, equal, select
from ...ops.math.statistics import clip_by_global_norm, clip_by_norm
from ...ops.updates import Adaptive, Update
from ..module import snake_case
from . import schedules
from .keras2 import Keras2Methods
from .updater import Updater, beside, names_of, scalar, taped_gradients, updates_as_one

# Keras's options that minitf lacks, each with the value that leaves it off.
UNSUPPORTED = {"loss_scale_factor": None, "gradient_accumulation_steps": None}
WITHOUT_EFFECT = ("jit_compile",)
AVERAGE = "average"  # the slot that `use_ema` adds


class Variables(list[Variable]):
    """A list that may also be called: `variables` was a method before Keras 3."""

    def __call__(self) -> Self:
        return self


class Optimizer(Updater, Keras2Methods):
    """The base of the optimizers. To write your own, override `build` and `update_step`.

    `learning_rate` is a number, a schedule or a function. Each step first clips the gradients, by
    one of `clipnorm`, `clipvalue` and `global_clipnorm`, and shrinks the weights by `weight_decay`
    times the rate. `use_ema` keeps a moving average of each weight, with which `fit` ends.
    """

    _counts_steps = False  # whether `_scalars` does it
    use_ema = False  # a default for optimizers that were pickled without it

    def __init__(
        self,
        learning_rate: Any = 0.001,
        weight_decay: float | None = None,
        clipnorm: float | None = None,
        clipvalue: float | None = None,
        global_clipnorm: float | None = None,
        name: str | None = None,
        lr: Any = None,
        decay: float | None = None,
        use_ema: bool = False,
        ema_momentum: float = 0.99,
        ema_overwrite_frequency: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        if isinstance(learning_rate, str) and not self._is_traceable:  # Keras 2 took the name first
            learning_rate, name = 0.001, learning_rate
        if use_ema and not 0 <= ema_momentum <= 1:
            raise ValueError(f"`ema_momentum` must be between 0 and 1, not {ema_momentum}")
        self.use_ema, self.ema_momentum = use_ema, ema_momentum
        self.ema_overwrite_frequency = ema_overwrite_frequency
        for option, value in options.items():
            if option not in (*UNSUPPORTED, *WITHOUT_EFFECT):
                raise ValueError(f"{type(self).__name__} has no argument called {option!r}")
            if value and option in UNSUPPORTED:
                raise UnimplementedError(f"minitf's optimizers do not support {option}")
        if sum(limit is not None for limit in (clipnorm, clipvalue, global_clipnorm)) > 1:
            raise ValueError("Only one of clipnorm, clipvalue and global_clipnorm can be set")
        self.name = name or snake_case(type(self).__name__)
        self.weight_decay, self.decay = weight_decay, decay
        self.clipnorm, self.clipvalue, self.global_clipnorm = clipnorm, clipvalue, global_clipnorm
        self.built = False
        self._trainable_variables: list[Variable] = []
        self._own_variables: list[Variable] = []  # those that are not slots
        self._undecayed: tuple[list[Variable], list[str]] = [], []
        with context.using(graph=None):  # Keras trains eagerly, even in a 1.x program
            self.iterations = Variable(0, False, name="iteration", dtype=dtypes.int64)
        self._learning_rate: Any = None
        self.learning_rate = learning_rate if lr is None else lr

    @property
    def learning_rate(self) -> Any:
        """The present rate. Assign a number to change it, even for a step that is already
        traced."""
        rate = self._learning_rate
        if isinstance(rate, schedules.LearningRateSchedule):
            return converted(rate)(self.iterations)
        return converted(rate)() if callable(rate) else rate

    @learning_rate.setter
    def learning_rate(self, rate: Any) -> None:
        current = self._learning_rate
        if callable(rate) or (current is None and getattr(rate, "graph", None) is not None):
            self._learning_rate = rate
        elif isinstance(current, Variable):
            current.assign(scalar(rate, current.dtype))
        elif current is not None:
            raise TypeError(
                "This optimizer's learning rate comes from a schedule, so it cannot be set. "
                "Make the optimizer with a number to change its rate by hand."
            )
        elif isinstance(rate, Variable):
            self._learning_rate = rate
        elif np.ndim(rate) != 0 or np.asarray(rate).dtype.kind not in "fiu":
            raise ValueError(f"A learning rate is a number, a schedule or a function, not {rate!r}")
        else:
            with context.using(graph=None):
                self._learning_rate = Variable(float(rate), False, name="learning_rate")

    lr = learning_rate

    def _rate(self) -> Any:
        rate = self.learning_rate
        if self.decay:
            return schedules.InverseTimeDecay(rate, 1, self.decay)(self.iterations)
        return rate

    def _rate_is_computed(self) -> bool:
        return callable(self._learning_rate) and not schedules.is_built_in(self._learning_rate)

    @property
    def variables(self) -> Variables:
        """Its state: the count of steps, the rate and the slots, in the order of Keras's files."""
        rate = [self._learning_rate] if isinstance(self._learning_rate, Variable) else []
        slots = [slot for _, _, slot in self._slots]
        return Variables([self.iterations, *rate, *slots, *self._own_variables])

    weights = variables

    def checkpoint_children(self) -> dict[str, Any]:
        own = {"iterations": self.iterations, "learning_rate": self._learning_rate}
        return {**own, "state": self._own_variables}

    def get_weights(self) -> list[np.ndarray]:
        """The values of `variables`, as NumPy arrays."""
        return [variable.numpy() for variable in self.variables]

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Give `variables` the values of a list of arrays, such as `get_weights` returns."""
        variables = self.variables
        if [np.shape(x) for x in weights] != [x.spec.shape for x in variables]:
            raise ValueError(
                f"The weights do not fit the optimizer's variables, {names_of(variables)}. "
                "Has it been built, with optimizer.build(model.trainable_variables)?"
            )
        for variable, value in zip(variables, weights):
            variable.assign(value)

    def _state_by_place(self, places: dict[int, int]) -> tuple[Any, ...]:
        """All that it has learned of a model's weights, which `places` numbers by their ids."""
        trained, undecayed = (
            [places[id(x)] for x in variables if id(x) in places]
            for variables in (self._trainable_variables, self._undecayed[0])
        )
        slots = [
            (places[id(x)], name, np.array(slot))
            for x, name, slot in self._slots
            if id(x) in places
        ]
        others = [np.array(x) for x in (self.iterations, *self._own_variables)]
        return trained, undecayed, self._undecayed[1], slots, others

    def _restore_by_place(self, weights: Sequence[Variable], state: tuple[Any, ...]) -> None:
        """Carry on from `_state_by_place`, with the weights of a copy of that model."""
        trained, undecayed, patterns, slots, others = state
        self.exclude_from_weight_decay([weights[place] for place in undecayed], patterns)
        self.build([weights[place] for place in trained])
        for place, name, value in slots:
            if (slot := self.get_slot(weights[place], name)) is not None:
                slot.assign(value)
        for variable, value in zip((self.iterations, *self._own_variables), others):
            variable.assign(value)

    def _slot_groups(self) -> list[list[str]]:
        """Keras makes one group of slots for all the variables, then the next."""
        return [list(self._slot_values())]

    def build(self, variables: Iterable[Variable]) -> None:
        """Make the slots of those variables that have none yet."""
        known = set(map(id, self._trainable_variables))
        new = list({id(x): x for x in variables if id(x) not in known}.values())
        self._trainable_variables += new
        self.built = True
        for variable in new if self.use_ema else ():
            self.add_slot(variable, AVERAGE)
        self._add_missing_slots(new)
        self._create_slots(new)

    def _add_missing_slots(self, variables: Sequence[Variable]) -> None:
        values = self._slot_values()
        for group in self._slot_groups():
            for variable in variables:
                for name in group:
                    self.add_slot(variable, name, values[name])

    def add_variable_from_reference(
        self,
        reference_variable: Any = None,
        name: str | None = None,
        initializer: Any = "zeros",
        model_variable: Any = None,
        variable_name: str | None = None,
        initial_value: Any = None,
    ) -> Variable:
        """A slot of a variable's shape and dtype. The last three are Keras 2's names."""
        variable = reference_variable if model_variable is None else model_variable
        name = name or variable_name or "var"
        initializer = initializer if initial_value is None else initial_value
        label = re.sub("[/:]", "_", getattr(variable, "path", variable.name))
        with beside(variable):
            value = _first_value(initializer, variable.shape, variable.dtype)
        return self._add_slot(variable, name, value, f"{label}_{name}")

    def add_variable(
        self, shape: Any, initializer: Any = "zeros", dtype: Any = None, name: str | None = None
    ) -> Variable:
        """A new variable of the optimizer's state that belongs to no one weight."""
        dtype = dtypes.as_dtype(dtype or dtypes.float32)
        with init_scope():
            first = np.full(tuple(shape), _first_value(initializer, shape, dtype), dtype.numpy)
            self._own_variables.append(Variable(first, trainable=False, name=name))
        self.note_growth()
        return self._own_variables[-1]

    def _get_variable_index(self, variable: Variable) -> int:
        return list(map(id, self._trainable_variables)).index(id(variable))

    def exclude_from_weight_decay(
        self, var_list: Iterable[Variable] | None = None, var_names: Iterable[str] | None = None
    ) -> None:
        """Spare these variables, and those whose name, such as "bias", matches one of these
        patterns."""
        self._undecayed = list(var_list or ()), list(var_names or ())

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Variable]], name: str | None = None
    ) -> Any:
        """Take one step, given pairs of a gradient and its variable.

        Returns the count of steps; or in a session's graph, the operation that takes one.
        """
        gradients, variables = tuple(zip(*grads_and_vars)) or ((), ())
        if not self.use_ema and self._repeat(gradients, variables):
            return self.iterations
        update = functools.partial(self._apply, gradients, variables)
        return updates_as_one(update, variables, name or self.name) or self.iterations

    def apply(
        self, grads: Sequence[Any], trainable_variables: Sequence[Variable] | None = None
    ) -> None:
        """Take one step, given the gradients and their variables as two lists."""
        variables = (
            self._trainable_variables if trainable_variables is None else trainable_variables
        )
        if self.use_ema or not self._repeat(grads, variables):
            self._apply(grads, variables)

    def _apply(self, grads: Sequence[Any], variables: Sequence[Variable]) -> None:
        if len(variables) == 0:
            raise ValueError(
                "There are no variables to train. A model has none until it is built or called, "
                "and a zip() is empty once it has been gone through."
            )
        gradients, trained = self._with_gradients(grads, variables)
        if len(trained) < len(variables):
            missing = names_of(x for g, x in zip(grads, variables) if g is None)
            warnings.warn(f"Gradients do not exist for variables {missing}", stacklevel=1)
        if not set(map(id, variables)) <= set(map(id, self._trainable_variables)):
            self.build([*{id(x): x for x in (*self._trainable_variables, *variables)}.values()])
        self._add_missing_slots(trained)  # a setting such as `momentum` may have been changed
        self._step(gradients, trained)
        if self.use_ema:
            with context.using(tapes=()):
                self._follow(variables)

    def _follow(self, variables: Sequence[Variable]) -> None:
        """Move each weight's average towards it. An average starts from the first step's result."""
        momentum = select(equal(self.iterations, 1), 0.0, float(self.ema_momentum))
        every = self.ema_overwrite_frequency
        is_due = equal(self.iterations % every, 0) if every else None
        for x in variables:
            average, kept = self.add_slot(x, AVERAGE), cast(momentum, x.dtype)
            average.assign(kept * average + (1 - kept) * x)
            if is_due is not None:
                x.assign(select(is_due, average, x))

    def finalize_variable_values(self, var_list: Iterable[Variable]) -> None:
        """With `use_ema`, give each variable its moving average. `fit` ends by calling this."""
        for x in var_list if self.use_ema and int(self.iterations) else ():
            if (average := self.get_slot(x, AVERAGE)) is not None:
                x.assign(average)

    def scale_loss(self, loss: Any) -> Any:
        """The loss as it is: only half precision needs it scaled."""
        return loss

    get_scaled_loss = get_unscaled_gradients = scale_loss

    def minimize(self, loss: Any, var_list: Any, tape: GradientTape | None = None) -> Any:
        """One step down `loss`: a function, or a tensor computed under `tape`."""
        return self.apply_gradients(self.compute_gradients(loss, var_list, tape))

    def compute_gradients(
        self, loss: Any, var_list: Any, tape: GradientTape | None = None
    ) -> list[tuple[Any, Variable]]:
        """The pairs that `apply_gradients` takes, for a `loss` as `minimize` takes it."""
        if not callable(loss) and tape is None:
            raise ValueError("Pass the loss as a function, or pass the tape that recorded it")
        return taped_gradients(loss, var_list, tape)

    def _clipped(self, gradients: list[Tensor]) -> list[Tensor]:
        if self.clipnorm:
            return [clip_by_norm(g, self.clipnorm) for g in gradients]
        if self.global_clipnorm:
            return clip_by_global_norm(gradients, self.global_clipnorm)[0]
        if self.clipvalue:
            return [clip_by_value(g, -self.clipvalue, self.clipvalue) for g in gradients]
        return gradients

    def _rule_for(self, gradient: Any, count: Any) -> tuple[Update, list[Any]]:
        rule = self._rule()
        if type(gradient) is IndexedSlices and isinstance(rule, Adaptive):
            return rule.of_slices, rule.slices_with_measure(gradient, count)
        return super()._rule_for(gradient, count)

    def _decay_weights(self, variables: list[Variable], rate: Any) -> None:
        exempt, patterns = self._undecayed
        for x in variables:
            name = x.name.removesuffix(":0").rpartition("/")[2]  # Keras 3 leaves out the layer's
            # A pattern with a slash or a colon was written for Keras 2's "dense/bias:0".
            is_named = any(re.search(p, x.name if {*p} & {*"/:"} else name) for p in patterns)
            if id(x) not in map(id, exempt) and not is_named:
                optimizer_rules.WEIGHT_DECAY(
                    [x], [], [scalar(self.weight_decay, x.dtype), scalar(rate, x.dtype)]
                )

    def _update_all(self, gradients: list[Any], variables: list[Variable], rate: Any) -> None:
        values = [cast(getattr(g, "values", g), x.dtype) for g, x in zip(gradients, variables)]
        gradients, rate = list(map(_with_values, gradients, self._clipped(values))), as_tensor(rate)
        if self.global_clipnorm:  # which in Keras also adds up the slices that share a row
            gradients = list(map(as_tensor, gradients))
        if self.weight_decay is not None:
            self._decay_weights(variables, rate)
        if self._is_traceable:
            super()._update_all(gradients, variables, rate)
        else:
            takes_rate = len(inspect.signature(self.update_step).parameters) > 2
            for gradient, variable in zip(gradients, variables):
                if hasattr(self, "_resource_apply_dense"):
                    self._resource_apply(gradient, variable)
                else:
                    converted(self.update_step)(as_tensor(gradient), variable, *[rate] * takes_rate)
        if not (self._counts_steps and self._is_traceable):
            optimizer_rules.count(self.iterations)

    @property
    def _is_traceable(self) -> bool:  # type: ignore[override]
        is_built_in = type(self).update_step is Optimizer.update_step
        return is_built_in and not hasattr(self, "_resource_apply_dense")

    def update_step(self, gradient: Tensor, variable: Variable, learning_rate: Tensor) -> None:
        """In a subclass, change one variable by its gradient."""
        raise NotImplementedError(
            "A built-in optimizer updates all its variables at once, so a subclass that overrides "
            "update_step must do the whole update itself"
        )

    def assign(self, variable: Variable, value: Any) -> None:
        """Set a variable, within `update_step`."""
        variable.assign(value)

    def assign_add(self, variable: Variable, value: Any) -> None:
        """Add to a variable, within `update_step`."""
        variable.assign_add(value)

    def assign_sub(self, variable: Variable, value: Any) -> None:
        """Subtract from a variable, within `update_step`."""
        variable.assign_sub(value)

    def get_config(self) -> dict[str, Any]:
        """The arguments that make it again, without its state."""
        rate = self._learning_rate
        is_schedule = isinstance(rate, schedules.LearningRateSchedule)
        rate = schedules.serialize(rate) if is_schedule else float(self.learning_rate)
        names = ["weight_decay", "clipnorm", "global_clipnorm", "clipvalue"]
        names += ["decay"] * bool(self.decay)
        names += ["use_ema", "ema_momentum", "ema_overwrite_frequency"] * self.use_ema
        names += [name for name in inspect.signature(type(self)).parameters if name in vars(self)]
        return {"name": self.name, **{n: vars(self)[n] for n in names}, "learning_rate": rate}

    @classmethod
    def from_config(
        cls, config: dict[str, Any], custom_objects: dict[str, Any] | None = None
    ) -> Self:
        """A new optimizer, from what `get_config` gave."""
        if isinstance(rate := config.get("learning_rate"), dict):
            config = {**config, "learning_rate": schedules.deserialize(rate, custom_objects)}
        return cls(**config)


def _with_values(gradient: Any, values: Tensor) -> Any:
    """The values in the gradient's form: if that is slices, as the same rows."""
    if type(gradient) is IndexedSlices:
        return IndexedSlices(values, gradient.indices, gradient.dense_shape)
    return values


def _first_value(initializer: Any, shape: Any, dtype: dtypes.DType) -> Any:
    if callable(initializer):
        return initializer(shape, dtype=dtype)
    return {"zeros": 0, "ones": 1}[initializer] if isinstance(initializer, str) else initializer
