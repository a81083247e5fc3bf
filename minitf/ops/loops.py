"""`tf.while_loop`.

Eager code runs a Python loop. A graph traces the condition and the body once, and a `While` node
holds them. Its gradient is another loop, which takes the turns in reverse.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..base import nest, shapes
from ..compiler import loops as compiled
from ..compiler.ir import ControlOp, Node, Spec, Subgraph
from ..compiler.passes import prune
from ..core.apply import apply
from ..core.autodiff import carries_gradient
from ..core.convert import as_tensor
from ..core.primitives import shape_of
from ..core.tensor import Tensor
from ..core.trace import Trace, replay
from . import scattering, slicing, subgraphs, tensor_list
from .arithmetic import add
from .control import (
    as_carried,
    as_condition,
    either_structure,
    tensors_in,
    traced_or_eager,
    with_tensors,
)
from .gathering import IndexedSlices
from .logic import logical_and
from .shape import stop_gradient

Flat = Callable[..., Any]  # takes the state as tensors

_TICK = as_tensor(True)  # a gradient has the loop keep this, to learn how many turns it took


def loop(
    condition: Flat,
    body: Flat,
    state: Sequence[Tensor],
    specs: Sequence[Spec],
    name: str | None = None,
) -> Sequence[Tensor]:
    """Add a While node. The body returns the next state, then any values to keep. The results are
    the last state, then for each of those a list with a row for every turn."""
    traces = [Trace(lambda *now: as_condition(condition(*now)), specs), Trace(body, specs)]

    def attributes(condition: Subgraph, body: Subgraph) -> dict[str, Any]:
        return {"condition": condition, "body": body, "carried": len(state)}

    return subgraphs.add_control_node(WHILE, state, traces, attributes, name or "while")


def _interpret(*inputs: Any, condition: Subgraph, body: Subgraph, carried: int) -> list[Tensor]:
    now = list(inputs)
    kept = [tensor_list.empty_list() for _ in body.outputs[carried:]]
    turn = 0
    while subgraphs.call(condition, now)[0]:
        results = subgraphs.call(body, now)
        now[:carried] = results[:carried]
        kept = [
            apply(tensor_list.PUT, items, as_tensor(turn), x, grows=True, adds=False)
            for items, x in zip(kept, results[carried:])
        ]
        turn += 1
    return [*now[:carried], *kept]


def _seeded_outputs(body: Subgraph, carried: int, seeded: Iterable[int]) -> list[int]:
    """The outputs that have a gradient on some turn: those seeded, and the state that they need."""
    positions = set(seeded)
    while True:
        needed = {id(body.outputs[position]) for position in positions}
        for node in reversed(body.nodes):
            if node.op.gradient and not needed.isdisjoint(map(id, node.outputs)):
                needed.update(id(x) for x in node.inputs if carries_gradient(x.spec))
        more = {n for n, x in enumerate(body.inputs[:carried]) if id(x) in needed} - positions
        if not more:
            return sorted(positions)
        positions |= more


def _accumulated(total: Tensor, share: Any) -> Tensor:
    """`total + share`. If that is the gradient of a few rows, at the cost of those rows."""
    if isinstance(share, IndexedSlices):
        return scattering.ADD(total, share.indices, share.values)
    while share.array is None and share.spec is total.spec:
        terms = share.node.inputs if share.node.op is add.op else [share]
        for position, x in enumerate(terms):
            if x.array is None and x.node.op is slicing.EMBED and x.spec is total.spec:
                index = {key: value for key, value in x.node.attrs.items() if key != "shape"}
                total = apply(slicing.ADD_TO_SLICE, total, x.node.inputs[0], **index)
                if x is share:
                    return total
                share = terms[1 - position]
                break
        else:
            break
    return total + share


def _keep_for_gradient(node: Node, forward: Trace, needs: Sequence[Tensor]) -> dict[int, Tensor]:
    """Make the node keep those values of every turn. Gives the list of each kept value, by id."""
    carried = node.attrs["carried"]
    kept = forward.outputs[carried:]
    added = [x for x in needs if not any(x is y for y in kept)]
    body = subgraphs.closed(forward, node.inputs[carried:], added)
    subgraphs.extend(node, {**node.attrs, "body": body})
    return dict(zip(map(id, [*kept, *added]), node.outputs[carried:]))


def _gradient(node: Node, gradients: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
    """The turns in reverse. Each passes on the state's gradient, and adds to the captures'."""
    with subgraphs.forward_node(node) as node:
        body, carried = node.attrs["body"], node.attrs["carried"]
        given = {position: g for position, g in enumerate(gradients) if g is not None}
        seeded = _seeded_outputs(body, carried, given)
        state = [position for position in seeded if position < carried]
        captures = node.inputs[carried:]
        sources = subgraphs.wanted_once(captures, wanted[carried:])
        derivative = subgraphs.Derivative(body, captures, seeded, state, sources)
        forward = derivative.forward

        # What is the same on every turn is computed again, not kept.
        inputs = [*forward.graph.parameters, *captures]
        once = compiled.invariant_nodes(forward.program.subgraph._replace(inputs=inputs), carried)
        same = {id(x) for inner in once for x in inner.outputs}
        varying = [x for x in derivative.needs if id(x) not in same]
        once = list(prune(Subgraph((), once, derivative.needs)).nodes)
        lists = _keep_for_gradient(node, forward, [*varying, _TICK])

        def turn(left: Tensor, *totals: Tensor) -> list[Tensor]:
            at = left - 1

            def recall(x: Tensor) -> Tensor:
                return tensor_list.take(lists[id(x)], at, x.dtype, x.spec.shape)

            kept = {id(x): recall(x) for x in varying}
            replay(once, kept, ())
            seeds = list(totals[: len(state)])
            for position in seeded[len(state) :]:  # a higher derivative has some for kept values
                x = recall(forward.outputs[position])
                seeds.append(tensor_list.take(given[position], at, x.dtype, shape_of(x), True))
            shares = [share for share in derivative(seeds, kept) if share is not None]
            sums = map(_accumulated, totals[len(state) :], shares[len(state) :])
            return [at, *map(as_tensor, shares[: len(state)]), *sums]

        reached = [n for n, is_reached in enumerate(derivative.is_connected, carried) if is_reached]
        first = [given[n] if n in given else subgraphs.zeros_like(node.outputs[n]) for n in state]
        first += [subgraphs.zeros_like(node.inputs[n]) for n in reached]
        turns = apply(tensor_list.LENGTH, lists[id(_TICK)])
        specs = [turns.spec, *[body.inputs[n].spec for n in (*state, *reached)]]
        _, *found = loop(lambda left, *_: left > 0, turn, [turns, *first], specs, "while_grad")
        return list(map(dict(zip((*state, *reached), found)).get, range(len(node.inputs))))


WHILE = ControlOp(
    "While",
    compiled.infer,
    gradient=_gradient,
    interpret=_interpret,
    specialise=compiled.specialise,
    trim=compiled.trim,
    emit=compiled.emit,
    interpreter=compiled.interpreter,
)


def next_state(before: Any, after: Any) -> Any:
    """What a body returned, as tensors, in the structure of what it was given."""
    if not isinstance(before, list | tuple) or len(before) != 1:  # one may come without its list
        nest.assert_same_structure(before, after, check_types=False)
    after = nest.pack_sequence_as(before, nest.flatten(after))
    return nest.map_structure(as_carried, after, before)


def _specs_of_state(state: Any, declared: Any) -> list[Spec]:
    leaves = nest.flatten(state)
    specs = []
    for leaf, given in zip(
        leaves, leaves if declared is None else nest.leaves_like(state, declared)
    ):
        if not isinstance(leaf, Tensor):  # how many values a composite has may change
            parts = [(x.dtype, x.spec.shape) for x in tensors_in(leaf)]
            specs += [Spec(dtype, shape and (None, *shape[1:])) for dtype, shape in parts]
        elif given is leaf:
            specs.append(leaf.spec)
        else:
            shape = shapes.as_shape(given.shape if isinstance(given, shapes.TensorSpec) else given)
            if not shapes.compatible(leaf.spec.shape, shape):
                raise ValueError(f"A loop variable of {leaf.spec} does not have the shape {shape}")
            specs.append(Spec(leaf.dtype, shape))
    return specs


def checked_turn(before: Any, after: Any) -> Any:
    """What is known of the state after any number of turns, if a turn is allowed to do this."""
    either = either_structure(before, after, "A loop variable must enter and leave a turn with")
    for x, y in zip(tensors_in(before), tensors_in(after)):
        if not shapes.compatible(x.spec.shape, y.spec.shape):
            raise ValueError(
                f"A loop variable enters the loop as {x.spec}, but is {y.spec} after one turn. "
                "To let its shape vary, give shape_invariants, with None for the sizes that do."
            )
    return either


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
    """Replace the loop variables by `body(*loop_vars)` for as long as `cond(*loop_vars)` is true.

    In a graph each must keep its dtype, and its shape unless `shape_invariants` has None there.

    >>> i, total = tf.while_loop(lambda i, s: i < 4, lambda i, s: (i + 1, s + i), (0, 0))
    >>> int(total)
    6
    """
    if not (callable(cond) and callable(body)):
        raise TypeError("The condition and the body of a loop must be functions")
    if not isinstance(loop_vars, list | tuple):
        raise ValueError(f"loop_vars must be a list or tuple of values, not {loop_vars!r:.60}")
    start = nest.map_structure(as_carried, loop_vars)
    if maximum_iterations is not None:
        limit = as_tensor(maximum_iterations)
        return while_loop(
            lambda turn, state: logical_and(turn < limit, as_condition(cond(*state))),
            lambda turn, state: (turn + 1, next_state(state, body(*state))),
            (as_tensor(0, limit.dtype), start),
            None if shape_invariants is None else ((), shape_invariants),
            back_prop=back_prop,
            name=name,
        )[1]

    def eager() -> Any:
        state = start
        while cond(*state):
            state = next_state(state, body(*state))
        return state

    def traced() -> Any:
        last = start

        def turn(*tensors: Tensor) -> list[Tensor]:
            nonlocal last
            before = with_tensors(start, tensors)
            after = next_state(before, body(*with_tensors(start, tensors)))
            last = checked_turn(before, after)
            return tensors_in(after)

        specs = _specs_of_state(start, shape_invariants)
        results = loop(
            lambda *now: cond(*with_tensors(start, now)), turn, tensors_in(start), specs, name
        )
        return with_tensors(last, results)

    return cut_off(traced_or_eager(tensors_in(start), traced, eager), back_prop)


def cut_off(result: Any, back_prop: bool) -> Any:
    return result if back_prop else with_tensors(result, map(stop_gradient, tensors_in(result)))
