"""From an object to its description: the objects within it, their traces, and their variables."""

from __future__ import annotations

import dataclasses
import os
import types
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...base import nest
from ...base.shapes import TensorSpec
from ...core.arguments import data_in
from ...core.context import context, init_scope
from ...core.tensor import Tensor
from ...core.trace import Trace
from ...core.variable import Variable
from ...ops.array.composites import Described
from ...ops.random.seeds import OpState
from ..concrete_function import ConcreteFunction
from ..function import Function
from ..module import Trackable
from ..train.checkpoint import Checkpoint
from ..train.objects import survey
from . import folder
from .encoding import Encoder, Json, Unsavable, spec_to_json

DEFAULT_SERVING_SIGNATURE_DEF_KEY = "serving_default"
DEFAULT_FUNCTION = "_default_save_signature"  # the part that serves, if no signature is given


@dataclasses.dataclass
class SaveOptions:
    """Options for `save`. Custom gradients are always saved, and the others are about devices
    and TensorFlow's own files, so none changes anything."""

    namespace_whitelist: Any = None
    save_debug_info: bool = False
    function_aliases: Any = None
    experimental_io_device: Any = None
    experimental_variable_policy: Any = None
    experimental_custom_gradients: bool = True


def save(
    obj: Trackable,
    export_dir: folder.Folder,
    signatures: Any = None,
    options: SaveOptions | None = None,
) -> None:
    """Save an object's variables and the traces of its `tf.function`s, for `load` to rebuild.

    A function needs an `input_signature`, or to have been called. `signatures` is a concrete
    function, or a dict of them, to be called with keywords and to return a dict of tensors.

    >>> import tempfile
    >>> module = tf.Module()
    >>> module.twice = tf.function(lambda x: 2 * x, [tf.TensorSpec([], tf.int32)])
    >>> with tempfile.TemporaryDirectory() as path:
    ...     tf.saved_model.save(module, path)
    ...     int(tf.saved_model.load(path).twice(21))
    42
    """
    if not isinstance(obj, Trackable):
        raise ValueError(
            f"saved_model.save takes a tf.Module, a Keras model or a Checkpoint, not {obj!r:.60}. "
            "Make a function or a variable an attribute of a tf.Module."
        )
    save_with(obj, export_dir, signatures, getattr(obj, "_exported_parts", dict)())


def save_with(
    root: Trackable,
    export_dir: folder.Folder,
    signatures: Any,
    more_parts: dict[str, Any],
    extra: Any = None,
) -> None:
    """`more_parts` become further attributes of the root. `extra` is any plain data."""
    if context.graph is not None and context.graph.is_function:
        raise AssertionError("A model cannot be saved inside a tf.function")
    if not isinstance(signatures, Mapping | None):
        signatures = {DEFAULT_SERVING_SIGNATURE_DEF_KEY: signatures}
    with init_scope():
        signatures = signatures and {key: _concrete(x, key) for key, x in signatures.items()}
        # Tracing may make variables and whole layers, so the objects are listed again after it.
        for part in _objects_in(root, more_parts)[0]:
            if isinstance(part, Function) and _says_what_it_takes(part):
                part.get_concrete_function()
        parts, children = _objects_in(root, more_parts)
        if signatures is None:
            signatures = _default_signatures(root, {k: parts[n] for k, n in children[0].items()})
        checkpoint = Checkpoint(root)
        writer = _Writer(checkpoint)
        content = {
            "objects": list(map(writer.object, parts, children)),
            "signatures": {key: writer.signature(x, key) for key, x in signatures.items()},
            "graphs": writer.graphs,
            "variables": writer.variables,
            "extra": writer.encoder.data(extra),
        }
        path = Path(os.fsdecode(export_dir))
        folder.write(path, folder.KIND, content, writer.encoder.arrays, checkpoint.write)


def _says_what_it_takes(function: Function) -> bool:
    return function.input_signature is not None or not function._signature.parameters


def _unbound(part: Any) -> Any:
    """For a method, the Function that has this one object's traces."""
    function = part.__func__ if isinstance(part, types.MethodType) else None
    return function if isinstance(function, Function) else part


def _is_saved(part: Any) -> bool:
    return isinstance(_unbound(part), Variable | Trackable | Function | ConcreteFunction)


def _children_of(part: Any) -> dict[Any, Any]:
    found: dict[Any, Any]
    if isinstance(part, Trackable):
        members = {k: x for kind in reversed(type(part).__mro__) for k, x in vars(kind).items()}
        methods = {k: getattr(part, k) for k, x in members.items() if isinstance(x, Function)}
        found = methods | part.checkpoint_children()
        found.pop("signatures", None)  # a loaded object's, which are saved apart
    elif nest.is_nested(part):
        found = dict(part.items() if isinstance(part, Mapping) else enumerate(part))
    else:
        return {}
    return {key: _unbound(x) for key, x in found.items() if any(map(_is_saved, nest.flatten(x)))}


def _objects_in(root: Any, more: dict[str, Any]) -> tuple[list[Any], list[dict[Any, int]]]:
    """Everything that the root leads to, and for each the numbers of its children."""
    parts, numbers, children = [root], {id(root): 0}, []
    for part in parts:  # which grows as it is walked
        found = _children_of(part) | (more if part is root else {})
        for child in found.values():
            if numbers.setdefault(id(child), len(parts)) == len(parts):
                parts.append(child)
        children.append({key: numbers[id(child)] for key, child in found.items()})
    return parts, children


def _concrete(function: Any, key: str) -> ConcreteFunction:
    function = _unbound(function)
    if isinstance(function, Function) and function.input_signature is not None:
        return function.get_concrete_function()
    if not isinstance(function, ConcreteFunction):
        raise ValueError(
            f"The signature {key!r} must be a concrete function, or a tf.function with an "
            f"input_signature, and {function!r:.80} is neither. See get_concrete_function."
        )
    return function


def _default_signatures(root: Any, children: dict[str, Any]) -> dict[str, ConcreteFunction]:
    """Those that it was loaded with; or else its one function that could serve, if it has one."""
    if isinstance(loaded := vars(root).get("signatures"), Mapping):
        return {key: _concrete(x, key) for key, x in loaded.items()}
    candidates = [children[DEFAULT_FUNCTION]] if DEFAULT_FUNCTION in children else children.values()
    found = [
        _concrete(x, DEFAULT_SERVING_SIGNATURE_DEF_KEY)
        for x in candidates
        if isinstance(x, ConcreteFunction) or (isinstance(x, Function) and x.input_signature)
    ]
    found = [x for x in found if _output_names(x.structured_outputs)]
    return {DEFAULT_SERVING_SIGNATURE_DEF_KEY: found[0]} if len(found) == 1 else {}


def _output_names(returned: Any) -> list[str] | None:
    """In the order of the trace's outputs; None unless they are tensors, nested only once."""
    if isinstance(returned, Mapping):
        names, values = nest.sorted_keys(returned), list(returned.values())
    else:
        values = list(returned) if nest.is_nested(returned) else [returned]
        names = list(getattr(returned, "_fields", (f"output_{n}" for n in range(len(values)))))
    is_flat = all(isinstance(x, Tensor | TensorSpec) for x in values)
    return names if is_flat and all(isinstance(name, str) for name in names) else None


def state_to_json(variable: Variable, encoder: Encoder) -> Json:
    """What any variable's entry has. A random op's state is just its seeds, and starts again."""
    entry = {
        "name": variable.name.removesuffix(":0"),
        "spec": spec_to_json(variable.spec),
        "trainable": bool(variable.trainable),
    }
    return entry | ({"seeds": encoder.data(variable.seeds)} if type(variable) is OpState else {})


class _Writer:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.encoder = Encoder()
        self.graphs: list[Json] = []
        self.variables: list[Json] = []
        self._keys = {id(x): key for key, x in survey(checkpoint)[0].items()}
        self._numbers: dict[int, int] = {}  # of traces and of variables, by id

    def object(self, part: Any, children: dict[Any, int]) -> Json:
        if isinstance(part, Variable):
            return {"variable": self._variable(part)}
        if isinstance(part, Function):
            return {"function": self._function(part, part.concrete_functions())}
        if isinstance(part, ConcreteFunction):
            return {"concrete": self._function(part.function, [part])}
        if isinstance(part, Trackable):
            return {"object": children}
        if isinstance(part, Mapping):
            return {"dict": self.encoder.data(tuple(children.items()))}
        return {"list": [children.get(place) for place in range(len(part))]}

    def _variable(self, variable: Any) -> int:
        if id(variable) not in self._numbers:
            if variable.graph is not None:
                raise ValueError(
                    f"{variable.name} belongs to a 1.x graph: save that with tf.train.Saver"
                )
            entry = state_to_json(variable, self.encoder)
            if id(variable) in self._keys:
                entry["key"] = self._keys[id(variable)]
            elif "seeds" not in entry:  # no attribute leads to it, so no checkpoint has it
                entry["value"] = self._value_of(variable)
            self._numbers[id(variable)] = len(self.variables)
            self.variables.append(entry)
        return self._numbers[id(variable)]

    def _value_of(self, variable: Variable) -> Json:
        try:
            return self.encoder.data(variable.now())
        except Unsavable as error:
            raise Unsavable(f"The variable {variable.name} cannot be saved: {error}") from None

    def _graph(self, trace: Trace) -> int:
        if id(trace) not in self._numbers:
            graph = self.encoder.graph(trace.program.subgraph)
            if outside := [x for x in trace.captures if not x.is_variable]:
                raise Unsavable(f"A saved function cannot use {outside[0]!r}, of another graph")
            self._numbers[id(trace)] = len(self.graphs)
            self.graphs.append(graph | {"captures": list(map(self._variable, trace.captures))})
        return self._numbers[id(trace)]

    def _function(self, function: Any, concretes: list[ConcreteFunction]) -> Json:
        parameters, traces = [], []
        opaque = {}  # defaults that are not data. A caller cannot give them either, so None will do
        for name, parameter in function._signature.parameters.items():
            parameters.append({"name": name, "kind": parameter.kind.name})
            if parameter.default is not parameter.empty:
                try:
                    parameters[-1]["default"] = self.encoder.data(parameter.default)
                except Unsavable:
                    parameters[-1]["default"], opaque[name] = None, parameter.default
        for concrete in nest.unique(map(_for_any_lengths, concretes)):
            given = {
                name: None if x is opaque.get(name) else x for name, x in concrete.arguments.items()
            }
            try:
                arguments = self.encoder.data(_as_specs(given))
            except Unsavable as error:
                message = f"A trace of {function._name} is left out, since among its arguments"
                warnings.warn(f"{message} {error}, which cannot be saved", stacklevel=5)
                continue
            try:
                results = self.encoder.data(_as_specs(concrete.structured_outputs))
            except Unsavable as error:
                raise Unsavable(f"What {function._name} returns cannot be saved: {error}") from None
            graph = self._graph(concrete.trace)
            traces.append({"arguments": arguments, "results": results, "graph": graph})
        return {"name": function._name, "parameters": parameters, "traces": traces}

    def signature(self, concrete: ConcreteFunction, key: str) -> Json:
        outputs = _output_names(concrete.structured_outputs)
        if outputs is None:
            raise ValueError(
                f"The signature {key!r} must return a tensor, or a list or a dict of tensors, "
                f"not {concrete.structured_outputs!r:.200}"
            )
        return {
            "inputs": getattr(concrete, "input_names", [x.op.name for x in concrete.inputs]),
            "outputs": outputs,
            "input_aliases": getattr(concrete, "input_aliases", {}),
            "output_aliases": getattr(concrete, "output_aliases", {}),
            "graph": self._graph(concrete.trace),
        }


def _for_any_lengths(concrete: ConcreteFunction) -> ConcreteFunction:
    """A trace for a ragged or sparse argument knows its number of values, and its spec does not."""
    if not any(isinstance(x, Described) for x in nest.flatten(concrete.arguments)):
        return concrete
    specs = {name: _as_specs(x) for name, x in concrete.arguments.items()}
    return concrete.function._trace_for(specs, data_in(list(specs.values())))[1].concrete


def _as_specs(structure: Any) -> Any:
    def as_spec(x: Any) -> Any:
        if isinstance(x, Described):
            return x._type_spec()
        return TensorSpec.from_tensor(x) if isinstance(x, Tensor) else x

    return nest.map_structure(as_spec, structure)
