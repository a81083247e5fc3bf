"""What the optimizers of both eras share: slots, and one step over all the variables.

A step only applies ops, so it runs eagerly, in a `tf.function` and in a session's graph alike.
Eager steps are traced too, the first time, and from then on are a single call into native code.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ...base import dtypes, nest
from ...base.dtypes import DType
from ...compiler.ir import Spec
from ...core.apply import apply, graph_of
from ...core.context import context, outermost_graph
from ...core.convert import as_tensor
from ...core.graph import NO_OP, ancestors
from ...core.tape import GradientTape
from ...core.tensor import Tensor
from ...core.trace import Trace
from ...core.trace_cache import TraceCache
from ...core.variable import Variable
from ...ops.autograph import converted
from ...ops.gathering import IndexedSlices, add_by_index
from ...ops.joining import size_along
from ...ops.logic import cast
from ...ops.updates import Update
from ..module import Trackable
from . import schedules


def names_of(variables: Iterable[Variable]) -> str:
    return ", ".join(f"{getattr(x, 'path', x.name)} {x.shape}" for x in variables)


def no_gradients(variables: Sequence[Variable]) -> ValueError:
    complaint = f"No gradients provided for any variable: {names_of(variables)}."
    source, reason = context.disconnection
    if any(id(x) == source for x in variables):
        return ValueError(f"{complaint} The cause: {reason}.")
    causes = [
        "the loss went through NumPy (.numpy(), np.mean, float()), where gradients cannot follow",
        "the loss went through an op that has no gradient, such as argmax, round, equal or a cast "
        "to integers: train on a cross-entropy or a squared error, not on accuracy",
        "the loss is not computed from these variables, but from copies or from others",
    ]
    if variables[0].graph is None:
        causes += [
            "the prediction or the loss was computed outside the `with tf.GradientTape()` block",
            "the tape did not watch them: it watches only trainable variables, unless told to",
        ]
    return ValueError(f"{complaint} Likely causes:" + "".join(f"\n  - {x}" for x in causes))


def taped_gradients(
    loss: Any, var_list: Any, tape: GradientTape | None = None, seed: Any = None
) -> list[tuple[Any, Variable]]:
    """The gradients of a function, or of a tensor that the tape recorded, with their variables.

    `var_list` may be a function too, for variables that the loss makes; or None, for all it uses.
    """
    tape = tape or GradientTape()
    if callable(loss):
        with tape:
            tape.watch([] if var_list is None or callable(var_list) else var_list)
            loss = loss()
    if var_list is None:
        var_list = tape.watched_variables()
    variables = nest.flatten(var_list() if callable(var_list) else var_list)
    return list(zip(tape.gradient(loss, variables, seed), variables))


def scalar(value: Any, dtype: DType) -> Tensor:
    return cast(as_tensor(value, dtype), dtype)


def like(rate: Tensor, *values: Any) -> list[Tensor]:
    return [scalar(value, rate.dtype) for value in values]


def working_dtype(variables: Sequence[Variable]) -> DType:
    """What a step's scalars are worked out in."""
    return dtypes.float64 if any(x.dtype.size == 8 for x in variables) else dtypes.float32


@contextlib.contextmanager
def beside(variable: Any) -> Iterator[None]:
    """Make variables beside this one: outside any function, and in a graph under no scope."""
    graph = outermost_graph() or variable.graph
    with context.using(graph=graph, tapes=()):
        if graph is None:
            yield
            return
        scope, graph.scope = graph.scope, ""
        try:
            with graph.control_dependencies(None):
                yield
        finally:
            graph.scope = scope


def updates_as_one(update: Callable[[], None], operands: Sequence[Any], name: str) -> Any:
    """Call `update`. In a session's graph, return one operation that runs all its writes."""
    graph = context.graph or graph_of(operands)
    if graph is None or graph.is_function:
        return update()
    with graph.as_default():
        start = len(graph.nodes)
        update()
        writes = [node for node in graph.nodes[start:] if node.op.writes]
        # Slots that were made just now have writes of their own, which are for the initializer.
        initial = set(ancestors(filter(None, (node.inputs[0].initializer for node in writes))))
        with graph.control_dependencies(node for node in writes if node not in initial):
            apply(NO_OP, name=name)
    return graph.nodes[-1]


def _operands_of(gradient: Any) -> list[Tensor]:
    return [gradient.values, gradient.indices] if type(gradient) is IndexedSlices else [gradient]


def _specs_of(gradient: Any) -> list[Spec]:
    """One trace serves any number of slices."""
    if type(gradient) is IndexedSlices:
        return [Spec(x.dtype, (None, *x.array.shape[1:])) for x in _operands_of(gradient)]
    return [gradient.spec]


class Updater(Trackable):
    """A subclass gives its rule, the slots and scalars that the rule takes, and its rate."""

    # Whether IndexedSlices update only their rows. If not, they count as zero everywhere else.
    _by_rows = False
    _is_traceable = True
    _traces: TraceCache[Trace]
    # For the fast path: the steps that leave Python nothing to do, by the ids of their variables.
    _whole_steps: dict[tuple[int, ...], tuple[Trace, int]]
    revision = 0  # counts the changes of settings, which make a traced step out of date

    def __init__(self) -> None:
        self._slots: list[tuple[Variable, str, Variable]] = []
        self._slot_index: dict[tuple[int, str], Variable] = {}
        self._forget_traces()

    def _forget_traces(self) -> None:
        vars(self).update(_traces=TraceCache(), _whole_steps={})

    def __setattr__(self, name: str, value: Any) -> None:
        before = vars(self).get(name, self)
        super().__setattr__(name, value)
        if vars(self).get(name, self) is not before:
            self._forget_traces()
            vars(self)["revision"] = self.revision + 1

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_whole_steps": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._slot_index = {(id(variable), name): slot for variable, name, slot in self._slots}

    def _rule(self) -> Update:
        raise NotImplementedError(f"{type(self).__name__} defines no update rule")

    def _slot_values(self) -> dict[str, float]:
        """The rule's slots, in its order, and what each is filled with at first."""
        return {}

    def _scalars(self, rate: Tensor, variables: Sequence[Variable]) -> Sequence[Any]:
        """The rule's scalars for this step. It is called once a step, so it may count them."""
        return [rate]

    def _rate(self) -> Any:
        raise NotImplementedError

    def _rate_is_computed(self) -> bool:
        """Whether the rate comes from the user's Python, which then has to run at every step."""
        raise NotImplementedError

    def _add_slot(self, variable: Variable, name: str, value: Any, full_name: str) -> Variable:
        shape = variable.spec.shape if variable.array is None else variable.array.shape
        if shape is None or None in shape:
            raise ValueError(f"{variable!r} needs a known shape to be trained with slots")
        with beside(variable):
            first = np.broadcast_to(np.asarray(value, variable.dtype.numpy), shape)
            slot = Variable(first, trainable=False, name=full_name)
        self._slots.append((variable, name, slot))
        self._slot_index[id(variable), name] = slot
        self.note_growth()
        return slot

    def get_slot(self, var: Variable, name: str) -> Variable | None:
        """What it keeps for a variable under that name, such as "m"; or None."""
        return self._slot_index.get((id(var), name))

    def get_slot_names(self) -> list[str]:
        """The names under which it keeps state for variables."""
        return sorted({name for _, name, _ in self._slots})

    def checkpoint_slots(self) -> Iterable[tuple[Variable, str, Variable]]:
        return self._slots

    def _repeat(self, gradients: Sequence[Any], variables: Sequence[Variable]) -> bool:
        """The fast path: run an eager step that was traced before, if the gradients fit it."""
        trace, schedule_edits = self._whole_steps.get(tuple(map(id, variables)), (None, 0))
        if trace is None or schedule_edits != schedules.edits or context.graph is not None:
            return False
        try:
            return trace.program.plans.latest(*trace.captures, *gradients) is not None
        except MemoryError:
            return False

    def _with_gradients(
        self, gradients: Sequence[Any], variables: Sequence[Any]
    ) -> tuple[list[Any], list[Variable]]:
        """The variables that have a gradient, and those gradients, all read before any update."""
        if len(gradients) != len(variables):
            raise ValueError(f"There are {len(gradients)} gradients for {len(variables)} variables")
        for variable in variables:
            if not isinstance(variable, Variable):
                raise TypeError(
                    f"An optimizer updates variables, not {variable!r:.60}. Each pair is "
                    "(gradient, variable). `w = w - x` makes w a tensor; w.assign_sub(x) does not."
                )
        pairs = [(g, x) for g, x in zip(gradients, variables) if g is not None]
        if not pairs:
            raise no_gradients(variables)
        converted = [g if type(g) is IndexedSlices else as_tensor(g, x.dtype) for g, x in pairs]
        return converted, [variable for _, variable in pairs]

    def _step(self, gradients: list[Any], variables: list[Variable]) -> None:
        with context.using(tapes=()):
            if context.graph is None and self._is_traceable:
                self._step_by_trace(gradients, variables)
            else:
                self._update_all(gradients, variables, self._rate())
            for variable in variables:
                if variable.constraint is not None:
                    variable.assign(converted(variable.constraint)(variable.read_value()))

    def _step_by_trace(self, gradients: list[Any], variables: list[Variable]) -> None:
        rates = [as_tensor(self._rate())] if self._rate_is_computed() else []

        def body(*operands: Tensor) -> None:
            take = iter(operands).__next__
            traced = [
                IndexedSlices(take(), take(), g.dense_shape) if type(g) is IndexedSlices else take()
                for g in gradients
            ]
            self._update_all(traced, variables, take() if rates else self._rate())

        # The trace holds its variables, so their ids cannot pass to others.
        ids, specs = tuple(map(id, variables)), list(map(_specs_of, gradients + rates))
        flat_specs = nest.flatten(specs)
        key = ids, schedules.edits, *flat_specs
        trace = self._traces.trace(key, lambda: Trace(body, flat_specs), "The optimizer's step")
        if len(flat_specs) == len(gradients) and all(x.constraint is None for x in variables):
            if len(self._whole_steps) > len(self._traces):
                self._whole_steps.clear()
            self._whole_steps[ids] = trace, schedules.edits
        trace(*[x for operand in gradients + rates for x in _operands_of(operand)])

    def _update_all(self, gradients: list[Any], variables: list[Variable], rate: Any) -> None:
        rate = scalar(rate, working_dtype(variables))
        scalars = like(rate, *self._scalars(rate, variables))
        slot_names = self._slot_values()
        for gradient, variable in zip(gradients, variables):
            state = [variable, *(self._slot_index[id(variable), name] for name in slot_names)]
            is_spread = type(gradient) is IndexedSlices and not self._by_rows
            count = size_along(variable.read_value(), 0) if is_spread else None
            rule, operands = self._rule_for(gradient, count)
            rule(state, operands, [cast(x, variable.dtype) for x in scalars])

    def _rule_for(self, gradient: Any, count: Any) -> tuple[Update, list[Any]]:
        """The update for this gradient, and what it takes in the gradient's place. With a `count`,
        the gradient is slices that are to become a tensor of so many rows."""
        if count is not None:
            gradient = add_by_index(gradient.values, gradient.indices, count)
        return self._rule(), [gradient]
