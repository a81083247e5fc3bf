"""Loops over a tensor's rows: `map_fn`, `scan` and the folds are one scan with a state."""

from collections.abc import Callable, Sequence
from typing import Any

from ...base import nest
from ...base.errors import OperatorNotAllowedInGraphError, ShapeError
from ...base.help import documented
from ...base.shapes import TensorSpec
from ...compiler.ir import Spec
from ...core.apply import graph_of
from ...core.context import context
from ...core.convert import as_tensor, convert_to_tensor
from ...core.tensor import Tensor
from ...core.trace import Trace
from .. import tensor_list
from ..autograph import converted
from ..control import as_carried, tensors_in, traced_or_eager, with_tensors
from ..joining import concat, size_along, stack, unstack
from ..loops import checked_turn, cut_off, loop, next_state
from .vectorizing import over_batches


def _row_specs(tensors: Sequence[Tensor]) -> list[Spec]:
    if not tensors or any(x.ndim == 0 for x in tensors):
        raise ShapeError("There must be tensors to loop over, each of rank 1 or more")
    if len(lengths := {x.spec.shape[0] for x in tensors if x.spec.shape} - {None}) > 1:
        raise ShapeError(f"The tensors to loop over must have one length, not {lengths}")
    return [Spec(x.dtype, x.spec.shape and x.spec.shape[1:]) for x in tensors]


def _as_elements(elems: Any) -> Any:
    return nest.map_structure(as_tensor, elems)


def scan_rows(
    step: Callable[[Any, Any], tuple[Any, Any]], state: Any, elems: Any, reverse: bool = False
) -> tuple[Any, Any]:
    """Run `step(state, row) -> (state, output)` down the rows: the last state and all outputs."""
    start = nest.map_structure(as_carried, state)
    sequences = nest.flatten(elems)
    _row_specs(sequences)

    def advance(state: Any, row: Sequence[Tensor]) -> tuple[Any, Any]:
        after, output = step(state, nest.pack_sequence_as(elems, row))
        return next_state(state, after), nest.map_structure(as_tensor, output)

    def eager() -> tuple[Any, Any]:
        if not len(sequences[0]):  # only a trace can tell what no outputs look like
            return Trace(traced, ())()
        state = start
        outputs = []
        for row in list(zip(*map(unstack, sequences)))[:: -1 if reverse else 1]:
            state, output = advance(state, row)
            outputs.append(output)
        outputs = outputs[:: -1 if reverse else 1]
        return state, nest.map_structure(lambda *steps: stack(steps), *outputs)

    def traced() -> tuple[Any, Any]:
        length = size_along(sequences[0], 0)
        last = output = None

        def turn(done: Tensor, *tensors: Tensor) -> list[Tensor]:
            nonlocal last, output
            at = length - 1 - done if reverse else done
            after, output = advance(with_tensors(start, tensors), [x[at] for x in sequences])
            last = checked_turn(with_tensors(start, tensors), after)
            return [done + 1, *tensors_in(after), *nest.flatten(output)]

        first = [as_tensor(0), *tensors_in(start)]
        results = loop(lambda done, *_: done < length, turn, first, [x.spec for x in first])
        lists = iter(results[len(first) :])

        def stacked(row: Tensor) -> Tensor:
            known = length if isinstance(length, int) else None
            rows = tensor_list.stack(next(lists), row.dtype, row.spec.shape, known)
            return rows[::-1] if reverse else rows

        return with_tensors(last, results[1:]), nest.map_structure(stacked, output)

    return traced_or_eager([*tensors_in(start), *sequences], traced, eager)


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
    """`fn` of each row of `elems`, stacked. `elems` may be a nest of tensors of one length.

    >>> tf.map_fn(lambda row: row[0] * row[1], tf.constant([[1, 2], [3, 4]])).numpy()
    array([ 2, 12], dtype=int32)
    """
    signature = dtype if fn_output_signature is None else fn_output_signature
    for x in nest.flatten([elems, signature]):
        if hasattr(x, "_map_rows"):  # ragged and sparse tensors have rows that differ in shape
            return x._map_rows(fn, elems, signature)

    def step(state: Any, row: Any) -> Any:
        if signature is None:
            return state, converted(fn)(row)
        pairs = zip(nest.flatten(converted(fn)(row)), nest.flatten(signature), strict=True)
        leaves = [
            convert_to_tensor(x, kind.dtype if isinstance(kind, TensorSpec) else kind)
            for x, kind in pairs
        ]
        return state, nest.pack_sequence_as(signature, leaves)

    return cut_off(scan_rows(step, (), _as_elements(elems))[1], back_prop)


def vectorized_map(
    fn: Callable[[Any], Any], elems: Any, fallback_to_while_loop: bool = True, warn: bool = True
) -> Any:
    """`map_fn`, with all the rows done at once if every op of `fn` has a rule for that."""
    elems = _as_elements(elems)
    sequences = nest.flatten(elems)

    def on_row(*row: Tensor) -> Any:
        return converted(fn)(nest.pack_sequence_as(elems, row))

    try:
        with context.using(graph=context.graph or graph_of(sequences)):
            trace = Trace(on_row, _row_specs(sequences))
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
        total = converted(fn)(total, row)
        return total, total if keep else ()

    if initializer is not None:
        return scan_rows(step, initializer, elems, reverse)[keep]
    start = nest.map_structure(lambda x: x[-1 if reverse else 0], elems)
    rest = nest.map_structure(lambda x: x[:-1] if reverse else x[1:], elems)
    total, totals = scan_rows(step, start, rest, reverse)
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
    """The accumulator after each row of `elems`, stacked, where `fn(accumulator, row)` is the next.

    It starts as `initializer`, or else as the first row.

    >>> tf.scan(lambda total, x: total + x, tf.constant([1, 2, 3])).numpy()
    array([1, 3, 6], dtype=int32)
    """
    return cut_off(_accumulate(fn, elems, initializer, reverse, keep=True), back_prop)


def _fold(called: str, reverse: bool) -> Callable[..., Any]:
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

    order = "last to first" if reverse else "first to last"
    return documented(fold, called, f"The last accumulator of `scan`, with the rows from {order}.")


foldl = _fold("foldl", reverse=False)
foldr = _fold("foldr", reverse=True)
