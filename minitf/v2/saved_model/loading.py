"""From a saved model's description to new objects, variables and functions."""

from __future__ import annotations

import inspect
import os
from pathlib import Path
from types import MappingProxyType
from typing import Any

from ...base import dtypes, nest
from ...core.arguments import data_in, spec_of
from ...core.context import context
from ...core.tensor import wrap
from ...core.trace import Trace, replay
from ...core.variable import Variable
from ...ops.random.seeds import op_state
from ..module import Trackable, parts_in
from ..train import format
from . import file, folder
from .encoding import Decoder, Json, agree, item, spec_from_json
from .functions import LoadedFunction, SavedTrace, Signature


class LoadedObject(Trackable):
    """What `load` gives for each saved object: its variables and functions, as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in ("variables", "trainable_variables"):
            raise AttributeError(
                f"The loaded object has no {name!r}. Only variables, tf.functions and the objects "
                f"that hold them are saved, and this one has {', '.join(vars(self))}."
            )
        found, seen = [self], {id(self)}
        for part in found:  # which grows as it is walked
            held = [vars(part)] if isinstance(part, LoadedObject) else []
            children = nest.unique(parts_in(held, (Variable, LoadedObject), sort=True))
            found += [x for x in children if id(x) not in seen]
            seen.update(map(id, children))
        variables = [x for x in found if isinstance(x, Variable)]
        return [x for x in variables if x.trainable or name == "variables"]


class CallableObject(LoadedObject):
    """One whose `__call__` was a tf.function."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return vars(self)["__call__"](*args, **kwargs)


def load(export_dir: folder.Folder, tags: Any = None, options: Any = None) -> Any:
    """The object that `save` wrote, with its variables, its functions and its `signatures`.

    None of the original code is needed, and no code in the folder is run. The functions can be
    differentiated, so the variables can be trained further.
    """
    if tags is not None and set(nest.flatten(tags if type(tags) is not set else [*tags])) != {
        "serve"
    }:
        raise RuntimeError(f"A saved model has the one tag 'serve', so there is none with {tags}")
    return load_with_extra(export_dir)[0]


def load_with_extra(export_dir: folder.Folder) -> tuple[Any, Any, Path]:
    """The object, the plain data that was saved with it, and the prefix of its checkpoint."""
    path = Path(os.fsdecode(export_dir))
    content, decoder, prefix = folder.read(path, folder.KIND)
    values = format.read(prefix).arrays
    with file.blaming(path / folder.GRAPH_FILE), context.using(graph=None, tapes=()):
        variables = [_variable(entry, decoder, values) for entry in content["variables"]]
        traces = [_trace(entry, decoder, variables) for entry in content["graphs"]]
        root = _objects(content["objects"], decoder, variables, traces)[0]
        signatures = {
            key: Signature(key, item(traces, x["graph"]), x)
            for key, x in content["signatures"].items()
        }
        vars(root)["signatures"] = MappingProxyType(signatures)
        return root, decoder.data(content["extra"]), prefix


def _variable(entry: Json, decoder: Decoder, values: Any) -> Variable:
    if "seeds" in entry:
        return op_state(decoder.data(entry["seeds"]))
    spec = spec_from_json(entry["spec"])
    array = values[entry["key"]] if "key" in entry else decoder.data(entry["value"])
    return Variable(
        wrap(dtypes.as_dtype(array.dtype), array),
        entry["trainable"],
        validate_shape=spec.shape is not None,
        name=entry["name"],
        dtype=spec.dtype,
        shape=spec.shape,
    )


def _trace(entry: Json, decoder: Decoder, variables: list[Variable]) -> Trace:
    """A trace from the graph's parameters to a list of its outputs."""
    inputs, nodes, outputs = decoder.graph(entry)
    captures = [item(variables, number) for number in entry["captures"]]
    parameters = inputs[len(captures) :]
    fit = [x.is_variable and x.spec is given.spec for x, given in zip(inputs, captures)]
    if len(fit) < len(captures) or not all(fit) or any(x.is_variable for x in parameters):
        raise ValueError("a function does not fit its variables")

    def body(*arguments: Any) -> list[Any]:
        results = replay(nodes, dict(zip(map(id, inputs), [*captures, *arguments])), outputs)
        for result, saved in zip(results, outputs):
            result.set_shape(saved.spec.shape)
        return results

    return Trace(body, [x.spec for x in parameters])


def _function(entry: Json, decoder: Decoder, traces: list[Trace]) -> LoadedFunction:
    kinds: Any = type(inspect.Parameter.KEYWORD_ONLY)  # an enum, looked up by name
    parameters = [
        inspect.Parameter(
            x["name"], kinds[x["kind"]], **{k: decoder.data(x[k]) for k in x.keys() & {"default"}}
        )
        for x in entry["parameters"]
    ]
    saved = [
        SavedTrace(
            decoder.data(x["arguments"]), decoder.data(x["results"]), item(traces, x["graph"])
        )
        for x in entry["traces"]
    ]
    for arguments, results, trace in saved:
        specs = list(map(spec_of, data_in(list(arguments.values()))))
        if (
            list(arguments) != [parameter.name for parameter in parameters]
            or len(specs) != len(trace.graph.parameters)
            or not all(map(agree, specs, [x.spec for x in trace.graph.parameters]))
            or len(data_in(results)) != len(trace.outputs)
        ):
            raise ValueError(f"the function {entry['name']} does not fit its graph")
    return LoadedFunction(entry["name"], inspect.Signature(parameters), saved)


def _objects(
    entries: Json, decoder: Decoder, variables: list[Variable], traces: list[Trace]
) -> list[Any]:
    """Containers are made empty and filled afterwards, since objects may refer to each other."""
    makers = {
        "variable": lambda number: item(variables, number),
        "function": lambda entry: _function(entry, decoder, traces),
        "concrete": lambda entry: _function(entry, decoder, traces).only_trace(),
        "object": lambda children: CallableObject() if "__call__" in children else LoadedObject(),
        "dict": lambda _: {},
        "list": lambda _: [],
    }
    described = [pair for (pair,) in (entry.items() for entry in entries)]
    objects = [makers[kind](content) for kind, content in described]
    for part, (kind, content) in zip(objects, described):
        if kind == "object":
            names = [name for name in content if name == "__call__" or not hasattr(Trackable, name)]
            vars(part).update((name, item(objects, content[name])) for name in names)
        elif kind == "dict":
            part.update((key, item(objects, number)) for key, number in decoder.data(content))
        elif kind == "list":
            part.extend(None if number is None else item(objects, number) for number in content)
    if not isinstance(objects[0], LoadedObject):
        raise ValueError("its root is not an object")
    return objects
