"""The objects in a TensorFlow checkpoint, under the names that minitf's objects use.

A program's own attributes need no translation. Those of layers and optimizers differ between
Keras 2, Keras 3 and minitf, so each saved object is also given our names for its parts.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from ...base.errors import FailedPreconditionError
from ...ops.text import protos
from .objects import SavedObject

GRAPH = "_CHECKPOINTABLE_OBJECT_GRAPH"  # the name of the string that describes the objects
ATTRIBUTES = {  # further names, under which one of our objects may ask for the same part
    "iter": "iterations",
    "state_var": "state",
    "kernel": "depthwise_kernel",
    "adapt_mean": "mean",
    "adapt_variance": "variance",
}
OPTIMIZER_STATE = ("momentum_cache", "u_product")  # Nadam's
# Keras 2's names of slots, then the lists in which Keras 3 keeps them.
SLOTS = {
    "m": ["momentum"],
    "v": ["velocity", "norm"],
    "vhat": ["velocity_hat"],
    "rms": ["velocity"],
    "mg": ["average_gradient"],
    "accum_grad": ["accumulated_grad"],
    "accum_var": ["accumulated_delta_var"],
    "u": ["norm"],
    "velocities": ["velocity"],
}


class SavedLayers(SavedObject):
    """A model's layers in order. The file does not give the classes that we name them by."""


def _value_of(node: Any) -> str | None:
    keys = {x.name: x.key for x in node.attributes if x.name != "OBJECT_CONFIG_JSON"}
    return keys.get("VARIABLE_VALUE", next(iter(keys.values()), None))


def _numbered(children: Mapping[str, int], prefix: str = "") -> dict[int, int]:
    """The children that are called `prefix` and a number, in order. A list's may have gaps."""
    places = {
        name.removeprefix(prefix): x for name, x in children.items() if name.startswith(prefix)
    }
    return dict(sorted((int(place), x) for place, x in places.items() if place.isdecimal()))


def objects_in(graph: bytes) -> list[SavedObject]:
    nodes = protos.parsed("ObjectGraph", graph).nodes
    values = list(map(_value_of, nodes))
    written = [{child.name: child.node for child in node.children} for node in nodes]
    numbers = [number for found in written for number in found.values()]
    numbers += [number for x in nodes for slot in x.slots for number in (slot.variable, slot.node)]
    if not all(0 <= number < len(nodes) for number in numbers):
        raise ValueError("an object refers to one that is not there")
    added: list[SavedObject] = []

    def add(children: Mapping[Any, int], kind: type[SavedObject] = SavedObject) -> int:
        added.append(kind(None, {str(name): x for name, x in children.items()}, []))
        return len(nodes) + len(added) - 1

    def listed(children: Mapping[str, int], name: str) -> dict[int, int]:
        return _numbered(written[children[name]]) if name in children else {}

    def translated(node: Any, own: dict[str, int]) -> SavedObject:
        if "_functional" in own:  # where a Keras 3 Sequential keeps its layers
            own = {**written[own["_functional"]], **own}
        plain = {name.removeprefix("_"): number for name, number in own.items()}
        children = {ATTRIBUTES[x]: plain[x] for x in ATTRIBUTES if x in plain} | plain | own
        if weights := {name: x for name, x in children.items() if values[x] is not None}:
            children.setdefault("weights", add(weights))
        layers = _numbered(own, "layer-") or _numbered(own, "cell-") or listed(own, "_operations")
        if layers := layers or ({} if "layers" in own else listed(own, "cells")):
            children["layers"] = add(layers, SavedLayers)
        if state := [plain[name] for name in OPTIMIZER_STATE if name in plain]:
            children["state"] = add(dict(enumerate(state)))
        slots = [(slot.variable, slot.name, slot.node) for slot in node.slots]
        if "_iterations" in own:  # Keras 3 has a list for each kind of slot
            trained = listed(own, "_trainable_variables")
            for name in plain.keys() - {"trainable_variables", "variables"}:
                kept = listed(plain, name)
                slots += [(trained[at], name, kept[at]) for at in kept.keys() & trained.keys()]
        named_slots = [
            (variable, ours, key)
            for variable, name, number in slots
            if (key := values[number]) is not None
            for ours in (name, *SLOTS.get(name, [name.removesuffix("s")]))
        ]
        return SavedObject(_value_of(node), children, named_slots)

    return [*map(translated, nodes, written), *added]


def paired_layers(
    layers: Mapping[str, Any], saved: Sequence[int], have_values: Sequence[bool]
) -> dict[str, int]:
    """For the names of a model's layers, the saved layers that they stand for."""
    if all(layer.built for layer in layers.values()):
        weighted = [name for name, layer in layers.items() if layer.weights]
        return dict(zip(weighted, itertools.compress(saved, have_values)))
    # A layer that is not built may yet have weights, so only its place can identify it.
    inputs = len(saved) - len(layers)
    if inputs not in (0, 1) or any(have_values[:inputs]):
        raise FailedPreconditionError(
            f"The checkpoint has {len(saved)} layers where this model has {list(layers)}. Build "
            "the model before restoring it, so that they can be matched by their weights."
        )
    return dict(zip(layers, saved[inputs:]))
