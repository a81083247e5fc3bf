"""`tf.py_function`: a node that calls a Python function, eagerly, each time that it runs.

Besides its results the node has a last output, the tape of that call. The gradient is a node that
walks the tape, so the function is not called again.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base import dtypes, nest
from ...base.errors import InvalidArgumentError, OutOfRangeError, UnimplementedError
from ...base.shapes import TensorSpec
from ...compiler.ir import VARIANT, Node, Op, Spec
from ...compiler.lists import boxed
from ...core.apply import apply
from ...core.autodiff import backpropagate, carries_gradient
from ...core.context import context
from ...core.convert import as_tensor, convert_to_tensor
from ...core.tape import GradientTape
from ...core.tensor import Tensor, wrap


class PythonFunction:
    is_differentiated = False

    def __init__(self, function: Callable[..., Any], kinds: Any) -> None:
        self._function = function
        self._is_listed = isinstance(kinds, list | tuple)
        kinds = [x.dtype if isinstance(x, TensorSpec) else x for x in nest.flatten(kinds)]
        self.specs = [Spec(dtypes.as_dtype(kind), None) for kind in kinds]

    def __repr__(self) -> str:
        return getattr(self._function, "__name__", "a Python function")

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        try:
            returned = self._function(*inputs)
        except StopIteration:
            raise OutOfRangeError(
                "A Python function that ran as an op has no more values"
            ) from None
        count = len(self.specs)
        is_many = isinstance(returned, list | tuple) and (
            count != 1 or len(returned) == 1 and self._is_listed
        )
        results = list(returned) if is_many else [returned]
        if count and len(results) != count:
            raise InvalidArgumentError(
                f"The function gave {len(results)} values, but Tout has {count}"
            )
        return [convert_to_tensor(x, spec.dtype) for x, spec in zip(results, self.specs)]


def _tensors(specs: Sequence[Spec], arrays: Sequence[np.ndarray]) -> list[Tensor]:
    return [wrap(spec.dtype, array) for spec, array in zip(specs, arrays)]


def _call(*arrays: np.ndarray, function: PythonFunction, given: Sequence[Spec]) -> tuple[Any, ...]:
    inputs = _tensors(given, arrays)
    tape = GradientTape(watch_accessed_variables=False)
    tape.watch([x for x in inputs if carries_gradient(x.spec)])
    # A node that is replayed eagerly may be on a tape that has yet to ask for its gradient.
    is_taped = function.is_differentiated or context.replaying is not None
    with context.using(graph=None, tapes=(tape,) * is_taped, replaying=None):
        results = function(*inputs)
    return *[x.array for x in results], boxed((tape, inputs, results))


def _walk(box: np.ndarray, *seeds: np.ndarray, seeded: Sequence[int], wanted: Any) -> Any:
    tape, inputs, results = box.item()
    targets = [results[position] for position in seeded]
    sources = [inputs[position] for position, _ in wanted]
    with context.using(graph=None, tapes=(), replaying=None):
        weights = _tensors([x.spec for x in targets], seeds)
        shares = zip(backpropagate(tape.nodes, targets, sources, weights), sources)
        return tuple(np.zeros_like(x.array) if g is None else as_tensor(g).array for g, x in shares)


def _gradient(node: Node, gradients: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
    node.attrs["function"].is_differentiated = True
    seeds = {position: g for position, g in enumerate(gradients[:-1]) if g is not None}
    specs = {n: x.spec for n, x in enumerate(node.inputs) if wanted[n] and x.dtype.is_floating}
    attrs: dict[str, Any] = {"seeded": tuple(seeds), "wanted": tuple(specs.items())}
    shares = apply(_GRADIENT, node.outputs[-1], *seeds.values(), **attrs) if specs else ()
    return list(map(dict(zip(specs, shares)).get, range(len(wanted))))


def _refuse(*arguments: object) -> list[Any]:
    raise UnimplementedError("A py_function has no second derivative. Write it with TensorFlow ops")


_PY_FUNCTION = Op(
    "EagerPyFunc",
    infer=lambda *inputs, function, given: (*function.specs, VARIANT),
    python=_call,
    gradient=_gradient,
    effect=True,
)
_GRADIENT = Op(
    "EagerPyFuncGrad",
    infer=lambda *inputs, seeded, wanted: tuple(spec for _, spec in wanted),
    python=_walk,
    gradient=_refuse,
    effect=True,
)


def add_node(function: PythonFunction, inputs: Sequence[Tensor], name: str | None) -> list[Tensor]:
    given = tuple(x.spec for x in inputs)
    return list(apply(_PY_FUNCTION, *inputs, function=function, given=given, name=name)[:-1])
