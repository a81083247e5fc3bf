"""Where each weight goes in an HDF5 file. Keras has two layouts.

The *tree* of `.weights.h5` and `.keras` follows the model's attributes. The *list* of a plain `.h5`
has a group for each of the model's layers, in order.

Reading gives pairs of a variable and its value, and assigns nothing: the caller does that once the
whole file has proved sound.
"""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, TypeGuard

import numpy as np

from ...core.variable import Variable
from ..layer import Layer
from ..layers.noise import Random
from ..serialization import snake_case
from . import hdf5

Values = list[tuple[Variable, np.ndarray]]
KERAS_VERSION = "3.0.0"  # of the formats
RANDOM_STATE = "minitf_random_state"


def places(value: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Layer]]:
    """Each layer within a value, with the first path that leads to it."""
    if isinstance(value, Layer) and id(value) not in seen:
        seen.add(id(value))
        yield path, value
        children = {name: part for name, part in vars(value).items() if name != "_own_weights"}
        if hasattr(type(value), "layers"):
            children["layers"] = value.layers  # type: ignore[attr-defined]
        for name in sorted(children, key=lambda name: (name.startswith("_"), name)):
            yield from places(children[name], f"{path}{name}/", seen)
    elif isinstance(value, list | tuple | dict):
        counts: Counter[str] = Counter()
        for item in value.values() if isinstance(value, dict) else value:
            if isinstance(item, Layer | list | tuple | dict):
                name = snake_case(type(item).__name__) if isinstance(item, Layer) else "container"
                suffix = f"_{counts[name]}" if counts[name] else ""
                counts[name] += 1
                yield from places(item, f"{path}{name}{suffix}/", seen)


def _numbered(file: Any, path: str) -> list[Any]:
    group = hdf5.find(file, f"{path}vars")
    count = sum(name.isdigit() for name in group or ())
    return [hdf5.find(group, str(index)) for index in range(count)]


def _matched(
    owner: str, variables: Sequence[Variable], datasets: Sequence[Any], skip_mismatch: bool
) -> Values:
    if len(variables) == len(datasets) and (
        not skip_mismatch or all(map(hdf5.fits, datasets, variables))
    ):
        return [(x, hdf5.read(dataset, x)) for x, dataset in zip(variables, datasets)]
    if not skip_mismatch:
        raise ValueError(
            f"{owner} has {len(variables)} weights, but the file has {len(datasets)} for it"
        )
    warnings.warn(f"{owner} does not match the file, and keeps its weights", stacklevel=5)
    return []


def _draws(layer: Layer) -> TypeGuard[Random]:
    return isinstance(layer, Random) and hasattr(layer, "generator")


def write_tree(file: Any, model: Any, optimizer: Any) -> None:
    owners = [(path, x.name, x._direct_weights()) for path, x in places(model, "", set())]
    if optimizer is not None:
        owners.append(("optimizer/", optimizer.name, optimizer.variables))
    for path, name, variables in owners:
        group = file.create_group(f"{path}vars")
        group.attrs["name"] = name
        for index, variable in enumerate(variables):
            group[str(index)] = np.asarray(variable)
    for path, layer in places(model, "", set()):
        if _draws(layer):  # as an attribute, which Keras passes over
            file[f"{path}vars"].attrs[RANDOM_STATE] = np.asarray(layer.generator.state)


def read_tree(file: Any, model: Any, skip_mismatch: bool = False) -> Values:
    values, layers = [], dict(places(model, "", set()))
    for path, layer in layers.items():
        owner = f"Layer {layer.name!r}"
        values += _matched(owner, layer._direct_weights(), _numbered(file, path), skip_mismatch)
        for name in hdf5.find(file, f"{path}layers") or ():
            extra = f"{path}layers/{name}/"
            if extra not in layers and not skip_mismatch and _holds_weights(file, extra):
                raise ValueError(f"it has weights for {extra}, which the model does not have")
    return values


def random_states(file: Any, model: Any) -> Values:
    values = []
    for path, layer in places(model, "", set()):
        group = hdf5.find(file, f"{path}vars")
        if _draws(layer) and RANDOM_STATE in getattr(group, "attrs", ()):
            values.append((layer.generator.state, group.attrs[RANDOM_STATE]))
    return values


def _holds_weights(file: Any, path: str) -> bool:
    return bool(_numbered(file, path) or _numbered(file, f"{path}cell/"))


def optimizer_in_tree(file: Any) -> tuple[str, list[Any]]:
    """Its name and its state."""
    name = getattr(hdf5.find(file, "optimizer/vars"), "attrs", {}).get("name", "")
    return hdf5.text(name), _numbered(file, "optimizer/")


def optimizer_in_list(file: Any) -> list[Any]:
    return named(hdf5.find(file, "optimizer_weights"))


def idf_weights(file: Any, path: str) -> np.ndarray | None:
    dataset = hdf5.find(file, f"{path}vars/idf_weights")
    return None if dataset is None else hdf5.stored(dataset)


def _listed_weights(layer: Layer) -> list[Variable]:
    return layer.trainable_weights + layer.non_trainable_weights


def write_named(group: Any, variables: Sequence[Variable]) -> None:
    # Names need not be unique, so each gets its position.
    names = [f"{index}/{x.name.replace('/', '.')}" for index, x in enumerate(variables)]
    group.attrs["weight_names"] = [name.encode() for name in names]
    for name, variable in zip(names, variables):
        group[name] = np.asarray(variable)


def named(group: Any) -> list[Any]:
    return [] if group is None else [hdf5.find(group, x) for x in hdf5.names(group, "weight_names")]


def write_list(group: Any, model: Any) -> None:
    counts: Counter[str] = Counter()
    names = []
    for layer in model.layers:  # a subclassed model may have two of one name
        counts[layer.name] += 1
        names.append(layer.name + "+" * (counts[layer.name] - 1))
        write_named(group.require_group(names[-1]), _listed_weights(layer))
    write_named(group.create_group("top_level_model_weights"), model._direct_weights())
    group.attrs.update(backend="tensorflow", keras_version=KERAS_VERSION)
    group.attrs["layer_names"] = [name.encode() for name in names]


def read_list(group: Any, model: Any, by_name: bool = False, skip_mismatch: bool = False) -> Values:
    saved = {name: named(hdf5.find(group, name)) for name in hdf5.names(group, "layer_names")}
    saved = {name: datasets for name, datasets in saved.items() if datasets}
    layers = [layer for layer in model.layers if layer.weights]
    if by_name:
        pairs = [(layer, saved[layer.name]) for layer in layers if layer.name in saved]
    elif len(layers) == len(saved):
        pairs = list(zip(layers, saved.values()))
    else:
        raise ValueError(f"the model has {len(layers)} layers with weights, the file {len(saved)}")
    own = named(hdf5.find(group, "top_level_model_weights"))
    values = _matched(f"Model {model.name!r}", model._direct_weights(), own, skip_mismatch)
    for layer, datasets in pairs:
        values += _matched(f"Layer {layer.name!r}", _listed_weights(layer), datasets, skip_mismatch)
    return values
