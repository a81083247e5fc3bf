"""Where a random op gets its Philox state: TensorFlow's rules for global and op seeds.

The global seed is the key and the op's seed is the counter's high half. An eager op takes the next
op seed from a generator; an op in a graph is numbered, and keeps its counter in a hidden variable,
so that a compiled plan draws new numbers on every run.
"""

import functools
import math
import operator
import os
import random
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import ShapeError
from ...base.shapes import compatible
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply, graph_of
from ...core.context import context, outermost_graph
from ...core.tensor import Tensor
from ...core.variable import Variable
from ...kernels import random as kernels

STATE = Spec(dtypes.int64, (3,))
DEFAULT_GLOBAL_SEED = 87654321
SEED_LIMIT = 2**31 - 1

Seeds = tuple[int, int] | None  # the global seed and the op's; None if there is neither
# From the kind of op, and the shape that it draws and the blocks for each value, to a state.
Stream = Callable[[Any, Any, float], Tensor]


def checked_state(state: Spec) -> Spec:
    """The kernels read and write three words, whatever they are given."""
    if state.dtype is not STATE.dtype or not compatible(state.shape, STATE.shape):
        raise ShapeError(f"a random state is three 64-bit integers, not {state}")
    return STATE


def _blocks(shape: Any, per_value: float) -> int:
    return math.ceil(math.prod(rules.as_sizes(shape)) * per_value)


ADVANCE = Op(
    "RngReadAndSkip",
    infer=lambda state, shape, per_value: checked_state(state),
    lower=lambda out, state, **amount: kernels.advance(out, state, _blocks(**amount)),
    writes=1,
)


def first_state(seeds: Seeds, skipped: int = 0) -> np.ndarray:
    if seeds is None:
        return np.frombuffer(os.urandom(24), np.int64)
    return np.array([skipped, seeds[1], seeds[0]], np.int64)


class OpState(Variable):
    """The state of one random op of a graph."""

    seeds: Seeds

    def restart(self) -> None:
        self.array = first_state(self.seeds).copy()

    def for_session(self) -> Variable:
        own: Any = super().for_session()
        own.restart()  # so that an op without seeds differs between sessions
        return own


class _Globals:
    seed: int | None = None
    op_seeds = random.Random()
    skipped: dict[Any, int] = {}  # by eager ops that have their own seed, and so go on counting
    traced: weakref.WeakValueDictionary[int, OpState] = weakref.WeakValueDictionary()
    numbered: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()  # ops, by graph


def set_seed(seed: Any) -> None:
    """Seed the graph that is being built, or else eager code and the functions traced from now.

    Functions that are traced already keep their seeds, and start their numbers over.

    >>> tf.random.set_seed(1)
    >>> first = tf.random.uniform([])
    >>> tf.random.set_seed(1)
    >>> bool(tf.random.uniform([]) == first)
    True
    """
    seed = None if seed is None else _as_seed(seed)
    if context.graph is not None:
        context.graph.seed = seed
        return
    _Globals.seed, _Globals.op_seeds, _Globals.skipped = seed, random.Random(seed), {}
    for state in list(_Globals.traced.values()):
        state.restart()


def seeding() -> object:
    """An object that stays the same until the global seed is set again."""
    return _Globals.op_seeds


class _KerasSeeds:
    python_state = random.getstate()  # as it was left by the latest draw
    seeding = seeding()
    source: Any = random


def keras_seed() -> int:
    """A seed for a Keras initializer or layer that was given none.

    Keras takes it from Python's generator. So that `set_seed` alone also makes a run repeatable, a
    copy with that seed stands in while the program leaves Python's untouched, and in 1.x always.
    """
    last = _KerasSeeds
    if outermost_graph() is None and random.getstate() != last.python_state:
        last.source = random
    elif seeding() is not last.seeding or (outermost_graph() and last.source is random):
        last.source = random.Random(_Globals.seed)
    seed = last.source.randint(1, 10**9)
    last.python_state, last.seeding = random.getstate(), seeding()
    return seed


def _as_seed(seed: Any) -> int:
    try:
        return int(seed) if isinstance(seed, float) and seed.is_integer() else operator.index(seed)
    except TypeError:
        raise TypeError(f"A seed must be an integer, not {seed!r:.60}") from None


def get_seed(op_seed: Any) -> Seeds:
    graph, outermost = context.graph, outermost_graph()
    seed = None if graph is None else graph.seed
    seed = _Globals.seed if seed is None and outermost is None else seed
    if op_seed is None:
        if seed is None:
            return None
        if graph is None:
            op_seed = _Globals.op_seeds.randint(0, SEED_LIMIT)
        else:
            graph = outermost or graph
            least = getattr(graph, "least_op_seed", 0)  # a graph may skip numbers, as 1.x's does
            op_seed = _Globals.numbered[graph] = max(_Globals.numbered.get(graph, -1) + 1, least)
    seed = DEFAULT_GLOBAL_SEED if seed is None else seed % SEED_LIMIT
    op_seed = _as_seed(op_seed) % SEED_LIMIT
    return (seed, op_seed) if seed or op_seed else (0, SEED_LIMIT)


def op_state(seeds: Seeds) -> OpState:
    """A new state for one random op of the graph that is being built."""
    state: Any = OpState.hidden(first_state(seeds), "random_state")
    state.seeds = seeds
    if state.graph is None:
        _Globals.traced[id(state)] = state
    return state


def _next_state(op_seed: Any, beside: Any, kind: Any, shape: Any, per_value: float) -> Tensor:
    if context.graph is None and (graph := graph_of((shape, *beside))):
        with context.using(graph=graph):
            return _next_state(op_seed, beside, kind, shape, per_value)
    seeds = get_seed(op_seed)
    if context.graph is not None:
        return apply(ADVANCE, op_state(seeds), shape=shape, per_value=per_value)
    skipped = 0
    if op_seed is not None:
        skipped = _Globals.skipped.get((kind, seeds), 0)
        _Globals.skipped[kind, seeds] = skipped + _blocks(shape, per_value)
    return Tensor(STATE, first_state(seeds, skipped))


def seeded(op_seed: Any, *beside: Any) -> Stream:
    """The stream of an op with this seed, or none. It joins the graph of the operands `beside`."""
    return functools.partial(_next_state, op_seed, beside)
