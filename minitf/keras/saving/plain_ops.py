"""The plain ops between a functional model's layers, as JSON.

Arithmetic is written as Keras writes it. Any other op is written by its name and attributes, which
are numbers, texts and tuples. Reading applies only ops of minitf's own that do nothing but compute.
"""

import contextlib
import functools
import importlib
import operator
import pkgutil
import re
from collections.abc import Callable
from typing import Any

import numpy as np

import minitf as tf

from ... import ops
from ...base import dtypes
from ...compiler.ir import OPS, Op, Value
from ...core.apply import apply
from ...core.context import context
from ...core.graph import Operation
from ...core.tensor import Tensor
from ...ops.random.seeds import ADVANCE, OpState, first_state
from ..serialization import LAYERS, custom_object
from ..symbolic import SKETCH, is_symbolic
from . import keras2

VERSION = 1
OUR_MODULE, KERAS_MODULE = "minitf.ops", "keras.src.ops.numpy"
_KERAS_NAMES = {"Add": "Add", "Sub": "Subtract", "Mul": "Multiply", "RealDiv": "TrueDivide"}
_KERAS_NAMES |= {"Neg": "Negative", "Exp": "Exp", "Square": "Square", "Abs": "Absolute"}
_KERAS_NAMES |= {"MatMul": "Matmul", "NotEqual": "NotEqual"}
_ARITHMETIC: dict[str, Callable[..., Any]] = dict(
    zip(
        _KERAS_NAMES.values(),
        (tf.add, tf.subtract, tf.multiply, tf.divide, tf.negative, tf.exp, tf.square, tf.abs)
        + (tf.matmul, tf.not_equal),
    )
)
_NAMED = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_NAMED["..."] = ...


def _is_harmless(op: Op) -> bool:
    return not op.effect or op is ADVANCE


def _written(value: Any, operands: list[Tensor]) -> Any:
    """An op's input or attribute. A symbolic one joins the `operands`."""
    if is_symbolic(value):
        operands.append(value)
        return {"operand": len(operands) - 1}
    if isinstance(value, OpState):
        return {"seeds": value.seeds}
    if isinstance(value, Value):
        values = [_written(x, operands) for x in value.array.ravel().tolist()]
        return {"values": values, "dtype": value.spec.dtype.name, "shape": list(value.spec.shape)}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, np.generic):
        return _written(value.item(), operands)
    if isinstance(value, bytes):
        return {"bytes": value.decode("latin-1")}
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    if isinstance(value, dtypes.DType):
        return {"dtype": value.name}
    if isinstance(value, tuple):
        parts = [_written(part, operands) for part in value]
        return parts if type(value) is tuple else {"record": type(value).__name__, "fields": parts}
    for name, named in _NAMED.items():
        if value is named:
            return {"named": name}
    raise TypeError(value)


@functools.cache
def _records() -> dict[str, Any]:
    """The named tuples that ops have as attributes. This loads every op, too."""
    found = pkgutil.walk_packages(ops.__path__, f"{ops.__name__}.")
    members = [x for module in found for x in vars(importlib.import_module(module.name)).values()]
    return {x.__name__: x for x in members if isinstance(x, type) and hasattr(x, "_fields")}


def _read(value: Any, operands: tuple[Tensor, ...]) -> Any:
    match value:
        case list():
            return tuple(_read(part, operands) for part in value)
        case {"operand": number}:
            return operands[number]
        case {"seeds": seeds}:
            with context.using(graph=None):
                state: Any = OpState.hidden(first_state(seeds), "random_state")
            state.seeds = seeds
            return state
        case {"values": values, "dtype": dtype, "shape": shape}:
            dtype = dtypes.as_dtype(dtype)
            with context.using(graph=None):
                return tf.constant(np.array(_read(values, ()), dtype.numpy).reshape(shape), dtype)
        case {"dtype": name}:
            return dtypes.as_dtype(name)
        case {"bytes": text}:
            return text.encode("latin-1")
        case {"complex": parts}:
            return complex(*parts)
        case {"record": name, "fields": fields}:
            fields = _read(fields, ())
            if any(isinstance(x, int) and x < 0 for x in tf.nest.flatten(fields)):
                raise ValueError(f"{name}{fields} has a negative size")
            return _records()[name](*fields)
        case {"named": name}:
            return _NAMED[name]
    return value


def describe(node: Operation, name: str) -> tuple[dict[str, Any], list[Any]]:
    """The op's entry in a model's config, and the arguments to call it with."""
    is_simple = all(is_symbolic(x) or (x.ndim == 0 and x.dtype.is_floating) for x in node.inputs)
    if node.op.name in _KERAS_NAMES and is_simple and not any(node.attrs.values()):
        entry = {"module": KERAS_MODULE, "class_name": _KERAS_NAMES[node.op.name]}
        arguments = [x if is_symbolic(x) else float(x) for x in node.inputs]
        return entry | {"config": {"name": name}}, arguments
    operands: list[Tensor] = []
    try:
        if not _is_harmless(node.op):
            raise TypeError(node.op)
        config = {
            "name": name,
            "version": VERSION,
            "inputs": [_written(x, operands) for x in node.inputs],
            "attributes": {key: _written(x, operands) for key, x in node.attrs.items()},
        }
    except TypeError:
        raise NotImplementedError(
            f"The op {node.op.name} between this model's layers holds code or has an effect, so it "
            "cannot be saved or cloned. Put it in a layer, or use save_weights."
        ) from None
    return {"module": OUR_MODULE, "class_name": node.op.name, "config": config}, operands


def _ours(name: str, config: dict[str, Any]) -> Callable[..., Any]:
    if config["version"] != VERSION:
        raise ValueError(f"its ops are of version {config['version']}, from a later minitf")
    if name not in OPS:
        _records()
    if name not in OPS or not _is_harmless(OPS[name]):
        raise ValueError(f"minitf cannot load a model with the plain op {name!r}")

    def call(*operands: Tensor) -> Any:
        inputs = _read(config["inputs"], operands)
        attributes = {key: _read(x, operands) for key, x in config["attributes"].items()}
        with context.using(graph=SKETCH):
            return apply(OPS[name], *inputs, **attributes)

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
