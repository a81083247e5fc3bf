"""Programs in a process of their own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]


def start(program, folder=ROOT, **variables):
    """An environment variable that is given as None is removed."""
    environment = {name: str(x) for name, x in (os.environ | variables).items() if x is not None}
    command = [sys.executable, "-c", textwrap.dedent(program)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes)


def output_of(process):
    """What it printed. It must end well, and say nothing else."""
    try:
        output, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, ""), errors
    return output.strip()


def run(program, folder=ROOT, **variables):
    return output_of(start(program, folder, **variables))
