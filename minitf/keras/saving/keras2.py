"""Configs that Keras 2 wrote, reworded so that they mean today what they meant then."""

from collections.abc import Callable
from typing import Any

import minitf as tf

from .. import metrics
from ..serialization import custom_object, plain_values, snake_case

# Arguments that a layer inherited from Conv and never used, or that change no prediction.
_UNUSED = {
    "Depthwise": "kernel_initializer kernel_regularizer kernel_constraint",
    "Separable": "kernel_initializer kernel_regularizer kernel_constraint",
    "MultiHeadAttention": "query_shape key_shape value_shape softmax_robust_masking",
    "Random": "rng_type",
}
_MERGES = "Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate"


def upgrade(entry: dict[str, Any]) -> None:
    """Change the serialized form of one layer or model, apart from the layers within it."""
    kind, config = entry["class_name"], entry["config"]
    for key in ("activation", "recurrent_activation"):
        if config.get(key) == "hard_sigmoid":
            config[key] = "keras2_hard_sigmoid"
    for prefix, unused in _UNUSED.items():
        for key in unused.split() if kind.startswith(prefix) else ():
            config.pop(key, None)
    if kind in ("GRU", "GRUCell"):
        config.setdefault("reset_after", False)
    if kind in _MERGES:
        config["keras2_masks"] = True
    if "build_input_shape" in config:
        entry["build_config"] = {"input_shape": config.pop("build_input_shape")}
    for layer in list(config["layers"]) if "input_layers" in config else ():
        if layer["class_name"] == "AddMetric":  # here, a layer that is run for its loss of zero
            settings, (node,) = layer["config"], layer["inbound_nodes"]
            layer["config"] = {"name": settings["name"]}
            node[0][3:] = [{"name": settings["metric_name"]}]
            config.setdefault("losses", []).append([layer["name"], 0, 0])
        if layer["class_name"] == "AddLoss":
            config["layers"].remove(layer)
            config.setdefault("losses", []).extend(node[0] for node in layer["inbound_nodes"])


def upgrade_compiled(entry: dict[str, Any]) -> None:
    """Change an optimizer, loss or metric as TensorFlow 2.4 to 2.15 wrote it."""
    kind, config = entry["class_name"], entry["config"]
    if "is_legacy_optimizer" in config and not custom_object(kind):
        entry["class_name"] = kind.removeprefix("Custom>")
        for key in "is_legacy_optimizer", "jit_compile":
            config.pop(key, None)
    if isinstance(config.get("fn"), str) and not custom_object(kind):
        function = config.pop("fn")  # which any class but the wrapper implies
        if kind == "MeanMetricWrapper":
            config["fn"] = metrics.get(function)


# The functions that a file may name, besides those of tf.math, tf.nn and tf.linalg.
_ARRAY_FUNCTIONS = """broadcast_to cast clip_by_value concat einsum expand_dims fill gather identity
    norm one_hot ones ones_like pad range repeat reshape reverse shape slice split squeeze stack
    stop_gradient strided_slice tensordot tile transpose unstack where zeros zeros_like
    image.resize random.normal random.uniform"""
_OPERATORS = {"add": "math.add", "eq": "math.equal", "ne": "math.not_equal"}
_OP_NAMES = {
    "AddV2": "math.add",
    "Sub": "math.subtract",
    "Mul": "math.multiply",
    "RealDiv": "math.divide",
    "Neg": "math.negative",
    "MatMul": "linalg.matmul",
    "BatchMatMulV2": "linalg.matmul",
    "ConcatV2": "concat",
    "GatherV2": "gather",
    "Pack": "stack",
    "Unpack": "unstack",
    "SelectV2": "where",
    "ReverseV2": "reverse",
    "RandomStandardNormal": "random.normal",
    **{op: f"math.reduce_{op.lower()}" for op in ("Sum", "Mean", "Max", "Min", "Prod")},
}
_ATTRIBUTES = {
    "keep_dims": "keepdims",
    "adj_x": "transpose_a",
    "adj_y": "transpose_b",
    "DstT": "dtype",
    "squeeze_dims": "axis",
    "num_split": "num_or_size_splits",
}


def _function(name: str) -> Callable[..., Any] | None:
    name = name.removeprefix("compat.v1.")
    name = _OPERATORS.get(name.removeprefix("__operators__."), name)
    namespace, _, last = name.rpartition(".")
    if name not in _ARRAY_FUNCTIONS.split() and namespace not in ("math", "nn", "linalg"):
        return None
    found = getattr(getattr(tf, namespace) if namespace else tf, last, None)
    return found if callable(found) and not last.startswith("_") else None


def _index(part: Any) -> Any:
    if isinstance(part, list | tuple):
        return tuple(map(_index, part))
    return slice(part["start"], part["stop"], part["step"]) if isinstance(part, dict) else part


def _attribute(value: dict[str, Any]) -> Any:
    ((kind, content),) = value.items()
    if kind == "list":
        return list(map(int, content.get("i", ()))) or None
    if kind == "type":
        name = content.removeprefix("DT_").lower()
        return {"float": "float32", "double": "float64", "half": "float16"}.get(name, name)
    return int(content) if kind == "i" else content


def _node_function(node: dict[str, Any], constants: dict[str, Any]) -> Callable[..., Any] | None:
    """Up to TensorFlow 2.3, a file held the graph's node."""
    op, plain = node["op"], snake_case(node["op"])
    names = _OP_NAMES.get(op, plain), f"math.{plain}", f"nn.{plain}"
    if (function := next(filter(None, map(_function, names)), None)) is None:
        return None
    options = {
        _ATTRIBUTES.get(key, key): _attribute(value)
        for key, value in node.get("attr", {}).items()
        if key in _ATTRIBUTES or key.endswith("_mask") or key.startswith("transpose_")
        or key in ("axis", "alpha", "num", "dtype")
    }  # fmt: skip

    def call(tensors: Any) -> Any:
        inputs = tf.nest.flatten(tensors)
        for place in sorted(constants, key=int):
            inputs.insert(int(place), constants[place])
        if op == "ConcatV2":
            return function(inputs[:-1], inputs[-1])
        if op in ("Split", "GatherV2"):
            axis = inputs.pop(0 if op == "Split" else -1)
            return function(*inputs, axis=axis, **options)
        return function(*[inputs] if op in ("Pack", "AddN") else inputs, **options)

    return call


def plain_op(entry: dict[str, Any]) -> Callable[..., Any] | None:
    """The function for one of the layers that Keras 2 wrapped plain ops in. None for any other."""
    kind, config = entry["class_name"], plain_values(entry["config"])
    if kind == "SlicingOpLambda":
        return lambda x, slice_spec: x[_index(slice_spec)]
    if kind == "TFOpLambda":
        name, found = config["function"], _function(config["function"])
    elif kind == "TensorFlowOpLayer":
        node = config["node_def"]
        name, found = node["op"], _node_function(node, config.get("constants") or {})
    else:
        return None
    if found is None:
        raise ValueError(f"minitf cannot load a model with the plain op {name!r}")
    return found
