"""Finding keys in a table of them, for `tf.lookup`."""

import itertools
import weakref
from collections.abc import Callable

import numpy as np

from ...base import dtypes
from ...compiler.ir import Op, Spec
from ...core import rules

Finder = Callable[[np.ndarray], np.ndarray]
_finders: dict[int, Finder] = {}  # by the id of an array of keys, for as long as that lives


def _finder(keys: np.ndarray) -> Finder:
    missing = len(keys)
    if keys.dtype == object:
        find = dict(zip(keys.tolist(), itertools.count())).get
        return lambda x: np.fromiter(map(find, x.tolist(), itertools.repeat(missing)), np.int64)
    order = np.append(keys.argsort(), missing)
    ordered = np.append(keys, keys.max(initial=0))[order]

    def search(x: np.ndarray) -> np.ndarray:
        places = ordered[:-1].searchsorted(x)
        return np.where(ordered[places] == x, order[places], missing)

    return search


def _positions(keys: np.ndarray, queries: np.ndarray) -> np.ndarray:
    if id(keys) not in _finders:
        _finders[id(keys)] = _finder(keys)
        weakref.finalize(keys, _finders.pop, id(keys), None)
    return _finders[id(keys)](queries.ravel()).reshape(queries.shape)


def _positions_spec(keys: Spec, queries: Spec) -> Spec:
    rules.with_rank(keys, 1, "the keys of a table")
    rules.common_dtype([keys, queries], "iuO")
    return Spec(dtypes.int64, queries.shape)


# For each query, its position among the keys; or their number, if it is not there.
FIND = Op("LookupTableFind", _positions_spec, _positions)
