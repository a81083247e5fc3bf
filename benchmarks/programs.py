"""Run the public course programs of programs.tsv under `minitf run`, and count those that finish.

    python -m benchmarks.programs CHECKOUTS [--match TEXT] [--seconds N]

CHECKOUTS is a folder of your own clones of the listed GitHub repositories, each as OWNER/NAME.
They are other people's code, they write files, and some download data: use a sandbox.
"""

import argparse
import csv
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

LIST = Path(__file__).with_suffix(".tsv")


def outcome(program: Path, seconds: float) -> tuple[str, str]:
    """How it ended, and why. The era is left for the runner to find, as a user would leave it."""
    if not program.is_file():
        return "absent", ""
    command = [sys.executable, "-m", "minitf", "run", program.name]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    environment = os.environ | {"MPLBACKEND": "Agg"}
    try:
        done = subprocess.run(
            command, cwd=program.parent, env=environment, timeout=seconds, **pipes
        )
    except subprocess.TimeoutExpired:
        return "unfinished", ""
    last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return ("failed", last_line) if done.returncode else ("finished", "")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--match", default="", help="only those with this in OWNER/NAME/PATH")
    parser.add_argument("--seconds", type=float, default=600, help="the limit for each")
    options = parser.parse_args(argv)
    counts: Counter[str] = Counter()
    for row in csv.DictReader(LIST.read_text(encoding="utf-8").splitlines(), delimiter="\t"):
        if options.match in (name := f"{row['repo']}/{row['path']}"):
            start = time.perf_counter()
            end, reason = outcome(options.checkouts / name, options.seconds)
            counts[end] += 1
            seconds = f"{time.perf_counter() - start:.1f} s"
            print(end, seconds, row["era"], name, ascii(reason)[1:-1], sep="\t", flush=True)
    print(f"Of {counts.total()}:", ", ".join(f"{n} {end}" for end, n in counts.most_common()))


if __name__ == "__main__":
    main()
