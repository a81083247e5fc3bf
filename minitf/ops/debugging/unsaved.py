"""What stands in a saved 1.x graph for a node that ran Python code, so that the rest is usable."""

from typing import NoReturn

from ...base.errors import InvalidArgumentError, UnimplementedError
from ...compiler.ir import Op, Spec


def _results(what: str, results: tuple[Spec, ...]) -> tuple[Spec, ...]:
    if not all(isinstance(spec, Spec) for spec in results):
        raise InvalidArgumentError("its results must be given as specs")
    return tuple(results)


def _refuse(what: str, results: tuple[Spec, ...]) -> NoReturn:
    raise UnimplementedError(
        f"This run needs {what}, which ran Python code in the program that saved this graph. "
        "Feed its results, replace them through `input_map`, or build the graph from that code."
    )


UNSAVED = Op("Unsaved", _results, _refuse, effect=True)
