"""A concrete function is one trace of a `tf.function`, with the signature that it was made for."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from ..base import nest
from ..base.errors import DTypeError
from ..base.shapes import TensorSpec
from ..compiler.ir import as_tuple
from ..core.apply import apply
from ..core.arguments import Arguments, data_in, is_data, kind_of, with_data
from ..core.context import context
from ..core.convert import as_tensor
from ..core.function import Function
from ..core.graph import Graph
from ..core.primitives import CONST
from ..core.tensor import Tensor
from ..core.trace import Trace
from ..core.variable import Variable
from ..ops.shape import identity


class ConcreteFunction:
    """One trace of a function. It takes tensors that fit its signature, and Python arguments only
    as they were when it was traced, so those may be left out."""

    def __init__(self, function: Function, trace: Trace, arguments: Arguments) -> None:
        self.function = function
        self.trace = trace
        self.arguments = with_data(arguments, trace.graph.parameters)
        self._kinds = {id(x): kind_of(x) for x in nest.flatten(self.arguments, True)}
        self.name = function._name
        self.structured_outputs = trace.returned
        self.variables = tuple(x for x in trace.captures if x.is_variable)
        self.trainable_variables = tuple(x for x in self.variables if x.trainable)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        parameters = self.trace.graph.parameters
        if not kwargs and len(args) == len(parameters) and all(map(is_data, args)):
            given = with_data(self.arguments, fitted(list(args), parameters, self.name))
        else:
            given = self.function._signature.bind_partial(*args, **kwargs).arguments
        arguments = {}
        for name, declared in self.arguments.items():
            value = given.get(name, self.function._signature.parameters[name].default)
            if name not in given and not data_in(declared):
                value = declared
            elif value is inspect.Parameter.empty:
                raise TypeError(f"{self.name}() is missing its argument {name!r}")
            arguments[name] = fitted(value, declared, f"{self.name}({name})", self._kinds)
        tensors = data_in(list(arguments.values()))
        pairs = zip(nest.flatten(arguments, True), nest.flatten(self.arguments, True))
        if any(isinstance(old, Variable) and new is not old for new, old in pairs):
            # Each variable has a trace of its own, since an optimizer keeps its slots by variable.
            return self.function._trace_for(with_data(arguments, parameters), parameters)[1](
                *tensors
            )
        return self.trace(*tensors)

    @functools.cached_property
    def _shown(self) -> Trace:
        """The trace as TensorFlow would show it, with a node for each constant and each result."""
        graph = self.trace.graph

        def again(*parameters: Tensor) -> list[Tensor]:
            values = dict(zip(map(id, graph.parameters), parameters))
            for node in graph.nodes[len(parameters) :]:
                inputs = [values.get(id(x), x) for x in node.inputs]
                for place, x in enumerate(inputs if node.op is not CONST else ()):
                    if x.is_constant:
                        label = "xy"[place] if len(inputs) == 2 else place
                        inputs[place] = apply(CONST, x, name=f"{node.name}/{label}/")
                attrs = {key: values.get(id(x), x) for key, x in node.attrs.items()}
                results = apply(node.op, *inputs, name=node.name, **attrs)
                values.update(zip(map(id, node.outputs), as_tuple(results)))
            return [identity(values.get(id(x), x)) for x in self.trace.outputs]

        with context.using(graph=graph.parent):
            inputs = graph.parameters
            return Trace(again, [x.spec for x in inputs], None, [x.op.name for x in inputs])

    @property
    def graph(self) -> Graph:
        """Its nodes, to look at."""
        return self._shown.graph

    @property
    def inputs(self) -> list[Tensor]:
        """The placeholders of its graph."""
        return self._shown.graph.parameters

    @property
    def outputs(self) -> list[Tensor]:
        """The tensors of its graph that it returns."""
        return self._shown.outputs

    @property
    def inference_fn(self) -> ConcreteFunction:
        """Itself, since a call has no layer of Python to leave out."""
        return self

    @property
    def function_def(self) -> SimpleNamespace:
        """Its `signature`: its name, and the names and types of its inputs and outputs.

        A variable is an input too: in its place if it is an argument, and else at the end.
        """
        leaves = [(name, x) for name, v in self.arguments.items() for x in nest.flatten(v, True)]
        names = {id(x): name for name, x in leaves}

        def listed(x: Any) -> SimpleNamespace:
            name = names.get(id(x), x.name.removesuffix(":0")) if x.is_variable else x.op.name
            return SimpleNamespace(name=name.lower(), type=x.dtype)

        given = [x for _, x in leaves if isinstance(x, Tensor | Variable)]
        inputs, outputs = (
            list(map(listed, ends))
            for ends in (nest.unique([*given, *self.variables]), self.outputs)
        )
        signature = SimpleNamespace(name=self.name, input_arg=inputs, output_arg=outputs)
        return SimpleNamespace(signature=signature)

    @property
    def structured_input_signature(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Its arguments by position and by keyword, with a TensorSpec for each tensor."""
        named = {name: _as_specs(x, name) for name, x in self.arguments.items()}
        bound = inspect.BoundArguments(self.function._signature, named)
        return bound.args, bound.kwargs

    @property
    def function_type(self) -> FunctionType:
        """What it takes, returns and captures, to print."""
        return FunctionType(self)

    def __str__(self) -> str:
        return f"ConcreteFunction {self.function_type}"

    def __repr__(self) -> str:
        return f"<ConcreteFunction {self.function_type!r}>"


class FunctionType:
    """The signature of a concrete function."""

    def __init__(self, concrete: ConcreteFunction) -> None:
        self._parameters = concrete.function._signature.parameters
        self._inputs = {name: describe(x) for name, x in concrete.arguments.items()}
        self._output = describe(concrete.structured_outputs).replace("Literal[None]", "None")
        self._captures = [f"{x.name}: {describe(x)}" for x in concrete.variables]

    def __str__(self) -> str:
        inputs = [f"{n} ({self._parameters[n].kind.name}): {x}" for n, x in self._inputs.items()]
        parts = {
            "Input Parameters": inputs,
            "Output Type": [self._output],
            "Captures": self._captures,
        }
        return "\n".join("\n  ".join([f"{title}:", *(x or ["None"])]) for title, x in parts.items())

    def __repr__(self) -> str:
        inputs = ", ".join(f"{name}: {kind}" for name, kind in self._inputs.items())
        return f"({inputs}) -> {self._output}"


def _as_specs(value: Any, name: str | None = None) -> Any:
    return nest.map_structure(
        lambda x: TensorSpec.from_tensor(x, name) if isinstance(x, Tensor) else x, value
    )


def describe(value: Any) -> str:
    """The kind of an argument or a result, as a signature shows it."""
    if isinstance(value, Tensor):
        return repr(TensorSpec.from_tensor(value))
    if isinstance(value, Variable):
        return f"VariableSpec(shape={value.shape}, dtype={value.dtype!r})"
    if isinstance(value, Mapping):
        return f"Dict[{', '.join(f'[{key!r}, {describe(x)}]' for key, x in value.items())}]"
    if nest.is_nested(value):
        return f"{type(value).__name__.title()}[{', '.join(map(describe, value))}]"
    if isinstance(value, nest.Composite):
        return f"{type(value).__name__}[{describe(nest.flatten(value, True))}]"
    return f"Literal[{value!r}]"


def fitted(value: Any, declared: Any, where: str, kinds: Mapping[int, Any] = {}) -> Any:
    """An argument as the tensors that a signature asks for; a TypeError if it does not fit.

    `kinds` has, by id, what the signature's Python values were when it was made.
    """
    if isinstance(declared, Tensor | TensorSpec):
        try:
            tensor = value if isinstance(value, TensorSpec) else as_tensor(value, declared.dtype)
        except (TypeError, ValueError):
            tensor = None
        if isinstance(tensor, Tensor | TensorSpec) and _fits(tensor, declared):
            return tensor
    elif isinstance(declared, Mapping):
        if isinstance(value, Mapping) and value.keys() == declared.keys():
            return {key: fitted(value[key], declared[key], where, kinds) for key in value}
    elif nest.is_nested(declared):
        if nest.is_nested(value) and len(value) == len(declared):
            parts = [fitted(x, spec, where, kinds) for x, spec in zip(value, declared)]
            return type(declared)(*parts) if hasattr(declared, "_fields") else type(declared)(parts)
    elif isinstance(declared, nest.Composite):
        if declared._accepts(value):
            parts = fitted(value._components(), declared._components(), where, kinds)
            return (
                value if value._static() == declared._static() else declared._with_components(parts)
            )
    elif isinstance(declared, Variable):
        if isinstance(value, Variable) and value.spec is declared.spec:
            return value
    elif kind_of(value) == kinds.get(id(declared), kind_of(declared)):
        return value
    wanted = declared if isinstance(declared, TensorSpec) else describe(declared)
    raise DTypeError(f"{where}: {value!r:.80} does not fit the signature {wanted}")


def _fits(tensor: Tensor | TensorSpec, declared: Tensor | TensorSpec) -> bool:
    return tensor.dtype is declared.dtype and declared.shape.is_compatible_with(tensor.shape)
