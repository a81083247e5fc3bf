"""A `.meta` file is a whole 1.x graph: its nodes with their names, its variables and collections.

It has the format of a saved model's graph file. The variables' values are in the checkpoint.
"""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..base import dtypes
from ..base.errors import UnimplementedError
from ..base.files import atomic_write
from ..compiler import ir
from ..compiler.ir import Node, Value
from ..compiler.plan import subgraph_of
from ..core.convert import as_tensor
from ..core.graph import Operation
from ..core.tensor import Tensor, wrap
from ..core.variable import Variable
from ..ops.debugging.unsaved import UNSAVED
from ..ops.random.seeds import op_state
from ..v2.saved_model import file
from ..v2.saved_model.encoding import Decoder, Encoder, Json, Unsavable, item
from ..v2.saved_model.saving import state_to_json
from . import variables as v1
from .graph import Graph

KIND = "meta_graph"


class MetaGraph:
    """What `export_meta_graph` gives and `import_meta_graph` takes: the bytes of a `.meta` file."""

    def __init__(self, data: bytes, path: str = "The meta graph") -> None:
        self.data, self.path = data, path

    @classmethod
    def of(cls, content: Json, arrays: Sequence[np.ndarray]) -> MetaGraph:
        """From what `describe` gives."""
        data = io.BytesIO()
        file.write(data, KIND, content, arrays)
        return cls(data.getvalue())

    def opened(self) -> tuple[Json, Decoder, str]:
        """What `import_into` takes."""
        with file.blaming(self.path):
            return *file.read(self.data, KIND), self.path

    def SerializeToString(self) -> bytes:
        """The bytes of the file."""
        return self.data

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the file, whole or not at all."""
        with atomic_write(path) as opened:
            opened.write(self.data)


def _stand_in(node: Any) -> Node:
    what = f"the node {node.name!r}"
    results = tuple(x.spec for x in node.outputs)
    return Node(UNSAVED, (), {"what": what, "results": results}, node.outputs)


def _uses_python_function(node: Node) -> bool:
    inner = [x for graph in node.subgraphs for x in graph.nodes]
    return "PyFunc" in node.op.name or any(map(_uses_python_function, inner))


def describe(
    graph: Graph,
    saved: Mapping[str, Variable] | None,
    collections: Sequence[str] | None = None,
    is_strict: bool = True,
) -> tuple[Json, list[np.ndarray]]:
    """`saved` is a Saver's variables. Input pipelines are saved as nodes that refuse to run, and
    so are Python functions, unless `is_strict` makes those an error."""
    encoder, nodes = Encoder(), list(graph.nodes)
    for node in filter(_uses_python_function, nodes if is_strict else ()):
        encoder.graph(subgraph_of([node], ()))
    variables = [x for x in subgraph_of(nodes, ()).inputs if x.spec.dtype is not dtypes.variant]
    numbers = {id(node): number for number, node in enumerate(nodes)}
    first_uses = {id(x): numbers[id(node)] for node in reversed(nodes) for x in node.inputs}

    def described(variable: Any) -> Json:
        entry = state_to_json(variable, encoder)
        if "seeds" in entry:
            return entry
        if variable._default is not None:
            return entry | {"value": encoder.data(variable._default)}
        return entry | {"initializer": first_uses[id(variable)]}

    def listed(x: Any) -> list[Json]:
        if isinstance(x, Operation | Tensor | Variable) and (x.graph is graph or id(x) in ours):
            return [{"element": x.name}]
        with contextlib.suppress(Unsavable):  # TensorFlow too leaves out what it cannot write
            return [{"data": encoder.data(x)}]
        return []

    ours = set(map(id, variables))
    keys = graph.get_all_collection_keys() if collections is None else collections
    content = {
        "graph": encoder.graph(ir.Subgraph(variables, nodes, ()), _stand_in),
        "variables": list(map(described, variables)),
        "names": [node.name for node in nodes],
        "after": [[numbers[id(x)] for x in n.control_inputs if id(x) in numbers] for n in nodes],
        "unknown": [
            n for n, node in enumerate(nodes) if node.hint is None and node.type == "Identity"
        ],
        "built_in": sorted(numbers[id(node)] for node in graph.built_in),
        "collections": {k: [y for x in graph.get_collection(k) for y in listed(x)] for k in keys},
        "saver": None if saved is None else {k: x.name for k, x in saved.items() if id(x) in ours},
    }
    return content, encoder.arrays


def read(path: str | os.PathLike[str]) -> MetaGraph:
    if not os.path.isfile(path):
        hint = " Its name ends in .meta." if os.path.isfile(f"{os.fsdecode(path)}.meta") else ""
        raise FileNotFoundError(f"There is no meta graph at {path}.{hint}")
    data = Path(path).read_bytes()
    # TensorFlow's starts with a protocol buffer's first field, or with that field's name.
    if data.startswith((b"\n", b"meta_info_def")):
        raise UnimplementedError(
            f"{path} is a graph that TensorFlow wrote, which minitf cannot run. Build the graph "
            "from its code: Saver.restore does read TensorFlow's checkpoint into it."
        )
    return MetaGraph(data, os.fsdecode(path))


def import_into(
    graph: Graph, content: Json, decoder: Decoder, path: str, input_map: Mapping[str, Any]
) -> dict[str, Variable] | None:
    """Add the nodes under the current name scope. Returns the variables of the graph's Saver."""
    with file.blaming(path):
        saved = decoder.graph(content["graph"], has_placeholders=True)
        outputs = {
            f"{name}:{index}": x
            for name, node in zip(content["names"], saved.nodes, strict=True)
            for index, x in enumerate(node.outputs)
        }
    replaced = {}
    for name, value in input_map.items():
        original = outputs.get(name if ":" in name else f"{name}:0")
        if original is None:
            raise ValueError(f"input_map has {name!r}, which is no tensor of the saved graph")
        replaced[id(original)] = as_tensor(value, original.spec.dtype)
    # A trial in an empty graph first, so that a bad file leaves the real one as it was.
    with file.blaming(path), Graph().as_default() as trial:
        _Import(trial, content, decoder, saved, {}).run()
    return _Import(graph, content, decoder, saved, replaced).run()


class _Import:
    def __init__(
        self, graph: Any, content: Json, decoder: Decoder, saved: ir.Subgraph, replaced: Any
    ) -> None:
        self._graph, self._content, self._decoder, self._saved = graph, content, decoder, saved
        self._replaced, self._scope, self._taken = replaced, graph.scope, set(graph.by_name)
        self._values: dict[int, Any] = {}
        self._nodes: list[Operation] = []
        self._variables: dict[str, Variable] = {}  # by their saved names

    def run(self) -> dict[str, Variable] | None:
        graph, content = self._graph, self._content
        waiting = self._variables_to_make()
        snapshots: dict[str, Operation] = {}
        unknown = set(content["unknown"])
        for number, (node, name) in enumerate(zip(self._saved.nodes, content["names"])):
            if number in waiting:
                variable = self._new_variable(*waiting[number], node)
                snapshots[waiting[number][1]["name"]] = variable._snapshot.node
                added = variable.initializer
            else:
                added = snapshots.pop(name, None) or self._new_node(node, name, number)
            if number in unknown:  # a placeholder with a default
                added.hint = None
            for old, new in zip(node.outputs, added.outputs, strict=True):
                new.spec = old.spec
                self._values[id(old)] = self._replaced.get(id(old), new)
            self._nodes.append(added)
        pairs = zip(self._saved.inputs, content["variables"])
        self._variables = {f"{entry['name']}:0": self._values[id(x)] for x, entry in pairs}
        graph.built_in.update(item(self._nodes, number) for number in content["built_in"])
        for key, entries in content["collections"].items():
            for entry in entries:
                self._collect(key, entry)
        return content["saver"] and {k: self._element(x) for k, x in content["saver"].items()}

    def _variables_to_make(self) -> dict[int, tuple[Value, Json]]:
        """By the numbers of their initializers. Those that need none are made at once."""
        waiting = {}
        for x, entry in zip(self._saved.inputs, self._content["variables"], strict=True):
            # As in TensorFlow, a name that is in use keeps its meaning, so its variable is shared.
            existing = self._graph._variables.get(f"{self._scope}{entry['name']}:0")
            if "seeds" in entry:
                self._values[id(x)] = op_state(self._decoder.data(entry["seeds"]))
            elif "value" in entry:
                value = wrap(x.spec.dtype, self._decoder.data(entry["value"]))
                self._values[id(x)] = Variable.hidden(value, entry["name"])
            elif existing is None:
                waiting[entry["initializer"]] = x, entry
            elif existing.spec is x.spec:
                self._values[id(x)] = existing
            else:
                raise ValueError(
                    f"The graph already has a variable {existing.name}, of {existing.spec} and not "
                    f"{x.spec}. Call tf.reset_default_graph() first, or give an import_scope."
                )
        return waiting

    def _name(self, name: str) -> str:
        unique = self._graph.unique_name(name)
        return f"{unique if self._scope + name in self._taken else self._scope + name}/"

    def _operand(self, x: Value) -> Any:
        return x if x.is_constant else self._values[id(x)]

    def _new_variable(self, x: Value, entry: Json, initializer: Node) -> Any:
        variable = self._values[id(x)] = v1.Variable(
            self._operand(initializer.inputs[1]),
            trainable=False,  # the saved collections say where it is listed
            collections=[],
            validate_shape=x.spec.shape is not None,
            name=self._name(entry["name"]),
            dtype=x.spec.dtype,
            shape=x.spec.shape,
        )
        variable.trainable = entry["trainable"]
        return variable

    def _new_node(self, node: Node, name: str, number: int) -> Operation:
        attrs = {k: self._operand(x) if isinstance(x, Value) else x for k, x in node.attrs.items()}
        after = [item(self._nodes, earlier) for earlier in self._content["after"][number]]
        with self._graph.control_dependencies(after):
            self._graph.add(node.op, list(map(self._operand, node.inputs)), attrs, self._name(name))
        return self._graph.nodes[-1]

    def _element(self, name: str) -> Any:
        variable = self._variables.get(name)
        return self._graph.as_graph_element(self._scope + name) if variable is None else variable

    def _collect(self, key: str, entry: Json) -> None:
        value = (
            self._decoder.data(entry["data"])
            if "data" in entry
            else self._element(entry["element"])
        )
        listed = self._graph.get_collection_ref(key)
        if not (isinstance(value, Variable) and any(x is value for x in listed)):
            listed.append(value)
