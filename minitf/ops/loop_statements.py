"""What a converted `while` or `for` does: as Python, or on a tensor as a node of the graph."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..base import nest, shapes
from ..core.autograph.jumps import RESULT
from ..core.convert import as_tensor, static
from ..core.tensor import Tensor, TensorLike
from ..core.variable import Variable
from .block_state import (
    UNSET,
    Block,
    Names,
    State,
    check,
    complaint,
    filler,
    is_graph_value,
    is_same,
    may_vary,
)
from .control import as_condition
from .if_statement import build_branch, merged
from .iteration import Steps, steps_of
from .logic import logical_and, logical_not, logical_or
from .loops import while_loop
from .size_arithmetic import ensure_shape

MAX_UNCERTAIN_TURNS = 2000  # of a Python loop that a tensor may have ended already


class LoopOptions(NamedTuple):
    maximum_iterations: Any = None
    shape_invariants: Sequence[tuple[Any, Any]] = ()


def while_(
    test: Block,
    body: Block,
    state: Names,
    outputs: Sequence[str] = (),
    stops: Sequence[str] = (),
    options: Callable[[], LoopOptions] = LoopOptions,
) -> None:
    """`state` is what a turn needs from the one before, and `outputs` what is used afterwards.

    It is Python's loop for as long as Python can tell whether to go on.
    """
    loop = _Loop(State([test, body], state, outputs), stops, options)

    def goes_on() -> Any:
        stopped = loop.stopped()
        if not is_graph_value(stopped):
            return False if stopped else test()
        return merged(stopped, [lambda: [False], lambda: [as_condition(test())]], ["the test"])[0]

    def turn(_: Tensor) -> Any:
        body()
        return goes_on()

    while not is_graph_value(condition := goes_on()):
        if not condition:
            return
        body()
    loop.build(turn, condition)


def for_(
    iterable: Any,
    body: Block,
    state: Names,
    outputs: Sequence[str] = (),
    stops: Sequence[str] = (),
    options: Callable[[], LoopOptions] = LoopOptions,
) -> None:
    """A loop over a tensor or a dataset is a node. Over anything else, it is Python's."""
    loop = _Loop(State([body], state, outputs), stops, options)
    steps = steps_of(iterable)
    if steps is None:
        return _python_for(iterable, body, loop)

    def turn(count: Tensor) -> Any:
        has_item, item = steps.fetch(count)
        if has_item is True:
            body(item)
        else:
            loop.only_if(has_item, lambda: body(item))
        stopped = loop.stopped()
        return logical_and(has_item, logical_not(stopped)) if stops else has_item

    loop.build(turn, True, steps)


def _python_for(iterable: Iterable[Any], body: Block, loop: _Loop) -> None:
    uncertain_turns = itertools.count()
    for item in iterable:
        stopped = loop.stopped()
        if not is_graph_value(stopped):
            body(item)
        elif next(uncertain_turns) < MAX_UNCERTAIN_TURNS:
            loop.only_if(logical_not(stopped), functools.partial(body, item))
        else:
            raise complaint(
                NotImplementedError,
                "a `break` or `return`",
                "depends on a tensor, in a very long Python loop. Loop over tf.range instead",
            )
        if loop.stopped() is True:
            break


class _TraceAgain(BaseException):  # not an Exception, which the user's code might catch
    """A turn has shown that the loop must start from other values, or with looser shapes."""


class _Loop:
    def __init__(
        self, state: State, stops: Sequence[str], options: Callable[[], LoopOptions]
    ) -> None:
        self._state = state
        self._stops = stops
        self._options = options

    def stopped(self) -> Any:
        """Whether a `break` or a `return` has been met: a bool or a tensor."""
        stopped: Any = False
        for flag in map(self._state.value_of, self._stops):
            if flag is True:
                return True
            if flag is not False:
                stopped = flag if stopped is False else logical_or(stopped, flag)
        return stopped

    def only_if(self, test: Tensor, turn: Block) -> None:
        build_branch(test, [turn, None], self._state, jumping=[1])

    def build(self, turn: Block, goes_on: Any, steps: Steps | None = None) -> None:
        """Add the node. `turn` takes the count of turns, and says whether to take another."""
        state = self._state
        limit, invariants = self._options()
        saved = state.saved()
        carried = [_Carried(name, x, invariants) for name, x in zip(state.names, state.get())]
        length = steps and steps.length
        is_stream = steps is not None and length is None

        def enter(values: Sequence[Any]) -> None:
            state.restore(saved)
            state.set([x.holding(tensors) for x, tensors in zip(carried, values)])

        def more(count: Tensor, goes_on: Tensor, *values: Any) -> Any:
            if length is None:
                return goes_on
            return logical_and(count < length, goes_on) if self._stops else count < length

        def body(count: Tensor, _: Tensor, *values: Any) -> Any:
            enter(values)
            goes_on = as_condition(turn(count))
            ends = list(zip(carried, state.get()))
            changes = [x.adapts_to(end, x.name in state.inputs, is_stream) for x, end in ends]
            if any(changes):
                raise _TraceAgain
            return count + 1, goes_on, *[x.next_from(end) for x, end in ends]

        zero = as_tensor(0, getattr(length, "dtype", None))
        results = None
        while results is None:
            first = zero, as_condition(goes_on), *[x.tensors_of(x.start) for x in carried]
            loose = (), (), *[x.shapes for x in carried]
            with contextlib.suppress(_TraceAgain), _explaining_unset(carried):
                results = while_loop(more, body, first, loose, maximum_iterations=limit)
        enter(results[2:])
        made = [x.name for x in carried if x.was_unset and x.name in state.outputs - {RESULT}]
        if made and not (isinstance(static(length), int) and static(length) > 0):
            # A dataset's loop has one more turn, in which it finds the end.
            check(results[0] > int(is_stream), f"the loop never ran, so it did not set {made}")


@contextlib.contextmanager
def _explaining_unset(carried: Sequence[_Carried]) -> Iterator[None]:
    try:
        yield
    except NameError as error:
        for name in [x.name for x in carried if x.start is UNSET and f"'{x.name}'" in str(error)]:
            why = "is read in a loop on a tensor, so it must be defined before the loop"
            raise complaint(ValueError, name, why) from error
        raise


class _Carried:
    """One name on its way round a loop. Its tensors and numbers vary, and the rest must stay."""

    def __init__(self, name: str, start: Any, invariants: Sequence[tuple[Any, Any]]) -> None:
        self.name = name
        self.was_unset = False
        self._declared = {
            id(leaf): shapes.as_shape(shape)
            for value, given in invariants
            for leaf, shape in zip(nest.flatten(value), nest.leaves_like(value, given))
        }
        self._begin(start, start)

    def _begin(self, start: Any, like: Any, with_variables: bool = False) -> None:
        """A variable stays one, to be assigned to, unless the loop turns out to replace it."""
        leaves, models = nest.flatten(start), nest.flatten(like)
        self._places = [
            place
            for place, x in enumerate(leaves)
            if may_vary(x) and (with_variables or not isinstance(x, Variable))
        ]
        self._is_declared = [id(leaves[place]) in self._declared for place in self._places]
        self.shapes = []
        for place in self._places:
            leaf = leaves[place]
            if not isinstance(leaf, nest.Composite | Variable):
                leaves[place] = as_tensor(leaf)
            model = models[place] if isinstance(models[place], Tensor) else leaves[place]
            own = model.spec.shape if isinstance(model, TensorLike) else None
            self.shapes.append(self._declared.get(id(leaf), own))
        self.start = nest.pack_sequence_as(start, leaves)

    def tensors_of(self, value: Any) -> list[Any]:
        pairs = list(zip(nest.flatten(value), nest.flatten(self.start)))
        return [
            as_tensor(x, first.dtype) if isinstance(first, TensorLike) else x
            for x, first in map(pairs.__getitem__, self._places)
        ]

    def next_from(self, end: Any) -> list[Any]:
        """Where a turn loses sight of a size, a run checks that it has not changed."""
        pairs = zip(self.tensors_of(end), self.shapes)
        return [
            ensure_shape(x, shape) if isinstance(x, Tensor) and not x.spec.known else x
            for x, shape in pairs
        ]

    def holding(self, tensors: Sequence[Any]) -> Any:
        leaves = dict(enumerate(nest.flatten(self.start))) | dict(zip(self._places, tensors))
        return nest.pack_sequence_as(self.start, list(leaves.values()))

    def adapts_to(self, end: Any, is_read: bool, may_grow: bool) -> bool:
        """Check what a turn left. If the loop must start otherwise for that, arrange it."""
        if self.start is not end and (self.start is UNSET or self.start is None):
            if self.start is None and is_read:
                why = "is None before a loop on a tensor that reads it. Start it as a tensor"
                raise complaint(ValueError, self.name, why)
            self.was_unset = True
            self._begin(filler(end), end)
            return True
        if len({nest.outline(x, lambda leaf: leaf is None, False) for x in (self.start, end)}) > 1:
            why = "does not have the same nested structure after a turn of a loop on a tensor. "
            raise complaint(TypeError, self.name, f"{why}To collect values, use a tf.TensorArray")
        for place, (first, last) in enumerate(zip(nest.flatten(self.start), nest.flatten(end))):
            is_replaced = place not in self._places and last is not first
            if is_replaced and isinstance(first, Variable) and may_vary(last):
                self._begin(self.start, self.start, with_variables=True)
                return True
            if not (may_vary(last) if place in self._places else is_same(first, last)):
                why = f"goes from {first!r:.40} to {last!r:.40}, but only tensors can change"
                raise complaint(TypeError, self.name, f"{why} in a loop on a tensor")
        pairs = enumerate(zip(self.tensors_of(self.start), self.tensors_of(end)))
        before = list(self.shapes)
        for number, (first, last) in pairs:
            if isinstance(first, Tensor):
                self.shapes[number] = self._shape_for(number, first, last, may_grow)
        return self.shapes != before

    def _shape_for(self, number: int, first: Tensor, last: Tensor, may_grow: bool) -> shapes.Shape:
        if last.dtype is not first.dtype:
            why = f"has dtype {first.dtype.name} before the loop, but dtype {last.dtype.name} after"
            raise complaint(TypeError, self.name, f"{why} a turn. Start it with that dtype")
        shape = self.shapes[number]
        if may_grow and not self._is_declared[number]:
            return shapes.common(shape, last.spec.shape)
        if not shapes.compatible(shape, last.spec.shape):
            raise complaint(
                ValueError,
                self.name,
                f"has shape {shapes.TensorShape(shape)} before the loop, but shape {last.shape} "
                "after a turn. To let it vary, begin the body with tf.autograph.experimental."
                f"set_loop_options(shape_invariants=[({self.name}, a shape with None in it)])",
            )
        return shape
