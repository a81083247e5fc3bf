"""`tf.explain`: every stage between a step of Python and its kernel calls, as text and pictures."""

import sys
import types
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ..base import nest
from ..compiler import passes, plan
from ..compiler.ir import Subgraph
from ..compiler.plan import Program
from ..core.function import Function
from ..core.session import Session
from ..core.tape import GradientTape, watchable_in
from ..core.taped_call import CALL
from ..core.tensor import Tensor
from ..core.trace import Trace, replay
from ..v2.function import function as traced
from .graphs import GraphView, forward_part
from .plans import PlanView
from .timing import Times, time_parts


class Explanation:
    """The stages of one program on one set of operands. Looking at them changes no variable."""

    def __init__(
        self, program: Program, operands: Sequence[Any], names: Sequence[str] = ()
    ) -> None:
        self._program, self._operands = program, operands
        given = iter(names)
        self._names = [
            operand.name.removesuffix(":0") if x.is_variable else next(given, "input")
            for x, operand in zip(program.subgraph.inputs, operands)
        ]

    def _view(self, title: str, subgraph: Subgraph) -> GraphView:
        return GraphView(title, subgraph, self._names)

    @cached_property
    def forward(self) -> GraphView:
        """The graph up to the point where gradients are taken."""
        return self._view("forward graph", forward_part(self._program.subgraph))

    @cached_property
    def gradient(self) -> GraphView:
        """The whole graph: the forward nodes, the backward ones and the updates."""
        return self._view("gradient graph", self._program.subgraph)

    @cached_property
    def passes(self) -> dict[str, GraphView]:
        """The graph after each of the compiler's passes, by the name of the pass."""
        stages = passes.stages(self._program.subgraph, self._program.specs_of(self._operands))
        return {name: self._view(f"after {name}", subgraph) for name, subgraph in stages}

    @cached_property
    def _compiled(self) -> Subgraph:
        pruned = passes.prune(self._program.subgraph)
        return passes.optimise(pruned, self._program.specs_of(self._operands))

    @cached_property
    def plan(self) -> PlanView:
        """The kernel calls, their buffers, and where those live."""
        return PlanView(self._compiled, list(plan.split(self._compiled)), self._names)

    def times(self) -> Times:
        """Time each kernel on its own, on copies of the variables."""
        return time_parts(self._compiled, plan.split(self._compiled), self._operands)

    def __str__(self) -> str:
        sizes = [f"{name}: {len(view.subgraph.nodes)} nodes" for name, view in self.passes.items()]
        return "\n\n".join([str(self.gradient), "\n".join(sizes), str(self.plan)])

    __repr__ = __str__

    def _repr_png_(self) -> bytes | None:
        return self.gradient._repr_png_()


def explain(subject: Any, /, *args: Any, **kwargs: Any) -> Explanation:
    """Explain one of:

    explain(function, *arguments)            a tf.function, or a plain function to trace
    explain(session, fetches, feed_dict)     a Session's run
    explain(tape, target, sources)           a GradientTape that has not been used up
    """
    if isinstance(subject, Session):
        return _of_session(subject, *args, **kwargs)
    if isinstance(subject, GradientTape):
        return _of_tape(subject, *args, **kwargs)
    if not callable(subject):
        raise TypeError(f"explain takes a function, a Session or a tape, not {subject!r:.60}")
    function = getattr(subject, "__func__", subject)
    function = function if isinstance(function, Function) else traced(subject)
    trace, data = function.trace_for(*args, **kwargs)
    if not all(isinstance(x, Tensor) and x.array is not None for x in data):
        raise TypeError("explain needs real arguments, since a plan is made for their shapes")
    names = [name for name in function._signature.parameters if len(data) == len(args)]
    return Explanation(trace.program, (*trace.captures, *data), names)


def _of_session(session: Session, fetches: Any, feed_dict: Any = None) -> Explanation:
    feeds = feed_dict or {}
    request = session.request(fetches, feeds)
    operands = (*request.variables, *request.feeds_from(feeds.values()))
    return Explanation(request.program, operands, [x.op.name for x in request.fed])


def _of_tape(tape: GradientTape, target: Any = None, sources: Any = None) -> Explanation:
    """By default the target is the last tensor on the tape, and the sources are its variables."""
    nodes = [node for node in tape.nodes if node.outputs]
    if not nodes:
        raise ValueError("This tape is empty: explain it before gradient(), or make it persistent")
    targets = nodes[-1].outputs if target is None else watchable_in(target)
    sources = watchable_in(tape.watched_variables() if sources is None else sources)
    made = {id(x) for node in nodes for x in node.outputs}
    used = [*(x for node in nodes for x in node.inputs if x.spec.shape), *sources]
    data = list({id(x): x for x in used if not x.is_variable and id(x) not in made}.values())

    def again(*parameters: Tensor) -> list[Any]:
        values = dict(zip(map(id, data), parameters))
        with GradientTape() as recorder:
            recorder.watch([values.get(id(x), x) for x in sources])
            for node in nodes:
                if node.op is CALL:  # a traced function, which the tape holds as one entry
                    results = node.attrs["call"].replay([values.get(id(x), x) for x in node.inputs])
                    values.update(zip(map(id, node.outputs), results))
                else:
                    replay([node], values, ())
        results = [values.get(id(x), x) for x in targets]
        return nest.flatten(
            [results, recorder.gradient(results, [values.get(id(x), x) for x in sources])]
        )

    trace = Trace(again, [x.spec for x in data])
    return Explanation(trace.program, (*trace.captures, *data))


class _CallableModule(types.ModuleType):
    """`tf.explain` is this folder's name as well as the function's, so the folder is callable."""

    __call__ = staticmethod(explain)


sys.modules[__name__].__class__ = _CallableModule
