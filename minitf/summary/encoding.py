"""Arrays and graphs as the protocol buffers that TensorBoard reads, by way of tensorboardX."""

import functools
import io
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

import numpy as np

from ..core.graph import Graph, Operation
from ..errors import InvalidArgumentError

BUCKETS = 30


@functools.cache
def library(module: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"tf.summary needs {error.name}: install minitf with its `summary` extra, "
            "or run `pip install tensorboardX pillow`"
        ) from None


def protos(name: str) -> Any:
    return library(f"tensorboardX.proto.{name}_pb2")


def scalar(tag: str, value: np.ndarray) -> dict[str, Any]:
    if value.size != 1:
        raise InvalidArgumentError(f"The summary {tag!r} takes one number, not shape {value.shape}")
    return {"tag": tag, "simple_value": value.item()}


def histogram(tag: str, values: np.ndarray, buckets: int = BUCKETS) -> dict[str, Any]:
    """Buckets of equal width. What is not finite has no place in one, and is left out."""
    values = np.sort(values, axis=None).astype(np.float64)  # far quicker than np.histogram
    values = values[values.searchsorted(-np.inf, "right") : values.searchsorted(np.inf)]
    low, high = (values[0], values[-1]) if values.size else (0.0, 0.0)
    limits = high - (high - low) / buckets * np.arange(buckets - 1, -1, -1)
    counts = values.searchsorted(limits, "right")
    counts[1:] -= counts[:-1].copy()
    totals = {"num": values.size, "sum": values.sum(), "sum_squares": np.square(values).sum()}
    shares = {"bucket_limit": limits.tolist(), "bucket": counts.tolist()}
    return {"tag": tag, "histo": {"min": low, "max": high, **totals, **shares}}


def strings(tag: str, texts: np.ndarray, plugin: str = "text") -> dict[str, Any]:
    shape = {"dim": [{"size": size} for size in texts.shape]}
    tensor = {"dtype": "DT_STRING", "tensor_shape": shape, "string_val": list(texts.flat)}
    return {"tag": tag, "tensor": tensor, "metadata": {"plugin_data": {"plugin_name": plugin}}}


def check_images(tag: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 4 or shape[3] not in (1, 2, 3, 4) or 0 in shape[1:]:
        raise InvalidArgumentError(
            f"The summary {tag!r} takes (images, height, width, 1 to 4 channels), not {shape}"
        )


def png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    image = library("PIL.Image").fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def serialized(values: list[dict[str, Any]]) -> bytes:
    """A Summary. Two of these, joined end to end, are the Summary of all their values."""
    return protos("summary").Summary(value=values).SerializeToString()


def graph_def(graphs: Mapping[str, Graph]) -> bytes:
    """The graphs' structure as one GraphDef, each under the prefix that is its key."""
    nodes = [node for prefix, graph in graphs.items() for node in _nodes(graph, prefix)]
    return protos("graph").GraphDef(node=nodes).SerializeToString()


def _nodes(graph: Graph, prefix: str) -> Iterator[dict[str, Any]]:
    variables = {id(x): x for node in graph.nodes for x in node.inputs if x.is_variable}
    names, taken = {}, set(graph.by_name)
    for key, variable in variables.items():
        name = variable.name.partition(":")[0]
        if variable.graph is not graph:  # so no node stands for it, and its name may be shared
            while name in taken:
                name += "_"
            taken.add(name)
            yield _node(prefix + name, "VariableV2", [], [variable])
        names[key] = name
    for node in graph.nodes:
        if node.inputs and names.get(id(node.inputs[0])) == node.name:
            yield _node(prefix + node.name, "VariableV2", [], node.outputs)
            continue
        inputs = [
            prefix + (names.get(id(x)) or x.name.removesuffix(":0"))
            for x in node.operands
            if x.is_variable or x.graph is graph
        ]
        controls: tuple[Operation, ...] = node.control_inputs
        inputs += [f"^{prefix}{control.name}" for control in controls]
        yield _node(prefix + node.name, node.type, inputs, node.outputs)


def _node(name: str, op: str, inputs: list[str], outputs: Any) -> dict[str, Any]:
    shapes = [
        {"unknown_rank": True}
        if x.spec.shape is None
        else {"dim": [{"size": -1 if size is None else size} for size in x.spec.shape]}
        for x in outputs
    ]
    attributes = {"_output_shapes": protos("attr_value").AttrValue(list={"shape": shapes})}
    return {"name": name, "op": op, "input": inputs, "attr": attributes}
