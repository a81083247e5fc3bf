"""What a converted `if` does: as Python, or on a tensor as a node of the graph."""

import functools
from collections.abc import Sequence
from typing import Any

from ..base import nest
from ..core.autograph.jumps import RESULT
from ..core.convert import as_tensor
from ..core.trace import Trace, replay
from .block_state import (
    UNSET,
    Block,
    Names,
    State,
    complaint,
    filler,
    is_graph_value,
    is_same,
    may_vary,
)
from .control import cond


def if_(
    test: Any,
    then: Block | None,
    otherwise: Block | None,
    state: Names,
    jumping: Sequence[int] = (),
) -> None:
    """The branches that are `jumping` go elsewhere, so they need not set what the other does."""
    if is_graph_value(test):
        build_branch(test, [then, otherwise], State([then, otherwise], state), jumping)
    elif block := then if test else otherwise:
        block()


def build_branch(test: Any, blocks: Sequence[Any], state: State, jumping: Sequence[int]) -> None:
    saved = state.saved()

    def run(block: Block | None) -> list[Any]:
        state.restore(saved)
        if block:
            block()
        return state.get()

    branches = [functools.partial(run, block) for block in blocks]
    values = merged(test, branches, state.names, jumping)
    state.restore(saved)
    state.set(values)


def merged(
    test: Any, branches: Sequence[Block], names: Sequence[str], jumping: Sequence[int] = ()
) -> list[Any]:
    """Each branch gives a value for each name. Those that differ become the outputs of a node."""
    ends: list[list[Any]] = []
    pending = iter(branches)
    # Neither branch can be finished until the other is known, so both are traced, and then copied.
    traces = [Trace(lambda: ends.append(next(pending)()), ()) for _ in branches]
    for place, name in enumerate(names):
        ends[0][place], ends[1][place] = _alike(name, [end[place] for end in ends], jumping)
    leaves = [nest.flatten(end) for end in ends]
    varying = [place for place, pair in enumerate(zip(*leaves)) if not is_same(*pair)]

    def again(number: int) -> Block:
        def branch() -> list[Any]:
            values: dict[int, Any] = {}
            replay(traces[number].program.subgraph.nodes, values, [])
            chosen = [leaves[number][place] for place in varying]
            return nest.map_structure(
                lambda x: values.get(id(x), x), chosen, expand_composites=True
            )

        return branch

    results = dict(zip(varying, cond(test, again(0), again(1))))
    return nest.pack_sequence_as(ends[0], [results.get(n, x) for n, x in enumerate(leaves[0])])


def _alike(name: str, pair: list[Any], jumping: Sequence[int]) -> list[Any]:
    """What the two branches leave in one name, with one structure and the same dtypes."""
    for number in (0, 1):
        if pair[number] is UNSET and pair[1 - number] is not UNSET:
            if number not in jumping and name != RESULT:
                raise complaint(
                    ValueError,
                    name,
                    "is set in only one branch of an `if` on a tensor, and used afterwards. Give "
                    "it a value before the `if`, or in both branches",
                )
            pair[number] = filler(pair[1 - number])
    outlines = {nest.outline(x, lambda leaf: leaf is None, False) for x in pair}
    if len(outlines) > 1:
        pictures = [nest.map_structure(lambda x: x if x is None else "a value", x) for x in pair]
        raise complaint(
            ValueError,
            name,
            "is {} in one branch of an `if` on a tensor, and {} in the other. Both must give the "
            "same structure of tensors".format(*pictures),
        )
    columns = [_alike_leaves(name, *leaves) for leaves in zip(*map(nest.flatten, pair))]
    return [nest.pack_sequence_as(pair[0], [x[number] for x in columns]) for number in (0, 1)]


def _alike_leaves(name: str, *pair: Any) -> Sequence[Any]:
    if is_same(*pair) or all(isinstance(x, nest.Composite) for x in pair):
        return pair
    if not all(map(may_vary, pair)):
        raise complaint(
            TypeError,
            name,
            f"is {pair[0]!r:.40} or {pair[1]!r:.40}, by a tensor's value. A graph can choose only "
            "between tensors: use each inside its own branch",
        )
    dtypes = [x.dtype for x in pair if is_graph_value(x)]
    if not dtypes:  # Python's numbers, of which a float beside an int makes both floats
        return nest.map_structure(float, pair) if set(map(type, pair)) == {int, float} else pair
    if dtypes[0] is not dtypes[-1]:
        raise complaint(
            TypeError,
            name,
            f"has dtype {dtypes[0].name} in one branch of an `if` on a tensor, and "
            f"{dtypes[1].name} in the other. Cast one of them",
        )
    return [x if is_graph_value(x) else as_tensor(x, dtypes[0]) for x in pair]
