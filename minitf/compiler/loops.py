"""How the compiler treats `While(*state, *captures)`.

The attributes `condition` and `body` are subgraphs that take all those inputs, of which the first
`carried` are the state. The body returns the next state, then any values to *keep*. The node
returns the last state, then for each kept value a list with a row for every turn.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..base.errors import OpError
from ..kernels import lists as rows
from ..kernels.elementwise import elementwise
from ..kernels.jumps import Jump
from ..kernels.runtime.calls import Buffer, Call, Label, constant, temporary
from ..kernels.runtime.entry import PAUSE
from ..kernels.tuned import scalar_loops
from . import control, passes, settings
from .ir import VARIANT, ListSpec, Node, Spec, Subgraph, Value, as_attribute, either
from .lists import TensorList, boxed, new_buffer
from .plan import Operand, Program
from .segment import NotNative, Segment

# Counting takes a microsecond a turn. It is worth more if it gives a list its length.
MAX_COUNTED_TURNS, MAX_COUNTED_ROWS = 1_000, 20_000
MAX_UNROLLED_NODES = 2_000
CALL_COST = 8  # nanoseconds
WORTH_A_KERNEL = 20_000  # nanoseconds in all


def infer(*inputs: Spec, body: Subgraph, carried: int, **others: Any) -> tuple[Spec, ...]:
    """Planning adds the attribute `turns`, which is None if only a run can tell."""
    kept = [
        ListSpec(others["turns"], x.spec) if "turns" in others else VARIANT
        for x in body.outputs[carried:]
    ]
    return *[x.spec for x in body.inputs[:carried]], *kept


def _each_graph(attrs: dict[str, Any], change: Callable[[Subgraph], Subgraph]) -> dict[str, Any]:
    return {key: change(x) if type(x) is Subgraph else x for key, x in attrs.items()}


def specialise(node: Node, rewriter: passes.Rewriter) -> Sequence[Value] | None:
    """Widen the state's specs until a turn leaves them as they are."""
    carried = node.attrs["carried"]
    captures = control.what_is_known(node.inputs[carried:])
    wider = [x.spec for x in node.inputs[:carried]]
    try:
        while True:
            specs = wider
            body = passes.optimise(node.attrs["body"], [*specs, *captures])
            wider = [either(spec, x.spec) for spec, x in zip(specs, body.outputs)]
            if wider == specs:
                break
        attrs = _each_graph(
            node.attrs,
            lambda x: body if x is node.attrs["body"] else passes.optimise(x, [*specs, *captures]),
        )
        keeps = len(body.outputs) > carried
        limit = MAX_COUNTED_ROWS if keeps else MAX_COUNTED_TURNS
        turns = _count_turns(Node(node.op, node.inputs, attrs), limit)
    except OpError:  # a body that does not fit these shapes is a mistake only if it runs
        return None
    if turns is None or keeps or not _is_unrolled(node, body, turns):
        return rewriter.keep(node.op, node.inputs, {**attrs, "turns": turns})
    state = node.inputs[:carried]
    for _ in range(turns):
        state = rewriter.copy(node.attrs["body"], [*state, *node.inputs[carried:]])
    return state


def _is_unrolled(node: Node, body: Subgraph, turns: int) -> bool:
    """The one rule: a loop is unrolled if it is short and its shapes change with the turn, so that
    as a loop it could not be native. One that holds another never is: nesting would multiply."""
    is_native = all(x.spec.known for inner in body.nodes for x in inner.outputs)
    is_nested = any(inner.subgraphs for inner in node.attrs["body"].nodes)
    is_short = turns * len(body.nodes) <= MAX_UNROLLED_NODES
    return is_short and all(x.spec.known for x in node.inputs) and not (is_native or is_nested)


def _without_effects(graph: Subgraph, outputs: Sequence[Value]) -> Subgraph | None:
    """Just the nodes that those outputs need, if they neither have effects nor read variables."""
    nodes = [node for node in graph.nodes if not node.has_effect]
    part = passes.prune(Subgraph(graph.inputs, nodes, outputs))
    made = {id(x) for node in part.nodes for x in node.outputs}
    made.update(id(x) for x in graph.inputs if not x.is_variable)
    used = (*outputs, *(x for node in part.nodes for x in node.operands))
    return part if all(id(x) in made or x.is_constant for x in used) else None


def _count_turns(node: Node, limit: int) -> int | None:
    """If the condition depends only on counters that start from constants, run just those."""
    condition, body, carried = (node.attrs[key] for key in ("condition", "body", "carried"))
    if "guard" in node.attrs or any(inner.has_effect for inner in condition.nodes):
        return None
    counters: list[int] = []
    needed = condition.used_inputs()
    step = body._replace(nodes=(), outputs=())
    while not needed.issubset(counters):
        counters = sorted(needed)
        if not all(n < carried and node.inputs[n].is_constant for n in counters):
            return None
        step = _without_effects(body, control.picked(body.outputs, counters))
        if step is None or any(inner.subgraphs for inner in step.nodes):
            return None
        needed |= step.used_inputs()
    goes_on = Program(control.with_inputs(condition, counters))
    advance = Program(control.with_inputs(step, counters))
    state: Sequence[np.ndarray] = [node.inputs[n].array for n in counters]
    for turns in range(limit + 1):
        if not goes_on(*state)[0]:
            return turns
        state = advance(*state)
    return None


def trim(node: Node, needed: Sequence[bool]) -> Node:
    """A part of the state is needed if a result, a test or a needed part depends on it."""
    body, carried = node.attrs["body"], node.attrs["carried"]
    attrs = _each_graph(node.attrs, lambda graph: graph if graph is body else passes.prune(graph))
    tests = [x for x in attrs.values() if type(x) is Subgraph and x is not body]
    used: set[int] = set().union(*[test.used_inputs() for test in tests])
    results = {position for position, is_needed in enumerate(needed) if is_needed}
    while True:
        results.update(position for position in used if position < carried)
        outputs = control.picked(body.outputs, sorted(results))
        attrs["body"] = passes.prune(body._replace(outputs=outputs))
        used |= attrs["body"].used_inputs()
        if all(position in results or position >= carried for position in used):
            break
    state = {position for position in results if position < carried}
    inputs = sorted(used | state)
    attrs = _each_graph(attrs, lambda graph: control.with_inputs(graph, inputs))
    attrs["carried"] = len(state)
    outputs = control.picked(node.outputs, sorted(results))
    return Node(node.op, control.picked(node.inputs, inputs), attrs, outputs, node.source)


def invariant_nodes(body: Subgraph, carried: int) -> list[Node]:
    """The nodes that compute the same on every turn."""
    steady = {id(x) for x in body.inputs[carried:] if not x.is_variable}
    found = []
    for node in body.nodes:
        if all(id(x) in steady or x.is_constant for x in node.operands) and not node.has_effect:
            steady.update(map(id, node.outputs))
            found.append(node)
    return found


def _plus_one(count: Any) -> Any:
    return count + 1


def emit(segment: Segment, node: Node) -> list[Buffer]:
    """The test; what is the same on every turn; then the rest, the test and a jump back."""
    if "turns" not in node.attrs:
        raise NotNative
    carried = node.attrs["carried"]
    segment.loops += 1
    first = list(map(segment.buffer, node.inputs))
    state = [
        buffer if x.spec is y.spec and segment.is_free(buffer) else new_buffer(y.spec)
        for x, y, buffer in zip(node.inputs[:carried], node.outputs, first)
    ]
    buffers = [*state, *first[carried:]]
    kept = [new_buffer(x.spec) for x in node.outputs[carried:]]
    turn = temporary(np.int64, ())
    zero = constant(0, np.int64)
    calls = control.move(state, first) + (rows.assign(turn, zero) if kept else [])
    for growing in (x for x in kept if x.grows):
        calls += rows.blank(growing, zero)
    segment.append(calls, node)
    segment.release(node.inputs[:carried])
    segment.state.update(buffer.storage for buffer in state)

    top = Label()
    end = Label()
    begin = len(segment.calls)
    _emit_tests(segment, node, buffers, end)
    made = _emit_body(segment, passes.read_in_place(node.attrs["body"]), buffers, carried, top)
    segment.append(_keep(kept, made[carried:], turn) + control.move(state, made), node)
    value, expected = _emit_tests(segment, node, buffers, end)
    segment.calls.pop()  # in place of the last jump out, one back
    cost = sum(call.cost + CALL_COST for call in segment.calls[segment.calls.index(top, begin) :])
    total = math.inf if node.attrs["turns"] is None else cost * node.attrs["turns"]
    back = Jump(top, value, expected, toll=cost)
    if total < PAUSE:  # it need never pause, and a loop around it counts it in full
        back.toll = 1
        back.cost = total
    segment.calls += back, end
    if total > WORTH_A_KERNEL and "scalar_loops" not in settings.disabled:
        lasting = {*segment.variables, *(buffer.storage for buffer in (*state, *kept))}
        whole = scalar_loops.as_one_call(segment.calls[begin:], lasting)
        segment.calls[begin:] = whole or segment.calls[begin:]
    segment.release(node.inputs[carried:])
    segment.loops -= 1
    return [*state, *kept]


def _emit_body(
    segment: Segment, body: Subgraph, buffers: Sequence[Buffer], carried: int, top: Label
) -> list[Buffer]:
    """Add the body's calls, with the label after those that are needed only once."""
    segment.start(body, buffers)
    once = invariant_nodes(body, carried)
    control.lower_nodes(segment, once)
    steady = [*buffers[carried:], *(segment.buffer(x) for inner in once for x in inner.outputs)]
    held = [buffer.storage for buffer in steady]
    outer_steady = segment.steady
    segment.steady = outer_steady.union(held)
    segment.readers.update(held)  # the next turn reads them again
    segment.calls.append(top)
    hoisted = set(once)
    control.lower_nodes(segment, [inner for inner in body.nodes if inner not in hoisted])
    segment.release(body.outputs)
    segment.readers.subtract(held)
    segment.steady = outer_steady
    return list(map(segment.buffer, body.outputs))


def _keep(kept: Sequence[Buffer], values: Sequence[Buffer], turn: Buffer) -> list[Call]:
    calls: list[Call] = []
    for buffer, value in zip(kept, values):
        if buffer.grows:
            calls += rows.lengthen(buffer, turn, with_zeros=False)
        calls += rows.assign(buffer.view(value.shape).shifted(turn, value.size), value)
    return calls + elementwise(_plus_one, [turn], [turn]) if kept else []


def _emit_tests(
    segment: Segment, node: Node, buffers: Sequence[Buffer], end: Label
) -> tuple[Buffer, int]:
    """Leave unless the condition holds, and the sizes that the body was made for. Returns the last
    value that is tested, and what it must be."""
    held = [buffer.storage for buffer in buffers]
    segment.readers.update(held)
    tests: list[tuple[Subgraph, Sequence[int]]] = [(node.attrs["condition"], [True])]
    tests += [(node.attrs["guard"], node.attrs["sizes"])] if node.attrs.get("sizes") else []
    for graph, expected in tests:
        found = control.lower_graph(segment, passes.read_in_place(graph), buffers)
        segment.calls += [Jump(end, *pair, if_equal=False) for pair in zip(found, expected)]
        segment.release(graph.outputs)
    segment.readers.subtract(held)
    return found[-1], expected[-1]


def interpreter(node: Node) -> Callable[..., Sequence[np.ndarray]]:
    """Python takes the turns, and leaves to native code each stretch whose shapes hold still."""
    graph, carried = node.attrs["body"], node.attrs["carried"]
    goes_on = control.as_function(node.attrs["condition"])
    turn = control.as_function(graph)
    stretch = None if "guard" in node.attrs or settings.watcher else _stretches(node)

    def run(*operands: Operand) -> Sequence[np.ndarray]:
        inputs = control.as_arguments(graph, operands)
        kept: list[list[np.ndarray]] = [[] for _ in graph.outputs[carried:]]
        while goes_on(inputs)[0]:
            results = stretch(inputs) if stretch else turn(inputs)
            inputs[:carried] = results[:carried]
            for values, x in zip(kept, results[carried:]):
                values += map(x.item().get, range(x.item().size)) if stretch else [x]
            if "guard" in node.attrs:
                break  # this was to be a stretch, and its caller takes the next turn
        return *inputs[:carried], *[boxed(TensorList().updated(enumerate(x))) for x in kept]

    return run


def _stretches(node: Node) -> Callable[[Sequence[Operand]], Sequence[np.ndarray]] | None:
    """The length of `x[i : i + n]`, like a size that is a captured tensor, is not known in
    planning, though it seldom changes. Given the inputs of a turn, the function that is returned
    works out such sizes, and runs a loop that is made for them for as long as they stay."""
    body, carried = node.attrs["body"], node.attrs["carried"]
    fixed = {id(x) for inner in invariant_nodes(body, carried) for x in inner.outputs}
    fixed.update(map(id, body.inputs[carried:]))
    vague = (inner for inner in body.nodes if not all(x.spec.known for x in inner.outputs))
    dynamic = {id(x): x for inner in vague for x in inner.operands[len(inner.inputs) :]}
    varying = [x for key, x in dynamic.items() if key not in fixed and x.node]
    varying = [x for x in varying if x.node.op.is_steady]
    sizes = [*varying, *(x for key, x in dynamic.items() if key in fixed)]
    measure = _without_effects(body, sizes)
    is_pure = not any(inner.has_effect for inner in node.attrs["condition"].nodes)
    if not (sizes and measure and is_pure and all(x.spec.known for x in body.inputs[:carried])):
        return None
    sizes_now = control.as_function(measure)

    @functools.lru_cache(64)
    def made_for(numbers: tuple[Any, ...]) -> Callable[..., Sequence[np.ndarray]]:
        constants = [Value(x.spec, np.array(n, x.spec.dtype.numpy)) for x, n in zip(sizes, numbers)]
        rewriter = passes.Rewriter()
        open_body = body._replace(inputs=[*body.inputs, *sizes])
        outputs = rewriter.copy(open_body, [*body.inputs, *constants])
        attrs = {
            **node.attrs,
            "body": Subgraph(body.inputs, rewriter.nodes, outputs),
            "guard": measure._replace(outputs=varying),
            "sizes": numbers[: len(varying)],
        }
        loop = Node(node.op, body.inputs, attrs, node.outputs, node.source)
        return control.as_function(Subgraph(body.inputs, [loop], node.outputs))

    return lambda inputs: made_for(tuple(map(as_attribute, sizes_now(inputs))))(inputs)
