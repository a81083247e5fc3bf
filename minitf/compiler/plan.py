"""A plan is a graph made ready to run on inputs of given shapes; a program keeps a graph's plans.

Most plans are a single native segment. An op with no kernel is a Python step between segments, and
nodes whose shapes depend on values wait in a program of their own, to be planned as they are met.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import ir, passes, settings
from .ir import Flow, Node, Value
from .node import actual_spec, evaluate
from .segment import Segment

MAX_DEFERRED = 100  # nodes in one waiting program, which bounds how deep they can nest


class Part(NamedTuple):
    work: Segment | Node | Program
    inputs: Sequence[Value]
    outputs: Sequence[Value]


def read_in_place(flow: Flow) -> Flow:
    """Let kernels read a variable itself, not a copy, as long as it has not changed since."""
    versions = passes.Versions()
    reads: dict[int, tuple[Value, int]] = {}

    def source(value: Value) -> Value:
        variable, version = reads.get(id(value), (value, None))
        return variable if version == versions.of(variable) else value

    nodes = []
    for node in flow.nodes:
        if node.op is ir.OPS["ReadVariable"]:
            reads[id(node.outputs[0])] = node.inputs[0], versions.of(node.inputs[0])
        elif node.op.lower and all(x.spec.known for x in node.inputs):
            written = {id(variable) for variable in node.inputs[: node.op.writes]}
            inputs = [x if id(source(x)) in written else source(x) for x in node.inputs]
            node = Node(node.op, inputs, node.attrs, node.outputs, node.source)
        versions.note(node)
        nodes.append(node)
    return passes.prune(flow._replace(nodes=nodes))


def split(flow: Flow) -> Iterator[Part]:
    """Cut a specialised graph into native segments, Python steps and waiting programs."""
    flow = flow if settings.watcher else read_in_place(flow)
    nodes = flow.nodes
    last_use = {id(x): time for time, node in enumerate(nodes) for x in node.operands}
    last_use.update((id(x), len(nodes)) for x in flow.outputs)

    def needed_later(start: int, end: int) -> list[Value]:
        made = (x for node in nodes[start:end] for x in node.outputs)
        return [x for x in made if last_use.get(id(x), -1) >= end]

    def must_wait(node: Node) -> bool:
        return bool(node.op.lower) and not all(x.spec.known or x.is_variable for x in node.inputs)

    start = 0
    while True:
        end = start
        segment = Segment(
            flow.inputs if start == 0 and all(x.spec.known for x in flow.inputs) else ()
        )
        while end < len(nodes) and not settings.watcher and segment.add(nodes[end]):
            end += 1
        is_whole = start == 0 and end == len(nodes) and len(segment.arguments) == len(flow.inputs)
        if is_whole and all(x.spec.dtype.has_kernels for x in flow.outputs):
            segment.hand_back(flow.outputs)
            yield Part(segment, flow.inputs, flow.outputs)
            return
        if end > start:
            segment.hand_back(outputs := needed_later(start, end))
            yield Part(segment, segment.arguments, outputs)
        if end == len(nodes):
            return
        start, end = end, end + 1
        first = nodes[start]
        if must_wait(first) and not settings.watcher:
            while end < min(len(nodes), start + MAX_DEFERRED) and (
                nodes[end].op.lower or nodes[end].op.is_shape
            ):
                end += 1
            waiting = flow_of(nodes[start:end], needed_later(start, end))
            yield Part(Program(waiting), waiting.inputs, waiting.outputs)
        else:
            yield Part(first, first.operands, first.outputs)
        start = end


def flow_of(nodes: Sequence[Node], outputs: Sequence[Value], given: Sequence[Value] = ()) -> Flow:
    """The nodes as a graph. Its inputs are the variables and values they use, then those `given`."""
    inside = {id(x) for node in nodes for x in node.outputs} | set(map(id, given))
    used = [*(x for node in nodes for x in node.operands), *outputs]
    free = {id(x): x for x in used if id(x) not in inside and not x.is_constant}
    return Flow([*free.values(), *given], nodes, outputs)


class Plan:
    """The parts in order. They pass arrays to each other through numbered registers."""

    def __init__(self, flow: Flow) -> None:
        register = {id(value): number for number, value in enumerate(flow.inputs)}
        self.initial: list[Any] = []  # the registers after the inputs: constants, else None

        def number(value: Value) -> int:
            if id(value) not in register:
                register[id(value)] = len(flow.inputs) + len(self.initial)
                self.initial.append(value.array)
            return register[id(value)]

        self.direct: Callable[..., Any] | None = None  # the native entry, if that is all there is
        self.steps: list[tuple[Callable[..., Any], list[int], list[int], list[int]]] = []
        made = (x for node in flow.nodes for x in node.inputs if type(x) is Value and x.is_constant)
        self.nbytes = 2048 + sum(x.array.nbytes for x in made)
        fresh: set[int] = set()
        for work, inputs, outputs in split(flow):
            run: Callable[..., Any]
            if isinstance(work, Segment):
                native = work.compile()
                run, self.nbytes = native.run, self.nbytes + native.nbytes
                if outputs is flow.outputs:
                    self.direct, self.run = native.enter if native.direct else None, run  # type: ignore[method-assign]
                    return
            else:
                run = work.run if isinstance(work, Program) else partial(_evaluate, work)
                self.nbytes += 2048
            if not isinstance(work, Node):
                fresh.update(map(number, outputs))
            self.steps.append((run, list(map(number, inputs)), list(map(number, outputs)), []))
        self.outputs = list(map(number, flow.outputs))
        # A Python step may return a view of a feed or a variable; callers get arrays of their own.
        self.copied = [n not in fresh or bool(fresh.remove(n)) for n in self.outputs]
        seen = set(self.outputs)
        for _, inputs_used, outputs_made, finished in reversed(self.steps):
            finished += {*inputs_used, *outputs_made} - seen
            seen.update(finished)

    def run(self, *operands: Any) -> Sequence[np.ndarray]:
        registers = [*operands, *self.initial]
        for run, inputs, outputs, finished in self.steps:
            for number, result in zip(outputs, run(*[registers[n] for n in inputs])):
                registers[number] = result
            for number in finished:
                registers[number] = None
        results = (getattr(registers[n], "array", registers[n]) for n in self.outputs)
        return [x.copy() if copied else x for x, copied in zip(results, self.copied)]


def _evaluate(node: Node, *operands: Any) -> Sequence[np.ndarray]:
    return evaluate(node, operands)


class Program:
    """A graph, and its plans by the shapes of its inputs.

    Operands are variables, tensors, or canonical arrays of the inputs' dtypes.
    `plans.latest` takes anything, and is the quickest way in: it returns None unless it fits.
    """

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.plans = settings.Plans()

    def run(self, *operands: Any) -> Sequence[np.ndarray]:
        specs = tuple(map(actual_spec, self.flow.inputs, operands))
        plan = self.plans.get(specs)
        if plan is None:
            *_, (_, flow) = passes.stages(self.flow, specs)
            plan = Plan(flow)
            self.plans.remember(specs, plan, plan.nbytes)
        if plan.direct:
            self.plans.latest = plan.direct
        return plan.run(*operands)
