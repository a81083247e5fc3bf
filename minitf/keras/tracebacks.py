"""A mistake's traceback shows the user's frames. Keras's own would only bury them."""

from types import TracebackType

from ..core.context import is_ours


def shortened(error: BaseException) -> BaseException:
    kept, entry = [], error.__traceback__
    while entry is not None:
        if not is_ours(entry.tb_frame):
            kept.append(entry)
        entry = entry.tb_next
    for old in reversed(kept):
        entry = TracebackType(entry, old.tb_frame, old.tb_lasti, old.tb_lineno)
    return error.with_traceback(entry)
