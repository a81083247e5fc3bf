"""A plan is a graph made ready to run on inputs of given shapes; a program keeps a graph's plans.

Most plans are a single native segment. An op with no kernel is a Python step between segments, and
nodes whose shapes depend on values wait in a program of their own, to be planned as they are met.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..kernels.runtime.cache import without_collections
from . import ir, passes, settings
from .ir import Node, Spec, Subgraph, Value
from .node import actual_spec, python_step
from .segment import Native, Segment

MAX_WAITING = 100  # nodes in one waiting program, which bounds how deep they can nest


class Part(NamedTuple):
    work: Segment | Node | Program
    inputs: Sequence[Value]
    outputs: Sequence[Value]


def read_in_place(subgraph: Subgraph) -> Subgraph:
    """Let kernels read a variable itself, not a copy, as long as it has not changed since."""
    versions = passes.Versions()
    reads: dict[int, tuple[Value, int]] = {}

    def source(value: Value) -> Value:
        variable, version = reads.get(id(value), (value, None))
        return variable if version == versions.of(variable) else value

    nodes = []
    for node in subgraph.nodes:
        if node.op is ir.OPS["ReadVariable"]:
            reads[id(node.outputs[0])] = node.inputs[0], versions.of(node.inputs[0])
        elif node.op.lower and node.is_static:
            written = {id(variable) for variable in node.inputs[: node.op.writes]}
            inputs = [x if id(source(x)) in written else source(x) for x in node.inputs]
            node = Node(node.op, inputs, node.attrs, node.outputs, node.source)
        versions.note(node)
        nodes.append(node)
    return passes.prune(subgraph._replace(nodes=nodes))


def split(subgraph: Subgraph) -> Iterator[Part]:
    """Cut a specialised graph into native segments, Python steps and waiting programs."""
    if settings.watcher:
        yield from (Part(node, node.operands, node.outputs) for node in subgraph.nodes)
        return
    nodes = read_in_place(subgraph).nodes
    last_use = {id(x): time for time, node in enumerate(nodes) for x in node.operands}
    last_use.update((id(x), len(nodes)) for x in subgraph.outputs)

    def needed_later(start: int, end: int) -> list[Value]:
        made = (x for node in nodes[start:end] for x in node.outputs)
        return [x for x in made if last_use.get(id(x), -1) >= end]

    may_be_whole = all(x.spec.known and x.spec.dtype.has_kernels for x in subgraph.outputs)
    may_be_whole = may_be_whole and all(x.spec.known for x in subgraph.inputs)
    segment, start = Segment(subgraph.inputs if may_be_whole else ()), 0
    while True:
        end = start
        while end < len(nodes) and segment.add(nodes[end]):
            end += 1
        is_whole = may_be_whole and (start, end) == (0, len(nodes))
        if may_be_whole and not is_whole:  # again, taking only the inputs that it uses
            segment, may_be_whole = Segment(), False
            continue
        if end > start or is_whole:
            segment.hand_back(outputs := subgraph.outputs if is_whole else needed_later(start, end))
            yield Part(segment, segment.arguments, outputs)
        if end == len(nodes):
            return
        node, start, end = nodes[end], end, end + 1
        if node.op.lower and not all(x.spec.known or x.is_variable for x in node.inputs):
            limit = min(len(nodes), start + MAX_WAITING)
            while end < limit and (nodes[end].op.lower or nodes[end].op.is_shape):
                end += 1
            waiting = subgraph_of(nodes[start:end], needed_later(start, end))
            yield Part(Program(waiting), waiting.inputs, waiting.outputs)
        else:
            yield Part(node, node.operands, node.outputs)
        segment, start = Segment(), end


def subgraph_of(
    nodes: Sequence[Node], outputs: Sequence[Value], given: Sequence[Value] = ()
) -> Subgraph:
    """The nodes as a graph. Its inputs are whatever else they use, then those `given`."""
    inside = {id(x) for node in nodes for x in node.outputs} | set(map(id, given))
    used = [*(x for node in nodes for x in node.operands), *outputs]
    free = {id(x): x for x in used if id(x) not in inside and not x.is_constant}
    return Subgraph([*free.values(), *given], nodes, outputs)


class Plan:
    """The parts in order. They pass arrays to each other through numbered registers."""

    def __init__(self, subgraph: Subgraph, parts: Sequence[Part]) -> None:
        numbers = {id(value): number for number, value in enumerate(subgraph.inputs)}
        self.constants: list[Any] = []  # the registers after the inputs; None until computed

        def register(value: Value) -> int:
            if id(value) not in numbers:
                numbers[id(value)] = len(subgraph.inputs) + len(self.constants)
                self.constants.append(value.array)
            return numbers[id(value)]

        self.outputs = list(map(register, subgraph.outputs))
        self.steps = []
        needed = set(self.outputs)
        self.nbytes = 0
        for work, inputs, outputs in reversed(parts):
            runnable = work.compile() if isinstance(work, Segment) else work
            run = python_step(runnable) if isinstance(runnable, Node) else runnable.run
            sources, targets = list(map(register, inputs)), list(map(register, outputs))
            self.steps.append((run, sources, targets, {*sources, *targets} - needed))
            needed.update(sources)
            self.nbytes += getattr(runnable, "nbytes", 2048)
        self.steps.reverse()
        # A Python step may return a view of a feed or a variable; callers get arrays of their own.
        made = (x for part in parts if not isinstance(part.work, Node) for x in part.outputs)
        fresh = Counter(map(register, made))
        uses = Counter(self.outputs)
        self.is_fresh = [fresh[number] == uses[number] for number in self.outputs]

    def run(self, *operands: Any) -> Sequence[np.ndarray]:
        registers = [*operands, *self.constants]
        for run, sources, targets, finished in self.steps:
            for number, result in zip(targets, run(*[registers[n] for n in sources])):
                registers[number] = result
            for number in finished:
                registers[number] = None
        results = (getattr(registers[n], "array", registers[n]) for n in self.outputs)
        return [x if is_fresh else x.copy() for x, is_fresh in zip(results, self.is_fresh)]


class Program:
    """A graph, and its plans by the shapes of its inputs.

    Operands are variables, tensors, or canonical arrays of the inputs' dtypes.
    """

    def __init__(self, subgraph: Subgraph) -> None:
        self.subgraph = subgraph
        self.plans = settings.Plans()

    def __call__(self, *operands: Any) -> Sequence[np.ndarray]:
        """The outputs' arrays. The latest plan checks its own operands, so it is tried first."""
        results = self.plans.latest(*operands)
        return self.run(*operands) if results is None else results

    def specs_of(self, operands: Sequence[Any]) -> tuple[Spec, ...]:
        # A variable keeps its declared spec: one that may be resized can be so in mid-run.
        pairs = zip(self.subgraph.inputs, operands)
        return tuple([x.spec if x.is_variable else actual_spec(x, given) for x, given in pairs])

    def run(self, *operands: Any) -> Sequence[np.ndarray]:
        specs = self.specs_of(operands)
        plan = self.plans.get(specs) or self._plan(specs)
        if type(plan) is Native:
            self.plans.latest = plan.enter
        return plan.run(*operands)

    @without_collections()
    def _plan(self, specs: tuple[Spec, ...]) -> Plan | Native:
        ((_, subgraph),) = deque(passes.stages(self.subgraph, specs), maxlen=1)
        parts = list(split(subgraph))
        plan: Plan | Native
        if parts and isinstance(parts[0].work, Segment) and parts[0].outputs is subgraph.outputs:
            plan = parts[0].work.compile()
        else:
            plan = Plan(subgraph, parts)
        used = (*subgraph.outputs, *(x for node in subgraph.nodes for x in node.inputs))
        folded = {id(x): x.array.nbytes for x in used if type(x) is Value and x.is_constant}
        self.plans.remember(specs, plan, 2048 + plan.nbytes + sum(folded.values()))
        return plan
