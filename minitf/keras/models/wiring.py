"""A functional model as JSON: its layers, and for each call the tensors that it took.

A tensor is named by its *history*: a layer, which of that layer's calls, and which of its outputs.
"""

from collections import Counter, defaultdict
from typing import Any

from ...base import nest
from ...core.graph import Operation
from ...core.tensor import Tensor
from ..layer import Layer
from ..layers.builtin import layer_from
from ..saving import plain_ops
from ..serialization import plain_values, serialize, snake_case
from ..symbolic import Network, call_of, is_symbolic


def describe_layer(layer: Layer) -> dict[str, Any]:
    """As `serialize`, but a program's own layer is named by its class itself."""
    entry = serialize(layer, keep_custom=True)
    if entry is layer:
        entry = {"module": None, "class_name": type(layer), "config": layer.get_config()}
    if layer._record.input_shapes is not None and layer._builds_from_one_shape:
        entry["build_config"] = {"input_shape": serialize(layer._record.input_shapes)}
    return entry


def _is_functional(layer: Any) -> bool:
    """Keras counts such a model's own inputs as its first call, but only where it lists outputs."""
    return type(layer).__name__ == "Functional"


def describe(network: Network) -> dict[str, Any]:
    nodes = sorted({*network.nodes, *[x.node for x in network.flat_inputs]}, key=lambda n: n.number)
    if any(x.node.inputs for x in network.flat_inputs):
        raise NotImplementedError(
            "A model whose inputs are not Input layers cannot be saved whole or cloned. Use "
            "save_weights."
        )
    names = {
        id(step): f"{snake_case(step.op.name)}_op_{index}"
        if isinstance(step, Operation)
        else step.name
        for index, step in enumerate(network.steps)
    }
    histories: dict[int, list[Any]] = {}
    inbound: dict[str, list[Any]] = defaultdict(list)
    ops: dict[str, dict[str, Any]] = {}

    def written(leaf: Any) -> Any:
        if not is_symbolic(leaf):
            return serialize(leaf)
        facts = {"shape": serialize(leaf.spec.shape), "dtype": leaf.dtype.name}
        return {
            "class_name": "__keras_tensor__",
            "config": facts | {"keras_history": histories[id(leaf)]},
        }

    for node in nodes:
        call = call_of(node)
        name = names[id(call.layer if call else node)]
        for index, output in enumerate(node.outputs):
            histories[id(output)] = [name, len(inbound[name]), index]
        if call is None:
            ops[name], arguments = plain_ops.describe(node, name)
            inbound[name].append({"args": list(map(written, arguments)), "kwargs": {}})
        elif node.inputs:
            given = {"args": list(call.args), "kwargs": call.kwargs}
            inbound[name].append(nest.map_structure(written, given))

    def listed(x: Tensor) -> list[Any]:
        (name, number, index), call = histories[id(x)], call_of(x.node)
        return [name, number + bool(call and _is_functional(call.layer)), index]

    entries = [
        (ops.get(name) or describe_layer(step)) | {"name": name, "inbound_nodes": inbound[name]}
        for step, name in zip(network.steps, names.values())
    ]
    ends = {"input_layers": network.inputs, "output_layers": network.outputs}
    ends |= {"losses": network.losses} if network.losses else {}
    return {"layers": entries} | nest.map_structure(listed, ends)


class _NotYet(Exception):
    """A call needs a tensor that a later call makes."""


def _is_history(value: Any) -> bool:
    is_long = isinstance(value, list | tuple) and len(value) > 2
    return is_long and isinstance(value[0], str) and isinstance(value[1], int)


def network_from(config: dict[str, Any]) -> Network:
    """The network that `describe` gave, or Keras did, with new layers."""
    entries = config["layers"]
    layers: dict[str, Any] = {
        x["name"]: plain_ops.function_for(x) or layer_from(x) for x in entries
    }
    results = {
        entry["name"]: [] if entry["inbound_nodes"] else [[layers[entry["name"]].output]]
        for entry in entries
    }

    def tensor(name: str, number: int, index: int) -> Tensor:
        if number >= len(results[name]):
            raise _NotYet
        return results[name][number][index]

    def read(value: Any, with_histories: bool = False) -> Any:
        if with_histories and _is_history(value):
            name, number, index = value[:3]
            if name == "_CONSTANT_VALUE":
                return index
            return tensor(name, max(number - counts_itself[name], 0), index)
        if isinstance(value, dict) and value.get("class_name") == "__keras_tensor__":
            return tensor(*value["config"]["keras_history"])
        if isinstance(value, dict):
            return {key: read(part, with_histories) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(read(part, with_histories) for part in value)
        return value

    def arguments(node: Any) -> tuple[Any, dict[str, Any]]:
        if isinstance(node, dict):
            return read(node["args"]), read(node["kwargs"])
        # Keras 2 wrote a list of histories, each with the keywords as a fourth item.
        node = [node] if _is_history(node) else node
        inputs = read(node, with_histories=True)
        return [inputs[0] if len(inputs) == 1 else inputs], read(dict(*node[0][3:]), True)

    is_keras_2 = any(isinstance(n, list) for entry in entries for n in entry["inbound_nodes"])
    counts_itself = Counter(
        name
        for name, layer in layers.items()
        if _is_functional(layer) or (is_keras_2 and getattr(layer, "_wiring", None))
    )
    pending = {entry["name"]: plain_values(entry["inbound_nodes"]) for entry in entries}
    while waiting := sum(map(len, pending.values())):
        for name, nodes in pending.items():
            try:
                while nodes:
                    args, kwargs = arguments(nodes[0])
                    results[name].append(nest.flatten(layers[name](*args, **kwargs)))
                    del nodes[0]
            except _NotYet:
                continue
        if sum(map(len, pending.values())) == waiting:
            raise ValueError("The model's config has layers whose inputs are never computed")
    ends = config["input_layers"], config["output_layers"], config.get("losses", [])
    network = Network(*[read(end, with_histories=True) for end in ends])
    network.put_in_order(list(layers.values()))
    return network
