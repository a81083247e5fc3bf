"""A plan is a graph made ready to run on inputs of given shapes; a program keeps a graph's plans.

Most plans are a single native segment. An op with no kernel is a Python step between segments, and
nodes whose shapes depend on values wait in a program of their own, to be planned as they are met.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..kernels.runtime.cache import without_collections
from . import lists, passes, settings, uneven
from .chains import merge_chains
from .ir import VARIANT, ControlOp, Memo, Node, Spec, Subgraph, Value
from .node import actual_spec, python_step
from .plan_cache import Plans
from .segment import Segment, count_uses

MAX_WAITING = 100  # nodes in one waiting program, which bounds how deep they can nest
MANY_PLANS = 32  # of one program. Any more are compressed, if room is short.
NODE_BYTES = 2048  # about what a node keeps alive

Operand = Any  # a variable, a tensor, or a canonical array


def array_of(operand: Operand) -> np.ndarray:
    return operand.array if isinstance(operand, Value) else operand


class Program:
    """A graph, and its plans by the shapes of its inputs."""

    def __init__(self, subgraph: Subgraph) -> None:
        self.subgraph = subgraph
        self.inputs = subgraph.inputs
        self.outputs = subgraph.outputs
        self.plans = Plans()
        self._unplanned: tuple[Spec, ...] = ()  # the latest specs that had no plan of their own
        self._memo: Memo = {}

    @property
    def nbytes(self) -> int:
        """About what it keeps alive, apart from its plans."""
        return 2 * NODE_BYTES * (len(self.subgraph.nodes) + 1)

    def __call__(self, *operands: Operand) -> Sequence[np.ndarray]:
        """The outputs' arrays. The latest plan checks its own operands, so it is tried first."""
        results = self.plans.latest(*operands)
        return self.run(*operands) if results is None else results

    def run(self, *operands: Operand) -> Sequence[np.ndarray]:
        specs = self.specs_of(operands)
        if (plan := self.plans.get(specs)) is None:
            before, self._unplanned = self._unplanned, specs
            if len(self.plans) >= uneven.EXACT_PLANS and self._is_uneven:
                specs = tuple(map(uneven.opened, specs, before))
            plan = self.plans.get(specs) or self._plan(specs)
        if type(plan) is Segment:
            self.plans.latest = plan.enter
        return plan.run(*operands)

    def specs_of(self, operands: Sequence[Operand]) -> tuple[Spec, ...]:
        return tuple(map(self._spec_to_plan_for, self.inputs, operands))

    def _spec_to_plan_for(self, value: Value, operand: Operand) -> Spec:
        if not value.is_variable:
            spec = actual_spec(value, operand)
            return lists.spec_of_variant(array_of(operand)) if spec is VARIANT else spec
        if operand.array is None and id(value) in self._used_in_branches:
            # A branch may test for this. Without its shape, only the branch that runs needs it.
            return Spec(value.spec.dtype, None)
        return value.spec  # as declared: a variable that may be resized can be so in mid-run

    @functools.cached_property
    def _used_in_branches(self) -> set[int]:
        nodes = (node for node in self.subgraph.nodes if isinstance(node.op, ControlOp))
        return {id(x) for node in nodes for x in node.inputs}

    @functools.cached_property
    def _pruned(self) -> Subgraph:
        return passes.prune(self.subgraph)

    @functools.cached_property
    def _is_uneven(self) -> bool:
        return any(node.op.is_uneven for node in self._pruned.nodes)

    @without_collections()
    def _plan(self, specs: tuple[Spec, ...]) -> Plan | Segment:
        # What does not depend on the inputs' sizes is found as the first plan left it.
        memo = self._memo.copy() if self.plans else {}
        subgraph = passes.optimise(self._pruned, specs, memo)
        parts = list(split(subgraph, memo))
        if not (self.plans or all(x.spec.known for x in self.inputs)):
            self._memo = memo
        compressed = len(self.plans) >= MANY_PLANS and Plans.is_crowded()
        plan: Plan | Segment
        if parts and isinstance(parts[0], Segment) and parts[0].outputs is subgraph.outputs:
            plan = parts[0].compile(compressed)
        else:
            plan = Plan(subgraph, parts, compressed)
        self.plans.remember(specs, plan, NODE_BYTES + plan.nbytes)
        return plan


def _folded_bytes(subgraph: Subgraph) -> int:
    constants = [x for node in subgraph.nodes for x in node.inputs if x.array is not None]
    used = [*constants, *subgraph.outputs]
    folded = {id(x): x.array.nbytes for x in used if type(x) is Value and x.array is not None}
    inner = [x for node in subgraph.nodes if type(node.op) is ControlOp for x in node.subgraphs]
    return sum(folded.values()) + sum(map(_folded_bytes, inner))


def split(subgraph: Subgraph, memo: Memo | None = None) -> Iterator[Segment | Node | Program]:
    """Cut a specialised graph into native segments, Python steps and waiting programs."""
    if settings.watcher:
        yield from subgraph.nodes
        return
    if "merge_chains" not in settings.disabled:
        subgraph = merge_chains(subgraph)
    subgraph = passes.read_in_place(subgraph)
    nodes = subgraph.nodes
    ops = {node.op for node in nodes}
    is_counted = any(op.in_place or op.lowers_wanted or type(op) is ControlOp for op in ops)
    uses = count_uses(subgraph) if is_counted else None

    # Most graphs are one segment, which takes all the inputs and can be entered directly.
    specs = {x.spec for x in subgraph.inputs}
    known = all(spec.known and spec.dtype is not VARIANT.dtype for spec in specs)
    if known and all(x.spec.is_native and type(x.spec) is Spec for x in subgraph.outputs):
        segment = Segment(subgraph.inputs, uses, memo)
        if all(op.may_be_native for op in ops) and all(map(segment.add, nodes)):
            segment.hand_back(subgraph.outputs)
            yield segment
            return

    last_use = {id(x): time for time, node in enumerate(nodes) for x in node.operands}
    last_use.update((id(x), len(nodes)) for x in subgraph.outputs)

    def needed_later(start: int, end: int) -> list[Value]:
        made = (x for node in nodes[start:end] for x in node.outputs)
        return [x for x in made if last_use.get(id(x), -1) >= end]

    start, lone = 0, uneven.lone_nodes(subgraph)
    while start < len(nodes):
        segment = Segment((), uses, memo)
        end = start
        while end < len(nodes) and nodes[end] not in lone and segment.add(nodes[end]):
            end += 1
        if end > start:
            segment.hand_back(needed_later(start, end))
            yield segment
        if end == len(nodes):
            return
        start = end
        end += 1
        if nodes[start] not in lone and _should_wait(nodes[start]):
            limit = min(len(nodes), start + MAX_WAITING)
            while end < limit and nodes[end] not in lone and _may_join(nodes[end]):
                end += 1
            yield Program(subgraph_of(nodes[start:end], needed_later(start, end)))
        else:
            yield nodes[start]
        start = end


def _may_join(node: Node) -> bool:
    return node.op.may_be_native or node.op.is_shape


def _should_wait(node: Node) -> bool:
    """Whether a run will tell more of its operands, so that it may have kernels then."""
    if type(node.op) is ControlOp:
        return any(x.node and (x.spec is VARIANT or not x.spec.known) for x in node.inputs)
    return bool(node.op.lower) and not all(x.spec.known or x.is_variable for x in node.inputs)


def subgraph_of(
    nodes: Sequence[Node], outputs: Sequence[Value], given: Sequence[Value] = ()
) -> Subgraph:
    """The nodes as a graph. Its inputs are whatever else they use, then those `given`."""
    inside = {id(x) for node in nodes for x in node.outputs} | set(map(id, given))
    used = [*(x for node in nodes for x in node.operands), *outputs]
    free = {id(x): x for x in used if id(x) not in inside and not x.is_constant}
    return Subgraph([*free.values(), *given], nodes, outputs)


def operands_of(part: Segment | Node | Program) -> Sequence[Value]:
    return part.operands if isinstance(part, Node) else part.inputs


class Plan:
    """Parts that run in order, and pass arrays to each other through numbered registers."""

    def __init__(
        self, subgraph: Subgraph, parts: Sequence[Segment | Node | Program], compressed: bool
    ) -> None:
        numbers = {id(value): number for number, value in enumerate(subgraph.inputs)}
        self.constants: list[np.ndarray | None] = []  # the registers after the inputs

        def register(value: Value) -> int:
            if id(value) not in numbers:
                numbers[id(value)] = len(subgraph.inputs) + len(self.constants)
                self.constants.append(value.array)
            return numbers[id(value)]

        self.outputs = list(map(register, subgraph.outputs))
        # A Python step may return a view of a feed or a variable; callers get arrays of their own.
        made = (x for part in parts if not isinstance(part, Node) for x in part.outputs)
        fresh = Counter(map(register, made))
        uses = Counter(self.outputs)
        self.is_fresh = [fresh[number] == uses[number] for number in self.outputs]
        self.steps = []
        self.nbytes = _folded_bytes(subgraph)
        needed = set(self.outputs)
        for part in reversed(parts):
            sources = list(map(register, operands_of(part)))
            targets = list(map(register, part.outputs))
            if isinstance(part, Node):
                run = python_step(part)
            else:
                run = part.compile(compressed).run if isinstance(part, Segment) else part
            self.steps.append((run, sources, targets, {*sources, *targets} - needed))
            needed.update(sources)
            self.nbytes += getattr(part, "nbytes", NODE_BYTES)
        self.steps.reverse()

    def run(self, *operands: Operand) -> Sequence[np.ndarray]:
        registers = [*operands, *self.constants]
        for run, sources, targets, finished in self.steps:
            for number, result in zip(targets, run(*[registers[n] for n in sources])):
                registers[number] = result
            for number in finished:
                registers[number] = None
        results = (array_of(registers[n]) for n in self.outputs)
        return [x if is_fresh else x.copy() for x, is_fresh in zip(results, self.is_fresh)]
