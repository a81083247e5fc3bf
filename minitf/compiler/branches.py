"""How the compiler treats `If(condition, *operands)` and `Case(index, *operands)`.

The attribute `branches` holds a subgraph for each choice. Each takes all the operands.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from ..base.errors import OpError
from ..kernels.jumps import Jump
from ..kernels.runtime.calls import Buffer, Label
from . import control, passes
from .ir import VARIANT, Node, Op, Spec, Subgraph, Value, either
from .lists import TensorList, boxed, new_buffer
from .plan import Operand, array_of
from .segment import NotNative, Segment


def chosen(selector: np.ndarray, count: int) -> int:
    """True takes the first branch; an index that is out of range takes the last."""
    index = int(not selector) if selector.dtype == bool else int(selector)
    return index if 0 <= index < count else count - 1


def infer(selector: Spec, *operands: Spec, branches: Sequence[Subgraph]) -> tuple[Spec, ...]:
    columns = zip(*[branch.outputs for branch in branches])
    return tuple(functools.reduce(either, [x.spec for x in column]) for column in columns)


def _anything(spec: Spec) -> np.ndarray:
    if spec.dtype is VARIANT.dtype:
        return boxed(TensorList())
    return np.zeros([size or 0 for size in spec.shape or ()], spec.dtype.numpy)


# What a branch returns in the place of a value that another keeps for its gradient.
UNSET = Op("Unset", lambda spec: spec, _anything, lambda out, spec: [])


def specialise(node: Node, rewriter: passes.Rewriter) -> Sequence[Value]:
    """If the choice is known, the node is just that branch."""
    selector, *operands = node.inputs
    before = node.attrs["branches"]
    if selector.is_constant:
        return rewriter.copy(before[chosen(selector.array, len(before))], operands)
    branches = []
    for branch in before:
        try:
            branches.append(passes.optimise(branch, control.what_is_known(operands)))
        except OpError:  # a branch that does not fit these shapes is a mistake only if it runs
            branches.append(branch)
    for position in range(len(node.outputs)):
        ends = [branch.outputs[position] for branch in before]
        are_unset = [x.node is not None and x.node.op is UNSET for x in ends]
        if any(are_unset) and not all(are_unset):
            spec = branches[are_unset.index(False)].outputs[position].spec
            branches = [
                with_unset(branch, position, spec) if is_unset else branch
                for branch, is_unset in zip(branches, are_unset)
            ]
    return rewriter.keep(node.op, node.inputs, {"branches": tuple(branches)})


def with_unset(branch: Subgraph, position: int, spec: Spec) -> Subgraph:
    node = Node(UNSET, (), {"spec": spec})
    node.outputs = [Value(spec, None, node)]
    outputs = [*branch.outputs[:position], *node.outputs, *branch.outputs[position + 1 :]]
    return Subgraph(branch.inputs, [*branch.nodes, node], outputs)


def trim(node: Node, needed: Sequence[bool]) -> Node:
    outputs = np.flatnonzero(needed)
    branches = [
        passes.prune(branch._replace(outputs=control.picked(branch.outputs, outputs)))
        for branch in node.subgraphs
    ]
    used = sorted(set().union(*[branch.used_inputs() for branch in branches]))
    inputs = [node.inputs[0], *control.picked(node.inputs[1:], used)]
    attrs = {"branches": tuple(control.with_inputs(branch, used) for branch in branches)}
    return Node(node.op, inputs, attrs, control.picked(node.outputs, outputs), node.source)


def emit(segment: Segment, node: Node) -> list[Buffer]:
    """For each branch: a jump past it unless it is chosen, its calls, and a jump to the end."""
    selector, *operands = map(segment.buffer, node.inputs)
    segment.release(node.inputs[1:])
    results: list[Buffer] = []
    end = Label()
    for number, branch in enumerate(node.subgraphs):
        if any(x.spec is not y.spec for x, y in zip(branch.inputs, node.inputs[1:])):
            raise NotNative
        is_last = number == len(node.subgraphs) - 1
        following = Label()
        if not is_last:
            expected = True if selector.dtype == bool else number
            segment.calls.append(Jump(following, selector, expected, if_equal=False))
        made = control.lower_graph(segment, passes.read_in_place(branch), operands)
        if number == 0:  # where it can, it leaves its results, and the others put theirs there
            results = [
                buffer if x.spec is y.spec and segment.is_free(buffer) else new_buffer(y.spec)
                for x, y, buffer in zip(branch.outputs, node.outputs, made)
            ]
        segment.append(control.move(results, made), node)
        segment.release(branch.outputs)
        segment.calls += [] if is_last else [Jump(end), following]
    segment.calls.append(end)
    segment.release(node.inputs[:1])
    return results


def interpreter(node: Node) -> Callable[..., Sequence[np.ndarray]]:
    branches = list(map(control.as_function, node.subgraphs))
    first = node.subgraphs[0]

    def run(selector: Operand, *operands: Operand) -> Sequence[np.ndarray]:
        number = chosen(array_of(selector), len(branches))
        return branches[number](control.as_arguments(first, operands))

    return run
