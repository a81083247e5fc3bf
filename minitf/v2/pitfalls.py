"""A warning for the commonest silent mistake: (n,) minus (n, 1) is an n by n table, not n errors.

Such a table may be wanted, as for pairwise distances. So the subtraction is only noted, and the
warning comes when a table of that shape is summed to one number, as a loss is. Both happen as
shapes are checked, which is once, so they cost a running model nothing.

A cross-entropy makes the same mistake with a product. Outer products are often meant, so only
one with a logarithm's shape among its operands is noted.
"""

import warnings
from collections.abc import Sequence
from typing import Any
from weakref import WeakSet

from ..compiler.ir import Source, Spec, advisers
from ..core.context import user_source
from ..ops import arithmetic, reductions

_suspects: dict[Spec, tuple[str, Source]] = {}  # by the spec of the table: how and where it came
_logarithms: WeakSet[Spec] = WeakSet()
_warned: set[Source] = set()


def _note_table(verb: str, specs: Sequence[Spec], source: Source | None) -> None:
    row, column = sorted((x.shape or () for x in specs), key=len)
    if len(row) == 1 and column == (*row, 1) and row != (1,) and specs[0].dtype.is_floating:
        source = source or user_source()
        if not source.gradient_of and source not in _warned:
            _suspects[Spec(specs[0].dtype, row * 2)] = verb, source


def _note_subtraction(specs: Sequence[Spec], attrs: Any, source: Source | None) -> None:
    _note_table("Subtracting", specs, source)


def _note_product(specs: Sequence[Spec], attrs: Any, source: Source | None) -> None:
    if any(spec in _logarithms for spec in specs):
        _note_table("Multiplying", specs, source)


def _note_reduction(specs: Sequence[Spec], attrs: Any, _: Source | None) -> None:
    if attrs["axes"] == reductions.ALL and specs[0] in _suspects:
        verb, source = _suspects.pop(specs[0])
        _warned.add(source)
        n = specs[0].shape[0] or "n"
        warnings.warn_explicit(
            f"{verb} shapes ({n},) and ({n}, 1) broadcasts to ({n}, {n}), so this loss "
            "compares every prediction with every target. Give both one shape: "
            "tf.squeeze(x, -1) or y[:, None].",
            UserWarning,
            source.file,
            source.line,
        )


advisers[arithmetic.subtract.op] = advisers[arithmetic.squared_difference.op] = _note_subtraction
advisers[arithmetic.log.op] = lambda specs, attrs, source: _logarithms.add(specs[0])
advisers[arithmetic.multiply.op] = _note_product
advisers[reductions.SUM] = advisers[reductions.MEAN] = _note_reduction
