"""From a formula to an op that updates variables in place, in one pass.

An *update* changes a variable and its slots, value by value. A *tick* runs once a step on scalars:
it moves a counter on, and works out what all the updates share, such as Adam's corrected rate.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..compiler.ir import Op, Spec
from ..compiler.segment import private_array
from ..core.apply import apply
from ..core.convert import as_tensor
from ..core.tensor import Tensor
from ..core.variable import Variable
from ..errors import DTypeError, ShapeError
from ..kernels import index, reduce
from ..kernels.calls import Buffer, Call, constant, temporary
from ..kernels.copy import fill
from ..kernels.elementwise import Formula, elementwise
from ..kernels.lanes import inlined
from ..ops import gathering
from ..ops.gathering import IndexedSlices
from ..shapes import compatible


def _check(variable: Spec, gradient: Spec, scalars: tuple[Spec, ...], shape: Any) -> tuple[()]:
    if not variable.dtype.is_floating:
        raise DTypeError("only a floating-point variable can be trained")
    if any(x.dtype is not variable.dtype for x in (gradient, *scalars)):
        raise DTypeError(f"the gradient must have the variable's dtype, {variable.dtype!r}")
    if not compatible(gradient.shape, shape):
        raise ShapeError("the gradient must have the variable's shape. Are they in the same order?")
    _check_scalars(scalars)
    return ()


def _check_scalars(scalars: tuple[Spec, ...]) -> None:
    if not all(compatible(x.shape, ()) for x in scalars):
        raise ShapeError("a learning rate or other setting must be a scalar")


def _store(variable: Variable, value: np.ndarray) -> None:
    variable.array = private_array(Spec(variable.dtype, value.shape), value)


def _replace(old: Any, new: Any) -> Any:
    return new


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
    calls = index.scatter(_replace, last, indices, constant(np.arange(indices.size), np.int32))
    collectors, find = _gather_rows(last, indices)
    sums = temporary(rows.dtype, rows.shape)
    calls += find + fill(sums, constant(0, rows.dtype))
    calls += index.scatter(reduce.add, sums, collectors, rows)
    totals, hand_out = _gather_rows(sums, collectors)
    return totals, calls + hand_out


class Update:
    """`formula(variable, *slots, gradient, *scalars)` gives the new variable and slots."""

    def __init__(
        self, name: str, formula: Formula, slots: int = 0, cost: float = 2, gradient: bool = True
    ) -> None:
        self.has_gradient = gradient
        self.formula, self.count, self.cost = formula, 1 + slots, cost
        self.whole = Op(f"Apply{name}", self._infer, self._python, self._lower, writes=self.count)
        self.by_rows = Op(
            f"SparseApply{name}",
            self._infer_rows,
            self._python_rows,
            self._lower_rows,
            writes=self.count,
        )

    def __call__(self, state: list[Variable], gradient: Any, scalars: list[Tensor]) -> None:
        """With IndexedSlices, only their rows change; a row that is named twice gets the sum."""
        if isinstance(gradient, IndexedSlices):
            apply(self.by_rows, *state, gradient.indices, gradient.values, *scalars)
        else:
            apply(self.whole, *state, gradient, *scalars)

    def _infer(self, *specs: Spec) -> tuple[()]:
        if not self.has_gradient:
            return _check(specs[0], specs[0], specs[self.count :], specs[0].shape)
        return _check(specs[0], specs[self.count], specs[self.count + 1 :], specs[0].shape)

    def _lower(self, *buffers: Buffer) -> list[Call]:
        return elementwise(self.formula, buffers[: self.count], buffers, self.cost)

    def _python(self, *operands: Any) -> tuple[()]:
        state = operands[: self.count]
        values = self.formula(*[x.now() for x in state], *operands[self.count :])
        for variable, value in zip(state, values):
            _store(variable, value)
        return ()

    def _infer_rows(self, *specs: Spec) -> tuple[()]:
        table, (indices, rows) = specs[0].shape, specs[self.count : self.count + 2]
        gathering.check_indices(indices)
        if table == () or not compatible(indices.shape, (None,)):
            raise ShapeError("IndexedSlices need a vector of indices, and a variable with rows")
        shape = table and (indices.shape and indices.shape[0], *table[1:])
        return _check(specs[0], rows, specs[self.count + 2 :], shape)

    def _lower_rows(self, *buffers: Buffer) -> list[Call]:
        tables, (indices, rows, *scalars) = buffers[: self.count], buffers[self.count :]
        if indices.size == 0:
            return []
        limit = tables[0].shape[0]
        gradient, calls = _sum_repeats(rows, indices, limit)
        old, gathers = zip(*[_gather_rows(table, indices) for table in tables])
        new = [temporary(x.dtype, x.shape) for x in old]
        calls += [call for gather in gathers for call in gather]
        calls += elementwise(self.formula, new, [*old, gradient, *scalars], self.cost)
        for table, values in zip(tables, new):  # a repeated row is written again, the same
            calls += index.scatter(_replace, table, indices, values)
        return gathering.checked(indices, limit) + calls

    def _python_rows(self, *operands: Any) -> tuple[()]:
        state, (indices, rows, *scalars) = operands[: self.count], operands[self.count :]
        tables = [variable.now().copy() for variable in state]
        gathering.check_array(indices, len(tables[0]))
        gradient = np.zeros_like(tables[0])
        np.add.at(gradient, indices, rows)
        new = self.formula(*[table[indices] for table in (*tables, gradient)], *scalars)
        for variable, table, values in zip(state, tables, new):
            table[indices] = values
            _store(variable, table)
        return ()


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
