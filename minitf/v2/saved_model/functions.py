"""A loaded function has no Python body, only the traces that were saved. A call picks one."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from ...base import shapes
from ...base.help import documented
from ...base.shapes import TensorSpec
from ...core.arguments import (
    Arguments,
    Specs,
    arrays_as_tensors,
    data_in,
    kinds_of,
    spec_of,
    with_data,
)
from ...core.tensor import Tensor
from ...core.trace import Trace
from ...ops.size_arithmetic import ensure_shape
from ..concrete_function import ConcreteFunction, fitted
from ..function import Function


class NoMatch(ValueError, TypeError):
    """TensorFlow raises the one for some calls that fit no trace, and the other for the rest."""


class SavedTrace(NamedTuple):
    arguments: Arguments  # with a TensorSpec for each tensor
    results: Any  # likewise
    trace: Trace  # from those tensors to these, as flat lists

    @property
    def specs(self) -> Specs:
        return tuple(x.spec for x in self.trace.graph.parameters)


def _data_of(arguments: Arguments) -> list[Any]:
    return data_in(list(arguments.values()))


def _covers(wide: Any, narrow: Any) -> bool:
    return shapes.common(wide.shape, narrow.shape) == wide.shape


def _checked(x: Any, spec: Any) -> Any:
    """A size that only a run will tell must still be the one that the trace relies on."""
    is_open = isinstance(x, Tensor) and not _covers(spec, x.spec)
    return ensure_shape(x, spec.shape) if is_open else x


class LoadedFunction(Function):
    """A function of a loaded object. It takes arguments like those that it was traced with."""

    def __init__(self, name: str, signature: inspect.Signature, saved: list[SavedTrace]) -> None:
        def body(*args: Any, **kwargs: Any) -> Any:
            chosen, arguments = self._choose(self._named(args, kwargs))
            return with_data({"": chosen.results}, chosen.trace(*_data_of(arguments)))[""]

        vars(body)["__signature__"] = signature
        super().__init__(documented(body, name, self.__doc__), autograph=False)
        self._saved = saved

    def _named(self, args: Sequence[Any], kwargs: Arguments) -> Arguments:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.arguments

    def _choose(self, arguments: Arguments) -> tuple[SavedTrace, Arguments]:
        """The trace that fits with the least conversion and the most known sizes."""
        as_given = {name: arrays_as_tensors(x) for name, x in arguments.items()}
        kinds, specs = kinds_of(as_given), tuple(map(spec_of, _data_of(as_given)))

        def distance(saved: SavedTrace) -> tuple[Any, ...]:
            return (
                kinds_of(saved.arguments) != kinds,
                [x.dtype for x in saved.specs] != [x.dtype for x in specs],
                not all(map(_covers, saved.specs, specs)),
                [x.shape is None for x in saved.specs].count(True),
                sum((x.shape or ()).count(None) for x in saved.specs),
            )

        for saved in sorted(self._saved, key=distance):
            with contextlib.suppress(TypeError):
                return saved, {
                    name: fitted(x, saved.arguments[name], name) for name, x in arguments.items()
                }
        options = "".join(f"\n  {saved.arguments}" for saved in self._saved)
        raise NoMatch(
            f"No trace of {self._name} was saved for the arguments {dict(as_given)!r:.300}. It has"
            f"{options and ' these:' or ' none.'}{options}\nBefore saving, call it with such "
            "arguments, or give it an input_signature."
        )

    def _bind(self, args: Sequence[Any], kwargs: Arguments) -> Arguments:
        self._call_count += 1
        saved, arguments = self._choose(self._named(args, kwargs))
        return with_data(arguments, map(_checked, _data_of(arguments), saved.specs))

    def _specs_for(self, arguments: Arguments, kinds: Hashable, data: list[Any]) -> Specs:
        return self._choose(arguments)[0].specs

    def _warn_of_retracing(self, arguments: Arguments) -> None:
        """There are only as many traces as were saved."""

    def concrete_functions(self) -> list[ConcreteFunction]:
        """One for each saved trace."""
        every = [saved.arguments for saved in self._saved]
        return [self._trace_for(x, _data_of(x))[1].concrete for x in every]

    def get_concrete_function(self, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """The trace for these arguments. If it has only one, they may be left out."""
        if not args and not kwargs and len(self._saved) == 1:
            return self.concrete_functions()[0]
        return super().get_concrete_function(*args, **kwargs)

    def only_trace(self) -> Any:
        return self.concrete_functions()[0] if self._saved else self

    def __deepcopy__(self, memo: Any) -> LoadedFunction:
        raise TypeError("A loaded function cannot be copied: load the saved model again")


class Outputs(dict[str, Any]):
    """A signature's results. Keras 2 named them after their layers, and those names work too."""

    aliases: dict[str, str] = {}

    def __missing__(self, name: str) -> Any:
        if name not in self.aliases:
            raise KeyError(name)
        return self[self.aliases[name]]


class Signature(ConcreteFunction):
    """A loaded signature: it takes tensors by keyword, and returns a dict of tensors."""

    def __init__(self, key: str, trace: Trace, names: dict[str, Any]) -> None:
        inputs, outputs = names["inputs"], names["outputs"]
        pairs = zip(inputs, trace.graph.parameters, strict=True)
        self._specs = {name: TensorSpec.from_tensor(x, name) for name, x in pairs}
        function = Function(documented(lambda **inputs: None, key, None), autograph=False)
        order = sorted(inputs)  # in which a dict is flattened

        def body(*tensors: Tensor) -> dict[str, Tensor]:
            given = dict(zip(order, tensors))
            return dict(zip(outputs, trace(*[given[name] for name in inputs]), strict=True))

        specs = [spec_of(self._specs[name]) for name in order]
        super().__init__(function, Trace(body, specs, names=order), {"inputs": self._specs})
        self.input_names = order
        self.input_aliases = dict(names["input_aliases"])
        self.output_aliases = dict(names["output_aliases"])
        self.structured_outputs = {
            name: TensorSpec.from_tensor(x, name) for name, x in self.trace.returned.items()
        }

    def __call__(self, /, *args: Any, **kwargs: Any) -> Outputs:
        given = dict(zip(self._specs, args))
        given |= {self.input_aliases.get(name, name): x for name, x in kwargs.items()}
        if given.keys() != self._specs.keys() or len(given) != len(args) + len(kwargs):
            raise TypeError(
                f"The signature {self.name!r} takes the keywords {list(self._specs)}, but was "
                f"given {len(args)} arguments by position and {list(kwargs)}"
            )
        tensors = [
            _checked(fitted(given[name], self._specs[name], f"{self.name}({name})"), x.spec)
            for name, x in zip(self.input_names, self.inputs)
        ]
        outputs = Outputs(self.trace(*tensors))
        outputs.aliases = self.output_aliases
        return outputs

    @property
    def structured_input_signature(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """No arguments by position, and a TensorSpec for each keyword."""
        return (), dict(self._specs)
