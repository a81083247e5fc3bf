"""The `minitf` command: `run` for a TensorFlow program, `course` for the examples."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from . import runner
from .course import chapters


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    if options.command == "course":
        if options.list:
            return chapters.list_chapters()
        if unknown := [name for name in options.names if name not in chapters.CHAPTERS]:
            parser.error(f"there is no chapter {unknown[0]!r}: `minitf course --list` names them")
        return chapters.run_chapters(options.names or chapters.THREE_MODELS, options.plots)

    command = options.program[1:] if options.program[:1] == ["--"] else options.program
    if not command:
        parser.error("run needs a script or a notebook")
    try:
        program = runner.read_program(command[0])
    except runner.UnreadableProgramError as error:
        parser.exit(2, f"minitf run: {error}\n")
    return runner.run(program, command[1:], options.era)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="minitf", description="A small TensorFlow for courses.")
    commands = parser.add_subparsers(dest="command", required=True)

    run = commands.add_parser(
        "run",
        help="run a TensorFlow script or notebook, unedited",
        usage="minitf run [--tf1 | --tf2] PROGRAM [ARGS ...]",
        description="Run a program that imports tensorflow. Its era is read from its source.",
    )
    era = run.add_mutually_exclusive_group()
    for number in (1, 2):
        era.add_argument(
            f"--tf{number}",
            dest="era",
            action="store_const",
            const=number,
            help=f"run it as TensorFlow {number}.x would",
        )
    run.add_argument(
        "program",
        nargs=argparse.REMAINDER,
        metavar="PROGRAM",
        help="a .py or .ipynb file; everything after it is passed to it",
    )

    course = commands.add_parser(
        "course",
        help="train the course's models and check their results",
        description="Run chapters of the course. With no name, its three models.",
    )
    course.add_argument("names", nargs="*", metavar="NAME", help="a chapter to run")
    course.add_argument("--list", action="store_true", help="name the chapters")
    course.add_argument(
        "--plots",
        type=Path,
        default=Path("minitf-plots"),
        metavar="FOLDER",
        help="where to save the plots (default: %(default)s)",
    )
    return parser


if __name__ == "__main__":
    sys.exit(main())
