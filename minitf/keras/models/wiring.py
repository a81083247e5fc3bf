"""A functional model as JSON: its layers, and for each call the tensors that it took.

A tensor is named by its *history*: a layer, which of that layer's calls, and which of its outputs.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import minitf as tf

from ...base import nest
from ...core.graph import Operation
from ...core.tensor import Tensor
from .. import backend
from ..layer import Layer
from ..layers.builtin import layer_from
from ..serialization import plain_values, serialize, snake_case
from ..symbolic import Network, call_of, is_symbolic

# The plain ops that Keras has a name for. It writes the last two itself, to compute masks.
KERAS_OPS = {"Add": "Add", "Sub": "Subtract", "Mul": "Multiply", "RealDiv": "TrueDivide"}
KERAS_OPS |= {"Neg": "Negative", "Exp": "Exp", "Square": "Square", "Abs": "Absolute"}
KERAS_OPS |= {"MatMul": "Matmul", "NotEqual": "NotEqual", "Any": "Any"}
OPS_MODULE = "keras.src.ops.numpy"
_FUNCTIONS: dict[str, Callable[..., Any]] = dict(
    zip(
        KERAS_OPS.values(),
        (tf.add, tf.subtract, tf.multiply, tf.divide, tf.negative, tf.exp, tf.square, tf.abs)
        + (tf.matmul, tf.not_equal, backend.any),
    )
)


def describe_layer(layer: Layer) -> dict[str, Any]:
    """As `serialize`, but a program's own layer is named by its class itself."""
    entry = serialize(layer, keep_custom=True)
    if entry is layer:
        entry = {"module": None, "class_name": type(layer), "config": layer.get_config()}
    if layer._record.input_shapes is not None and layer._builds_from_one_shape:
        entry["build_config"] = {"input_shape": serialize(layer._record.input_shapes)}
    return entry


def _describe_op(node: Operation, name: str) -> dict[str, Any]:
    if node.op.name not in KERAS_OPS or any(node.attrs.values()):
        raise NotImplementedError(
            f"A model that uses the plain op {node.op.name} between its layers cannot be saved "
            "whole or cloned. Put the op in a layer, or use save_weights."
        )
    kind = KERAS_OPS[node.op.name]
    return {"module": OPS_MODULE, "class_name": kind, "config": {"name": name}}


def _is_functional(layer: Any) -> bool:
    """Keras counts such a model's own inputs as its first call, but only where it lists outputs."""
    return type(layer).__name__ == "Functional"


def describe(network: Network) -> dict[str, Any]:
    nodes = sorted({*network.nodes, *[x.node for x in network.flat_inputs]}, key=lambda n: n.number)
    if network.losses or any(x.node.inputs for x in network.flat_inputs):
        raise NotImplementedError(
            "A model with symbolic losses, or whose inputs are not Input layers, cannot be saved "
            "whole or cloned. Use save_weights."
        )
    names = {
        id(step): f"{snake_case(step.op.name)}_op_{index}"
        if isinstance(step, Operation)
        else step.name
        for index, step in enumerate(network.steps)
    }
    histories: dict[int, list[Any]] = {}
    inbound: dict[str, list[Any]] = defaultdict(list)

    def written(leaf: Any) -> Any:
        if not is_symbolic(leaf):
            return float(leaf) if isinstance(leaf, Tensor) and leaf.ndim == 0 else serialize(leaf)
        facts = {"shape": list(leaf.spec.shape), "dtype": leaf.dtype.name}
        return {
            "class_name": "__keras_tensor__",
            "config": facts | {"keras_history": histories[id(leaf)]},
        }

    for node in nodes:
        call = call_of(node)
        name = names[id(call.layer if call else node)]
        for index, output in enumerate(node.outputs):
            histories[id(output)] = [name, len(inbound[name]), index]
        if node.inputs:
            given = {
                "args": list(call.args if call else node.inputs),
                "kwargs": call.kwargs if call else {},
            }
            inbound[name].append(nest.map_structure(written, given))

    def listed(x: Tensor) -> list[Any]:
        (name, number, index), call = histories[id(x)], call_of(x.node)
        return [name, number + bool(call and _is_functional(call.layer)), index]

    entries = [
        (_describe_op(step, name) if isinstance(step, Operation) else describe_layer(step))
        | {"name": name, "inbound_nodes": inbound[name]}
        for step, name in zip(network.steps, names.values())
    ]
    ends = {"input_layers": network.inputs, "output_layers": network.outputs}
    return {"layers": entries} | nest.map_structure(listed, ends)


class _NotYet(Exception):
    """A call needs a tensor that a later call makes."""


def _make(entry: dict[str, Any]) -> Any:
    # A plain .h5 file names no modules. There, only a layer has a `trainable` setting.
    is_op = entry["class_name"] in _FUNCTIONS and "trainable" not in entry["config"]
    if entry.get("module") != OPS_MODULE and not is_op:
        return layer_from(entry)
    if entry["class_name"] not in _FUNCTIONS:
        raise ValueError(f"minitf cannot load a model with the plain op {entry['class_name']!r}")
    options = {k: v for k, v in entry["config"].items() if k in ("axis", "keepdims")}
    return lambda *args: _FUNCTIONS[entry["class_name"]](*args, **options)


def _is_history(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) > 2 and isinstance(value[0], str)


def rebuild(config: dict[str, Any]) -> tuple[Any, Any]:
    """The symbolic inputs and outputs, with new layers called in between."""
    entries = config["layers"]
    layers = {entry["name"]: _make(entry) for entry in entries}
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
            return tensor(name, max(number - counts_itself[name], 0), index)
        if isinstance(value, dict) and value.get("class_name") == "__keras_tensor__":
            return tensor(*value["config"]["keras_history"])
        if isinstance(value, dict):
            return {key: read(part, with_histories) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [read(part, with_histories) for part in value]
        return value

    def arguments(node: Any) -> tuple[Any, dict[str, Any]]:
        if isinstance(node, dict):
            return read(node["args"]), read(node["kwargs"])
        # Keras 2 wrote a list of histories, each with the keywords as a fourth item.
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
    return read(config["input_layers"], True), read(config["output_layers"], True)
