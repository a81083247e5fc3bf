"""Arrays and graphs as the protocol buffers that TensorBoard reads, by way of tensorboardX."""

import bisect
import functools
import io
import math
import wave
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

import numpy as np

from ...base.errors import InvalidArgumentError
from ...core.graph import Graph, Operation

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


@functools.cache
def protos(name: str) -> Any:
    return library(f"tensorboardX.proto.{name}_pb2")


def scalar(tag: str, value: np.ndarray) -> dict[str, Any]:
    if value.size != 1:
        raise InvalidArgumentError(f"The summary {tag!r} takes one number, not shape {value.shape}")
    return {"tag": tag, "simple_value": value.item()}


def histogram(tag: str, values: np.ndarray, buckets: int = BUCKETS) -> dict[str, Any]:
    """Buckets of equal width. What is not finite has no place in one, and is left out."""
    # Sorting is far quicker than np.histogram. The rest is plain Python because most programs
    # record many small arrays at every step, where each NumPy call costs more than its work.
    values = values.astype(np.promote_types(values.dtype, np.float32)).ravel()
    values.sort()
    if values.size and not (math.isfinite(values[0]) and math.isfinite(values[-1])):
        values = values[np.isfinite(values)]
    values = values.astype(np.float64, copy=False)
    ordered = values.data
    low, high = (ordered[0], ordered[-1]) if values.size else (0.0, 0.0)
    width, limits, counts = (high - low) / buckets, [], []
    start, previous = 0, -1
    while start < values.size:
        bucket = min(int((ordered[start] - low) / width), buckets - 1) if width else 0
        if bucket > previous + 1:  # one empty bucket stands for a run of them
            limits.append(low + bucket * width)
            counts.append(0)
        is_last = bucket == buckets - 1 or not width
        limits.append(high if is_last else low + (bucket + 1) * width)
        end = values.size if is_last else bisect.bisect_left(ordered, limits[-1], start + 1)
        counts.append(end - start)
        start, previous = end, bucket
    totals = {
        "num": values.size,
        "sum": np.add.reduce(values),
        "sum_squares": np.einsum("i,i", values, values),
    }
    shares = {"bucket_limit": limits, "bucket": counts}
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


def wav(samples: np.ndarray, rate: int) -> bytes:
    """16-bit sound, from floats (frames, channels) between -1 and 1."""
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((samples.shape[1], 2, rate, len(samples), "NONE", ""))
        scaled = np.round(np.nan_to_num(samples) * 32768)
        sound.writeframes(np.clip(scaled, -32768, 32767).astype(np.int16).tobytes())
    return file.getvalue()


def serialized(values: list[dict[str, Any]]) -> bytes:
    """A Summary. Two of these, joined end to end, are the Summary of all their values."""
    return protos("summary").Summary(value=values).SerializeToString()


def graph_def(graphs: Mapping[str, Graph]) -> bytes:
    """The graphs' structure as one GraphDef, each under the prefix that is its key."""
    nodes = [node for prefix, graph in graphs.items() for node in nodes_of(graph, prefix)]
    return protos("graph").GraphDef(node=nodes).SerializeToString()


def nodes_of(graph: Graph, prefix: str) -> Iterator[dict[str, Any]]:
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
