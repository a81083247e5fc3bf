"""Sums of products over named axes. Each becomes transposes and one matmul for each pair."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...base.errors import ShapeError
from ...core import rules
from ...core.convert import alike, static_now
from ...core.tensor import Tensor
from .. import creation
from ..elementwise import pair
from ..gathering import gather
from ..joining import size_along
from ..matmul import matmul
from ..reductions import reduce_sum
from ..shape import expand_dims, named, reshape, squeeze
from ..size_arithmetic import Size, of_rank, permuted, product, rank_of, require, sizes_of

# A letter, or for an axis that `...` covers, its position from the end of those.
Label = str | int


class Term(NamedTuple):
    """A tensor with a label for each axis."""

    tensor: Tensor
    labels: list[Label]

    def arranged(self, labels: Sequence[Label]) -> Tensor:
        return permuted(self.tensor, [self.labels.index(label) for label in labels])

    def sizes(self, labels: Sequence[Label]) -> list[Size]:
        return [size_along(self.tensor, self.labels.index(label)) for label in labels]

    def as_matrices(self, batch: list[Label], rows: list[Label], columns: list[Label]) -> Tensor:
        sizes = [*self.sizes(batch), product(self.sizes(rows)), product(self.sizes(columns))]
        return reshape(self.arranged(batch + rows + columns), sizes)

    def summed_to(self, needed: Sequence[Label]) -> "Term":
        axes = [axis for axis, label in enumerate(self.labels) if label not in needed]
        kept = [label for label in self.labels if label in needed]
        return Term(reduce_sum(self.tensor, axes), kept) if axes else self


def _on_diagonals(x: Tensor, labels: list[Label]) -> Term:
    """A label that one operand has twice picks a diagonal."""
    for second, label in enumerate(labels):
        first = labels.index(label)
        if first < second:
            others = [axis for axis in range(len(labels)) if axis not in (first, second)]
            x = permuted(x, [first, second, *others])
            n, _, *rest = sizes_of(x, "einsum")
            x = gather(reshape(x, [n * n, *rest]), creation.range(n) * (n + 1))
            return _on_diagonals(x, [label, *(labels[axis] for axis in others)])
    return Term(x, labels)


def _contract(a: Term, b: Term, needed: Sequence[Label]) -> Term:
    """The product of two terms, summed over every label that is not `needed`."""
    a, b = a.summed_to([*needed, *b.labels]), b.summed_to([*needed, *a.labels])
    batch = [label for label in a.labels if label in b.labels and label in needed]
    inner = [label for label in a.labels if label in b.labels and label not in needed]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    result = matmul(a.as_matrices(batch, rows, inner), b.as_matrices(batch, inner, columns))
    sizes = sizes_of(result, "einsum")[:-2] + a.sizes(rows) + b.sizes(columns)
    return Term(reshape(result, sizes), batch + rows + columns)


def _checked(terms: Sequence[Term], user: str) -> list[Term]:
    """The terms, on condition that each letter has one size. Only what `...` covers broadcasts."""
    seen: dict[Label, Size] = {}
    checked = []
    for x, labels in terms:
        for label, size in zip(labels, sizes_of(x, user)):
            if isinstance(label, str) and seen.setdefault(label, size) is not size:
                complaint = f"{user}: axis {label} has size {{}} in one place and {{}} in another"
                x = require(x, seen[label], size, complaint)
        checked.append(Term(x, labels))
    return checked


def _labels(subscripts: str, spare: int) -> list[Label]:
    before, dots, after = subscripts.partition("...")
    return [*before, *range(-spare if dots else 0, 0), *after]


def _term(x: Tensor, subscripts: str) -> Term:
    letters = len(subscripts.replace("...", ""))
    if "..." not in subscripts or rank_of(x, "einsum with `...`") < letters:
        x = of_rank(x, letters, f"einsum: the operand for {subscripts!r}")
    return Term(x, _labels(subscripts, x.ndim - letters))


def einsum(equation: str, *inputs: Any, optimize: Any = None, name: str | None = None) -> Tensor:
    """A sum of products over lettered axes: "ij,jk->ik" is a matrix product.

    Operands are multiplied from left to right; `optimize` cannot change the result.
    """
    given, arrow, wanted = "".join(equation.split()).partition("->")
    parts = given.split(",")
    if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", part) for part in (*parts, wanted)):
        raise ShapeError(f"einsum: {equation!r} is not an equation such as 'ij,jk->ik'")
    if len(parts) != len(inputs):
        raise ShapeError(f"einsum: {equation!r} takes {len(parts)} operands, not {len(inputs)}")
    terms = _checked(list(map(_term, alike(*inputs), parts)), "einsum")
    used = [label for term in terms for label in term.labels]
    if not arrow:
        wanted = "..." + "".join(sorted(x for x in used if type(x) is str and used.count(x) == 1))
    spare = len({label for label in used if isinstance(label, int)})
    output = _labels(wanted, spare)
    if len(set(output)) < len(output) or not set(output) <= set(used):
        raise ShapeError(f"einsum: each letter of {wanted!r} must be there once, and in an operand")
    if spare and "..." not in wanted:
        raise ShapeError(f"einsum: the result of {equation!r} needs a `...` as well")
    total, *rest = (_on_diagonals(*term) for term in terms)
    for at, term in enumerate(rest, 1):
        total = _contract(total, term, output + [x for later in rest[at:] for x in later.labels])
    return named(total.summed_to(output).arranged(output), name)


def tensordot(a: Any, b: Any, axes: Any, name: str | None = None) -> Tensor:
    """Multiply and sum over the last `axes` of a and the first of b, or over two lists of axes."""
    (a, b), axes = pair(a, b), axes if isinstance(axes, list | tuple) else static_now(axes, "axes")
    ranks = rank_of(a, "tensordot"), rank_of(b, "tensordot")
    if isinstance(axes, int):
        if not 0 <= axes <= min(ranks):
            raise ShapeError(f"tensordot: {a.spec} and {b.spec} do not both have {axes} axes")
        axes = list(range(-axes, 0)), list(range(axes))
    summed = [rules.some_axes(static_now(part, "axes"), rank) for part, rank in zip(axes, ranks)]
    if len(axes) != 2 or len(summed[0]) != len(summed[1]):
        raise ShapeError(f"tensordot: axes must be a number or two lists of one length, not {axes}")
    left: list[Label] = [f"a{axis}" for axis in range(ranks[0])]
    right: list[Label] = [f"b{axis}" for axis in range(ranks[1])]
    for first, second in zip(*summed):
        right[second] = left[first]
    terms = _checked([Term(a, left), Term(b, right)], "tensordot")
    free = [label for label in left + right if (label in left) != (label in right)]
    return named(_contract(terms[0], terms[1], free).tensor, name)


def matvec(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Matrices of (..., m, k) times vectors of (..., k), which gives (..., m)."""
    a, b = pair(a, b)
    return squeeze(matmul(a, expand_dims(b, -1), transpose_a, adjoint_a=adjoint_a), -1, name)
