"""Course scripts that say `import tensorflow`, from command to exit, with their peak memory.

The digits are made up, with MNIST's sizes, and are passed by path: Keras would replace a cached
file whose checksum it does not know with a download.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..measuring import Result, Settings, Trial

LIBRARIES = ["minitf", "TensorFlow"]
# The scripts print their results last; the two libraries shuffle the digits differently.
TOLERANCE = 0.02
SCRIPTS = Path(__file__).parents[1] / "scripts"
CASES = {"17-point line": "line.py", "softmax on digits": "softmax.py", "first fit": "first_fit.py"}


def save_digits(path: Path) -> None:
    """Random dots, a fifth of the pixels, whose odds vary a little from class to class."""
    rng = np.random.default_rng(0)
    odds = rng.integers(26, 76, (10, 28, 28), np.uint8)
    arrays: dict[str, Any] = {}
    for part, count in ("train", 60_000), ("test", 10_000):
        y = arrays[f"y_{part}"] = rng.integers(10, size=count, dtype=np.uint8)
        dots = rng.integers(0, 256, (count, 28, 28), np.uint8) < odds[y]
        arrays[f"x_{part}"] = dots * np.uint8(255)
    np.savez(path, **arrays)


def run_once(command: list[str], cache: Path) -> Result:
    environment = {**os.environ, "MPLBACKEND": "Agg", "MINITF_CACHE_DIR": str(cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed library has its bytecode
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(command, env=environment, stdout=output, stderr=errors) as child:
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"the script failed: {errors.read().splitlines()[-1:]}")
        results = [[float(word)] for word in output.readlines()[-1].split()[1::2]]
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Result(seconds, results, peak_bytes=peak_bytes)


def run_script(library: str, script: str, warm: bool) -> Result:
    runner = ["-m", "minitf", "run"] if library == "minitf" else []
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, *runner, str(SCRIPTS / script)]
        if script == "softmax.py":
            digits = Path(folder, "digits.npz")
            # Elsewhere, because a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(save_digits, digits).result()
            command.append(str(digits))
        runs = [run_once(command, Path(folder, "cache")) for _ in range(2 if warm else 1)]
    return min(runs, key=lambda run: run.seconds)


def trials(library: str, settings: Settings) -> Iterator[Trial]:
    modes = {"warm cache": True, "empty cache": False} if library == "minitf" else {"": True}
    for case, script in CASES.items():
        for mode, warm in modes.items():
            yield Trial(case, mode, partial(run_script, library, script, warm))
