"""A queue or a reader is a Python object for each session, which nodes of the graph work on."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..base import dtypes
from ..compiler.ir import Spec
from ..compiler.lists import boxed
from ..core.context import context
from ..core.tensor import Tensor, wrap
from ..core.variable import Variable
from ..v2.data.running import Run, compute
from ..v2.train.values import holder


class Resource:
    _home: Callable[[], Any]
    _lock = threading.Lock()

    def __init__(self, name: str) -> None:
        self._graph = graph = self._home()
        self.name = (
            name.rstrip("/") if graph is None or name[-1] == "/" else graph.unique_name(name)
        )
        with self._building():
            self._variable = Variable.hidden(wrap(dtypes.variant, boxed(None)), self.name)

    def _new_state(self) -> Any:
        raise NotImplementedError

    def _building(self) -> contextlib.AbstractContextManager[None]:
        return context.using(graph=context.graph or self._graph)

    def _unboxed(self, variable: Variable) -> Any:
        box = variable.now()
        with self._lock:
            if box.item() is None:
                box[()] = self._new_state()
        return box.item()

    def _state_in(self, session: Any) -> Any:
        return self._unboxed(holder(self._variable, session))

    def _node(
        self, work: Callable[..., Any], specs: Sequence[Spec], name: str, *operands: Any
    ) -> tuple[Tensor, ...]:
        """`work` takes this one's state, then the state or the array of each operand."""
        everything = [self, *operands]
        inputs = [x._variable if isinstance(x, Resource) else x for x in everything]

        def job(run: Run) -> Any:
            pairs = zip(everything, map(run.value, inputs))
            return work(*[x._unboxed(v) if isinstance(x, Resource) else v for x, v in pairs]) or ()

        with self._building():
            return compute(job, inputs, specs, name)

    def _operation(self, work: Callable[..., None], name: str, *operands: Any) -> Any:
        self._node(work, [], name, *operands)
        graph = context.graph or self._graph
        return graph and graph.nodes[-1]

    def _scalar(self, read: Callable[[Any], Any], dtype: dtypes.DType, name: str) -> Tensor:
        spec = Spec(dtype, ())
        return self._node(lambda state: [np.array(read(state), dtype.numpy)], [spec], name)[0]
