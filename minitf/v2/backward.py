"""A training loop records the same tape step after step, so its backward walk can be a plan.

Once a tape of some form has been seen often enough, the walk is traced. From then on, the tensors
on the tape are the plan's inputs. The kernels are the same, so the gradients are too, to the bit.
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from ..compiler import settings
from ..compiler.ir import Node
from ..compiler.passes import prune
from ..compiler.plan import Program, subgraph_of
from ..core.autodiff import backpropagate
from ..core.tape import Entry
from ..core.tensor import Tensor, wrap
from ..core.trace import Trace

WALKS_BEFORE_PLANNING = 8  # planning costs about as much as twenty walks
MAX_ENTRIES = 5000
BYTES_PER_TENSOR = 2000  # about what a traced walk keeps for each

_walks = settings.Plans()
_spec_of = attrgetter("spec")


def planned_gradients(entries: list[Entry], targets: list[Any], sources: list[Any]) -> Any:
    """The gradients, or None if this tape has to be walked."""
    tensors = [*targets, *sources]
    form: list[Any] = [len(targets), len(sources)]
    for op, inputs, attrs, outputs, _ in entries:
        if op.effect or outputs[0].array is None or len(entries) > MAX_ENTRIES:
            return None
        tensors += inputs
        tensors += outputs
        form += (op, len(tensors), *attrs.items())
    ids = list(map(id, tensors))
    wiring = tuple(map(dict(zip(ids, range(len(ids)))).__getitem__, ids))
    key = (*form, *wiring, *map(_spec_of, tensors))
    known = _walks.get(key)
    if known is None:
        _walks.remember(key, 1, 50 * len(key))
    elif type(known) is int and known < WALKS_BEFORE_PLANNING:
        _walks[key] = known + 1
    elif type(known) is int:
        known = _trace_walk(entries, tensors, wiring, len(targets), len(sources))
        _walks.remember(key, known, BYTES_PER_TENSOR * len(tensors))
    if type(known) is not tuple:
        return None
    program, used, results = known
    operands = [tensors[place] for place in used]
    arrays = iter(program.plans.latest(*operands) or program.run(*operands))
    return [
        x and (Tensor(x, next(arrays)) if x.known else wrap(x.dtype, next(arrays))) for x in results
    ]


def _trace_walk(
    entries: list[Entry], tensors: list[Any], wiring: Sequence[int], targets: int, sources: int
) -> Any:
    """The walk's program, the places of its operands and its results' specs; or False."""

    def walk(*parameters: Tensor) -> list[Any]:
        stand_ins = (parameters[place] for place in wiring)

        def take(count: int) -> list[Tensor]:
            return [next(stand_ins) for _ in range(count)]

        ends = take(targets), take(sources)
        nodes = [Node(op, take(len(xs)), attrs, take(len(ys))) for op, xs, attrs, ys, _ in entries]
        gradients = backpropagate(nodes, *ends)
        if not all(x is None or isinstance(x, Tensor) for x in gradients):
            raise TypeError("a sparse gradient must stay sparse")
        return gradients

    try:
        trace = Trace(walk, list(map(_spec_of, tensors)))
    except (TypeError, NotImplementedError):  # that, or some rule needs a tensor's value
        return False
    subgraph = subgraph_of(prune(trace.program.subgraph).nodes, trace.outputs)
    if trace.captures or any(node.op.effect for node in subgraph.nodes):
        return False
    place_of = {id(parameter): place for place, parameter in enumerate(trace.graph.parameters)}
    return (
        Program(subgraph),
        [place_of[id(x)] for x in subgraph.inputs],
        [getattr(x, "spec", None) for x in trace.returned],
    )
