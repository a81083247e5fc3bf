"""What `apply` does depends on this thread's context: the graph being built, the open tapes."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from types import FrameType, TracebackType
from typing import Any

from ..compiler.ir import Node, Source

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_OURS = tuple(PACKAGE + name for name in os.listdir(PACKAGE) if name != "examples") + (
    contextlib.__file__,
)


class Context(threading.local):
    # These class attributes are what a thread sees until it sets its own.
    graph: Any = None
    graph_is_chosen = False  # whether a block has set it, even to None, so that no default applies
    tapes: tuple[Any, ...] = ()
    differentiating: Node | None = None
    replaying: Node | None = None
    sessions: tuple[Any, ...] = ()  # the last is the default
    variables_made = 0
    disconnection: tuple[int, str] = (0, "")  # the last source left without a gradient, and why

    @contextlib.contextmanager
    def using(self, **settings: Any) -> Iterator[None]:
        """A `with` block in which these attributes have other values."""
        if "graph" in settings:
            settings["graph_is_chosen"] = True
        before = {name: vars(self)[name] for name in settings if name in vars(self)}
        vars(self).update(settings)
        try:
            yield
        finally:
            for name in settings:
                vars(self).pop(name, None)
            vars(self).update(before)


context = Context()


def set_default_graph(graph: Any) -> None:
    """Where every thread's ops go, outside any block that chooses: a graph, or None for eager."""
    Context.graph = graph


def executing_eagerly() -> bool:
    """Whether ops compute at once. They do not inside a `tf.function` or a 1.x graph."""
    return context.graph is None


def outermost_graph() -> Any:
    """The graph that a session will run, or None if whatever is being traced will run eagerly."""
    graph = context.graph
    while graph is not None and graph.is_function:
        graph = graph.parent
    return graph


def init_scope() -> contextlib.AbstractContextManager[None]:
    """Step out of any function being traced, and out of sight of any tape."""
    return context.using(graph=outermost_graph(), tapes=())


def is_our_file(path: str) -> bool:
    return path.startswith(_OURS)


def is_ours(frame: FrameType) -> bool:
    return is_our_file(frame.f_code.co_filename)


def without_our_frames(error: BaseException, keep_last: bool = False) -> BaseException:
    """The error with only the user's frames in its traceback, which ours would bury. With
    `keep_last`, ours that follow the last of theirs stay, to show where it was raised."""
    entries: list[TracebackType] = []
    entry = error.__traceback__
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    for old in reversed(entries):
        keep_last = keep_last and is_ours(old.tb_frame)
        if keep_last or not is_ours(old.tb_frame):
            entry = TracebackType(entry, old.tb_frame, old.tb_lasti, old.tb_lineno)
    return error.with_traceback(entry)


def user_source() -> Source:
    """The line of the user's program that is running, or whose gradient is being taken."""
    forward = context.differentiating
    if forward is not None and forward.source:
        return forward.source._replace(gradient_of=forward.op.name)
    if context.replaying is not None and context.replaying.source:
        return context.replaying.source
    frame = sys._getframe(1)
    while frame.f_back and is_ours(frame):
        frame = frame.f_back
    return Source(frame.f_code.co_filename, frame.f_lineno, forward.op.name if forward else None)
