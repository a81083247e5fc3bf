"""Compiling many kernels at once. Numba holds Python's global lock, so that takes processes.

A helper process only fills the cache on disk. If one fails, is slow to start or has other sources,
the kernel is simply still missing when it is wanted, and is compiled then.
"""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

PATIENCE = 5  # seconds without work, after which a helper ends
MOMENT = 0.005

Job = tuple[Callable[..., Any], tuple[Any, ...]]

_HOME = str(Path(__file__).resolve().parents[3])
_SERVE = f"""
import gc, sys
gc.disable()
sys.path.insert(0, sys.argv[1])
from {__package__} import compilers, jit
compilers.serve()
"""

_waiting: deque[Job] = deque()


class _Helper(threading.Thread):
    """A process, and the thread that hands it a job whenever it reports that it is free."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.is_busy = False
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVE, _HOME],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # NumPy's idle threads would spin
        )
        self.start()

    def run(self) -> None:
        import cloudpickle  # for formulas, which are often lambdas

        with contextlib.suppress(Exception), self.process, contextlib.ExitStack() as at_the_end:
            at_the_end.callback(self.process.kill)  # a tidy exit would take longer than a kernel
            while self.process.stdout.readline() and (job := self._next_job()):
                self.process.stdin.write(cloudpickle.dumps(job))
                self.process.stdin.flush()

    def _next_job(self) -> Job | None:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and self.process.poll() is None:
            self.is_busy = bool(_waiting)
            if self.is_busy and (job := _next()):
                return job
            time.sleep(MOMENT)
        return None


def _helpers() -> list[_Helper]:
    return [thread for thread in threading.enumerate() if type(thread) is _Helper]


def hire(count: int) -> None:
    """See that there are so many helpers. One takes half a second to be ready."""
    with contextlib.suppress(OSError, RuntimeError):  # no more processes, or no more threads
        for _ in range(0 if hasattr(sys, "frozen") else count - len(_helpers())):
            _Helper()


@atexit.register
def _dismiss() -> None:
    for helper in _helpers():
        helper.process.kill()
        helper.join()


def share(jobs: Iterable[Job]) -> None:
    """Do each job, here or in a helper."""
    _waiting.extend(jobs)
    try:
        while job := _next():
            job[0](*job[1])
        while any(helper.is_busy for helper in _helpers()):
            time.sleep(MOMENT)
    finally:
        _waiting.clear()


def _next() -> Job | None:
    try:
        return _waiting.popleft()
    except IndexError:
        return None


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] not in (*sys.modules, "cloudpickle"):
            raise ImportError(f"{module} is the program's own, and to import it would run it")
        return super().find_class(module, name)


def serve() -> None:
    """The main program of a helper. It ends with an error when its input is closed."""
    while True:
        print(flush=True)
        work, arguments = _Unpickler(sys.stdin.buffer).load()
        work(*arguments)
