"""`tf.while_loop`.

Eager code runs a Python loop. A graph traces the body once. While the condition is known, as it is
for a short count, the body is copied in turn by turn; what is left is a node that runs its plan.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ..base import nest, shapes
from ..compiler.ir import Spec
from ..core.convert import as_tensor, static
from ..core.tensor import Tensor
from .blocks import Block
from .control import BranchError, as_condition, traced_or_eager
from .logic import logical_and
from .nests import leaves_like
from .routines import Arrays, Record, Routine, call, routine_op, zeros_for
from .shape import identity, stop_gradient
from .tensor_array import TensorArray, flows_of, rebuilt

MAX_UNROLLED_TURNS = 128
MAX_UNROLLED_NODES = 20_000


class Loop(Routine):
    """Its inputs are the body's free values, the state, and whether to take a first turn.

    The body takes the state, and returns the next and whether to take another turn.
    """

    def __init__(self, body: Block, state: Sequence[Tensor], goes_on: Tensor) -> None:
        super().__init__(
            [*body.free, *state, goes_on], [x.spec for x in body.trace.graph.parameters]
        )
        self._body, self.is_pure = body, body.is_pure

    def _split(self, operands: Arrays) -> tuple[dict[int, Any], list[Any], Any]:
        *state, goes_on = operands[len(self._body.free) :]
        return dict(zip(map(id, self._body.free), operands)), state, goes_on

    def replay(self, *operands: Any) -> Sequence[Tensor]:
        values, state, goes_on = self._split(operands)
        while goes_on:
            *state, goes_on = self._body.replay(*state, values=values)
        return state

    def run(self, operands: Arrays) -> Arrays:
        values, state, goes_on = self._split(operands)
        program, captured = self._body.trace.program, self._body.captured(values)
        while goes_on:
            *state, goes_on = program(*captured, *state)
        return state

    def connected(self) -> Sequence[bool]:
        reached = self._body.gradient.connected
        return [*[id(x) in reached for x in self._body.free], *[True] * len(self.specs), False]

    def forward(self, operands: Arrays) -> tuple[Arrays, Any]:
        values, state, goes_on = self._split(operands)
        gradient, captured, turns = self._body.gradient, self._body.captured(values), []
        while goes_on:
            (*results, goes_on), kept = gradient.forward(captured + state)
            turns.append((state, kept))
            state = results
        return state, turns

    def backward(self, record: Record, seeds: Arrays, wanted: Sequence[bool]) -> Arrays:
        """The turns in reverse. Each passes on the state's gradient, and adds to the others'."""
        body, no_seed = self._body, zeros_for(record.operands[-1])
        parameters = list(map(id, body.trace.graph.parameters))
        keys = frozenset([*parameters, *(id(x) for x, want in zip(body.free, wanted) if want)])
        totals: dict[int, Any] = {}
        for state, kept in reversed(record.kept):
            found = body.gradient.backward(kept, [*seeds, no_seed], keys)
            seeds = [
                found.pop(key) if key in found else zeros_for(x)
                for key, x in zip(parameters, state)
            ]
            for key, share in found.items():
                if totals.setdefault(key, share) is not share:
                    totals[key] += share
        return [*map(totals.get, map(id, body.free)), *seeds, None]


_WHILE = routine_op("While")


def turns_to_unroll(body: Block) -> int:
    if not body.can_inline():
        return 0
    return min(MAX_UNROLLED_TURNS, MAX_UNROLLED_NODES // (len(body.subgraph.nodes) + 1))


def _checked_state(before: Any, after: Any) -> Any:
    """What a body returned, in the structure of what it was given."""
    if len(before) > 1:  # a single variable may be returned without its list
        nest.assert_same_structure(before, after, check_types=False)
    return nest.pack_sequence_as(before, nest.flatten(after))


def _specs_of_state(state: Any, declared: Any) -> list[Spec]:
    specs = [x.spec for x in flows_of(state)]
    if declared is None:
        return specs
    for number, (leaf, given) in enumerate(zip(nest.flatten(state), leaves_like(state, declared))):
        if not isinstance(leaf, TensorArray):
            shape = shapes.as_shape(given.shape if isinstance(given, shapes.TensorSpec) else given)
            if not shapes.compatible(leaf.spec.shape, shape):
                raise ValueError(f"A loop variable of {leaf.spec} does not have the shape {shape}")
            specs[number] = Spec(leaf.dtype, shape)
    return specs


def check_invariant(before: Spec, after: Spec) -> None:
    if before.dtype is not after.dtype:
        raise BranchError(f"A loop variable enters as {before} and must not leave as {after}")
    if not shapes.compatible(before.shape, after.shape):
        raise ValueError(
            f"A loop variable enters the loop as {before}, but is {after} after one turn. "
            "To let its shape vary, give shape_invariants, with None for the sizes that do."
        )


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: Any = None,
    name: str | None = None,
) -> Any:
    if not (callable(cond) and callable(body)):
        raise TypeError("The condition and the body of a loop must be functions")
    if not isinstance(loop_vars, list | tuple) or not loop_vars:
        raise ValueError(f"loop_vars must be a list or tuple of values, not {loop_vars!r:.60}")
    start = rebuilt(loop_vars, flows_of(loop_vars))
    if maximum_iterations is not None:
        limit = as_tensor(maximum_iterations)
        return while_loop(
            lambda turn, state: logical_and(turn < limit, as_condition(cond(*state))),
            lambda turn, state: (turn + 1, _checked_state(state, body(*state))),
            (as_tensor(0, limit.dtype), start),
            None if shape_invariants is None else ((), shape_invariants),
            back_prop=back_prop,
            name=name,
        )[1]

    def turn(state: Any) -> Any:
        after = _checked_state(state, body(*state))
        return rebuilt(after, flows_of(after, like=flows_of(state)))

    def eager() -> Any:
        state = start
        while cond(*state):
            state = turn(state)
        return state

    def traced() -> Any:
        specs, ends = _specs_of_state(start, shape_invariants), []

        def flat_turn(*tensors: Tensor) -> list[Tensor]:
            ends.append(after := turn(rebuilt(start, tensors)))
            for spec, x in zip(specs, flows_of(after)):
                check_invariant(spec, x.spec)
            return [*flows_of(after), as_condition(cond(*after))]

        block = Block(flat_turn, specs)
        state, goes_on = flows_of(start), as_condition(cond(*start))
        for _ in range(turns_to_unroll(block)):
            if static(goes_on) is not True:
                break
            *state, goes_on = block.replay(*state)
        if static(goes_on) is False:
            return rebuilt(ends[0], [identity(x) for x in state])
        return rebuilt(
            ends[0], call(_WHILE, Loop(block, state, goes_on), block.controls, name or "while")
        )

    return cut_off(traced_or_eager(flows_of(start), traced, eager), back_prop)


def cut_off(result: Any, back_prop: bool) -> Any:
    return result if back_prop else rebuilt(result, list(map(stop_gradient, flows_of(result))))
