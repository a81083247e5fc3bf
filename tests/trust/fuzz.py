"""Run many random programs: `python -m tests.trust.fuzz --count 100000`. A seed names a program."""

import argparse
import contextlib
import random
import sys
import traceback
from collections import Counter

from . import guards, modes, programs, statements


def check_seed(seed, counts):
    """One program: eagerly against the reference, then through one mode."""
    large, longest = seed % 300 == 0, 4 if seed % 4 else 10
    program = programs.Program(random.Random(seed), programs.ALL_DTYPES, large, longest)
    counts["instructions"] += len(program.instructions)
    if program.instructions:
        mode = program.choice(list(modes.MODES))
        is_exact = program.check_mode(mode, *program.random_circumstances())
        counts[mode] += 1
        counts["rounded otherwise than eagerly"] += not is_exact
    if seed % 7 == 0:
        counts["planned walks"] += program.check_planned_walk()
    if seed % 10 == 0:
        statements.Statements(random.Random(seed)).check()
        counts["functions of Python statements"] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--guards", choices=["bytes", "before", "after"], help="shadow every run")
    parser.add_argument("--tensorflow", action="store_true", help="compare with it, not the modes")
    options = parser.parse_args()
    check, counts = check_seed, Counter()
    if options.tensorflow:
        from .peer import check_seed as check
    pages = None if options.guards == "bytes" else options.guards
    with guards.guarded(pages) if options.guards else contextlib.nullcontext():
        for seed in range(options.start, options.start + options.count):
            try:
                check(seed, counts)
            except Exception:
                counts["failures"] += 1
                print(f"seed {seed}\n{traceback.format_exc(-3)}", flush=True)
            counts["programs"] += 1
            if counts["programs"] % 1000 == 0:
                print(dict(counts), flush=True)
    print(dict(counts))
    return bool(counts["failures"])


if __name__ == "__main__":
    sys.exit(main())
