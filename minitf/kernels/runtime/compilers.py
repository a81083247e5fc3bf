"""Compiling many kernels at once. Numba holds Python's global lock, so that takes processes.

A helper process only fills the cache on disk. If one fails, is slow to start or has other sources,
the kernel is simply still missing when it is wanted, and is compiled then.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

_HOME = str(Path(__file__).resolve().parents[3])
_SERVE = f"""
import gc, sys
gc.disable()
sys.path.insert(0, sys.argv[1])
from {__package__} import compilers, jit
compilers.serve()
"""


class _Helper(threading.Thread):
    """A process, and the thread that hands it a job whenever it reports that it is free."""

    def __init__(self, work: Callable[..., Any], waiting: deque[tuple[Any, ...]]) -> None:
        super().__init__(daemon=True)
        self.work, self.waiting = work, waiting
        self.has_begun = False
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

        with contextlib.suppress(Exception), self.process:
            while self.process.stdout.readline() and (job := _next(self.waiting)):
                self.has_begun = True
                self.process.stdin.write(cloudpickle.dumps((self.work, job)))
                self.process.stdin.flush()
            self.process.kill()  # a tidy exit from Python would take longer than a kernel does


def share(work: Callable[..., Any], jobs: Sequence[tuple[Any, ...]], helpers: int) -> None:
    """Call `work(*job)` for each job, here or in one of so many other processes."""
    waiting = deque(jobs)
    started: list[_Helper] = []
    try:
        with contextlib.suppress(OSError):
            for _ in range(helpers):
                started.append(_Helper(work, waiting))
        while job := _next(waiting):
            work(*job)
        for helper in started:
            if helper.has_begun:
                helper.join()
    finally:
        for helper in started:
            helper.process.kill()
            helper.join()


def _next(waiting: deque[tuple[Any, ...]]) -> tuple[Any, ...] | None:
    try:
        return waiting.popleft()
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
        work, job = _Unpickler(sys.stdin.buffer).load()
        work(*job)
