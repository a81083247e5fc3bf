"""`tf.Session`: the engine's session, which can also be the default one and look up names."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from ..core import session as core
from ..core.context import context
from .graph import QUEUES, Graph, get_default_graph
from .queues.state import time_limit

__all__ = [
    "ConfigProto",
    "GPUOptions",
    "GraphOptions",
    "InteractiveSession",
    "OptimizerOptions",
    "RunMetadata",
    "RunOptions",
    "Session",
    "get_default_session",
]


class Session(core.Session):
    """Runs parts of a graph, and holds the values of its variables.

    >>> with v1.Graph().as_default(), v1.Session() as session:
    ...     x = v1.placeholder(tf.float32)
    ...     print(session.run(x * 2, feed_dict={x: [1, 2]}))
    [2. 4.]
    """

    graph: Graph

    def __init__(self, target: str = "", graph: Any = None, config: Any = None) -> None:
        if target:
            raise NotImplementedError(
                f"A session runs in this process, so it cannot use {target!r}. "
                "To give it a graph, write tf.Session(graph=...)."
            )
        super().__init__(graph or get_default_graph())
        self._scopes = contextlib.ExitStack()
        self._timeout = getattr(config, "operation_timeout_in_ms", 0)
        if self._timeout or self.graph.get_collection(QUEUES):  # only a queue can make a run wait
            vars(self)["run"] = self._run_in_time

    def _run_in_time(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        with time_limit(getattr(options, "timeout_in_ms", 0) or self._timeout):
            return type(self).run(self, fetches, feed_dict, options, run_metadata)

    def close(self) -> None:
        """Let go of the variables' values, and cancel whatever is waiting for a queue."""
        for queue in () if self._closed else self.graph.get_collection(QUEUES):
            queue._state_in(self).close(cancel_pending=True)
        super().close()

    def element(self, item: Any) -> Any:
        """The tensor, variable or node that a fetch or a feed key is, or names."""
        try:
            item = self.graph.as_graph_element(item)
        except KeyError as error:
            raise ValueError(*error.args) from None
        return super().element(item)

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Session]:
        """A block in which `tensor.eval()` and `operation.run()` use this session."""
        context.sessions += (self,)
        try:
            yield self
        finally:
            self._leave()

    def _leave(self) -> None:
        """Stop being the default, though sessions that were opened later may still be."""
        sessions = list(context.sessions)
        if self in sessions:
            del sessions[-1 - sessions[::-1].index(self)]
        context.sessions = tuple(sessions)

    def __enter__(self) -> Session:
        self._scopes.enter_context(self.graph.as_default())
        return self._scopes.enter_context(self.as_default())

    def __exit__(self, *exception: object) -> None:
        self._scopes.close()
        self.close()

    @property
    def graph_def(self) -> Any:
        """A listing of the graph's nodes."""
        return self.graph.as_graph_def()

    def make_callable(self, fetches: Any, feed_list: Any = None) -> Callable[..., Any]:
        """A function from values for `feed_list` to the results of `fetches`."""
        return lambda *values: self.run(fetches, dict(zip(feed_list or (), values, strict=True)))

    def list_devices(self) -> list[SimpleNamespace]:
        """The one CPU device."""
        return list_local_devices()


def list_local_devices() -> list[SimpleNamespace]:
    """The one CPU device."""
    return [SimpleNamespace(name="/device:CPU:0", device_type="CPU")]


class InteractiveSession(Session):
    """The default session from when it is made until it is closed."""

    def __init__(self, target: str = "", graph: Any = None, config: Any = None) -> None:
        super().__init__(target, graph, config)
        if graph is not None:
            self._scopes.enter_context(graph.as_default())
        context.sessions += (self,)

    def close(self) -> None:
        """Free the variables' values, and stop being the default session."""
        self._scopes.close()
        self._leave()
        super().close()


def get_default_session() -> Session | None:
    """The session that `tensor.eval()` would use, or None."""
    return next(reversed(context.sessions), None)


class _Hints(SimpleNamespace):
    """Settings for devices, threads and profiling. None of them can change a result."""


class GPUOptions(_Hints):
    """Settings for a GPU, which change nothing here."""

    allow_growth, per_process_gpu_memory_fraction, visible_device_list = False, 0.0, ""


class OptimizerOptions(_Hints):
    """Settings for TensorFlow's graph optimizer, which change nothing here."""

    L0, L1, OFF, ON_1, ON_2 = -1, 0, -1, 1, 2


class GraphOptions(_Hints):
    """Settings for how a graph is run, which change nothing here."""

    def __init__(self, **hints: Any) -> None:
        super().__init__(**{"optimizer_options": OptimizerOptions(), **hints})


class ConfigProto(_Hints):
    """A session's settings for devices and threads, which change nothing here."""

    allow_soft_placement = log_device_placement = False
    inter_op_parallelism_threads = intra_op_parallelism_threads = 0

    def __init__(self, **hints: Any) -> None:
        parts = {"gpu_options": GPUOptions(), "graph_options": GraphOptions(), "device_count": {}}
        super().__init__(**{**parts, **hints})


class RunOptions(_Hints):
    """Settings for profiling one run, which change nothing here."""

    NO_TRACE, SOFTWARE_TRACE, HARDWARE_TRACE, FULL_TRACE = range(4)


class RunMetadata(_Hints):
    """Where TensorFlow puts a run's profile. It stays empty: `tf.explain` gives timings."""
