"""Time minitf beside whichever of TensorFlow, PyTorch and JAX are installed.

Writes SUITE.md, SUITE.json and SUITE.png for each suite. Exits with 1 if a trial fails or two
libraries compute different numbers.
"""

import argparse
import random
import sys
import time
from pathlib import Path

from . import libraries, pages, report, worker
from .measuring import Settings
from .suites import SUITES


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)} (default: all)")
    add(
        "--only",
        action="append",
        default=[],
        metavar="TEXT",
        help="the cases with this in their name",
    )
    add("--quick", action="store_true", help="briefer timing, no torch.compile, no largest sizes")
    add("--out", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    add("--passes", type=int, default=1, metavar="N", help="take turns N times and keep the best")
    add("--seed", type=int, help="repeat an earlier run's random shapes")
    add("--library", action="append", choices=libraries.MODULES, help="time only these")
    add("--peers", type=Path, metavar="DIR", help="time only minitf, against the results in DIR")
    add(
        "--add",
        action="store_true",
        help="keep the seed and the other cases of the results in --out",
    )
    add("--pages", type=Path, metavar="DIR", help="also write each suite's short page there")
    arguments = parser.parse_args()
    arguments.suites = arguments.suites or list(SUITES)
    for suite in arguments.suites:
        if suite not in SUITES:
            parser.error(f"no suite named {suite!r}; choose from {', '.join(SUITES)}")
        if arguments.peers and not (arguments.peers / f"{suite}.json").exists():
            parser.error(f"{arguments.peers} has no {suite}.json; make it with --out")
    if arguments.passes < 1:
        parser.error("--passes must be at least 1")
    if arguments.peers and (arguments.library or arguments.seed is not None):
        parser.error("--peers takes the libraries and the seed from the saved results")
    if arguments.peers and (arguments.add or arguments.pages):
        parser.error("--add and --pages are for times taken side by side, so not with --peers")
    for library in arguments.library or []:
        if not libraries.installed(library):
            parser.error(f"{library} is not installed")
    return arguments


def entrants(suite: str, chosen: list[str] | None) -> list[str]:
    present = [library for library in SUITES[suite].LIBRARIES if libraries.installed(library)]
    if chosen:
        return [library for library in present if library in chosen]
    if suite == "steps" and set(present) != {"minitf", "NumPy"}:
        present.remove("NumPy")  # hand-written training only stands in for absent peers
    return present


def run_suite(suite: str, arguments: argparse.Namespace, seed: int) -> report.Run:
    saved = arguments.out / f"{suite}.json"
    earlier = report.Run.load(saved) if arguments.add and saved.exists() else None
    seed = earlier.seed if earlier else seed
    if arguments.peers:
        run, names = report.Run.load(arguments.peers / f"{suite}.json").peers_only(), ["minitf"]
    else:
        run, names = report.Run(suite, seed), entrants(suite, arguments.library)
    run.quick |= arguments.quick
    run.passes = arguments.passes
    settings = Settings(run.seed, arguments.quick, arguments.only)
    for library in names * arguments.passes:
        start = time.perf_counter()
        run.keep_best(worker.measure(suite, library, settings))
        run.versions |= libraries.versions(library)
        print(f"{suite}: {library} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    if earlier:
        run.take_other_cases(earlier)
    return run


def main() -> int:
    arguments = parse_arguments()
    seed = random.randrange(10**6) if arguments.seed is None else arguments.seed
    arguments.out.mkdir(parents=True, exist_ok=True)
    failed = False
    for suite in arguments.suites:
        run = run_suite(suite, arguments, seed)
        if not run.measurements:
            print(f"{suite}: no case to time", file=sys.stderr)
            continue
        report.write(run, arguments.out)
        if arguments.pages and any(row.rival for row in report.rows(run)):
            pages.write(run, arguments.pages)
        print(report.markdown(run, every_time=not report.rows(run)))
        failed |= bool(report.problems(run))
    print(f"Tables, charts and JSON are in {arguments.out}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
