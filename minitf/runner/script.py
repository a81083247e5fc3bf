"""Running a file as `python FILE` would: its `__main__`, its encoding and its tracebacks."""

import builtins
import os
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType, TracebackType


class Script:
    declared_era = None  # Only a notebook has a way to say.

    def __init__(self, path: str) -> None:
        self.path = path
        self.folder = Path(path).resolve().parent
        self.sources = [Path(path).read_bytes()]  # As bytes, so that Python finds the encoding.

    def run(self) -> int:
        # `runpy` would take `__main__` away again while threads and exit handlers still need it.
        filename = os.path.abspath(self.path)
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main).update(
            __file__=filename,
            __builtins__=builtins,
            __loader__=SourceFileLoader("__main__", filename),
        )
        if sys.version_info < (3, 14):
            vars(main).update(__annotations__={})
        if sys.version_info < (3, 15):
            vars(main).update(__cached__=None)
        try:
            exec(compile(self.sources[0], filename, "exec", dont_inherit=True), vars(main))
        except BaseException as error:
            assert error.__traceback__
            _report_from(error.__traceback__.tb_next)
            raise  # Python itself knows the exit status of a SystemExit or a Ctrl-C.
        return 0


def _report_from(first_frame: TracebackType | None) -> None:
    """Leave the runner's frames out of the traceback that is about to be printed."""
    report = sys.excepthook
    sys.excepthook = lambda kind, error, _: report(
        kind, error.with_traceback(first_frame), first_frame
    )
