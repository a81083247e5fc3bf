"""The tape's fast path. A training loop records the same tape at every step, so its backward walk
can be a plan.

Once a tape of some form has been seen often enough, the walk is traced. From then on, the tensors
on the tape are the plan's inputs. The kernels are the same, so the gradients are too, to the bit.
"""

import math
from collections.abc import Hashable, Sequence
from operator import attrgetter
from typing import Any

from ..compiler.ir import Node, Op, Source
from ..compiler.passes import prune
from ..compiler.plan import Program, subgraph_of
from .apply import Attributes
from .autodiff import backpropagate
from .tensor import Tensor, TensorLike, wrap
from .trace import Trace
from .trace_cache import TraceCache

WALKS_BEFORE_PLANNING = 8  # planning costs about as much as twenty walks
MAX_ENTRIES = 5000
MAX_FORMS = 4096  # whose walks are being counted

Entry = tuple[Op, Sequence[Any], Attributes, Sequence[Tensor], Source | None]  # a Node's arguments

_spec_of = attrgetter("spec")


class Walk(Trace):
    """The backward walk, as a function of the targets, the sources and every tensor on the tape.

    `wiring` says which of those are one and the same tensor.
    """

    def __init__(
        self,
        entries: list[Entry],
        tensors: list[TensorLike],
        wiring: Sequence[int],
        ends: tuple[int, int],
    ) -> None:
        def walk(*parameters: Tensor) -> list[Tensor | None]:
            stand_ins = (parameters[place] for place in wiring)

            def take(count: int) -> list[Tensor]:
                return [next(stand_ins) for _ in range(count)]

            targets, sources = map(take, ends)
            nodes = [Node(op, take(len(x)), attrs, take(len(y))) for op, x, attrs, y, _ in entries]
            gradients = backpropagate(nodes, targets, sources)
            if not all(x is None or isinstance(x, Tensor) for x in gradients):
                raise TypeError("a sparse gradient must stay sparse")
            return gradients

        super().__init__(walk, list(map(_spec_of, tensors)))
        needed = subgraph_of(prune(self.program.subgraph).nodes, self.outputs)
        if self.captures or any(node.op.effect for node in needed.nodes):
            raise TypeError("a gradient rule uses more than the tape holds")
        place_of = {id(parameter): place for place, parameter in enumerate(self.graph.parameters)}
        self.program = Program(needed)
        self.places = [place_of[id(x)] for x in needed.inputs]
        self.specs = [getattr(x, "spec", None) for x in self.returned]

    def gradients(self, tensors: list[TensorLike]) -> list[Tensor | None]:
        arrays = iter(self.program(*[tensors[place] for place in self.places]))
        return [
            spec and (Tensor(spec, next(arrays)) if spec.known else wrap(spec.dtype, next(arrays)))
            for spec in self.specs
        ]


_walks: TraceCache[Walk] = TraceCache()
_sightings: dict[int, float] = {}  # by the hash of a form that has no plan


def planned_gradients(
    entries: list[Entry], targets: list[TensorLike], sources: list[TensorLike]
) -> list[Tensor | None] | None:
    """The gradients, or None if this tape has to be walked."""
    if len(entries) > MAX_ENTRIES:
        return None
    tensors = [*targets, *sources]
    ends = len(targets), len(sources)
    form: list[Hashable] = [ends]
    for op, inputs, attrs, outputs, _ in entries:
        if op.effect or outputs[0].array is None:
            return None
        tensors += inputs
        tensors += outputs
        form += (op, len(tensors), *attrs.items())
    ids = list(map(id, tensors))
    wiring = tuple(map(dict(zip(ids, range(len(ids)))).__getitem__, ids))
    key = (*form, *wiring, *map(_spec_of, tensors))
    walk = _walks.get(key)
    if walk is None and _is_frequent(hash(key)):
        try:
            walk = _walks.trace(key, lambda: Walk(entries, tensors, wiring, ends), "A gradient")
        except (TypeError, NotImplementedError):  # or some rule needs a tensor's value
            _sightings[hash(key)] = -math.inf
    return None if walk is None else walk.gradients(tensors)


def _is_frequent(form: int) -> bool:
    if len(_sightings) > MAX_FORMS:
        _sightings.clear()
    _sightings[form] = count = _sightings.get(form, 0) + 1
    return count > WALKS_BEFORE_PLANNING
