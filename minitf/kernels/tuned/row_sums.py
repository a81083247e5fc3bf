"""A formula that needs sums along each row, such as layer normalisation, one row at a time.

As separate calls, each sum and each step between them starts every row anew. A row of a few
vectors takes longer to start than to compute.
"""

from collections.abc import Callable, Sequence

from .. import tuned
from ..elementwise import Formula, elementwise
from ..gates import moved
from ..reduce import ROW_CHUNK, add, reduce
from ..runtime.calls import Buffer, Call, scratch, temporary
from ..runtime.lanes import (
    INT32,
    Arguments,
    Kernel,
    Number,
    Pointer,
    Pointers,
    Vector,
    Vectors,
    compiled,
    counting,
    fold,
    inlined,
    lanes_of,
    load,
    splat,
    store,
    where,
)
from ..softmax import GROUP_ROWS, GROUP_VALUES


def _passes(formulas: tuple[Formula, ...], done: int, lanes: int) -> Callable[..., None]:
    """The function that takes a group of rows through all the formulas after those `done`."""
    if done == len(formulas):
        return inlined(lambda *arguments: None)
    is_last, other_passes = done == len(formulas) - 1, _passes(formulas, done + 1, lanes)

    @inlined
    def known_of(scalars: Pointers, sums: Pointer, row: Number) -> Vectors:
        return *[x[0] for x in scalars], *[sums[row + n * GROUP_ROWS] for n in range(done)]

    @inlined
    def zero(sums: Pointer) -> Vector:
        return splat(0, sums.dtype, lanes)

    @inlined
    def include(total: Vector, row: Arguments, at: Number, count: Number) -> Vector:
        outputs, inputs, known = row
        results = formulas[done](*[load(x + at, lanes, count) for x in inputs], *known)
        if is_last:
            for output, values in zip(outputs, results if len(outputs) > 1 else [results]):
                store(output + at, values, count)
            return total
        if count is not None:
            results = where(counting(INT32, lanes) < count, results, 0)
        return total + results

    @inlined
    def keep(sums: Pointer, row: Number, total: Vector) -> None:
        sums[row + done * GROUP_ROWS] = fold(total, add)

    @compiled
    def one_pass(first: int, count: int, sums: Pointer, given: Arguments) -> None:
        outputs, widths, inputs, steps, scalars, width = given
        whole = width - width % lanes
        for n in range(count):
            known, total = known_of(scalars, sums, n), zero(sums)
            row = moved(outputs, widths, first + n), moved(inputs, steps, first + n), known
            for at in range(0, whole, lanes):
                total = include(total, row, at, None)
            if whole < width:
                total = include(total, row, whole, width - whole)
            keep(sums, n, total)
        other_passes(first, count, sums, given)

    return one_pass


def _by_rows(formulas: tuple[Formula, ...], lanes: int) -> Kernel:
    all_passes = _passes(formulas, 0, lanes)

    def kernel(items: int, arguments: Arguments) -> None:
        sums, group, given = arguments[0]
        for first in range(0, items, group):
            all_passes(first, min(group, items - first), sums, given)

    return kernel


def with_row_sums(
    formulas: tuple[Formula, ...], outputs: Sequence[Buffer], inputs: Sequence[Buffer]
) -> list[Call]:
    """Each formula takes the inputs, then the sums of the formulas before it. The last gives the
    outputs. The inputs broadcast, and scalars come last."""
    first, width = outputs[0], outputs[0].shape[-1]
    is_by_rows = all(x.shape in ((), (width,), first.shape) for x in inputs)
    if not is_by_rows or width > ROW_CHUNK or "row_sums" in tuned.switched_off:
        calls, known = [], list(inputs)
        for formula in formulas[:-1]:
            terms = temporary(first.dtype, first.shape)
            calls += elementwise(formula, [terms], known)
            known.append(temporary(first.dtype, (*first.shape[:-1], 1)))
            calls += reduce(add, 0, known[-1], terms, [len(first.shape) - 1])
        return calls + elementwise(formulas[-1], outputs, known)
    rows = tuple(x.read(width * (x.size == first.size)) for x in inputs if x.shape)
    given = (
        tuple(y.write(width) for y in outputs),
        (width,) * len(outputs),
        rows,
        tuple(x.step // first.dtype.itemsize for x in rows),
        tuple(x.read() for x in inputs if not x.shape),
        width,
    )
    group = min(GROUP_VALUES // width + 1, GROUP_ROWS)
    arguments = scratch(first.dtype, len(formulas) * GROUP_ROWS), group, given
    items, lanes = first.size // width, lanes_of(first.dtype)
    cost = len(formulas) * (2 * items + first.size / lanes)
    return [Call((_by_rows, formulas, lanes), items, arguments, cost)]
