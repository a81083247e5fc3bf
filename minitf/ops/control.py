"""Branches: `tf.cond`, `tf.case` and `tf.switch_case`; and ordering ops in a graph.

Eager code simply calls one function. A graph traces them all, and an `If` or a `Case` node holds
them. Its gradient is another such node, which makes the same choice.
"""

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from ..base import dtypes, nest
from ..base.errors import InvalidArgumentError, ShapeError
from ..compiler import branches as compiled
from ..compiler.ir import ControlOp, Node, Op, Subgraph
from ..core import rules
from ..core.apply import apply, graph_of
from ..core.context import context, outermost_graph
from ..core.convert import Convertible, as_tensor
from ..core.graph import NO_OP, Operation
from ..core.tensor import Tensor
from ..core.trace import Trace
from . import subgraphs
from .gathering import IndexedSlices
from .logic import cast, select
from .shape import identity, reshape
from .tensor_array import TensorArray

Branch = Callable[[], Any]
T = TypeVar("T")


class BranchError(TypeError, ValueError):
    """The branches do not agree. TensorFlow raises one or the other, by version and mistake."""


def traced_or_eager(values: Sequence[Any], traced: Callable[[], T], eager: Callable[[], T]) -> T:
    """Build control flow in the graph, if there is one."""
    graph = context.graph or graph_of(values)
    if graph is None:
        return eager()
    with context.using(graph=graph) if context.graph is None else contextlib.nullcontext():
        return traced()


def as_condition(value: Convertible) -> Tensor:
    condition = as_tensor(value)
    if condition.spec.size not in (1, None):
        raise ShapeError(f"A condition must be one value, not {condition.spec}. Use tf.where.")
    return cast(condition if condition.ndim == 0 else reshape(condition, []), dtypes.bool)


def as_carried(leaf: Any, like: Any = None) -> Any:
    """A leaf as a branch or a loop passes it on. A number takes the dtype of `like`."""
    if leaf is None or (isinstance(leaf, nest.Composite) and type(leaf) is not IndexedSlices):
        return leaf
    return as_tensor(leaf, getattr(like, "dtype", None))


def tensors_in(structure: Any) -> list[Tensor]:
    return [x for x in nest.flatten(structure, expand_composites=True) if x is not None]


def with_tensors(structure: Any, tensors: Iterable[Tensor]) -> Any:
    """The reverse of `tensors_in`."""
    remaining = iter(tensors)
    return nest.map_structure(
        lambda x: x if x is None else next(remaining), structure, expand_composites=True
    )


def either_structure(first: Any, second: Any, complaint: str) -> Any:
    """The structure of a value that may be one or the other."""

    def form(leaf: Any) -> Any:
        if isinstance(leaf, nest.Composite) and not isinstance(leaf, TensorArray):
            return nest.outline(leaf, lambda _: None, expand_composites=True)
        return leaf is None, isinstance(leaf, TensorArray)

    if nest.outline(first, form, False) != nest.outline(second, form, False):
        raise BranchError(f"{complaint} one structure, unlike {first} and {second}")
    for x, y in zip(tensors_in(first), tensors_in(second)):
        if x.dtype is not y.dtype:
            raise BranchError(f"{complaint} one dtype, not {x.spec} and {y.spec}")
    return nest.map_structure(
        lambda x, y: x._or(y) if isinstance(x, TensorArray) else x, first, second
    )


def _gradient(node: Node, gradients: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
    with subgraphs.forward_node(node) as node:
        selector, *operands = node.inputs
        seeded = [position for position, g in enumerate(gradients) if g is not None]
        sources = subgraphs.wanted_once(operands, wanted[1:])
        derivatives = [
            subgraphs.Derivative(branch, operands, seeded, (), sources) for branch in node.subgraphs
        ]
        reached = [any(column) for column in zip(*[x.is_connected for x in derivatives])]
        if not any(reached):
            return []
        kept = _keep_for_gradient(node, derivatives)

        def backward(derivative: subgraphs.Derivative) -> list[Tensor]:
            shares = zip(derivative([gradients[n] for n in seeded], kept), sources, reached)
            return [subgraphs.zeros_like(x) if g is None else g for g, x, some in shares if some]

        functions = [functools.partial(backward, derivative) for derivative in derivatives]
        found = iter(_choose(node.op, selector, functions, None))
        return [None, *[next(found) if is_reached else None for is_reached in reached]]


def _keep_for_gradient(node: Node, derivatives: Sequence[subgraphs.Derivative]) -> dict[int, Any]:
    """Make the node return what its branches' gradients need. Gives its output for each, by id."""
    positions = {id(x): n for each in derivatives for n, x in enumerate(each.forward.outputs)}
    added = [x for each in derivatives for x in each.needs if id(x) not in positions]
    positions.update((id(x), n) for n, x in enumerate(added, len(node.outputs)))
    branches = []
    for forward in (derivative.forward for derivative in derivatives):
        branch = subgraphs.closed(forward, node.inputs[1:], added)
        for x in added:
            if x.graph is not forward.graph:
                branch = compiled.with_unset(branch, positions[id(x)], x.spec)
        branches.append(branch)
    subgraphs.extend(node, {"branches": tuple(branches)})
    return {id(x): node.outputs[positions[id(x)]] for each in derivatives for x in each.needs}


def _interpret(selector: Tensor, *operands: Any, branches: Sequence[Subgraph]) -> list[Tensor]:
    branch = branches[compiled.chosen(selector.array, len(branches))]
    return subgraphs.call(branch, operands)


_IF, _CASE = (
    ControlOp(
        name,
        compiled.infer,
        gradient=_gradient,
        interpret=_interpret,
        specialise=compiled.specialise,
        trim=compiled.trim,
        emit=compiled.emit,
        interpreter=compiled.interpreter,
    )
    for name in ("If", "Case")
)


def _as_result(leaf: Any) -> Any:
    """In a session's graph, a branch that returns an op to run gives a tensor that runs it."""
    if not isinstance(leaf, Node):
        return as_carried(leaf)
    if outermost_graph() is None:
        return None
    with control_dependencies([leaf]):
        return identity(True)


def _choose(op: Op, selector: Tensor, branches: Sequence[Branch], name: str | None) -> Any:
    if not all(map(callable, branches)):
        raise TypeError("Each branch must be a function of no arguments, such as `lambda: x`")

    def trace(branch: Branch) -> Trace:
        return Trace(lambda: nest.map_structure(_as_result, branch()), ())

    def traced() -> Any:
        traces = list(map(trace, branches))
        structure = traces[0].returned
        for other in traces[1:]:
            structure = either_structure(structure, other.returned, "The branches must return")
        # In a session, a branch may be the one that finds out if a variable can be read.
        reads_early = outermost_graph() is None or context.graph.is_function
        results = subgraphs.add_control_node(
            op, [selector], traces, lambda *graphs: {"branches": graphs}, name, reads_early
        )
        return with_tensors(structure, results)

    return traced_or_eager(
        [selector], traced, lambda: branches[compiled.chosen(selector.array, len(branches))]()
    )


def cond(
    pred: Convertible,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    name: str | None = None,
) -> Any:
    """`true_fn()` if the scalar `pred` is true, else `false_fn()`. Only that one runs.

    In a graph both are traced, and they must return the same structure and dtypes.

    >>> x = tf.constant(3)
    >>> int(tf.cond(x > 0, lambda: x * 2, lambda: -x))
    6
    """
    if true_fn is None or false_fn is None:
        raise TypeError("cond needs both true_fn and false_fn")
    return _choose(_IF, as_condition(pred), [true_fn, false_fn], name or "cond")


def switch_case(
    branch_index: Convertible,
    branch_fns: Any,
    default: Branch | None = None,
    name: str | None = "switch_case",
) -> Any:
    """The result of the branch with that number, from a list or a dict of functions.

    An index that is out of range takes the default, or else the last branch.
    """
    index = as_tensor(branch_index)
    rules.common_dtype([index.spec], rules.INTEGERS)
    rules.with_rank(index.spec, 0, "the branch index")
    is_numbered = isinstance(branch_fns, Mapping) or not all(map(callable, branch_fns))
    numbered = dict(branch_fns if is_numbered else enumerate(branch_fns))
    if not numbered or sorted(numbered) != list(range(len(branch_fns))):
        raise ValueError(f"The branches must be numbered 0, 1, 2, ..., not {sorted(numbered)}")
    branches = [numbered[number] for number in range(len(numbered))]
    return _choose(_CASE, index, branches + ([default] if default else []), name)


def case(
    pred_fn_pairs: Any,
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str | None = "case",
) -> Any:
    """The result of the function beside the first true condition, or else of `default`."""
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, Mapping) else pred_fn_pairs)
    conditions = [as_condition(condition) for condition, _ in pairs]
    index = as_tensor(len(pairs))
    for number, condition in reversed(list(enumerate(conditions))):
        index = select(condition, number, index)
    if exclusive or default is None:
        index = apply(_CHECK_CASE, index, *conditions, exclusive=exclusive, needed=default is None)
    result = _choose(
        _CASE, index, [branch for _, branch in pairs] + ([default] if default else []), name
    )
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
    """A `with` block whose ops run after those given.

    Only a session needs this: eager code and tf.function run their effects in order.
    """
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
    """A node that does nothing, to fetch or to wait for."""
    return group(name=name or "NoOp")
