"""One library's share of one suite, run in a fresh process."""

import json
import os
import subprocess
import sys
import tempfile
import traceback
from dataclasses import asdict
from pathlib import Path

from .measuring import Measurement, Result, Settings
from .suites import SUITES


def measure(suite: str, library: str, settings: Settings) -> list[Measurement]:
    """Start a worker and collect its measurements, keeping those made before any crash."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "measurements.jsonl")
        output.touch()
        worker = subprocess.run(
            [sys.executable, "-m", __name__, suite, library, json.dumps(asdict(settings)), output],
            cwd=Path(__file__).parents[1],
            env={"TF_CPP_MIN_LOG_LEVEL": "2", **os.environ, "KERAS_HOME": folder},
        )
        measurements = [
            Measurement(**json.loads(line)) for line in output.read_text("utf-8").splitlines()
        ]
    if worker.returncode:
        error = f"the worker stopped with exit code {worker.returncode}"
        measurements.append(Measurement(library=library, case=suite, mode="", error=error))
    return measurements


def work(suite: str, library: str, settings: Settings, output: Path) -> None:
    with output.open("a", buffering=1, encoding="utf-8") as lines:
        for trial in SUITES[suite].trials(library, settings):
            if not settings.includes(trial.case):
                continue
            try:
                result = trial.run()
            except Exception as error:  # reported in the table; the other trials still count
                traceback.print_exc()
                result = Result(error=f"{type(error).__name__}: {error}".splitlines()[0])
            labels = {"case": trial.case, "mode": trial.mode, "against": trial.against}
            print(json.dumps({"library": library, **labels, **asdict(result)}), file=lines)


if __name__ == "__main__":
    work(sys.argv[1], sys.argv[2], Settings(**json.loads(sys.argv[3])), Path(sys.argv[4]))
