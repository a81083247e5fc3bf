"""A graph is data: a list of nodes, each with its op's name, its inputs and its attributes.

Values are numbered as they appear, the graph's inputs first. What JSON has no form for becomes an
object with one key, which says what it is. Nothing in a file names a module or a function to call.
"""

from __future__ import annotations

import collections
import functools
import math
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from ... import ops
from ...base import dtypes, shapes
from ...base.shapes import TensorShape, TensorSpec
from ...compiler import ir
from ...compiler.ir import OPS, Node, Op, Spec, Subgraph, Value
from ...core.graph import PLACEHOLDER
from ...core.tensor import wrap
from ...ops.array.composites import CompositeSpec

Json = Any
Numbers = dict[int, int]  # of a graph's values, by their ids


class Unsavable(ValueError):
    """Something is not plain data."""


class Encoder:
    """Turns things into JSON, and collects the arrays that it refers to by number."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self._array_numbers: Numbers = {}

    def graph(self, graph: Subgraph, otherwise: Callable[[Node], Node] | None = None) -> Json:
        """`otherwise` gives what to save in place of a node that cannot be saved."""
        numbers = {id(x): number for number, x in enumerate(graph.inputs)}
        nodes, count = [], len(graph.inputs)
        for node in graph.nodes:
            try:
                nodes.append(self._node(node, numbers))
            except Unsavable:
                if otherwise is None:
                    raise
                nodes.append(self._node(otherwise(node), numbers))
            numbers.update((id(x), number) for number, x in enumerate(node.outputs, count))
            count += len(node.outputs)
        return {
            "inputs": [[*spec_to_json(x.spec), x.is_variable] for x in graph.inputs],
            "nodes": nodes,
            "outputs": [self._operand(x, numbers) for x in graph.outputs],
        }

    def _node(self, node: Node, numbers: Numbers) -> Json:
        try:
            return {
                "op": node.op.name,
                "inputs": [self._operand(x, numbers) for x in node.inputs],
                "attrs": {name: self._attribute(x, numbers) for name, x in node.attrs.items()},
                "outputs": [spec_to_json(x.spec) for x in node.outputs],
            }
        except Unsavable as error:
            if node.subgraphs:  # the node inside has been named
                raise
            what = "tf.py_function" if "PyFunc" in node.op.name else f"{node.op.name} node"
            raise Unsavable(
                f"The {what} that was {node.source} cannot be saved: a saved graph is data, and "
                f"holds no Python code or objects ({error}). Write that step with TensorFlow's "
                "ops, or do it outside the saved function."
            ) from None

    def _operand(self, x: Value, numbers: Numbers) -> Json:
        if x.is_constant:
            return self.data(x.array)
        if id(x) not in numbers:
            raise Unsavable(f"it uses a {x.spec} from outside its graph")
        return numbers[id(x)]

    def _attribute(self, x: Any, numbers: Numbers) -> Json:
        return {"operand": self._operand(x, numbers)} if isinstance(x, Value) else self.data(x)

    def data(self, x: Any) -> Json:
        """An attribute, or the nested arguments or results of a function."""
        if x is None or type(x) in (bool, int, str):
            return x
        if type(x) is float:
            return x if math.isfinite(x) else {"float": repr(x)}
        if type(x) is tuple:
            return list(map(self.data, x))
        if isinstance(x, np.generic):
            return self.data(x.item())
        kind, content = self._tagged(x)
        return {kind: content}

    def _tagged(self, x: Any) -> tuple[str, Json]:
        match x:
            case np.ndarray():
                return "array", self._array(x)
            case Subgraph():
                return "graph", self.graph(x)
            case tuple() if hasattr(x, "_fields"):
                return "record", [type(x).__name__, list(x._fields), self.data(tuple(x))]
            case list():
                return "list", self.data(tuple(x))
            case Mapping():
                return "dict", self.data(tuple(x.items()))
            case bytes():
                return "bytes", x.decode("latin-1")
            case complex():
                return "complex", self.data((x.real, x.imag))
            case slice():
                return "slice", self.data((x.start, x.stop, x.step))
            case dtypes.DType():
                return "dtype", x.name
            case Spec():
                return "spec", spec_to_json(x)
            case TensorSpec():
                return "tensor_spec", [x.dtype.name, x.shape.sizes, x.name]
            case CompositeSpec():
                return "composite_spec", [type(x).__name__, self.data(x._arguments())]
            case TensorShape():
                return "shape", x.sizes
            case Op():
                return "op", x.name
            case _ if x is Ellipsis:
                return "ellipsis", None
        raise Unsavable(f"it has a {type(x).__name__}")

    def _array(self, array: np.ndarray) -> int:
        if id(array) not in self._array_numbers:
            if array.dtype == object and not all(type(x) is bytes for x in array.flat):
                raise Unsavable("it has a tensor of Python objects")
            self._array_numbers[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return self._array_numbers[id(array)]


class Decoder:
    """The reverse. Each node is checked by its op's shape rule as it is read."""

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self._arrays = arrays

    def graph(self, saved: Json, has_placeholders: bool = False) -> Subgraph:
        inputs = [ir.parameter(spec_from_json(spec), bool(flag)) for *spec, flag in saved["inputs"]]
        values, nodes = list(inputs), []
        for entry in saved["nodes"]:
            nodes.append(self._node(entry, values))
            values += nodes[-1].outputs
            if nodes[-1].op is PLACEHOLDER and not has_placeholders:
                raise ValueError("a function has a placeholder that is none of its arguments")
        return Subgraph(inputs, nodes, [self._operand(x, values) for x in saved["outputs"]])

    def _node(self, saved: Json, values: Sequence[Value]) -> Node:
        op, inputs = op_named(saved["op"]), [self._operand(x, values) for x in saved["inputs"]]
        attrs = {
            name: self._operand(x["operand"], values)
            if type(x) is dict and "operand" in x
            else self.data(x)
            for name, x in saved["attrs"].items()
        }
        if len(inputs) < op.writes or not all(x.is_variable for x in inputs[: op.writes]):
            raise ValueError(f"{op} writes to something that is not a variable")
        known = {name: None if isinstance(x, Value) else x for name, x in attrs.items()}
        inferred = ir.as_tuple(op.infer(*[x.spec for x in inputs], **known))
        specs = list(map(spec_from_json, saved["outputs"]))
        if len(specs) != len(inferred) or not all(map(agree, specs, inferred)):
            raise ValueError(f"{op} gives {list(inferred)}, and not {specs}")
        node = Node(op, inputs, attrs)
        node.outputs = tuple(Value(spec, None, node) for spec in specs)
        return node

    def _operand(self, saved: Json, values: Sequence[Value]) -> Value:
        if type(saved) is not dict:
            return item(values, saved)
        array = item(self._arrays, saved["array"])
        return wrap(dtypes.as_dtype(array.dtype), array)

    def data(self, saved: Json) -> Any:
        if type(saved) is list:
            return tuple(map(self.data, saved))
        if type(saved) is not dict:
            return saved
        ((kind, content),) = saved.items()
        readers: dict[str, Callable[[Json], Any]] = {
            "array": lambda number: item(self._arrays, number),
            "graph": self.graph,
            "record": lambda x: _record_class(x[0], tuple(x[1]))(*self.data(x[2])),
            "list": lambda x: list(self.data(x)),
            "dict": lambda x: dict(self.data(x)),
            "bytes": lambda text: text.encode("latin-1"),
            "float": float,
            "complex": lambda x: complex(*self.data(x)),
            "slice": lambda x: slice(*self.data(x)),
            "dtype": dtypes.as_dtype,
            "spec": spec_from_json,
            "tensor_spec": lambda x: TensorSpec(x[1], x[0], x[2]),
            "composite_spec": lambda x: _spec_class(x[0])(*self.data(x[1])),
            "shape": TensorShape,
            "op": op_named,
            "ellipsis": lambda _: Ellipsis,
        }
        return readers[kind](content)


def spec_to_json(spec: Spec) -> Json:
    return [spec.dtype.name, spec.shape]


def spec_from_json(saved: Json) -> Spec:
    dtype, shape = saved
    if not all(n is None or (type(n) is int and n >= 0) for n in shape or ()):
        raise ValueError(f"{shape!r:.60} is not a shape")
    return Spec(dtypes.as_dtype(dtype), None if shape is None else tuple(shape))


def item(items: Sequence[Any], number: Json) -> Any:
    """What a number in a file refers to."""
    if type(number) is not int or not 0 <= number < len(items):
        raise ValueError(f"it refers to number {number!r:.20} of {len(items)}")
    return items[number]


def agree(saved: Spec, inferred: Spec) -> bool:
    """They need not be equal, since `set_shape` may have said more."""
    return saved.dtype is inferred.dtype and shapes.compatible(saved.shape, inferred.shape)


@functools.cache
def all_op_modules() -> list[Any]:
    """Families of ops load on first use, and a saved graph may be that use."""
    found = pkgutil.walk_packages(ops.__path__, f"{ops.__name__}.")
    return [import_module(module.name) for module in found]


def op_named(name: str) -> Op:
    if name not in OPS:
        all_op_modules()
    if name not in OPS:
        raise ValueError(
            f"there is no op {name!r:.60}. If the program that saved it defined that op, import "
            "its definition first"
        )
    return OPS[name]


def _spec_class(name: str) -> Any:
    all_op_modules()
    return {kind.__name__: kind for kind in CompositeSpec.__subclasses__()}[name]


@functools.lru_cache(256)
def _record_class(name: str, fields: tuple[str, ...]) -> Any:
    """The named tuple that an op takes as an attribute; or for a program's own, a new one."""
    for module in all_op_modules():
        kind = vars(module).get(name)
        if isinstance(kind, type) and getattr(kind, "_fields", None) == fields:
            return kind
    return collections.namedtuple(name, fields)
