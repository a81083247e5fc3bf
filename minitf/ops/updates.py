"""From a formula to an op that updates variables in place, in one pass.

An *update* changes a variable and its slots, value by value. A *tick* runs once a step on scalars:
it moves a counter on, and works out what all the updates share, such as Adam's corrected rate.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..base.errors import DTypeError, ShapeError
from ..base.shapes import Shape, compatible
from ..compiler.ir import Op, Spec
from ..core.apply import apply
from ..core.convert import as_tensor, static
from ..core.tensor import Tensor
from ..core.variable import Variable, replace_array
from ..kernels import index, reduce
from ..kernels.copy import fill
from ..kernels.elementwise import Formula, elementwise
from ..kernels.runtime.calls import Buffer, Call, constant, temporary
from ..kernels.runtime.lanes import inlined
from . import gathering
from .gathering import ADD_BY_INDEX, IndexedSlices


def _check(
    state: Sequence[Spec], gradients: Sequence[Spec], scalars: Sequence[Spec], shape: Shape
) -> None:
    variable, *slots = state
    if not all(x.dtype is variable.dtype and compatible(x.shape, variable.shape) for x in slots):
        raise ShapeError(
            "the optimizer's slots were made for another shape or dtype than the variable has "
            "now. Make a new optimizer after a variable grows."
        )
    if not variable.dtype.is_floating:
        raise DTypeError("only a floating-point variable can be trained")
    if any(x.dtype is not variable.dtype for x in (*gradients, *scalars)):
        raise DTypeError(f"the gradient must have the variable's dtype, {variable.dtype!r}")
    if not all(compatible(gradient.shape, shape) for gradient in gradients):
        raise ShapeError("the gradient must have the variable's shape. Are they in the same order?")
    _check_scalars(scalars)


def _check_scalars(scalars: Sequence[Spec]) -> None:
    if not all(compatible(x.shape, ()) for x in scalars):
        raise ShapeError("a learning rate or other setting must be a scalar")


def _square(gradient: Any) -> Any:
    return gradient * gradient


MEASURES: dict[str, Formula] = {"square": _square, "abs": abs}
SUMS = Op(
    "SumsOfSlices",
    lambda rows, indices, count, measure: (ADD_BY_INDEX.infer(rows, indices, count),) * 2,
    lambda rows, indices, count, measure: tuple(
        ADD_BY_INDEX.python(terms, indices, count)  # type: ignore[misc]
        for terms in (rows, MEASURES[measure](rows))
    ),
    lambda total, measured, rows, indices, count, measure: gathering.lower_sums_by_index(
        (total, measured), rows, indices, MEASURES[measure]
    ),
)


def _gather_rows(table: Buffer, indices: Buffer) -> tuple[Buffer, list[Call]]:
    width = table.size // table.shape[0]
    rows = temporary(table.dtype, (indices.size, width))
    picks = indices.view((1, indices.size))
    return rows, index.gather(rows, table.view((1, table.shape[0], width)), picks)


def _sum_repeats(rows: Buffer, indices: Buffer, limit: int) -> tuple[Buffer, list[Call]]:
    """Give each row the sum of all the rows with its index, at no cost that grows with `limit`."""
    # Each row writes its position at its index, and whichever wrote last collects for them all.
    # The rest of this table is neither written nor read.
    last = temporary(np.int32, [limit])
    calls = index.scatter(index.replace, last, indices, constant(np.arange(indices.size), np.int32))
    collectors, find = _gather_rows(last, indices)
    sums = temporary(rows.dtype, rows.shape)
    calls += find + fill(sums, constant(0, rows.dtype))
    calls += index.scatter(reduce.add, sums, collectors, rows)
    totals, hand_out = _gather_rows(sums, collectors)
    return totals, calls + hand_out


class Update:
    """`formula(variable, *slots, *gradients, *scalars)` gives the new variable and slots."""

    def __init__(
        self, name: str, formula: Formula, slots: int = 0, cost: float = 2, gradients: int = 1
    ) -> None:
        self.formula, self.cost = formula, cost
        self.written, self.gradients = 1 + slots, gradients
        self.whole = Op(f"Apply{name}", self._infer, self._python, self._lower, writes=1 + slots)
        by_rows = self._infer_rows, self._python_rows, self._lower_rows
        if gradients:
            self.by_rows = Op(f"SparseApply{name}", *by_rows, writes=1 + slots)

    def __call__(self, state: list[Variable], gradients: list[Any], scalars: list[Tensor]) -> None:
        """With IndexedSlices, only their rows change; a row that is named twice gets the sum."""
        if gradients and isinstance(gradients[0], IndexedSlices):
            rows = [gradient.values for gradient in gradients]
            apply(self.by_rows, *state, *rows, *scalars, gradients[0].indices)
        else:
            apply(self.whole, *state, *gradients, *scalars)

    def _parts(self, operands: Sequence[Any]) -> tuple[Sequence[Any], ...]:
        """The state, the gradients and the scalars."""
        end = self.written + self.gradients
        return operands[: self.written], operands[self.written : end], operands[end:]

    def _infer(self, *specs: Spec) -> tuple[()]:
        state, gradients, scalars = self._parts(specs)
        _check(state, gradients, scalars, state[0].shape)
        return ()

    def _lower(self, *buffers: Buffer) -> list[Call]:
        return elementwise(self.formula, buffers[: self.written], buffers, self.cost)

    def _python(self, *operands: Any) -> tuple[()]:
        state, gradients, scalars = self._parts(operands)
        values = self.formula(*[variable.now() for variable in state], *gradients, *scalars)
        for variable, value in zip(state, values):
            replace_array(variable, value)
        return ()

    def _infer_rows(self, *specs: Spec) -> tuple[()]:
        state, gradients, scalars = self._parts(specs[:-1])
        table, indices = state[0].shape, specs[-1]
        gathering.check_indices(indices)
        if table == () or not compatible(indices.shape, (None,)):
            raise ShapeError("IndexedSlices need a vector of indices, and a variable with rows")
        count = indices.shape[0] if indices.shape else None
        _check(state, gradients, scalars, table and (count, *table[1:]))
        return ()

    def _lower_rows(self, *buffers: Buffer) -> list[Call]:
        """Gather the rows, update those, and put them back."""
        indices, (tables, gradients, scalars) = buffers[-1], self._parts(buffers[:-1])
        if indices.size == 0:
            return []
        limit = tables[0].shape[0]
        parts = [_gather_rows(table, indices) for table in tables]
        parts += [_sum_repeats(rows, indices, limit) for rows in gradients]
        calls = gathering.checked(indices, limit) + [call for _, some in parts for call in some]
        operands = [rows for rows, _ in parts]
        new = [temporary(x.dtype, x.shape) for x in operands[: self.written]]
        calls += elementwise(self.formula, new, [*operands, *scalars], self.cost)
        for table, rows in zip(tables, new):  # a repeated row is written again, the same
            calls += index.scatter(index.replace, table, indices, rows)
        return calls

    def _python_rows(self, *operands: Any) -> tuple[()]:
        indices, (state, gradients, scalars) = operands[-1], self._parts(operands[:-1])
        tables = [variable.now().copy() for variable in state]
        sums = [np.zeros_like(tables[0]) for _ in gradients]
        gathering.check_array(indices, len(tables[0]))
        for total, rows in zip(sums, gradients):
            np.add.at(total, indices, rows)
        new = self.formula(*[table[indices] for table in (*tables, *sums)], *scalars)
        for variable, table, rows in zip(state, tables, new):
            table[indices] = rows
            replace_array(variable, table)
        return ()


class Adaptive(Update):
    """An update whose formula takes, after the gradient, a `measure` of it: mostly its square.

    Where IndexedSlices name a row twice, TensorFlow 1 measures the slices' sum, and Keras sums
    their measures. For that there is `of_slices`, which takes the measure as a second gradient.
    """

    def __init__(
        self, name: str, formula: Formula, slots: int, cost: float, measure: str = "square"
    ) -> None:
        measured = MEASURES[measure]

        def measuring(*operands: Any) -> Any:
            gradient = operands[1 + slots]
            return formula(*operands[: 2 + slots], measured(gradient), *operands[2 + slots :])

        super().__init__(name, measuring, slots, cost)
        self.measure = measure
        self.of_slices = Update(f"{name}OfSlices", formula, slots, cost, gradients=2)

    def slices_with_measure(self, gradient: IndexedSlices, count: Any) -> list[Any]:
        """The gradients for `of_slices`: whole ones of `count` rows, or with None still slices."""
        values, indices = gradient.values, gradient.indices
        if count is None:
            return [gradient, IndexedSlices(MEASURES[self.measure](values), indices)]
        return list(apply(SUMS, values, indices, count=static(count), measure=self.measure))


def _scalars(formula: Formula) -> Callable[..., None]:
    @inlined
    def compute(outputs: Any, inputs: Any) -> None:
        for target, result in zip(outputs, formula(*[source[0] for source in inputs])):
            target[0] = result

    def kernel(_: int, arguments: Any) -> None:
        outputs, inputs = arguments[0]
        compute(outputs, inputs)

    return kernel


def tick(name: str, formula: Formula, state: int, results: int) -> Callable[..., Any]:
    """`formula(*variables, *scalars)` gives the variables' new values, then `results` scalars."""

    def infer(*specs: Spec) -> tuple[Spec, ...]:
        _check_scalars(specs)
        return (Spec(specs[-1].dtype, ()),) * results

    def lower(*buffers: Buffer) -> list[Call]:
        outputs, inputs = buffers[:results], buffers[results:]
        written = tuple(x.write() for x in (*inputs[:state], *outputs))
        return [Call((_scalars, formula), 1, (written, tuple(x.read() for x in inputs)), 20)]

    op = Op(name, infer, lower=lower, writes=state)
    return lambda *operands: apply(op, *operands[:state], *map(as_tensor, operands[state:]))
