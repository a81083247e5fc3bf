"""What branches and loops share. Each holds closed subgraphs, whose inputs are its own operands.

If every shape inside is known, a subgraph's calls join the segment around it, between jumps.
Otherwise Python makes the choice or takes the turns, and each subgraph is a program of its own.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..kernels import jumps
from ..kernels.lists import assign
from ..kernels.runtime.calls import Buffer, Call, Storage
from .errors import uninitialised
from .ir import ListSpec, Node, Spec, Subgraph, Value
from .lists import new_buffer
from .node import python_step
from .plan import Operand, Program
from .segment import NotNative, Segment


def what_is_known(operands: Iterable[Value]) -> list[Spec | Value]:
    """For specialising a subgraph: each operand's spec, or the constant that it is."""
    return [x if x.is_constant else x.spec for x in operands]


def picked(items: Sequence[Any], positions: Iterable[int]) -> list[Any]:
    return [items[position] for position in positions]


def with_inputs(graph: Subgraph, positions: Iterable[int]) -> Subgraph:
    return graph._replace(inputs=picked(graph.inputs, positions))


def as_function(graph: Subgraph) -> Callable[[Sequence[Operand]], Sequence[np.ndarray]]:
    """A subgraph to call from Python. Its plans do not depend on the inputs that it ignores."""
    positions = sorted(graph.used_inputs())
    program = Program(with_inputs(graph, positions))
    return lambda operands: program(*[operands[position] for position in positions])


def as_arguments(graph: Subgraph, operands: Sequence[Operand]) -> list[Operand]:
    """The operands, with its value for a variable that was only passed to save a copy."""
    arguments = []
    for parameter, x in zip(graph.inputs, operands):
        if isinstance(x, Value) and not parameter.is_variable:
            if x.array is None:
                raise uninitialised(x)
            x = x.array
        arguments.append(x)
    return arguments


def lower_nodes(segment: Segment, nodes: Iterable[Node]) -> None:
    for node in nodes:
        if not (segment.add(node) or (segment.loops and _add_pause(segment, node))):
            raise NotNative


def lower_graph(segment: Segment, graph: Subgraph, buffers: Sequence[Buffer]) -> list[Buffer]:
    """Add a subgraph's calls, for inputs in these buffers. Returns those of its outputs."""
    segment.start(graph, buffers)
    lower_nodes(segment, graph.nodes)
    return list(map(segment.buffer, graph.outputs))


def _add_pause(segment: Segment, node: Node) -> bool:
    """A loop stays native around a node with no kernel, such as a print: it pauses for that."""
    if any(type(x.spec) is ListSpec for x in (*node.operands, *node.outputs)):
        return False
    if not all(x.spec.is_native for x in node.outputs):
        return False
    given: list[Buffer | np.ndarray] = []
    calls: list[Call] = []
    for value in node.operands:
        buffer = segment.buffer(value)
        if value.is_constant:
            given.append(value.array)
        elif value.spec.is_native and not value.is_variable:
            given.append(own := new_buffer(value.spec))
            calls += assign(own, buffer)
        else:  # a variable, a string or a variant can only be an input of the segment
            given.append(buffer)
    results = [new_buffer(value.spec) for value in node.outputs]
    run = python_step(node)

    def step(find: Callable[[Buffer], Operand]) -> None:
        operands = [find(x) if isinstance(x, Buffer) else x for x in given]
        arrays = run(*[x.copy() if isinstance(x, np.ndarray) else x for x in operands])
        for buffer, array in zip(results, arrays):
            find(buffer)[...] = array

    touched = [x.read() for x in given if isinstance(x, Buffer)] + [x.write() for x in results]
    segment.append(calls + jumps.pause(step, touched), node)
    segment.release(node.operands)
    segment.bind(node.outputs, results)
    return True


def move(targets: Sequence[Buffer], sources: Sequence[Buffer]) -> list[Call]:
    """Copy each source to its target, as if all at once, since `a, b = b, a` may be a body."""
    pairs = [(target, source) for target, source in zip(targets, sources) if target != source]
    changed = {target.storage for target, _ in pairs}
    first: list[Call] = []
    then: list[Call] = []
    for target, source in pairs:
        if source.storage in changed:
            spare = target._replace(storage=Storage(target.storage.nbytes))
            spare.storage.grows = target.storage.grows
            first += assign(spare, source)
            source = spare
        then += assign(target, source)
    return first + then
