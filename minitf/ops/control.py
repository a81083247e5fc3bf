"""Branches: `tf.cond`, `tf.case` and `tf.switch_case`; and ordering ops in a graph.

Eager code simply calls one function. A graph traces them all, and a node runs the one that is
chosen. If the choice is known while tracing, that branch is copied in and the plan stays native.
"""

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..base import dtypes, nest, shapes
from ..base.errors import InvalidArgumentError, ShapeError
from ..compiler.ir import Node, Op, Spec
from ..core import rules
from ..core.apply import apply, graph_of
from ..core.context import context, outermost_graph
from ..core.convert import as_tensor, static
from ..core.graph import NO_OP, Operation
from ..core.tensor import Tensor
from .blocks import Block
from .logic import cast, select
from .nests import unique
from .routines import Arrays, Record, Routine, call, routine_op
from .shape import identity, reshape
from .tensor_array import flows_of, rebuilt

Branch = Callable[[], Any]


def traced_or_eager(
    values: Sequence[Any], traced: Callable[[], Any], eager: Callable[[], Any]
) -> Any:
    """Build control flow in the graph, if there is one."""
    graph = context.graph or graph_of(values)
    if graph is None:
        return eager()
    with context.using(graph=graph) if context.graph is None else contextlib.nullcontext():
        return traced()


def as_condition(value: Any) -> Tensor:
    condition = as_tensor(value)
    if condition.spec.size not in (1, None):
        raise ShapeError(f"A condition must be one value, not {condition.spec}. Use tf.where.")
    return cast(condition if condition.ndim == 0 else reshape(condition, []), dtypes.bool)


class Choice(Routine):
    """Its inputs are the number of a branch, then the free values of them all."""

    def __init__(self, index: Tensor, blocks: Sequence[Block]) -> None:
        specs = [functools.reduce(_either, column) for column in zip(*[x.specs for x in blocks])]
        self._free = unique(x for block in blocks for x in block.free)
        super().__init__([index, *self._free], specs)
        self._blocks, self.is_pure = blocks, all(block.is_pure for block in blocks)

    def _chosen(self, operands: Arrays) -> tuple[Block, dict[int, Any]]:
        return _pick(self._blocks, int(operands[0])), dict(zip(map(id, self._free), operands[1:]))

    def replay(self, *operands: Any) -> Sequence[Tensor]:
        block, values = self._chosen(operands)
        return block.replay(values=values)

    def run(self, operands: Arrays) -> Arrays:
        block, values = self._chosen(operands)
        return block.trace.program(*block.captured(values))

    def connected(self) -> Sequence[bool]:
        reached = set().union(*[block.gradient.connected for block in self._blocks])
        return [False, *[id(x) in reached for x in self._free]]

    def forward(self, operands: Arrays) -> tuple[Arrays, Any]:
        block, values = self._chosen(operands)
        return block.gradient.forward(block.captured(values))

    def backward(self, record: Record, seeds: Arrays, wanted: Sequence[bool]) -> Arrays:
        keys = frozenset(id(x) for x, want in zip(self._free, wanted[1:]) if want)
        found = self._chosen(record.operands)[0].gradient.backward(record.kept, seeds, keys)
        return [None, *map(found.get, map(id, self._free))]


def _pick(branches: Sequence[Any], index: int) -> Any:
    return branches[index if 0 <= index < len(branches) else -1]


def _either(first: Spec, second: Spec) -> Spec:
    if first.dtype is not second.dtype:
        raise BranchError(f"The branches must return one dtype, not {first} and {second}")
    return Spec(first.dtype, shapes.common(first.shape, second.shape))


class BranchError(TypeError, ValueError):
    """The branches do not agree. TensorFlow raises one or the other, by version and mistake."""


_CASE = routine_op("Case")


def _as_result(leaf: Any) -> Any:
    """In a session's graph, a branch that returns an op to run gives a tensor that runs it."""
    if not isinstance(leaf, Node):
        return leaf
    if outermost_graph() is None:
        return None
    with control_dependencies([leaf]):
        return identity(True)


def _choose(index: Tensor, branches: Sequence[Branch], name: str | None) -> Any:
    if not all(map(callable, branches)):
        raise TypeError("Each branch must be a function of no arguments, such as `lambda: x`")
    results: list[Any] = []

    def flattened(branch: Branch) -> list[Tensor]:
        results.append(nest.map_structure(_as_result, branch()))
        return flows_of([leaf for leaf in nest.flatten(results[-1]) if leaf is not None])

    def traced() -> Any:
        blocks = [Block(functools.partial(flattened, branch)) for branch in branches]
        outlines = [nest.outline(result, lambda leaf: leaf is None, False) for result in results]
        if len(set(outlines)) > 1:
            raise BranchError(f"The branches must return one structure, unlike {results}")
        choice, known = Choice(index, blocks), static(index)
        if not isinstance(known, Tensor) and (block := _pick(blocks, known)).can_inline():
            tensors = [identity(x) for x in block.replay()]
        else:
            tensors = call(_CASE, choice, [x for block in blocks for x in block.controls], name)
        remaining = iter(tensors)
        leaves: list[Any] = [x if x is None else next(remaining) for x in nest.flatten(results[0])]
        return rebuilt(results[0], leaves)

    return traced_or_eager([index], traced, lambda: _pick(branches, int(index))())


def cond(
    pred: Any,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    name: str | None = None,
) -> Any:
    if true_fn is None or false_fn is None:
        raise TypeError("cond needs both true_fn and false_fn")
    condition = as_condition(pred)
    index = select(condition, 0, 1) if condition.array is None else as_tensor(int(not condition))
    return _choose(index, [true_fn, false_fn], name or "cond")


def switch_case(
    branch_index: Any,
    branch_fns: Any,
    default: Branch | None = None,
    name: str | None = "switch_case",
) -> Any:
    """An index that is out of range takes the default, or else the last branch."""
    index = as_tensor(branch_index)
    rules.common_dtype([index.spec], rules.INTEGERS)
    rules.with_rank(index.spec, 0, "the branch index")
    is_numbered = isinstance(branch_fns, Mapping) or not all(map(callable, branch_fns))
    numbered = dict(branch_fns if is_numbered else enumerate(branch_fns))
    if not numbered or sorted(numbered) != list(range(len(branch_fns))):
        raise ValueError(f"The branches must be numbered 0, 1, 2, ..., not {sorted(numbered)}")
    branches = [numbered[number] for number in range(len(numbered))]
    return _choose(index, branches + ([default] if default else []), name)


def case(
    pred_fn_pairs: Any,
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str | None = "case",
) -> Any:
    """The branch of the first true condition."""
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, Mapping) else pred_fn_pairs)
    conditions = [as_condition(condition) for condition, _ in pairs]
    index = as_tensor(len(pairs))
    for number, condition in reversed(list(enumerate(conditions))):
        index = select(condition, number, index)
    if exclusive or default is None:
        index = apply(_CHECK_CASE, index, *conditions, exclusive=exclusive, needed=default is None)
    result = _choose(index, [branch for _, branch in pairs] + ([default] if default else []), name)
    return result if strict else unpacked(result)


def _check_case(index: Any, *conditions: Any, exclusive: bool, needed: bool) -> Any:
    count = sum(map(int, conditions))
    if (exclusive and count > 1) or (needed and not count):
        raise InvalidArgumentError(f"{count} of the conditions are true, where one must be")
    return index


_CHECK_CASE = Op("CheckCase", lambda index, *conditions, **rule: index, _check_case)


def unpacked(result: Any) -> Any:
    """A list or tuple of one value as that value."""
    return result[0] if isinstance(result, list | tuple) and len(result) == 1 else result


def control_dependencies(
    control_inputs: Iterable[Any] | None,
) -> contextlib.AbstractContextManager[None]:
    """Only a session needs this: eager code and tf.function run their effects in order."""
    if context.graph is None:
        return contextlib.nullcontext()
    inputs = None if control_inputs is None else nest.flatten(list(control_inputs))
    return context.graph.control_dependencies(inputs)


def group(*inputs: Any, name: str | None = None) -> Operation | None:
    """One node that runs them all. Eager ops have run already."""
    items = nest.flatten(inputs)
    graph = context.graph or graph_of(items)
    if graph is None:
        return None
    if any(item is None for item in items) and not graph.is_function:
        raise TypeError("tf.group takes tensors and operations, and was given None")
    with graph.control_dependencies(items):
        graph.add(NO_OP, (), {}, name or "group_deps")
    return graph.nodes[-1]


def no_op(name: str | None = None) -> Operation | None:
    return group(name=name or "NoOp")
