"""Loops over a tensor's rows: `map_fn`, `scan` and the folds are one sweep with a state."""

from collections.abc import Callable, Sequence
from typing import Any

from ...base import nest
from ...base.errors import OperatorNotAllowedInGraphError, ShapeError
from ...base.shapes import TensorSpec
from ...compiler.ir import Spec
from ...core.apply import graph_of
from ...core.context import context
from ...core.convert import as_tensor, convert_to_tensor
from ...core.tensor import Tensor
from ...core.trace import Trace
from ..blocks import Block
from ..control import control_dependencies, traced_or_eager
from ..joining import concat, size_along, stack, unstack
from ..loops import check_invariant, cut_off, turns_to_unroll, while_loop
from ..tensor_array import TensorArray, flows_of, rebuilt
from .vectorizing import over_batches


def _row_specs(tensors: Sequence[Tensor]) -> list[Spec]:
    if not tensors or any(x.ndim == 0 for x in tensors):
        raise ShapeError("There must be tensors to loop over, each of rank 1 or more")
    if len(lengths := {x.spec.shape[0] for x in tensors if x.spec.shape} - {None}) > 1:
        raise ShapeError(f"The tensors to loop over must have one length, not {lengths}")
    return [Spec(x.dtype, x.spec.shape and x.spec.shape[1:]) for x in tensors]


def _as_elements(elems: Any) -> Any:
    return nest.map_structure(as_tensor, elems)


def _sweep(
    step: Callable[[Any, Any], tuple[Any, Any]], state: Any, elems: Any, reverse: bool = False
) -> Any:
    """Run `step(state, row) -> (state, output)` down the rows: the last state and all outputs."""
    state, sequences = rebuilt(state, flows_of(state)), nest.flatten(elems)
    first, row_specs = flows_of(state), _row_specs(sequences)
    count = len(first)
    last: list[Any] = []  # what the latest step returned, for its structure

    def flat_step(*tensors: Tensor) -> list[Tensor]:
        row = nest.pack_sequence_as(elems, tensors[count:])
        last[:] = step(rebuilt(state, tensors[:count]), row)
        nest.assert_same_structure(state, last[0], check_types=False)
        return [*flows_of(last[0], like=first), *flows_of(last[1])]

    def unrolled(function: Callable[..., list[Tensor]], length: int) -> list[Tensor]:
        rows = list(zip(*[unstack(x, length) for x in sequences]))
        current, outputs = first, []
        for row in reversed(rows) if reverse else rows:
            results = function(*current, *row)
            current = results[:count]
            outputs.append(results[count:])
        return [*current, *map(stack, zip(*(outputs[::-1] if reverse else outputs)))]

    def traced() -> list[Tensor]:
        block = Block(flat_step, [*(x.spec for x in first), *row_specs])
        for x, spec in zip(first, block.specs):
            check_invariant(x.spec, spec)
        length = size_along(sequences[0], 0)
        if isinstance(length, int) and 0 < length <= turns_to_unroll(block):
            return unrolled(block.replay, length)
        with control_dependencies(block.controls):
            return _in_a_loop(block, first, sequences, length, reverse)

    def eager() -> list[Tensor]:
        return unrolled(flat_step, len(sequences[0])) if len(sequences[0]) else traced()

    results = traced_or_eager([*first, *sequences], traced, eager)
    return rebuilt(last[0], results[:count]), nest.pack_sequence_as(last[1], results[count:])


def _in_a_loop(
    block: Block, first: list[Tensor], sequences: list[Tensor], length: Any, reverse: bool
) -> list[Tensor]:
    count = len(first)
    sources = [TensorArray(x.dtype, length).unstack(x) for x in sequences]
    targets = [TensorArray(x.dtype, length, element_shape=x.shape) for x in block.specs[count:]]

    def turn(done: Tensor, state: list[Tensor], arrays: list[TensorArray]) -> Any:
        at = length - 1 - done if reverse else done
        results = block.replay(*state, *[source.read(at) for source in sources])
        written = [array.write(at, x) for array, x in zip(arrays, results[count:])]
        return done + 1, results[:count], written

    _, state, targets = while_loop(lambda done, *_: done < length, turn, (0, first, targets))
    return [*state, *[array.stack() for array in targets]]


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    signature = dtype if fn_output_signature is None else fn_output_signature

    def step(state: Any, row: Any) -> Any:
        if signature is None:
            return state, fn(row)
        pairs = zip(nest.flatten(fn(row)), nest.flatten(signature), strict=True)
        leaves = [
            convert_to_tensor(x, kind.dtype if isinstance(kind, TensorSpec) else kind)
            for x, kind in pairs
        ]
        return state, nest.pack_sequence_as(signature, leaves)

    return cut_off(_sweep(step, (), _as_elements(elems))[1], back_prop)


def vectorized_map(
    fn: Callable[[Any], Any], elems: Any, fallback_to_while_loop: bool = True, warn: bool = True
) -> Any:
    """`map_fn`, with all the rows done at once if every op of `fn` has a rule for that."""
    elems = _as_elements(elems)
    sequences = nest.flatten(elems)
    try:
        with context.using(graph=context.graph or graph_of(sequences)):
            trace = Trace(lambda *row: fn(nest.pack_sequence_as(elems, row)), _row_specs(sequences))
    except OperatorNotAllowedInGraphError:
        return map_fn(fn, elems)
    batched = over_batches(trace)
    return map_fn(fn, elems) if batched is None else trace.pack(batched(*sequences))


def _accumulate(
    fn: Callable[[Any, Any], Any], elems: Any, initializer: Any, reverse: bool, keep: bool
) -> Any:
    """The last accumulator, or all of them. With no initializer the first row is the start."""
    elems = _as_elements(elems)
    _row_specs(nest.flatten(elems))

    def step(total: Any, row: Any) -> Any:
        total = fn(total, row)
        return total, total if keep else ()

    if initializer is not None:
        return _sweep(step, initializer, elems, reverse)[keep]
    start = nest.map_structure(lambda x: x[-1 if reverse else 0], elems)
    rest = nest.map_structure(lambda x: x[:-1] if reverse else x[1:], elems)
    total, totals = _sweep(step, start, rest, reverse)
    if not keep:
        return total
    return nest.map_structure(
        lambda x, others: concat([others, x[None]] if reverse else [x[None], others], 0),
        start,
        totals,
    )


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    return cut_off(_accumulate(fn, elems, initializer, reverse, keep=True), back_prop)


def _fold(reverse: bool) -> Callable[..., Any]:
    def fold(
        fn: Callable[[Any, Any], Any],
        elems: Any,
        initializer: Any = None,
        parallel_iterations: int = 10,
        back_prop: bool = True,
        swap_memory: bool = False,
        name: str | None = None,
    ) -> Any:
        return cut_off(_accumulate(fn, elems, initializer, reverse, keep=False), back_prop)

    return fold


foldl, foldr = _fold(reverse=False), _fold(reverse=True)
