"""`keras.saving`: models and weights in Keras's own files.

A `.keras` file is a zip of the model's config, as JSON, and its weights, as HDF5. A `.h5` file has
the config as an attribute. Writing replaces a file whole or not at all, and reading changes a model
wholly or not at all.
"""

import contextlib
import datetime
import io
import json
import os
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import minitf as tf

from ...base.files import atomic_write
from ...v2.train.folder import update_checkpoint_state
from ..calling import caller, eagerly
from ..layer import Layer
from ..layers.builtin import layer_from
from ..layers.lookup import Lookup, lines_of
from ..serialization import custom_object_scope, plain_values, serialize
from ..serialization import get_custom_objects as get_custom_objects
from ..serialization import register_keras_serializable as register_keras_serializable
from ..weights import assign_all
from . import configs, hdf5, layouts
from .layouts import KERAS_VERSION

MAX_INFLATION = 200  # times its archive's size, for a compressed member
STATE_ROOM = 1 << 24  # values that a model may need besides those saved: recurrent states
CONFIG, WEIGHTS, METADATA = "config.json", "model.weights.h5", "metadata.json"


def described(model: Any) -> dict[str, Any]:
    return serialize(model) | {
        "build_config": {"input_shape": serialize(model._record.input_shapes)}
    }


def _writable(filepath: Any, overwrite: bool) -> str:
    path = os.fspath(filepath)
    if not overwrite and os.path.exists(path):
        raise FileExistsError(f"{path} exists, and overwrite is False")
    return path


def _is_hdf5(path: str, save_format: str | None) -> bool:
    return save_format in ("h5", "hdf5") or (not save_format and path.endswith((".h5", ".hdf5")))


def saved_optimizer(model: Any) -> Any:
    """A 1.x optimizer has no form in these files."""
    optimizer = getattr(model, "optimizer", None)
    return optimizer if isinstance(optimizer, tf.optimizers.Optimizer) and model.compiled else None


def save_model(
    model: Any,
    filepath: Any,
    overwrite: bool = True,
    include_optimizer: bool = True,
    save_format: str | None = None,
    signatures: Any = None,
) -> None:
    """Write a model's layers, weights and optimizer to a `.keras` or `.h5` file.

    Any other name is that of a folder, as in Keras 2, which also gets the model's graphs.
    """
    path = _writable(filepath, overwrite)
    if save_format not in (None, "keras", "h5", "hdf5", "tf"):
        raise ValueError(f"save_format must be 'keras', 'h5' or 'tf', not {save_format!r}")
    is_archive = save_format == "keras" or (not save_format and path.endswith(".keras"))
    if not (is_archive or _is_hdf5(path, save_format)):
        from .. import export

        return export.save_folder(model, path, include_optimizer, signatures)
    if signatures is not None:
        raise ValueError("signatures are for a folder, not for a .keras or .h5 file")
    with eagerly():
        optimizer = saved_optimizer(model) if include_optimizer else None
        config, training = described(model), optimizer and serialize(model.get_compile_config())
        with atomic_write(path) as file:
            write = _write_hdf5 if _is_hdf5(path, save_format) else _write_archive
            write(file, model, optimizer, config, training)


def _write_archive(file: BinaryIO, model: Any, optimizer: Any, config: Any, training: Any) -> None:
    weights = io.BytesIO()
    with _hdf5_into(weights) as root:
        layouts.write_tree(root, model, optimizer)
    date = datetime.datetime.now().strftime("%Y-%m-%d@%H:%M:%S")
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(METADATA, json.dumps({"keras_version": KERAS_VERSION, "date_saved": date}))
        archive.writestr(
            CONFIG, json.dumps(config | ({"compile_config": training} if training else {}))
        )
        archive.writestr(WEIGHTS, weights.getbuffer())


@contextlib.contextmanager
def _hdf5_into(file: BinaryIO) -> Iterator[Any]:
    """It is made in memory, since HDF5 copes badly with a write that fails, as on a full disk."""
    memory = io.BytesIO()
    with hdf5.open_file(memory, "w") as root:
        yield root
    file.write(memory.getbuffer())


def _write_hdf5(file: BinaryIO, model: Any, optimizer: Any, config: Any, training: Any) -> None:
    if config["class_name"] == "Sequential":  # by this Keras knows to build it before the weights
        config["config"]["layers"][0].pop("module")
    with _hdf5_into(file) as root:
        root.attrs.update(backend="tensorflow", keras_version=KERAS_VERSION)
        root.attrs["model_config"] = json.dumps(config)
        layouts.write_list(root.create_group("model_weights"), model)
        if training:
            training["optimizer_config"] = training.pop("optimizer")
            root.attrs["training_config"] = json.dumps(training)
            layouts.write_named(root.create_group("optimizer_weights"), optimizer.variables)


def _require_built(model: Any, purpose: str) -> None:
    if not model.built and not model.weights:
        raise ValueError(
            f"Model {model.name!r} has no weights to {purpose}, since it is not built yet. "
            "Call it on some data first, or call its build(input_shape)."
        )


def save_weights(model: Any, filepath: Any, overwrite: bool, save_format: str | None) -> None:
    """A name that is not an HDF5 file's is a checkpoint's, as in Keras 2."""
    path = _writable(filepath, overwrite)
    with eagerly():
        if not _is_hdf5(path, save_format) and not path.endswith(".keras"):
            checkpoint = tf.train.Checkpoint(model).write(path)
            update_checkpoint_state(os.path.dirname(path), checkpoint)
            return
        _require_built(model, "save")
        with atomic_write(path) as file, _hdf5_into(file) as root:
            if path.endswith(".weights.h5"):
                layouts.write_tree(root, model, saved_optimizer(model))
            else:
                layouts.write_list(root, model)


class _Contents(NamedTuple):
    root: Any  # of the HDF5 file
    config: Any  # as JSON, if there is one
    version: str  # of the Keras that wrote it
    size: int  # the number of bytes that hold weights
    assets: dict[str, bytes]


@contextlib.contextmanager
def _opened(path: str) -> Iterator[_Contents]:
    with hdf5.blaming(path), open(path, "rb") as file, eagerly():
        size, members, source = os.fstat(file.fileno()).st_size, {}, file
        if file.read(2) == b"PK":
            with zipfile.ZipFile(file) as archive:
                if sum(x.file_size for x in archive.infolist()) > MAX_INFLATION * size:
                    raise ValueError("it claims to hold far more than its size allows")
                members = {name: archive.read(name) for name in archive.namelist()}
            size, source = len(members[WEIGHTS]), io.BytesIO(members[WEIGHTS])  # type: ignore[assignment]
        with hdf5.open_file(source, "r") as root:
            facts = json.loads(members[METADATA]) if members else root.attrs
            config = members[CONFIG] if members else facts.get("model_config")
            version = hdf5.text(facts.get("keras_version", KERAS_VERSION))
            yield _Contents(root, config, version, size, members)


def _saved_values(root: Any, model: Any, by_name: bool, skip_mismatch: bool) -> layouts.Values:
    listed = root if "layer_names" in root.attrs else hdf5.find(root, "model_weights")
    if listed is not None and "layer_names" in listed.attrs:
        return layouts.read_list(listed, model, by_name, skip_mismatch)
    if by_name:
        raise ValueError("by_name is only for a plain .h5 file, since no other lists layer names")
    return layouts.read_tree(root, model, skip_mismatch)


def _optimizer_values(optimizer: Any, state: list[Any]) -> layouts.Values:
    variables = optimizer.variables
    if len(variables) != len(state) or not all(map(hdf5.fits, state, variables)):
        return []
    return [(x, hdf5.read(dataset, x)) for x, dataset in zip(variables, state)]


def _assign(model: Any, values: layouts.Values, contents: _Contents) -> None:
    """The weights, and the vocabularies that Keras keeps beside the config."""
    vocabularies = {}
    for place, layer in layouts.places(model, "", set()):
        text = contents.assets.get(f"assets/{place}vocabulary.txt")
        if isinstance(layer, Lookup) and text is not None:
            vocabularies[layer] = lines_of(text, place), layouts.idf_weights(contents.root, place)
    assign_all([x for x, _ in values], [value for _, value in values], f"Model {model.name!r}")
    for layer, (words, weights) in vocabularies.items():
        layer.set_vocabulary(words, weights if weights is None else weights[: len(words)])


def load_weights(model: Any, filepath: Any, by_name: bool, skip_mismatch: bool) -> Any:
    """A model whose optimizer has not taken a step begins a new run, with its own settings and
    dropout masks. One that has goes back to where it was saved, if the file has one of its kind."""
    path = os.fspath(filepath)
    if not (path.endswith((".h5", ".hdf5", ".keras")) or hdf5.is_signed(path)):
        if by_name or skip_mismatch:
            raise ValueError("by_name and skip_mismatch are for HDF5 files, not for checkpoints")
        within = os.path.join(path, "variables", "variables")
        with eagerly():
            if os.path.exists(f"{within}.index"):  # a saved model, which holds more than weights
                return tf.train.Checkpoint(model).read(within).expect_partial()
            return tf.train.Checkpoint(model).read(path)
    _require_built(model, "load into")
    with _opened(path) as contents:
        values = _saved_values(contents.root, model, by_name, skip_mismatch)
        optimizer, (name, state) = saved_optimizer(model), layouts.optimizer_in_tree(contents.root)
        is_resumed = optimizer and optimizer.built and not skip_mismatch
        if is_resumed and _unnumbered(name) == _unnumbered(optimizer.name):
            values += _optimizer_values(optimizer, state)
        if not optimizer or optimizer.built:
            values += layouts.random_states(contents.root, model)
        _assign(model, values, contents)
    return None


def _unnumbered(name: str) -> str:
    return re.sub(r"_\d+$", "", name).lower()


def load_model(
    filepath: Any, custom_objects: Any = None, compile: bool = True, safe_mode: bool = True
) -> Any:
    """The model in a `.keras` or `.h5` file or a folder, with its weights and its optimizer.

    `custom_objects` has the program's own classes and functions by name. Whatever `safe_mode`
    says, no code in the file is run.
    """
    if os.path.isdir(filepath):
        from .. import export

        return export.load_folder(filepath, custom_objects, compile)
    with _opened(os.fspath(filepath)) as contents, custom_object_scope(custom_objects):
        root = contents.root
        if contents.config is None:
            raise ValueError("it holds only weights. Build the model, and use its load_weights")
        config = configs.parsed(contents.config, contents.version)
        outer, caller.allowance = caller.allowance, contents.size + STATE_ROOM
        try:
            model = _built(config)
        finally:
            caller.allowance = outer
        training = config.get("compile_config") or json.loads(
            root.attrs.get("training_config", "{}")
        )
        if compile and training:
            model.compile_from_config(configs.compile_arguments(training, contents.version))
        values = _saved_values(root, model, by_name=False, skip_mismatch=False)
        values += layouts.random_states(root, model)
        state = layouts.optimizer_in_tree(root)[1] or layouts.optimizer_in_list(root)
        if state and (optimizer := saved_optimizer(model)):
            if len(state) > len(optimizer.variables):
                optimizer.build(model.trainable_variables)
            values += (restored := _optimizer_values(optimizer, state))
            if not restored:
                warnings.warn(
                    "The saved optimizer's state does not fit: it starts anew", stacklevel=2
                )
        _assign(model, values, contents)
    return model


def model_from_json(json_string: str, custom_objects: Any = None) -> Any:
    """The model that `to_json` described, with new weights."""
    with custom_object_scope(custom_objects):
        return _built(configs.parsed(json_string))


def _built(config: dict[str, Any]) -> Any:
    model = layer_from(config)
    if not isinstance(model, Layer):
        raise ValueError("its config does not describe a model")
    shape = plain_values(config.get("build_config") or {}).get("input_shape")
    if shape is not None and not model.built:
        model._try_on(shape)
    return model
