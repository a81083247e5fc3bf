"""Keras models as saved graphs: `export`, `TFSMLayer`, and Keras 2's `model.save("folder")`."""

from __future__ import annotations

import contextlib
import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import minitf as tf

from ..base import nest
from ..base.help import documented
from ..base.shapes import TensorSpec
from ..compiler.ir import Spec
from ..v2.saved_model import loading, saving
from .calling import eagerly, training_flag
from .layer import Layer
from .serialization import custom_object_scope, plain_values
from .symbolic import source_name

SERVING = saving.DEFAULT_SERVING_SIGNATURE_DEF_KEY


def _input_specs(model: Any) -> Any:
    """What it was declared with, or else first called on, for any batch size. None if neither."""
    if (declared := model._declared_inputs()) is not None:
        return nest.map_structure(lambda x: TensorSpec.from_tensor(x, source_name(x)), declared)
    called = model._record.input_specs
    if not all(isinstance(x, Spec) for x in nest.flatten(called)):
        return None
    return nest.map_structure(
        lambda x: TensorSpec(x.shape and (None, *x.shape[1:]), x.dtype), called
    )


def _required_specs(model: Any) -> Any:
    if (specs := _input_specs(model)) is None:
        raise ValueError(
            f"Model {model.name!r} cannot be saved as a graph yet, since its inputs are unknown. "
            "Call it on some data first."
        )
    return specs


def _weights(model: Any) -> dict[str, Any]:
    kinds = "variables", "trainable_variables", "non_trainable_variables"
    return {kind: list(getattr(model, kind)) for kind in kinds}


def _in_both_modes(body: Any, name: str, specs: Any) -> Any:
    function = tf.function(documented(body, name, None), autograph=False)
    for training in False, True:
        function.get_concrete_function(specs, training)
    return function


def exported_parts(model: Any) -> dict[str, Any]:
    """What `tf.saved_model.save` adds to a model: its call, a signature, and its variables."""
    if (specs := _input_specs(model)) is None:
        return _weights(model)
    unnamed = nest.map_structure(lambda x: TensorSpec(x.shape, x.dtype), specs)
    with eagerly():
        call = _in_both_modes(
            lambda inputs, training=False: model(inputs, training=training), "call", unnamed
        )
    serving = call.get_concrete_function(unnamed, False)
    # Keras 2 named a signature's tensors after the model's layers.
    inputs = [spec.name for spec in nest.flatten(specs)], [x.op.name for x in serving.inputs]
    layers = getattr(model, "output_names", None) or [x.name for x in model.layers[-1:]]
    serving.input_aliases = {old: new for old, new in zip(*inputs) if old}
    serving.output_aliases = {name: f"output_{n}" for n, name in enumerate(layers)}
    return {**_weights(model), "__call__": call, saving.DEFAULT_FUNCTION: serving}


def export_saved_model(
    model: Any, filepath: Any, verbose: bool | None = None, input_signature: Any = None
) -> None:
    """Write the model's forward pass, as the function and the signature `serve`."""
    signature = [_required_specs(model)] if input_signature is None else list(input_signature)

    def serve(*args: Any) -> Any:
        return model(*args, training=False)

    def serve_one(args_0: Any) -> Any:
        return serve(args_0)

    body = documented(serve_one, "serve", None) if len(signature) == 1 else serve
    function = tf.function(body, signature, autograph=False)
    with eagerly():
        concrete = function.get_concrete_function()
        root = tf.train.Checkpoint(model)  # which leaves out the model's own tf.functions
        parts = {**_weights(model), "serve": function}
        saving.save_with(root, filepath, {"serve": concrete, SERVING: concrete}, parts)
    if verbose is None or verbose:
        print(f"Saved artifact at '{filepath}', with the endpoint 'serve'.")
        print(concrete.function_type)


class TFSMLayer(Layer):
    """A saved model as a layer. `call_endpoint` names one of its functions or signatures.

    `call_training_endpoint` names another to use in training. The layer has the saved variables.
    """

    def __init__(
        self,
        filepath: Any,
        call_endpoint: str = "serve",
        call_training_endpoint: str | None = None,
        trainable: bool = True,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(trainable=trainable, name=name, dtype=dtype)
        self.filepath = os.fspath(filepath)
        self.call_endpoint, self.call_training_endpoint = call_endpoint, call_training_endpoint
        loaded = loading.load(filepath)
        names = call_endpoint, call_training_endpoint or call_endpoint
        self._endpoints = [_endpoint(loaded, name) for name in names]
        self.saved_weights, self.built = _adopted(loaded), True

    def call(self, inputs: Any, training: Any = False) -> Any:
        """What the endpoint returns, which for a signature is a dict."""
        endpoint = self._endpoints[bool(training_flag(training))]
        if not isinstance(endpoint, loading.Signature):
            return endpoint(inputs)
        is_named = isinstance(inputs, dict) and inputs.keys() <= set(endpoint.input_names)
        return dict(endpoint(**inputs) if is_named else endpoint(*nest.flatten(inputs)))


def _endpoint(loaded: Any, name: str) -> Any:
    functions = {k: x for k, x in vars(loaded).items() if callable(x) and k[0] != "_"}
    found = {**loaded.signatures, **functions}
    if name not in found:
        raise ValueError(f"The saved model has no endpoint {name!r}: choose one of {list(found)}")
    return found[name]


def _adopted(loaded: Any) -> list[Any]:
    """Its variables, of which only those that were being trained are trainable."""
    trained = set(map(id, loaded.trainable_variables))
    for variable in loaded.variables:
        variable.trainable = id(variable) in trained
    return list(loaded.variables)


def save_folder(
    model: Any, filepath: Any, include_optimizer: bool = True, signatures: Any = None
) -> None:
    """A saved model with a `.keras` archive inside, if the model has a config to put in one."""
    specs = _required_specs(model)

    def with_losses(inputs: Any, training: bool) -> Any:
        return model(inputs, training=training), list(model.losses)

    archive = None
    with (
        tempfile.TemporaryDirectory() as name,
        contextlib.suppress(NotImplementedError, TypeError, ValueError),
    ):
        model.save(Path(name, "model.keras"), include_optimizer=include_optimizer)
        archive = np.fromfile(Path(name, "model.keras"), np.uint8)
    is_compiled = include_optimizer and isinstance(model.optimizer, tf.optimizers.Optimizer)
    extra = {
        "class": type(model).__name__,
        "name": model.name,
        "inputs": specs,
        "compile": model.get_compile_config() if is_compiled else None,
        "archive": archive,
    }
    with eagerly():
        parts = exported_parts(model) | {"_with_losses": _in_both_modes(with_losses, "call", specs)}
        saving.save_with(model, filepath, signatures, parts, {"keras": extra})


def load_folder(filepath: Any, custom_objects: Any = None, compile: bool = True) -> Any:
    """The model from its config; or, if that needs code that is not here, from its graphs."""
    loaded, extra, checkpoint = loading.load_with_extra(filepath)
    if not isinstance(extra, dict) or "keras" not in extra:
        raise ValueError(
            f"{filepath} was written by model.export or tf.saved_model.save, and has no Keras "
            "model. Use tf.saved_model.load, or keras.layers.TFSMLayer to have it as a layer."
        )
    saved = extra["keras"]
    if saved["archive"] is not None:
        with tempfile.TemporaryDirectory() as name:
            saved["archive"].tofile(path := Path(name, "model.keras"))
            try:
                return tf.keras.models.load_model(path, custom_objects, compile)
            except (TypeError, ValueError) as error:
                if custom_objects:  # so the program expects its own classes
                    message = f"{filepath} is loaded from its graphs, and not its config: {error}"
                    warnings.warn(message, stacklevel=3)
    with eagerly(), custom_object_scope(custom_objects):
        model = type(saved["class"], (_Revived, tf.keras.Model), {})(loaded, saved)
        if compile and saved["compile"]:
            model.compile_from_config(plain_values(saved["compile"]))
            tf.train.Checkpoint(model).read(checkpoint).expect_partial()  # for the optimizer
    return model


class _Revived(Layer):
    """A model whose `call` is the saved graphs. It trains and predicts, and has no layers."""

    def __init__(self, loaded: Any, saved: dict[str, Any]) -> None:
        super().__init__(name=saved["name"])
        self._loaded, self._specs = loaded, saved["inputs"]
        self.saved_weights, self.built = _adopted(loaded), True
        self._record.input_specs = nest.map_structure(
            lambda x: Spec(x.dtype, x.shape.sizes), self._specs
        )

    def call(self, inputs: Any, training: Any = False) -> Any:
        pairs = zip(nest.flatten(inputs), nest.flatten(self._specs), strict=True)
        tensors = [x if x.dtype is spec.dtype else tf.cast(x, spec.dtype) for x, spec in pairs]
        inputs = nest.pack_sequence_as(self._specs, tensors)
        outputs, losses = self._loaded._with_losses(inputs, bool(training_flag(training)))
        for loss in losses:
            self.add_loss(loss)
        return outputs

    def checkpoint_children(self) -> dict[str, Any]:
        """Those of the original model, so that the two share checkpoints."""
        held = {k: x for k, x in vars(self._loaded).items() if not k.endswith("variables")}
        return held | {"optimizer": getattr(self, "optimizer", None)}

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError(
            f"Model {self.name!r} was loaded from its graphs, so it has no config. Save it as a "
            "folder, or load it with its classes in custom_objects."
        )
