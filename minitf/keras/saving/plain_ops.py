"""The plain ops between a functional model's layers, as JSON.

Arithmetic is written as Keras writes it. Any other op is written by its name and attributes, which
are numbers, texts and tuples. Reading applies only ops of minitf's own that do nothing but compute.
"""

import contextlib
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import minitf as tf

from ...base import dtypes
from ...compiler.ir import Op, Value
from ...core.apply import apply
from ...core.context import context
from ...core.graph import Operation
from ...core.tensor import Tensor
from ...ops.random.seeds import ADVANCE, OpState, op_state
from ...v2.saved_model.encoding import Decoder, Encoder, Unsavable, item, op_named
from ..serialization import LAYERS, custom_object
from ..symbolic import SKETCH, is_symbolic
from . import keras2

VERSION = 1
OUR_MODULE, KERAS_MODULE = "minitf.ops", "keras.src.ops.numpy"
_KERAS_NAMES = {"Add": "Add", "Sub": "Subtract", "Mul": "Multiply", "RealDiv": "TrueDivide"}
_KERAS_NAMES |= {"Neg": "Negative", "Exp": "Exp", "Square": "Square", "Abs": "Absolute"}
_KERAS_NAMES |= {"MatMul": "Matmul", "NotEqual": "NotEqual"}
_NEVER = {"graph", "op", "array"}  # among the attributes
_ARITHMETIC: dict[str, Callable[..., Any]] = dict(
    zip(
        _KERAS_NAMES.values(),
        (tf.add, tf.subtract, tf.multiply, tf.divide, tf.negative, tf.exp, tf.square, tf.abs)
        + (tf.matmul, tf.not_equal),
    )
)


def _is_harmless(op: Op) -> bool:
    return not op.effect or op is ADVANCE


class _Writer(Encoder):
    """Constants are written in place, and symbolic tensors by their number among `operands`."""

    def __init__(self) -> None:
        super().__init__()
        self.operands: list[Tensor] = []

    def _tagged(self, x: Any) -> tuple[str, Any]:
        if is_symbolic(x):
            self.operands.append(x)
            return "operand", len(self.operands) - 1
        if isinstance(x, OpState):
            return "seeds", x.seeds
        if isinstance(x, Value):
            values = self.data(tuple(x.array.ravel().tolist()))
            return "constant", [x.spec.dtype.name, x.spec.shape, values]
        kind, content = super()._tagged(x)
        if kind in _NEVER:
            raise Unsavable(kind)
        return kind, content


class _Reader(Decoder):
    def __init__(self, operands: Sequence[Tensor]) -> None:
        super().__init__(())
        self.operands = operands

    def data(self, saved: Any) -> Any:
        match saved:
            case {"operand": number}:
                return item(self.operands, number)
            case {"seeds": seeds}:
                return op_state(seeds and tuple(seeds))
            case {"constant": [name, shape, values]}:
                dtype = dtypes.as_dtype(name)
                return tf.constant(np.array(self.data(values), dtype.numpy).reshape(shape), dtype)
            case dict() if saved.keys() & _NEVER:
                raise ValueError("a plain op cannot hold other ops")
        return super().data(saved)


def describe(node: Operation, name: str) -> tuple[dict[str, Any], list[Any]]:
    """The op's entry in a model's config, and the arguments to call it with."""
    is_simple = all(is_symbolic(x) or (x.ndim == 0 and x.dtype.is_floating) for x in node.inputs)
    if node.op.name in _KERAS_NAMES and is_simple and not any(node.attrs.values()):
        entry = {"module": KERAS_MODULE, "class_name": _KERAS_NAMES[node.op.name]}
        arguments = [x if is_symbolic(x) else float(x) for x in node.inputs]
        return entry | {"config": {"name": name}}, arguments
    writer = _Writer()
    try:
        if not _is_harmless(node.op):
            raise Unsavable(node.op)
        config = {
            "name": name,
            "version": VERSION,
            "inputs": writer.data(tuple(node.inputs)),
            "attributes": {key: writer.data(x) for key, x in node.attrs.items()},
        }
    except Unsavable:
        raise NotImplementedError(
            f"The op {node.op.name} between this model's layers holds code or has an effect, so it "
            "cannot be saved or cloned. Put it in a layer, or use save_weights."
        ) from None
    return {"module": OUR_MODULE, "class_name": node.op.name, "config": config}, writer.operands


def _ours(name: str, config: dict[str, Any]) -> Callable[..., Any]:
    if config["version"] != VERSION:
        raise ValueError(f"its ops are of version {config['version']}, from a later minitf")
    if not _is_harmless(op := op_named(name)):
        raise ValueError(f"minitf cannot load a model with the plain op {name!r}")

    def call(*operands: Tensor) -> Any:
        read = _Reader(operands).data
        with context.using(graph=None):
            inputs = read(config["inputs"])
            attributes = {key: read(x) for key, x in config["attributes"].items()}
        with context.using(graph=SKETCH):
            return apply(op, *inputs, **attributes)

    return call


def _keras_op(name: str, config: dict[str, Any]) -> Callable[..., Any]:
    from ..ops import saved  # keras.ops loads on first use

    return saved.function_for(name, config)


def function_for(entry: dict[str, Any]) -> Callable[..., Any] | None:
    """What applies the op that an entry describes. None if it describes a layer."""
    kind, module, config = entry["class_name"], entry.get("module"), entry["config"]
    if module == OUR_MODULE:
        return _ours(kind, config)
    is_op = str(module).startswith("keras.src.ops.")
    if is_op and kind in _ARITHMETIC and re.fullmatch(r".*_op_\d+", config["name"]):
        return _ARITHMETIC[kind]  # minitf wrote it, for operands of one dtype
    if is_op:
        return _keras_op(kind, config)
    # Keras 3's plain .h5 files name no modules. There, a layer has settings that no op has.
    settings = {"trainable", "layers", *["dtype"] * (kind in LAYERS)}
    is_keras_3 = any(isinstance(node, dict) for node in entry["inbound_nodes"])
    if (
        is_keras_3
        and "module" not in entry
        and not (settings & config.keys() or custom_object(kind))
    ):
        with contextlib.suppress(ValueError):
            return _keras_op(kind, config)
    return keras2.plain_op(entry)
